"""Groups stuck objects by the finalizers that hold them. It names no cause, and says so."""

import shlex

import msgspec
from django.db.models import Count, Max, Min, Q
from pydantic import BaseModel

from lifecycle.domain import text
from lifecycle.domain.history import Subject
from lifecycle.domain.rules.stuck_deletion import held_by
from lifecycle.store.models import Anomaly, Resource
from lifecycle.store.search import Openness, all_resources

SHOWN = 10


class Incident(msgspec.Struct, frozen=True):
    id: str
    position: int  # its first anomaly's id, which orders incidents and never changes
    cause: str
    summary: str
    blocked: int
    members: list[Resource]  # the longest waits, up to SHOWN
    opened_at: float
    resolved_at: float | None

    @property
    def resource(self) -> Resource:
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
    """Read-only, and safe to paste whatever the names hold."""
    context = resource.kind.cluster.context
    words = ["kubectl", *([f"--context={context}"] if context else [])]
    words += ["-n", resource.namespace] if resource.namespace else []
    return shlex.join([*words, "describe", f"{resource.kind.described.qualified}/{resource.name}"])


def _incident(key: str, position: int, blocked: int, resolved_at: float | None) -> Incident | None:
    anomalies = Anomaly.objects.filter(incident=key, resolved_at__isnull=resolved_at is None)
    members = list(
        all_resources().filter(id__in=anomalies.values("resource_id")).order_by("deletion_requested_at", "id")[:SHOWN]
    )
    opened_at = anomalies.aggregate(first=Min("opened_at"))["first"]
    if not members or opened_at is None:  # it resolved a moment ago
        return None
    first = members[0]
    subject = str(Subject(first.kind.described, first.namespace, first.name))
    if blocked > 1:
        subject += f" and {text.counted(blocked - 1, 'other object')}"
    if resolved_at is None:
        summary = f"{subject} {'are' if blocked > 1 else 'is'} stuck, {held_by(sorted(first.state.finalizers))}."
    else:
        summary = f"{subject} {'were' if blocked > 1 else 'was'} stuck."
    return Incident(key, position, "unknown", summary, blocked, members, opened_at, resolved_at)
