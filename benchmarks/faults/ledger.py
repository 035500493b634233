"""The witness: what the API server acknowledged to the only writer. It uses none of Limbo's code."""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import Any, Self

Change = tuple[Any, ...]


@dataclass(frozen=True)
class View:
    """All that the workload changes about an object."""

    ready: tuple[str, str] | None = None  # status and reason
    size: int = 0
    finalizers: tuple[str, ...] = ()
    deleting_since: float | None = None
    is_gone: bool = False

    @classmethod
    def of(cls, body: dict[str, Any]) -> Self:
        metadata, conditions = body["metadata"], body.get("status", {}).get("conditions")
        return cls(
            ready=(conditions[0]["status"], conditions[0]["reason"]) if conditions else None,
            size=body["spec"]["size"],
            finalizers=tuple(metadata.get("finalizers", ())),
            deleting_since=instant(stamp) if (stamp := metadata.get("deletionTimestamp")) else None,
        )

    @property
    def status(self) -> str | None:
        return self.ready[0] if self.ready else None


GONE = View(is_gone=True)


@dataclass(frozen=True)
class Write:
    """It took effect between the two times."""

    sent_at: float
    acknowledged_at: float
    view: View


@dataclass
class Life:
    uid: str
    name: str
    writes: list[Write] = field(default_factory=list)

    @property
    def view(self) -> View:
        return self.writes[-1].view

    def transitions(self) -> list[list[Change]]:
        """Those of each write."""
        return [changes(old, new) for old, new in pairwise([None, *(write.view for write in self.writes)]) if new]

    def __str__(self) -> str:
        return f"{self.name} ({self.uid})"


def changes(old: View | None, new: View) -> list[Change]:
    """What a timeline must say of the way from one to the other."""
    found: list[Change] = []
    if old is None:
        found.append(("created", new.ready))
        old = View(new.ready, new.size)
    if not old.deleting_since and (new.deleting_since or new.is_gone):
        found.append(("deletion_requested",))
    found += [("finalizer_added", name) for name in new.finalizers if name not in old.finalizers]
    found += [("finalizer_removed", name) for name in old.finalizers if name not in new.finalizers]
    if new.is_gone:
        return [*found, ("deleted",)]
    if new.ready and new.ready != old.ready:
        found.append(("condition_changed", "Ready", old.status, *new.ready))
    if new.size != old.size:
        found.append(("spec_changed", "spec.size"))
    return found


def instant(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
