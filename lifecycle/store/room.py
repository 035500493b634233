"""How much room the store takes, and whether there is any left."""

import shutil
from pathlib import Path

from django.db import connection

from lifecycle.store import members

FULL = "The store's disk is full, so recording has stopped. It resumes by itself once there is room."
_LEAST = 2**20
# PostgreSQL reuses the room of deleted rows but seldom gives it back, so the size of its files would never fall.
_LIVE_BYTES = """
    SELECT SUM(n_live_tup * (28 + 40 * (SELECT COUNT(*) FROM pg_index WHERE indrelid = relid) + COALESCE((
        SELECT SUM(avg_width * (1 - null_frac)) FROM pg_stats WHERE (schemaname, tablename) = (t.schemaname, relname)
    ), 0))) FROM pg_stat_user_tables t WHERE relname LIKE 'limbo%%' AND schemaname = current_schema()
"""
_USED_PAGES = (
    "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)


def size() -> int:
    """Bytes in use. For PostgreSQL it is an estimate, which follows a change some seconds later."""
    with connection.cursor() as cursor:
        cursor.execute(_USED_PAGES if connection.vendor == "sqlite" else _LIVE_BYTES, [])
        return int(cursor.fetchone()[0] or 0)


def is_full() -> bool:
    """A full store cannot say so itself."""
    if connection.vendor == "sqlite":
        return shutil.disk_usage(Path(connection.settings_dict["NAME"]).parent).free < _LEAST
    return any(member.trouble == FULL for member in members.present())


def tells_of_a_full_disk(error: Exception) -> bool:
    return getattr(error.__cause__, "sqlstate", "") == "53100" or "disk is full" in str(error)
