"""Writes an object's life as the API server would send it, so that a test reads like the incident."""

import copy
import itertools
import json

from lifecycle.domain.history import History, Subject
from lifecycle.domain.kinds import Kind
from lifecycle.domain.observations import Observation, Sighting
from lifecycle.domain.snapshots import Decoder
from lifecycle.domain.specs import SpecHasher
from lifecycle.domain.times import format_time
from lifecycle.domain.transitions import Comparer

WIDGET = Kind("example.test", "Widget", "v1", "widgets", True, ("wd",))
POD = Kind("", "Pod", "v1", "pods", True, ("po",))
NODE = Kind("", "Node", "v1", "nodes", False)
NAMESPACE = Kind("", "Namespace", "v1", "namespaces", False, ("ns",))
HASHER = SpecHasher("a key for tests")
START = 1_790_000_000.0
CLEANUP = "example.test/cleanup"

_versions = itertools.count(1000)


def stamp(instant):
    return format_time(int(instant)).replace(".000", "")


def snapshot(body):
    return Decoder().event(json.dumps({"type": "ADDED", "object": body}).encode()).object


class Story:
    def __init__(self, kind=WIDGET, name="orders", namespace="shop", uid=None, now=START, seen=True, **fields):
        self.kind, self.now, self.observations, self.watched, self.late = kind, now, [], seen, False
        self.uid = uid or f"uid-{next(_versions)}"
        metadata = {"uid": self.uid, "name": name, "generation": 1, "creationTimestamp": stamp(now)}
        metadata |= {"namespace": namespace} if kind.namespaced else {}
        self.body = {"spec": {"size": 1}, **fields, "metadata": metadata | fields.get("metadata", {})}
        self.meta = self.body["metadata"]
        self.write(Sighting.ADDED)

    def write(self, sighting=Sighting.MODIFIED):
        self.meta["resourceVersion"] = str(next(_versions))
        if self.watched:
            self.observations.append(Observation(sighting, snapshot(self.body), self.now, self.late))
        return self

    def wait(self, seconds=0, minutes=0):
        self.now += seconds + 60 * minutes
        return self

    def look_away(self):
        self.watched = False
        return self

    def listed(self):
        self.watched = True
        self.observations.append(Observation(Sighting.LISTED, snapshot(self.body), self.now))
        return self

    def status(self, status):
        self.body["status"] = copy.deepcopy(status)
        return self.write()

    def condition(self, type, status, reason="", message=""):
        conditions = self.body.setdefault("status", {}).setdefault("conditions", [])
        conditions[:] = [item for item in conditions if item["type"] != type]
        fields = {"status": str(status), "reason": reason, "message": message, "lastTransitionTime": stamp(self.now)}
        conditions.append({"type": type, **fields})
        return self.write()

    def ready(self, status, reason="", message=""):
        return self.condition("Ready", status, reason, message)

    def spec(self, spec, owners=None):
        self.body["spec"] = spec
        self.meta["generation"] += 1
        for manager, fields in (owners or {}).items():
            self._own(manager, {"f:spec": fields})
        return self.write()

    def hold(self, finalizer=CLEANUP, manager="operator"):
        self.meta.setdefault("finalizers", []).append(finalizer)
        self._own(manager, {"f:metadata": {"f:finalizers": {".": {}, f"v:{json.dumps(finalizer)}": {}}}})
        return self.write()

    def delete(self, grace=0):
        if not self.meta.get("finalizers") and not grace:
            return self.gone()
        self.meta |= {"deletionTimestamp": stamp(self.now + grace), "deletionGracePeriodSeconds": grace}
        self.meta["generation"] += 1
        return self.write()

    def release(self, finalizer=CLEANUP):
        if self.meta["finalizers"] == [finalizer] and "deletionTimestamp" in self.meta:
            return self.gone()
        self.meta["finalizers"].remove(finalizer)
        return self.write()

    def gone(self):
        return self.write(Sighting.DELETED)

    def _own(self, manager, fields):
        self.meta.setdefault("managedFields", []).append({"manager": manager, "fieldsV1": fields})

    def build(self, complete_at=None):
        comparer, state, spec, entries = Comparer(self.kind, HASHER, complete_at), None, None, {}
        for seen in self.observations:
            if step := comparer.advance(state, seen, lambda spec=spec: spec):
                state, spec = step.state, step.spec or spec
                entries |= {entry.seq: entry for entry in step.entries}
        return History(Subject(self.kind, self.meta.get("namespace", ""), self.meta["name"]), state, entries, self.now)

    def entries(self, complete_at=None):
        return list(self.build(complete_at).entries.values())

    def changes(self, complete_at=None):
        return [entry.change for entry in self.entries(complete_at)]

    def types(self, complete_at=None):
        return [change.type for change in self.changes(complete_at)]


story = Story
