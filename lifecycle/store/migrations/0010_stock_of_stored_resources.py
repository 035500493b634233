"""The stock, and the links for labels and finalizers, are made from the stored states."""

import hashlib
import json
from collections import Counter
from typing import Any

from django.db import migrations


def link(apps: Any, editor: Any) -> None:
    resources, last = apps.get_model("limbo", "Resource").objects.order_by("id"), 0
    while rows := list(resources.filter(id__gt=last).values_list("id", "snapshot")[:2000]):
        links, last = set(), rows[-1][0]
        for id, snapshot in rows:
            state = json.loads(snapshot)
            keys = [f"l:{value[:100]}" for value in state.get("labels", {}).values()]
            keys += [f"f:{name[:100]}" for name in state.get("finalizers", ())]
            links |= {(id, key.replace("\x00", "")) for key in keys}
        with editor.connection.cursor() as cursor:
            cursor.executemany('INSERT INTO limbo_link (resource_id, "key") VALUES (%s, %s)', sorted(links))


def count(apps: Any, _: object) -> None:
    stock = apps.get_model("limbo", "Stock")
    existing = apps.get_model("limbo", "Resource").objects.exclude(stage="deleted").exclude(uid=None)
    counts = Counter(
        (kind_id, "".join(terms.partition("\nf:")[1:]))
        for kind_id, terms in existing.values_list("kind_id", "terms").iterator()
    )
    stock.objects.bulk_create(
        stock(kind_id=kind_id, key=_key(lines), finalizers=lines, count=number)
        for (kind_id, lines), number in counts.items()
    )


def _key(lines: str) -> int:
    return int.from_bytes(hashlib.blake2b(lines.encode(), digest_size=8).digest(), signed=True)


class Migration(migrations.Migration):
    dependencies = [("limbo", "0009_stock_and_indexes")]
    operations = [migrations.RunPython(link), migrations.RunPython(count)]
