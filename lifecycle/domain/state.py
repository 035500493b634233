"""What is remembered of an object between observations. It is stored as JSON, so new fields need defaults."""

from enum import StrEnum

import msgspec

from lifecycle.domain.entries import Condition
from lifecycle.domain.references import Reference
from lifecycle.domain.snapshots import Owner


class Stage(StrEnum):
    LIVE = "live"
    DELETING = "deleting"
    DELETED = "deleted"


class Signal(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A condition or a phase."""

    value: str
    reason: str
    message: str
    seq: int  # the entry that gave it this value


class Finalizer(msgspec.Struct, frozen=True, array_like=True, gc=False):
    manager: str | None
    seq: int


class Deletion(msgspec.Struct, frozen=True, gc=False):
    requested_at: float
    deadline: float  # the deletionTimestamp: the request plus any grace period
    seq: int


class State(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    seq: int = 0  # the newest entry
    version: str = ""
    api_version: str = ""
    seen_at: float = 0.0
    created_at: float | None = None
    deletion: Deletion | None = None
    deleted_at: float | None = None
    conditions: dict[str, Signal] = {}
    phases: dict[str, Signal] = {}
    finalizers: dict[str, Finalizer] = {}
    labels: dict[str, str] = {}
    owners: tuple[Owner, ...] = ()
    references: tuple[Reference, ...] = ()
    spec_digest: bytes = b""
    generation: int = 0
    observed_generation: int | None = None
    lagging_since: float | None = None  # since when observedGeneration has been behind
    quiet_writes: int = 0  # writes that added no entry

    @property
    def stage(self) -> Stage:
        if self.deleted_at is not None:
            return Stage.DELETED
        return Stage.DELETING if self.deletion else Stage.LIVE

    def looks_like(self, other: "State") -> bool:
        """Whether a page that shows one need not be refreshed for the other."""
        mine = self.conditions, self.phases, self.labels, self.owners, self.deletion, self.lagging_since
        return mine == (other.conditions, other.phases, other.labels, other.owners, other.deletion, other.lagging_since)

    def landmarks(self) -> set[int]:
        """The entries that explain this state, however old they are."""
        held = [*self.conditions.values(), *self.phases.values(), *self.finalizers.values(), self.deletion]
        return {item.seq for item in held if isinstance(item, Signal | Finalizer | Deletion)}


def listed(conditions: dict[str, Signal]) -> list[Condition]:
    return [Condition(name, signal.value, signal.reason, signal.message) for name, signal in conditions.items()]
