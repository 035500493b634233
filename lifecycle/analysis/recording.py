"""Records news and judges it, in the caller's transaction."""

from collections.abc import Sequence

from lifecycle.analysis.judging import judge
from lifecycle.domain.observations import Batch
from lifecycle.domain.rules.base import Rule
from lifecycle.domain.specs import SpecHasher
from lifecycle.domain.state import State
from lifecycle.store.feeds import OpenFeed
from lifecycle.store.recorder import Recorder


def record(news: Sequence[tuple[OpenFeed, Batch]], rules: Sequence[Rule], hasher: SpecHasher) -> bool:
    """True if a page may look different now."""

    def concerns_a_rule(state: State) -> bool:
        return any(rule.concerns(state) for rule in rules)

    recorder = Recorder(hasher, keep=concerns_a_rule)
    recorder.record(news)
    judged = bool(recorder.moments) and judge(recorder.moments, rules)
    return recorder.changed_a_page or judged
