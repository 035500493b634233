import re

from dashboard.access.models import NAME_LIMIT
from lifecycle.domain.errors import LimboError


def is_name(name: str) -> bool:
    return len(name) <= NAME_LIMIT and bool(re.fullmatch(r"\w[\w.@+-]*", name))


def check_name(name: str) -> str:
    if not is_name(name):
        raise LimboError(
            f"{name[:NAME_LIMIT]!r} is not a name; use up to {NAME_LIMIT} letters, digits and . _ @ + -, "
            "beginning with a letter or digit"
        )
    return name
