"""Lists incidents: the stuck objects that share a root cause, as `diagnosing.py` last sorted them."""

import msgspec
from django.db.models import Count, Max, Min, Q
from pydantic import BaseModel

from lifecycle.domain import text
from lifecycle.domain.diagnosis import kubectl
from lifecycle.domain.diagnosis.verdicts import Cause, Confidence, Ref, RootCause
from lifecycle.store import models
from lifecycle.store.models import Anomaly, Resource
from lifecycle.store.search import Openness, all_resources

SHOWN = 10


class Incident(msgspec.Struct, frozen=True):
    id: str
    position: int  # its first anomaly's id, which orders incidents and never changes
    root: RootCause
    blocked: int
    members: list[Resource]  # the longest waits, up to SHOWN
    opened_at: float
    resolved_at: float | None

    @property
    def oldest(self) -> Resource:
        return self.members[0]


class IncidentFilter(BaseModel):
    state: Openness | None = None
    cluster: str | None = None
    namespace: str | None = None  # those that hold something in it, or the Namespace itself


def incidents(wanted: IncidentFilter, *, limit: int, before: int | None = None) -> list[Incident]:
    """Newest first."""
    grouped = Anomaly.objects.exclude(incident="")
    chosen = Q(resolved_at=None) if wanted.state == "open" else Q()
    if wanted.cluster is not None:
        chosen &= Q(resource__kind__cluster__name=wanted.cluster)
    if wanted.namespace is not None:
        itself = Q(resource__kind__group="", resource__kind__name="Namespace", resource__name=wanted.namespace)
        chosen &= itself | Q(resource__namespace=wanted.namespace)
    if chosen:
        grouped = grouped.filter(incident__in=grouped.filter(chosen).values("incident"))
    groups = grouped.values("incident").annotate(
        position=Min("id"), total=Count("id"), open=Count("id", filter=Q(resolved_at=None)), ended=Max("resolved_at")
    )
    if wanted.state == "resolved":
        groups = groups.filter(open=0)
    if before is not None:
        groups = groups.filter(position__lt=before)
    found = (
        _incident(row["incident"], row["position"], row["open"] or row["total"], None if row["open"] else row["ended"])
        for row in groups.order_by("-position")[:limit]
    )
    return [incident for incident in found if incident]


def inspect_command(resource: Resource) -> str:
    cluster, name = resource.kind.cluster, f"{resource.kind.described.qualified}/{resource.name}"
    return kubectl.line(kubectl.start(cluster.context, cluster.kubeconfig), resource.namespace, "describe", name)


def _incident(key: str, position: int, blocked: int, resolved_at: float | None) -> Incident | None:
    anomalies = Anomaly.objects.filter(incident=key, resolved_at__isnull=resolved_at is None)
    members = list(
        all_resources().filter(id__in=anomalies.values("resource_id")).order_by("deletion_requested_at", "id")[:SHOWN]
    )
    opened_at = anomalies.aggregate(first=Min("opened_at"))["first"]
    if not members or opened_at is None:  # it resolved a moment ago
        return None
    row = models.Incident.objects.filter(key=key).first()
    root = row.described(is_open=resolved_at is None) if row else _undiagnosed(members[0], blocked)
    return Incident(key, position, root, blocked, members, opened_at, resolved_at)


def _undiagnosed(first: Resource, blocked: int) -> RootCause:
    """For one that was stored before there were diagnoses."""
    ref = Ref(first.id, first.kind.group, first.kind.name, first.namespace, first.name)
    subject = f"{ref} and {text.counted(blocked - 1, 'other object')} were" if blocked > 1 else f"{ref} was"
    return RootCause(Cause.UNKNOWN, ref, f"{subject} stuck.", Confidence.LOW, [], [])
