"""Asks the two questions of one stored object: why it is stuck, and what deleting it would do."""

from lifecycle.domain.diagnosis import walk
from lifecycle.domain.diagnosis.access import Caller
from lifecycle.domain.diagnosis.preflight import Preflight, preflight
from lifecycle.domain.diagnosis.verdicts import Diagnosis
from lifecycle.domain.diagnosis.world import Thing
from lifecycle.domain.errors import RemovedError
from lifecycle.sources.catalogue import catalogue
from lifecycle.store.models import Resource
from lifecycle.store.world import RecordedWorld


def diagnosis_of(resource: Resource) -> Diagnosis:
    world = RecordedWorld(resource.kind.cluster, catalogue())
    return walk.diagnose(world, _thing(world, resource))


def preflight_of(resource: Resource, caller: Caller | None) -> Preflight:
    world = RecordedWorld(resource.kind.cluster, catalogue())
    return preflight(world, _thing(world, resource), caller)


def _thing(world: RecordedWorld, resource: Resource) -> Thing:
    if not (found := world.things([resource.id])):
        raise RemovedError(resource.id)
    return found[0]
