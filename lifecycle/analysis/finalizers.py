"""What is known of each finalizer: who serves it, what it holds, and how it has behaved."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import msgspec
from django.db.models import Count, Max
from pydantic import BaseModel

from lifecycle.domain.actors import CONTROLLER_MANAGER
from lifecycle.domain.diagnosis import operators
from lifecycle.domain.diagnosis.verdicts import Ref
from lifecycle.domain.entries import FinalizerAdded
from lifecycle.domain.facts import CRD
from lifecycle.domain.habits import WHOLE
from lifecycle.domain.rules.finalizer_failing import FinalizerFailing
from lifecycle.domain.rules.released_while_failing import ReleasedWhileFailing
from lifecycle.domain.state import Stage, is_controllers
from lifecycle.sources.catalogue import catalogue
from lifecycle.store import histories, terms
from lifecycle.store.models import EXISTING, Cluster, Hold, Kind, Resource
from lifecycle.store.world import RecordedWorld

EDGES = (0.1, 1.0, 10.0, 60.0, 600.0, 3600.0)  # of the histogram's bins, in seconds
LATEST = 1000


class FinalizerFilter(BaseModel):
    cluster: str | None = None
    q: str | None = None


class Usage(msgspec.Struct):
    cluster: Cluster
    name: str
    kinds: set[int] = set()
    holding: int = 0
    deleting: int = 0
    released: int = 0
    failures: int = 0  # deletions whose cleanup was flagged as failing while it held them
    forced: int = 0
    example: int = 0  # a resource that has it, or had


class Controller(NamedTuple):
    workload: Ref | None
    words: str
    runs: bool | None  # None where that cannot be told
    is_sure: bool = True


class Profile(NamedTuple):
    usage: Usage
    kinds: list[str]
    purpose: str | None
    controller: Controller | None
    seconds: list[float]  # its latest holds, shortest first

    @property
    def median(self) -> float | None:
        return median(self.seconds) if self.seconds else None

    @property
    def p95(self) -> float | None:
        return self.seconds[(len(self.seconds) * 95 - 1) // 100] if self.seconds else None

    @property
    def histogram(self) -> list[int]:
        bins = Counter(bisect_right(EDGES, seconds) for seconds in self.seconds)
        return [bins[place] for place in range(len(EDGES) + 1)]


def usages(wanted: FinalizerFilter) -> list[Usage]:
    """Those in trouble first."""
    clusters = Cluster.objects.filter(archived_from="")
    kinds = Kind.objects.filter(
        cluster__in=clusters if wanted.cluster is None else clusters.filter(name=wanted.cluster)
    )
    homes = {kind.id: kind.cluster for kind in kinds.select_related("cluster")}
    found: dict[tuple[int, str], Usage] = {}

    def usage(kind_id: int, name: str, resource_id: int) -> Usage:
        item = found.setdefault((homes[kind_id].id, name), Usage(homes[kind_id], name))
        item.kinds.add(kind_id)
        item.example = item.example or resource_id
        return item

    ours = Resource.objects.filter(kind__in=kinds)
    held = ours.filter(terms.has_any_finalizer(), EXISTING)
    for id, kind_id, stage, lines in held.order_by("stage").values_list("id", "kind_id", "stage", "terms").iterator():
        for item in (usage(kind_id, name, id) for name in terms.finalizers_in(lines)):
            item.holding, item.deleting = item.holding + 1, item.deleting + (stage == Stage.DELETING)
    ended = Hold.objects.filter(kind__in=kinds).exclude(finalizer=WHOLE).values_list("kind_id", "finalizer")
    for kind_id, name, count, id in ended.annotate(Count("id"), Max("resource_id")).order_by():
        usage(kind_id, name, id).released += count
    for row in ours.filter(forced=True, deletion_requested_at__isnull=False):
        for forcing in row.state.forced:
            usage(row.kind_id, forcing.finalizer, row.id).forced += 1
    for row in ours.filter(anomalies__rule__in=[FinalizerFailing.name, ReleasedWhileFailing.name]).distinct():
        for name in filter(is_controllers, row.state.finalizers or row.state.released):
            usage(row.kind_id, name, row.id).failures += 1
    matching = [item for item in found.values() if (wanted.q or "").lower() in item.name.lower()]
    return sorted(
        matching, key=lambda item: (-item.deleting, -item.forced, -item.failures, item.name, item.cluster.name)
    )


def profiles(chosen: Sequence[Usage]) -> list[Profile]:
    names = dict(Kind.objects.filter(cluster__in={item.cluster for item in chosen}).values_list("id", "name"))
    worlds = {cluster: RecordedWorld(cluster, catalogue()) for cluster in {item.cluster for item in chosen}}
    found = []
    for item in chosen:
        holds = Hold.objects.filter(kind_id__in=item.kinds, finalizer=item.name).order_by("-ended_at")
        seconds = sorted(holds.values_list("seconds", flat=True)[:LATEST]) if item.released else []
        kinds, purpose = sorted(names[id] for id in item.kinds), catalogue().about(item.name).purpose
        found.append(Profile(item, kinds, purpose, _controller(worlds[item.cluster], item), seconds))
    return found


def _controller(world: RecordedWorld, item: Usage) -> Controller | None:
    [thing] = world.things([item.example])
    added = (entry.change for entry in histories.of_types([thing.id], [FinalizerAdded.type])[thing.id])
    managers = {change.finalizer: change.manager for change in added if isinstance(change, FinalizerAdded)}
    manager = managers.get(item.name)
    is_built_in = not is_controllers(item.name) or item.name.endswith(f".{CRD[0]}")
    if is_built_in or manager in ("kube-apiserver", CONTROLLER_MANAGER):
        return Controller(None, "Kubernetes itself", None)
    if item.name in thing.state.finalizers:
        operator = operators.operator_of(world, thing, item.name)
    else:
        operator = operators.operator_for(world, operators.Given(thing.kind, item.name, manager or ""))
    if operator is None or operator.score < operators.ENOUGH:
        return None
    return Controller(operator.checkup.workload.ref, operator.checkup.words, operator.runs, operator.is_sure)
