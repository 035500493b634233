"""Writes anomalies."""

import time
from collections.abc import Sequence
from itertools import pairwise

from django.db.models import Q

from lifecycle.domain.rules import RULES
from lifecycle.store.models import Anomaly, Resource
from lifecycle.store.sql import chunks
from lifecycle.store.transactions import announce, writing

_CHANGEABLE = ["severity", "summary", "evidence", "incident", "resolved_at"]


def save(changed: Sequence[Anomaly], replacing: Sequence[int] = ()) -> None:
    """`replacing` names resources that have no anomalies but these."""
    kept = {(anomaly.resource_id, anomaly.rule, anomaly.episode) for anomaly in changed}
    for some in chunks(replacing):
        stored = Anomaly.objects.filter(resource_id__in=some).values_list("id", "resource_id", "rule", "episode")
        for ids in chunks([row[0] for row in stored if row[1:] not in kept]):
            Anomaly.objects.filter(id__in=ids).delete()
    for anomaly in changed:
        anomaly.pk = None  # matched by identity instead, which also reopens one that had resolved
    fields = [*_CHANGEABLE, "opened_at"] if replacing else _CHANGEABLE
    Anomaly.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["resource", "rule", "episode"], update_fields=fields
    )


def join_namesakes(changed: Sequence[Anomaly], within: float) -> None:
    """One anomaly follows a name from object to object, so that a loop does not make one at every turn."""
    if not changed:
        return
    recent = Q(resolved_at=None) | Q(resolved_at__gte=min(anomaly.opened_at for anomaly in changed) - within)
    places = {
        place
        for some in chunks([anomaly.resource_id for anomaly in changed])
        for place in Resource.objects.filter(id__in=some).values_list("kind_id", "namespace", "name")
    }
    for kind_id, namespace, name in places:
        same = Anomaly.objects.filter(resource__kind_id=kind_id, resource__namespace=namespace, resource__name=name)
        for earlier, later in pairwise(same.filter(recent, rule=changed[0].rule).order_by("opened_at", "id")):
            if later.opened_at - (earlier.resolved_at or later.opened_at) <= within:
                later.delete()
                later.pk, later.opened_at, later.acknowledged_at = (
                    earlier.pk,
                    earlier.opened_at,
                    earlier.acknowledged_at,
                )
                later.save()


def acknowledge(anomaly_id: int) -> bool:
    """False if there is no such anomaly. Acknowledging twice changes nothing."""
    with writing():
        # The resource's lock is the one that judging holds.
        if not Resource.objects.filter(anomalies__id=anomaly_id).select_for_update(of=["self"]).first():
            return False
        anomaly = Anomaly.objects.get(id=anomaly_id)
        anomaly.acknowledged_at = anomaly.acknowledged_at or time.time()
        if anomaly.resolved_at is None and anomaly.rule in RULES and RULES[anomaly.rule].ends_when_acknowledged:
            anomaly.resolved_at = max(anomaly.acknowledged_at, anomaly.opened_at)
        anomaly.save(update_fields=["acknowledged_at", "resolved_at"])
        announce("people")
    return True
