"""The registry of rules."""

from collections.abc import Mapping

from lifecycle.domain.rules.base import Rule, RuleSettings
from lifecycle.domain.rules.ready_during_deletion import ReadyDuringDeletion
from lifecycle.domain.rules.stuck_deletion import StuckDeletion

RULES: dict[str, type[Rule]] = {
    StuckDeletion.name: StuckDeletion,
    ReadyDuringDeletion.name: ReadyDuringDeletion,
}


def enabled_rules(settings: Mapping[str, RuleSettings]) -> list[Rule]:
    chosen = {name: settings.get(name, RuleSettings()) for name in RULES}
    return [RULES[name](choice) for name, choice in chosen.items() if choice.enabled]
