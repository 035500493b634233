"""Reads one YAML document, an item at a time if it is a list.

Values are built from the parser's events, since a loader holds a whole document and has no limits.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from lifecycle.sources.saved.cursor import Cursor
from lifecycle.sources.saved.json_documents import Document, may_be_list
from lifecycle.sources.saved.limits import (
    MAX_ALIASED,
    MAX_DEPTH,
    MAX_OBJECT,
    TOO_BIG,
    TOO_DEEP,
    BadDocumentError,
    CutShortError,
)

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# At the margin: a key, an item or a comment. A prompt, a fence or a log line ends the document.
_AT_MARGIN = re.compile(
    r"""(?!(?:trce|dbug|info|warn|fail|crit): )["']?[A-Za-z][\w.-]{0,63}["']?:(?:\s|$)|-(?:\s|$)|#"""
)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER, _FRACTION = re.compile(r"-?(?:0|[1-9]\d{0,18})"), re.compile(r"-?\d{1,18}\.\d{1,18}(?:e[+-]\d{1,2})?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_NO_KEY = object()


class _Lines:
    """The document's lines, as a file for the parser."""

    def __init__(self, cursor: Cursor) -> None:
        first = cursor.peek_line()
        self.first_line = cursor.line_number
        self.is_cut = False
        self.size = 0  # since the last item
        self._cursor = cursor
        self._margin = len(first) - len(first.lstrip(" \t"))

    def read(self, wanted: int) -> str:
        lines, size = [], 0
        while size < wanted and (line := self._next()):
            lines.append(line)
            size += len(line)
        self.size += size
        if self.size > MAX_OBJECT:
            raise BadDocumentError(TOO_BIG)
        return _CONTROL.sub("\ufffd", "".join(lines))

    def drain(self) -> None:
        while self._next():
            pass

    def _next(self) -> str:
        line = self._cursor.peek_line(MAX_OBJECT)
        if line.strip():
            line = "" if line[: self._margin].strip() else line[self._margin :]
            if line[:1] not in (" ", "\t") and not _AT_MARGIN.match(line):
                return ""
        if line:
            self._cursor.skip_line()
            self.is_cut = not line.endswith("\n")
        return line


class _Open:
    """A mapping or a sequence that is being read."""

    __slots__ = ("anchor", "key", "start", "value")

    def __init__(self, value: Any, anchor: str | None, start: int) -> None:
        self.value, self.anchor, self.start = value, anchor, start
        self.key: Any = _NO_KEY


class _Builder:
    def __init__(self) -> None:
        self.ready: list[Document] = []
        self._stack: list[_Open] = []
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = self._aliased = 0

    def take(self, event: Any) -> None:
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            is_key = bool(self._stack) and isinstance(self._stack[-1].value, dict) and self._stack[-1].key is _NO_KEY
            self._add(event.value if is_key or not event.implicit[0] else _typed(event.value), event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self._stack) >= MAX_DEPTH:
                raise BadDocumentError(TOO_DEEP)
            self._stack.append(
                _Open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor, self._values)
            )
        elif isinstance(event, yaml.CollectionEndEvent):
            self._close()
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise BadDocumentError("it is not valid YAML: an alias has no anchor")
            value, size = self._anchors[event.anchor]
            self._values, self._aliased = self._values + size, self._aliased + size
            if self._aliased > MAX_ALIASED:
                raise BadDocumentError(f"its aliases expand to more than {MAX_ALIASED:,} values")
            self._add(value, None, size)

    def close_all(self) -> None:
        while self._stack:
            self._close()

    def _close(self) -> None:
        done = self._stack.pop()
        self._add(done.value, done.anchor, self._values - done.start)

    def _add(self, value: Any, anchor: str | None, size: int) -> None:
        if anchor:
            self._anchors[anchor] = value, size + (len(value) // 100 if isinstance(value, str) else 0)
        stack = self._stack
        if not stack:
            self.ready.append((value, None))
        elif isinstance((top := stack[-1]).value, list):
            root = stack[0]
            if len(stack) == 1 or (len(stack) == 2 and root.key == "items" and may_be_list(root.value)):
                self.ready.append((value, root.value if len(stack) == 2 else {}))
            else:
                top.value.append(value)
        elif top.key is _NO_KEY:
            top.key = value if isinstance(value, str) else ""
            if len(stack) == 1 and top.key in top.value:  # outputs joined with no `---` between them
                self.ready.append((top.value, None))
                top.value = {}
        else:
            if top.key == "<<":
                for merged in value if isinstance(value, list) else [value]:
                    top.value = (merged if isinstance(merged, dict) else {}) | top.value
            else:
                top.value[top.key] = value
            top.key = _NO_KEY


def read_yaml(cursor: Cursor) -> Iterator[Document]:
    lines, builder = _Lines(cursor), _Builder()
    try:
        for event in yaml.parse(lines, _LOADER):  # type: ignore[arg-type]
            builder.take(event)
            if builder.ready:
                yield from builder.ready
                builder.ready, lines.size = [], 0
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = lines.first_line + (mark.line if mark else 0)
        problem = getattr(error, "problem", None) or "unreadable"
        is_deep = "nesting" in problem  # the scanner looks ahead, and can meet a limit of its own first
        if is_deep or not (lines.is_cut and line >= cursor.line_number):
            lines.drain()
            raise BadDocumentError(TOO_DEEP if is_deep else f"it is not valid YAML: {problem}", line) from None
        builder.close_all()
        yield from builder.ready
        raise CutShortError("its last line is cut short") from None
    except BadDocumentError as error:
        lines.drain()
        raise BadDocumentError(str(error), lines.first_line) from None


def _typed(plain: str) -> Any:
    """Only what JSON has. Times stay text."""
    if len(plain) > 40:
        return plain
    if plain.lower() in _WORDS:
        return _WORDS[plain.lower()]
    if _INTEGER.fullmatch(plain):
        return int(plain)
    return float(plain) if _FRACTION.fullmatch(plain) else plain
