"""With nothing to watch there is no worker, but audit logs may still arrive, and an upgraded store needs tracing."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import DatabaseError, InterfaceError, connection

from lifecycle.analysis.catching_up import catch_up
from lifecycle.domain.errors import LimboError
from lifecycle.domain.rules.base import Rule

logger = logging.getLogger(__name__)


@contextmanager
def tracing(rules: Sequence[Rule]) -> Iterator[None]:
    done = threading.Event()

    def keep_up() -> None:
        while not done.wait(0.5):
            try:
                catch_up(rules)
            except (DatabaseError, InterfaceError, LimboError) as error:
                logger.warning("the store is not available: %s", error)
                connection.close()

    thread = threading.Thread(target=keep_up, name="tracing", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(1)
