from lifecycle.domain.entries import ConditionChanged, Entry
from lifecycle.domain.history import History
from lifecycle.domain.rules.base import Evidence, Finding, Rule, Severity
from lifecycle.domain.state import State

_READINESS = ("Ready", "Available", "v1beta2.Ready", "v1beta2.Available")
_NORMAL_FOR = {("", "Pod"), ("", "Node")}  # probes and kubelets go on reporting


class ReadyDuringDeletion(Rule):
    """A controller was seen to turn Ready or Available True after deletion began.

    That is unusual, and often means that its delete path reuses the code that reports success.
    """

    name = "ready_during_deletion"
    severity = Severity.WARNING

    def concerns(self, state: State) -> bool:
        return state.deletion is not None

    def check(self, history: History) -> Finding | None:
        state = history.state
        if state.deletion is None or state.deleted_at or history.subject.kind.key in _NORMAL_FOR:
            return None
        for name in _READINESS:
            signal = state.conditions.get(name)
            if signal is None or signal.value != "True" or signal.seq < state.deletion.seq:
                continue
            turn = history.entries[signal.seq]
            if _was_seen(turn):
                return Finding(
                    episode=turn.seq,
                    summary=f"{history.subject} turned {name}=True after its deletion began.",
                    evidence=[Evidence.of(history.entries[state.deletion.seq]), Evidence.of(turn)],
                )
        return None


def _was_seen(turn: Entry) -> bool:
    return isinstance(turn.change, ConditionChanged) and not turn.inferred
