from pathlib import Path
from typing import Any

import dj_database_url

from lifecycle.domain.errors import LimboError


def sqlite(file: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(file),
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",  # a reader that turns writer cannot wait for the lock
            "timeout": 5,
            # A power cut can lose the last commits, but loses their cursors with them, so they are read again.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=67108864",
        },
    }


def postgresql(url: str) -> dict[str, Any]:
    refusal = LimboError("LIMBO_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE")
    try:
        database: dict[str, Any] = dict(dj_database_url.parse(url))
    except ValueError:
        raise refusal from None  # its text could hold the password
    if database["ENGINE"] != "django.db.backends.postgresql" or not database["NAME"]:
        raise refusal
    database.setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
    return database
