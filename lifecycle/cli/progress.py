import shutil
import sys
import time
from typing import Self

import click

from lifecycle.domain.text import one_line


class Progress:
    """One line on standard error that is rewritten, or a new line now and then if that is not a terminal."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._next_at = time.monotonic() + 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)

    def show(self, doing: str) -> None:
        if time.monotonic() < self._next_at:
            return
        self._next_at = time.monotonic() + (0.2 if self._is_terminal else 5)
        if self._is_terminal:
            click.echo("\r\x1b[K" + one_line(doing)[: shutil.get_terminal_size().columns - 1], nl=False, err=True)
        else:
            click.echo(one_line(doing), err=True)
