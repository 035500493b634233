from enum import StrEnum
from typing import ClassVar

import msgspec

from lifecycle.domain.entries import Entry
from lifecycle.domain.history import History
from lifecycle.domain.state import State
from lifecycle.domain.wording import describe


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"


class RuleSettings(msgspec.Struct, frozen=True):
    """What the user changed about a rule. None leaves the rule's own default."""

    enabled: bool = True
    severity: Severity | None = None
    after: float | None = None


class Evidence(msgspec.Struct, frozen=True):
    seq: int | None
    text: str

    @staticmethod
    def of(entry: Entry) -> "Evidence":
        return Evidence(entry.seq, describe(entry))


class Finding(msgspec.Struct, frozen=True):
    episode: int  # the entry that began it; the same episode is the same anomaly
    summary: str
    evidence: list[Evidence]
    incident: str = ""  # findings in one cluster with the same key are shown together


class Rule:
    """A pure function of an object's history. A subclass's docstring is shown to users as its explanation."""

    name: ClassVar[str]
    severity: Severity
    after: float | None = None  # set by rules that wait for something

    def __init__(self, settings: RuleSettings = RuleSettings()) -> None:  # noqa: B008 (frozen)
        self.severity = settings.severity or self.severity
        self.after = self.after if settings.after is None else settings.after

    def concerns(self, state: State) -> bool:
        """Whether this rule can have anything to open or resolve. It spares most objects a look at their history."""
        raise NotImplementedError

    def check(self, history: History) -> Finding | None:
        """What holds at `history.now`. An open anomaly resolves when its finding is no longer returned."""
        raise NotImplementedError

    def next_check(self, history: History) -> float | None:
        """When the answer could change without any news of the object."""
        return None
