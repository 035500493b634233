"""Makes cluster text fit to keep: bounded, storable, and without credentials."""

import re
from collections.abc import Sequence

MESSAGE_LIMIT = 2048
NAME_LIMIT = 512
MASK = "[masked]"

# A substring test is ten times cheaper than the patterns, and most messages have none of these.
_HINTS = ("pass", "pwd", "secret", "token", "key", "bearer", "basic", "://", "eyj", "akia", "asia", "sig", "gh", "xox")
_WHOLE = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|$)"
    r"|\beyJ[\w-]{8,}(?:\.[\w-]*){1,2}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|\bgh[pousr]_\w{20,}|\bgithub_pat_\w{20,}|\bxox[abprs]-[\w-]{10,}"
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,256}:)[^\s/]{1,512}(?=@)")
_AUTHORIZATION = re.compile(r"(?i)\b((?:bearer|basic) +)([\w.~+/=-]{8,})")
_ASSIGNMENT = re.compile(
    r"(?i)(?P<key>passw(?:or)?d|passphrase|pwd|token|(?:client|app)[_-]?secret|\bsig|signature"
    r"|(?:api|access|secret|private|account)[_-]?key)"
    r"""(?P<sign>\\?["']?(?:=|: ?))(?P<value>\\"[^"]*"|"[^"]*"|'[^']*'|[^\s,;&"']+)"""
)
_PROSE = re.compile(r"[A-Za-z][a-z-]*[.:]?|\d{1,3}:?")


def message(value: object) -> str:
    """Free text. Masking sees more than is kept, so that the cut cannot hide a credential from it."""
    if not isinstance(value, str):
        return ""
    return _cut(_mask(value[: 2 * MESSAGE_LIMIT]), MESSAGE_LIMIT)


def word(value: object) -> str:
    """A name, type or reason. Numbers and booleans are read as their text, anything else as nothing."""
    if isinstance(value, str):
        return _cut(value, NAME_LIMIT)
    return str(value)[:NAME_LIMIT] if isinstance(value, int | float) else ""


def one_line(value: object) -> str:
    """For a terminal or a log: control characters are shown, not obeyed."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(str(value).split()))


def enumeration(names: Sequence[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    shown = list(names) if len(names) <= most else [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _cut(value: str, limit: int) -> str:
    if len(value) > limit:
        value = value[: limit - 1] + "…"
    return value.replace("\x00", "\ufffd")  # PostgreSQL cannot store NUL


def _mask(value: str) -> str:
    lowered = value.lower()
    for hint in _HINTS:
        if hint in lowered:
            break
    else:
        return value
    value = _WHOLE.sub(MASK, value)
    value = _URL_PASSWORD.sub(rf"\1{MASK}", value)
    value = _AUTHORIZATION.sub(lambda found: found[0] if _PROSE.fullmatch(found[2]) else found[1] + MASK, value)
    return _ASSIGNMENT.sub(_mask_assignment, value)


def _mask_assignment(found: re.Match[str]) -> str:
    # "cannot get token: connection refused" is a chain of errors, and its next word is the cause.
    if found["sign"] == ": " and _PROSE.fullmatch(found["value"]):
        return found[0]
    return found["key"] + found["sign"] + MASK
