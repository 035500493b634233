from math import inf

import msgspec

DAY = 86400.0
DEFAULT_DAYS = 30.0
DEFAULT_SIZE = 2 * 2**30
UNLIMITED = 0


class Retention(msgspec.Struct, frozen=True):
    """What the user has set. None leaves the default."""

    days: float | None = None
    max_size: int | None = None

    def limits(self, *, has_defaults: bool) -> tuple[float, float]:
        """Seconds and bytes."""
        days = DEFAULT_DAYS if self.days is None and has_defaults else self.days
        size = DEFAULT_SIZE if self.max_size is None and has_defaults else self.max_size
        return days * DAY if days else inf, size or inf
