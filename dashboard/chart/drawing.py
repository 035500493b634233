"""Places lanes in a window, in percent of its width. What would overlap is merged, so the drawing stays small."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from dashboard.chart.lanes import Lane, Lanes, Span
from dashboard.chart.window import Window
from lifecycle.domain.entries import Entry
from lifecycle.domain.state import State
from lifecycle.domain.times import format_duration
from lifecycle.domain.wording import describe

MAX_LANES = 40
_MARK_WIDTH = 1.0
_THINNEST = 0.25
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS = [
    *(digit * 10.0**power for power in (-3, -2, -1, 0) for digit in (1, 2, 5)),
    *(count * unit for unit in (1, _MINUTE) for count in (10, 15, 30, 60, 120, 300)),
    *(count * _HOUR for count in (12, 24, 48)),
    *(count * _DAY for count in (5, 10, 30, 60, 100, 365, 3650, 365000)),
]


@dataclass
class Bar:
    x: float
    width: float
    label: str
    style: str


@dataclass(frozen=True)
class Mark:
    x: float
    entry: Entry
    text: str
    flagged: bool


@dataclass(frozen=True)
class Row:
    sort: str
    name: str
    bars: list[Bar]
    marks: list[Mark]
    repeats: list[float]


@dataclass(frozen=True)
class Chart:
    rows: list[Row]
    hidden_rows: int
    unknown: list[Bar]
    ticks: list[tuple[float, str]]
    origin: str
    deletion_x: float | None


def draw(lanes: Lanes, window: Window, state: State, now: float, flagged: set[int]) -> Chart:
    rows = [
        Row(
            lane.sort, lane.name, _bars(lane.spans, window), list(_marks(lane, window, flagged)), _repeats(lane, window)
        )
        for lane in lanes.lanes[:MAX_LANES]
    ]
    origin = state.deletion.requested_at if state.deletion else now
    visible = state.deletion is not None and window.start <= origin <= window.end
    return Chart(
        rows=rows,
        hidden_rows=len(lanes.lanes) - len(rows),
        unknown=_bars(lanes.unknown, window),
        ticks=list(ticks(window, origin)),
        origin="the deletion request" if state.deletion else "now",
        deletion_x=window.percent(origin) if visible else None,
    )


def _bars(spans: list[Span], window: Window) -> list[Bar]:
    bars: list[Bar] = []
    for span in spans:
        if span.end < window.start or span.start > window.end or span.end <= span.start:
            continue
        x, end = window.percent(span.start), window.percent(span.end)
        last = bars[-1] if bars else None
        crowded = last and (last.width <= _THINNEST or last.style == "mixed") and x - last.x - last.width < _THINNEST
        if last and crowded and end - x < _THINNEST:
            last.width, last.label, last.style = max(round(end - last.x, 3), _THINNEST), "many changes", "mixed"
        else:
            bars.append(Bar(x, max(round(end - x, 3), _THINNEST), span.label, span.style))
    return bars


def _marks(lane: Lane, window: Window, flagged: set[int]) -> Iterator[Mark]:
    visible = sorted((entry for entry in lane.marks if window.start <= entry.at <= window.end), key=lambda e: e.at)
    for _, group in groupby(visible, lambda entry: window.percent(entry.at) // _MARK_WIDTH):
        near = list(group)
        entry = next((entry for entry in near if entry.seq in flagged), near[-1])
        more = f", and {len(near) - 1:,} more here" if len(near) > 1 else ""
        yield Mark(window.percent(entry.at), entry, describe(entry) + more, entry.seq in flagged)


def _repeats(lane: Lane, window: Window) -> list[float]:
    return sorted({round(window.percent(at) * 2) / 2 for at in lane.repeats if window.start <= at <= window.end})


def ticks(window: Window, origin: float) -> Iterator[tuple[float, str]]:
    step = min(step for step in _STEPS if step >= window.length / 6)
    for index in range(math.ceil((window.start - origin) / step), math.floor((window.end - origin) / step) + 1):
        offset = index * step
        yield window.percent(origin + offset), signed(offset) if index else "0"


def signed(offset: float) -> str:
    return ("−" if offset < 0 else "+") + format_duration(abs(offset))
