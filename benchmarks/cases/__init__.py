"""Our reconstructions of public reports of stuck deletions. Names are invented, so no catalogue entry can help."""

from benchmarks.cases import core, frameworks, providers
from benchmarks.cases.scene import Case

CASES: list[Case] = [*core.CASES, *providers.CASES, *frameworks.CASES]
