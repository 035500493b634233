"""Timeline entries. A change's fields are its stored form and its API form, so they may be added to, never renamed."""

from enum import StrEnum
from typing import ClassVar

import msgspec


class TimeSource(StrEnum):
    OBJECT = "object"
    RECEIPT = "receipt"


class Condition(msgspec.Struct, frozen=True, gc=False):
    type: str
    status: str
    reason: str
    message: str


class Change(msgspec.Struct, frozen=True, gc=False):
    type: ClassVar[str]


class Appeared(Change, frozen=True, gc=False):
    conditions: list[Condition]
    phases: dict[str, str]


class Created(Appeared, frozen=True, gc=False):
    type = "created"


class FirstSeen(Appeared, frozen=True, gc=False):
    type = "first_seen"


class ConditionChanged(Change, frozen=True, gc=False):
    type = "condition_changed"
    condition: str
    before: str | None = msgspec.field(name="from")
    to: str | None
    reason: str
    message: str


class StatusChanged(Change, frozen=True, gc=False):
    type = "status_changed"
    path: str
    before: str | None = msgspec.field(name="from")
    to: str | None
    message: str


class FinalizerAdded(Change, frozen=True, gc=False):
    type = "finalizer_added"
    finalizer: str
    manager: str | None


class FinalizerRemoved(Change, frozen=True, gc=False):
    type = "finalizer_removed"
    finalizer: str
    manager: str | None  # who added it: the API does not say who removed it


class SpecChanged(Change, frozen=True, gc=False):
    type = "spec_changed"
    paths: list[str]
    manager: str | None
    more_paths: int = 0


class DeletionRequested(Change, frozen=True, gc=False):
    type = "deletion_requested"
    grace_seconds: int = 0


class Deleted(Change, frozen=True, gc=False):
    type = "deleted"


class Gap(Change, frozen=True, gc=False):
    """Limbo was not watching from `since` to the entry's own time."""

    type = "gap"
    since: str


CHANGES: dict[str, type[Change]] = {
    change.type: change
    for change in (
        Created,
        FirstSeen,
        ConditionChanged,
        StatusChanged,
        FinalizerAdded,
        FinalizerRemoved,
        SpecChanged,
        DeletionRequested,
        Deleted,
        Gap,
    )
}


class Entry(msgspec.Struct, frozen=True, gc=False):
    seq: int
    change: Change
    at: float
    at_source: TimeSource
    observed_at: float
    inferred: bool = False  # it must have happened, but was not seen to
    late: bool = False  # not seen as it happened, so a receipt time is only an upper bound

    @property
    def time_is_bound(self) -> bool:
        """It happened at `at` or some time before."""
        return self.late and self.at_source is TimeSource.RECEIPT and not isinstance(self.change, FirstSeen | Gap)
