"""Asks the two questions of one stored object: why it is stuck, and what deleting it would do."""

from lifecycle.domain.diagnosis import walk
from lifecycle.domain.diagnosis.access import Caller
from lifecycle.domain.diagnosis.preflight import Preflight, preflight
from lifecycle.domain.diagnosis.verdicts import Diagnosis
from lifecycle.sources.catalogue import catalogue
from lifecycle.store.models import Resource
from lifecycle.store.world import RecordedWorld


def diagnosis_of(resource: Resource) -> Diagnosis:
    world = RecordedWorld(resource.kind.cluster, catalogue())
    return walk.diagnose(world, world.things([resource.id])[0])


def preflight_of(resource: Resource, caller: Caller | None) -> Preflight:
    world = RecordedWorld(resource.kind.cluster, catalogue())
    return preflight(world, world.things([resource.id])[0], caller)
