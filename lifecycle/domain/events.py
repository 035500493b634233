"""Kubernetes Events. They are evidence about another object, never resources themselves."""

from typing import Any

import msgspec

from lifecycle.domain import text
from lifecycle.domain.snapshots import EventSnapshot
from lifecycle.domain.times import parse_time

_MAX_COUNT = 2**31 - 1


class Event(msgspec.Struct, frozen=True, gc=False):
    uid: str
    about_uid: str
    about_kind: str
    about_namespace: str
    about_name: str
    warning: bool
    reason: str
    message: str
    reporter: str
    count: int
    first_at: float
    last_at: float


def read_event(snapshot: EventSnapshot, now: float) -> Event:
    """Old writers count in `count` and `lastTimestamp`, new ones in `series`; either may be empty."""
    about, series = _mapping(snapshot.involved_object), _mapping(snapshot.series)
    stated = parse_time(snapshot.event_time) or parse_time(snapshot.metadata.creation_timestamp) or now
    count = series.get("count") or snapshot.count
    return Event(
        uid=text.word(snapshot.uid),
        about_uid=text.word(about.get("uid")),
        about_kind=text.word(about.get("kind")),
        about_namespace=text.word(about.get("namespace")),
        about_name=text.word(about.get("name")),
        warning=snapshot.type == "Warning",
        reason=text.word(text.message(snapshot.reason)),
        message=text.message(snapshot.message),
        reporter=text.word(snapshot.reporting_component or _mapping(snapshot.source).get("component")),
        count=min(max(count, 1), _MAX_COUNT) if isinstance(count, int) else 1,
        first_at=parse_time(snapshot.first_timestamp) or stated,
        last_at=parse_time(series.get("lastObservedTime")) or parse_time(snapshot.last_timestamp) or stated,
    )


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
