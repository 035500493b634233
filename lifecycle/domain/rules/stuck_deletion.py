from collections.abc import Sequence

from lifecycle.domain import text
from lifecycle.domain.history import History
from lifecycle.domain.rules.base import DeletionRule, Evidence, Finding, Severity, if_ahead
from lifecycle.domain.times import format_duration


class StuckDeletion(DeletionRule):
    """The object still exists well after its deletion was due. A Pod's grace period is not counted."""

    name = "stuck_deletion"
    severity = Severity.WARNING
    after: float = 300.0

    def check(self, history: History) -> Finding | None:
        state = history.state
        if state.deletion is None or state.deleted_at or history.now < state.deletion.deadline + self.after:
            return None
        names = sorted(state.finalizers)
        reasons = sorted([state.deletion.seq, *(finalizer.seq for finalizer in state.finalizers.values())])
        return Finding(
            episode=state.deletion.seq,
            summary=f"{history.subject} has been deleting for over {format_duration(self.after)}, {held_by(names)}.",
            evidence=[Evidence.of(history.entries[seq]) for seq in reasons],
            incident=" ".join(names) or f"(none) {history.subject.kind.qualified}",
        )

    def next_check(self, history: History) -> float | None:
        state = history.state
        if state.deletion is None or state.deleted_at:
            return None
        return if_ahead(history, state.deletion.deadline + self.after)


def held_by(finalizers: list[str]) -> str:
    if not finalizers:
        return "with no finalizer left"
    return f"held by {named(finalizers)}"


def named(finalizers: Sequence[str]) -> str:
    return f"finalizer{'s' if len(finalizers) > 1 else ''} {text.enumeration(finalizers)}"
