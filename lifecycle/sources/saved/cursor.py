"""A window on the text of a file, without what terminals and editors add to it."""

import codecs
import io
import json
import re
from typing import Any

from lifecycle.domain.logs.wrappers import COLOUR, MAX_LINE
from lifecycle.sources.saved.limits import MAX_OBJECT, TOO_BIG, TOO_DEEP, BadDocumentError, CutShortError

_CHUNK = 2**16
_SPACE = re.compile(r"\s*")
_NEWLINES = re.compile(r"\n*")
_MORE_LINES = re.compile(r"\n[ \t]*+\S")
_NOT_TEXT = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)
_WINDOWS = "limbo-windows-1252"


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error(_WINDOWS, _as_windows)


def encoding_of(head: bytes) -> str | None:
    """None for a file that is not text."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # PowerShell's `>`
        return "utf-16"
    even, odd = head[:400:2].count(0), head[1:400:2].count(0)
    if max(even, odd) > len(head[:400]) // 4 and not min(even, odd):
        return "utf-16-be" if even else "utf-16-le"
    text = head.lstrip(b"\x00")  # a log that was truncated under its writer begins with these
    return "utf-8" if text and len(_NOT_TEXT.findall(text)) <= max(1, len(text) // 50) else None


class Cursor:
    def __init__(self, stream: io.BufferedReader, encoding: str) -> None:
        self._file = io.TextIOWrapper(stream, encoding, errors=_WINDOWS if encoding == "utf-8" else "replace")
        self._text = ""
        self._at = 0
        self._counted_to = 0
        self._line = 1

    @property
    def line_number(self) -> int:
        self._line += self._text.count("\n", self._counted_to, self._at)
        self._counted_to = self._at
        return self._line

    @property
    def is_at_line_start(self) -> bool:
        return self._text[self._at - 1 : self._at] in ("", "\n")

    def peek_line(self, limit: int = MAX_LINE) -> str:
        """With its newline, or one character more than `limit` if it is longer. Empty at the end."""
        while (end := self._text.find("\n", self._at)) < 0:
            if len(self._text) - self._at > limit or not self._more():
                return self._text[self._at : self._at + limit + 1]
        return self._text[self._at : min(end + 1, self._at + limit + 1)]

    def skip_line(self) -> None:
        while (end := self._text.find("\n", self._at)) < 0:
            self._at = len(self._text)
            if not self._more():
                return
        self._at = end + 1

    def skip_empty_lines(self) -> None:
        self._at = _NEWLINES.match(self._text, self._at).end()  # type: ignore[union-attr]

    def next_character(self) -> str:
        """After any white space, which it passes. Empty at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def expect(self, characters: str) -> str:
        found = self.next_character()
        if not found:
            raise CutShortError("it ends inside a JSON document")
        if found not in characters:
            raise BadDocumentError(f"it is not valid JSON: expected {' or '.join(characters)}")
        self._at += 1
        return found

    def json_value(self) -> Any:
        self.next_character()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if _MORE_LINES.search(self._text, error.pos):  # so it is not for want of the rest
                    self._at = error.pos
                    raise BadDocumentError(f"it is not valid JSON: {error.msg.removesuffix(' at').lower()}") from None
                if len(self._text) - self._at > MAX_OBJECT:
                    raise BadDocumentError(TOO_BIG) from None
                if not self._more():
                    self._at = len(self._text)
                    raise CutShortError("it ends inside a JSON document") from None
            except RecursionError:
                raise BadDocumentError(TOO_DEEP) from None
            except ValueError:
                raise BadDocumentError("it holds a number that is too long") from None
            else:
                if end < len(self._text) or not self._more():  # a number may go on
                    self._at = end
                    return value

    def _more(self) -> bool:
        """Reads as much again as is held, so that a long value is parsed only a few times."""
        chunk = self._file.read(max(_CHUNK, len(self._text) - self._at)) + self._file.readline(_CHUNK)
        if not chunk:
            return False
        if not chunk.isascii():  # web pages paste no-break spaces, and `cat` leaves byte order marks inside
            chunk = chunk.replace("\xa0", " ").replace("\ufeff", "")
        chunk = chunk.replace("\x00", "")
        if "\x1b" in chunk:
            chunk = COLOUR.sub("", chunk)
        self._line = self.line_number
        self._text, self._at, self._counted_to = self._text[self._at :] + chunk, 0, 0
        return True
