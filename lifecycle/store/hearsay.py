"""Resources that only an imported log speaks of. They have no UID, and keep their id when the object turns up."""

import time
from collections.abc import Sequence

from lifecycle.domain import reports
from lifecycle.domain.captures import kind_of
from lifecycle.domain.entries import ErrorSource
from lifecycle.domain.matching import fits_kind
from lifecycle.domain.state import Stage
from lifecycle.store.candidates import Candidates
from lifecycle.store.captures import kind_row
from lifecycle.store.models import Anomaly, Entry, Report, Resource
from lifecycle.store.rows import Tracked
from lifecycle.store.sql import select


def hand_over(kind_id: int, new: Sequence[Tracked]) -> None:
    """Gives each new object the row of its name, if there is one. The log's reports are then matched afresh."""
    sql = "SELECT namespace, name, id FROM limbo_resource WHERE uid IS NULL AND kind_id + 0 = %s AND name IN ({})"
    ids = {(namespace, name): id for namespace, name, id in select(sql, list({item.name for item in new}), kind_id)}
    for resource in new if ids else ():
        if id := ids.pop((resource.namespace, resource.name), None):
            resource.id = id
            Resource.objects.filter(id=id).update(uid=resource.uid, due_at=None)
            Entry.objects.filter(resource_id=id).delete()
            Anomaly.objects.filter(resource_id=id).delete()
            Report.objects.filter(resource_id=id).update(resource=None, due_at=time.time())


def stand_in(cluster_id: int, report: reports.Report, candidates: Candidates) -> int | None:
    """The id of a resource for an error that says in full which object it is about, if none of that name is known."""
    about = report.about
    if about.group is None or about.namespace is None or not (about.kind or "")[:1].isupper():
        return None
    if any(fits_kind(about, item.kind) and item.namespace == about.namespace for item in candidates.named_by(about)):
        return None
    if about not in candidates.stand_ins:
        if report.source is not ErrorSource.LOG or report.outcome is not reports.Outcome.ERROR:
            return None
        kind = kind_row(cluster_id, kind_of(f"{about.group}/v1", about.kind or "", namespaced=bool(about.namespace)))
        fresh = {"snapshot": "{}", "stage": Stage.LIVE, "terms": ""}
        place = {"namespace": about.namespace, "name": about.name}
        candidates.stand_ins[about] = Resource.objects.get_or_create(kind=kind, uid=None, **place, defaults=fresh)[0].id
    return candidates.stand_ins[about]
