"""Counts deletions over time."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_STEPS = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86400, 7 * 86400, 30 * 86400, 365 * 86400, 36500 * 86400)
_MOST = 72
_FEWEST = 24


class Column(NamedTuple):
    since: float
    until: float
    total: int
    forced: int
    x: float
    height: float  # in percent of the tallest

    @property
    def forced_height(self) -> float:
        return round(min(max(self.height * self.forced / self.total, 5), self.height), 1)


class Histogram(NamedTuple):
    columns: list[Column]  # those that are not empty
    width: float
    since: float
    until: float
    step: float
    tallest: int

    @property
    def has_forced(self) -> bool:
        return any(column.forced for column in self.columns)


def count(moments: Sequence[tuple[float, bool]], since: float | None, until: float | None) -> Histogram:
    """Each moment says whether it was forced."""
    first, last = since or min(at for at, _ in moments), until - 1e-3 if until else max(at for at, _ in moments)
    step = next((step for step in _STEPS if (last - first) / step < _MOST), _STEPS[-1])
    end = int(last // step) + 1
    start = int(first // step) if since else min(int(first // step), end - _FEWEST)
    totals, forced = Counter(int(at // step) for at, _ in moments), Counter(int(at // step) for at, it in moments if it)
    tallest, width = max(totals.values()), 100 / max(end - start, 1)
    columns = [
        Column(
            place * step,
            (place + 1) * step,
            total,
            forced[place],
            round((place - start) * width, 3),
            round(max(100 * total / tallest, 5), 1),
        )
        for place, total in sorted(totals.items())
    ]
    return Histogram(columns, round(width, 3), start * step, end * step, step, tallest)
