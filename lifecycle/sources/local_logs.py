"""Follows a log on this machine: a pipe to its end, or a file for ever, through truncation and rotation."""

import os
import select
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lifecycle.domain.errors import LimboError

_PAUSE = 0.1


class Chunk(NamedTuple):
    data: bytes  # empty after a pause with nothing new
    is_old: bool = False  # it was there before the following began, so its arrival says nothing


def follow(named: str) -> Iterator[Chunk]:
    if named == "-":
        yield from _pipe(0)
        return
    try:
        path, is_old = Path(named), True
        while True:
            with path.open("rb", buffering=0) as file:
                if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    yield from _pipe(file.fileno())
                    return
                yield from _file(file.fileno(), path, is_old)
            is_old = False
    except OSError as error:
        raise LimboError(f"cannot read {named}: {error.strerror}") from error


def _pipe(descriptor: int) -> Iterator[Chunk]:
    while True:
        if not select.select([descriptor], [], [], _PAUSE)[0]:
            yield Chunk(b"")
        elif data := os.read(descriptor, 2**16):
            yield Chunk(data)
        else:
            return


def _file(descriptor: int, path: Path, is_old: bool) -> Iterator[Chunk]:
    """Until another file has its name, or it has been emptied."""
    opened, position = os.fstat(descriptor), 0
    old_size = opened.st_size if is_old else 0
    while True:
        try:
            now = path.stat()
        except FileNotFoundError:  # between the two steps of a rotation
            now = os.fstat(descriptor)
        is_replaced = not os.path.samestat(opened, now) or now.st_size < position
        if data := os.read(descriptor, min(old_size - position, 2**16) if position < old_size else 2**16):
            yield Chunk(data, position < old_size)
            position += len(data)
        elif is_replaced:
            return
        else:
            time.sleep(_PAUSE)
            yield Chunk(b"")
