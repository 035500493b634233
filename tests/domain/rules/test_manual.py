from pathlib import Path

import pytest

from lifecycle.domain.rules import RULES


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_manual_has_a_paragraph_for_each_rule(rule):
    manual = (Path(__file__).parents[3] / "docs" / "rules.md").read_text()
    assert f"## `{rule.name}` ({rule.severity})" in manual
