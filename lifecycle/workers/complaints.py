"""An outage is met many times a second, and is worth a line now and then."""

import logging
import time

from lifecycle.domain import text
from lifecycle.store import room

logger = logging.getLogger(__name__)

_AGAIN = 60.0
_LATELY = 5.0
_told_at: dict[str, float] = {}
_met_at: dict[str, float] = {}


def complain(what: str, error: Exception) -> None:
    now = time.monotonic()
    if room.tells_of_a_full_disk(error):
        what = room.FULL
    _met_at[what] = now
    if what not in _told_at or now - _told_at[what] >= _AGAIN:
        _told_at[what] = now
        logger.error("%s", what if what == room.FULL else f"{what}: {text.message(str(error))}")


def trouble() -> str:
    """What this process has just met, if anything."""
    lately = [what for what, at in list(_met_at.items()) if time.monotonic() - at < _LATELY]
    return room.FULL if room.FULL in lately else next(iter(lately), "")
