"""`key=value` pairs, as logrus and slog write them."""

import re
from collections.abc import Iterator, Sequence

from lifecycle.domain.logs.pairs import read_pairs
from lifecycle.domain.logs.records import Layout, Record, from_fields

_START = re.compile(r"(?:time|ts|level)=")


class Logfmt(Layout):
    def starts(self, line: str) -> bool:
        return _START.match(line) is not None

    def read(self, lines: Sequence[str]) -> Iterator[Record]:
        yield from_fields(read_pairs(lines[0]))
