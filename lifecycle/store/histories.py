from collections import defaultdict
from collections.abc import Iterable

from lifecycle.domain import entries
from lifecycle.store.models import Entry
from lifecycle.store.rows import chunks


def load_entries(wanted: Iterable[tuple[int, int]]) -> dict[int, dict[int, entries.Entry]]:
    """Entries by resource id and seq. The cost follows the number wanted, not the length of the histories."""
    found: dict[int, dict[int, entries.Entry]] = defaultdict(dict)
    for some in chunks(list(wanted), 450):
        rows = Entry.objects.raw(
            f"WITH wanted (resource_id, seq) AS (VALUES {', '.join(['(%s, %s)'] * len(some))})"
            " SELECT entry.* FROM wanted JOIN limbo_entry AS entry USING (resource_id, seq)",
            [number for pair in some for number in pair],
        )
        for row in rows:
            found[row.resource_id][row.seq] = row.described
    return found
