"""Writes random lives, one request at a time, and keeps the ledger of them."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Container
from typing import Any

from urllib3.exceptions import HTTPError

from benchmarks.faults.ledger import GONE, Life, View, Write
from lifecycle.sandbox.admin import GROUP, Admin, RefusedError, condition

KIND, NAMESPACE = "Widget", "default"
COLLECTION = f"/apis/{GROUP}/v1/namespaces/{NAMESPACE}/widgets"
STUCK = f"{GROUP}/stuck-"  # each such finalizer, held alone, is its own incident and so its own alert

_FINALIZERS = [f"{GROUP}/{name}" for name in ("cleanup", "backup", "dns")]
_NAMES = [f"widget-{number}" for number in range(60)]
_PAUSE = 0.05
_LIVE = 12
_MOST_STUCK = 3
_OUTAGE = 180.0


class Workload:
    """Most deletions end within a second or two. Some are held until `alerted` says that the receiver knows."""

    def __init__(self, admin: Admin, seed: int, alerted: Callable[[], Container[str]]) -> None:
        self.lives: dict[str, Life] = {}
        self.failed_requests = 0
        self._admin, self._alerted = admin, alerted
        self._chance = random.Random(f"workload {seed}")
        self._numbers = itertools.count(1)
        self._existing: dict[str, Life] = {}
        self._stopping = threading.Event()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="workload", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self.check()

    def check(self) -> None:
        if self._error:
            raise self._error

    def wind_down(self) -> bool:
        """After `stop`: ends the deletions that may end. True when none is left."""
        for life in self._releasable():
            self._set_finalizers(life, [])
        return not any(life.view.deleting_since for life in self._existing.values())

    def _run(self) -> None:
        try:
            for turn in itertools.count():
                if self._stopping.wait(_PAUSE):
                    return
                self._step(turn)
        except Exception as error:
            self._error = error

    def _step(self, turn: int) -> None:
        chance = self._chance
        live = [life for life in self._existing.values() if not life.view.deleting_since]
        if turn % 10 == 0 or not live:  # creations are regular, as they also show how far Limbo has got
            self.create()
        elif len(live) > (_LIVE if turn % 10 == 5 else 2 * _LIVE):
            self._delete(chance.choice(live))
        elif (leaving := self._releasable()) and chance.random() < 0.2 * len(leaving):  # so no queue builds up
            self._clean_up(leaving[0])
        else:
            chance.choices([self._turn, self._toggle_finalizer, self._resize], [6, 2, 1])[0](chance.choice(live))

    def _releasable(self) -> list[Life]:
        leaving = [life for life in self._existing.values() if life.view.deleting_since]
        return [life for life in leaving if not is_held(life.view) or life.uid in self._alerted()]

    def create(self) -> None:
        name = self._chance.choice([name for name in _NAMES if name not in self._existing])
        metadata = {"name": name, "finalizers": self._chance.sample(_FINALIZERS, self._chance.randint(0, 2))}
        body = {"apiVersion": f"{GROUP}/v1", "kind": KIND, "metadata": metadata, "spec": {"size": 0}}
        self._write(name, "POST", COLLECTION, body)

    def _turn(self, life: Life) -> None:
        ready = condition("Ready", self._chance.choice(["True", "False"]), f"Step{next(self._numbers)}")
        self._write(life.name, "PATCH", f"{COLLECTION}/{life.name}/status", {"status": {"conditions": [ready]}})

    def _resize(self, life: Life) -> None:
        self._write(life.name, "PATCH", f"{COLLECTION}/{life.name}", {"spec": {"size": next(self._numbers)}})

    def _toggle_finalizer(self, life: Life) -> None:
        self._set_finalizers(life, sorted({*life.view.finalizers} ^ {self._chance.choice(_FINALIZERS)}))

    def _delete(self, life: Life) -> None:
        if sum(is_held(other.view) for other in self._existing.values()) < _MOST_STUCK and self._chance.random() < 0.15:
            self._set_finalizers(life, [f"{STUCK}{next(self._numbers)}"])
        self._write(life.name, "DELETE", f"{COLLECTION}/{life.name}", None)

    def _clean_up(self, life: Life) -> None:
        if self._chance.random() < 0.25:
            self._turn(life)  # to True, this is an anomaly
        else:
            self._set_finalizers(life, list(life.view.finalizers[1:]))

    def _set_finalizers(self, life: Life, finalizers: list[str]) -> None:
        self._write(life.name, "PATCH", f"{COLLECTION}/{life.name}", {"metadata": {"finalizers": finalizers}})

    def _write(self, name: str, method: str, path: str, body: dict[str, Any] | None) -> None:
        sent_at, life = time.time(), self._existing.get(name)
        try:
            reply = self._admin.send(method, path, body)
        except (RefusedError, HTTPError):
            self.failed_requests += 1
            found = self._read(name)  # it may have been stored all the same
        else:
            # The reply to a write that ends an object does not show whether it did.
            found = self._read(name) if life and (method == "DELETE" or life.view.deleting_since) else reply
        view = View.of(found) if found else GONE
        if life is None and found:
            life = self._existing[name] = Life(found["metadata"]["uid"], name)
        if life is None or (life.writes and life.view == view):
            return
        life.writes.append(Write(sent_at, time.time(), view))
        self.lives[life.uid] = life
        if view.is_gone:
            del self._existing[name]

    def _read(self, name: str) -> dict[str, Any] | None:
        deadline = time.monotonic() + _OUTAGE
        while time.monotonic() < deadline:
            try:
                return self._admin.send("GET", f"{COLLECTION}/{name}")
            except RefusedError as error:
                if error.status == 404 and f'"name":"{name}"' in error.body:  # a starting server lacks the whole kind
                    return None
            except HTTPError:
                pass
            time.sleep(0.2)
        raise TimeoutError("the API server did not come back")


def is_held(view: View) -> bool:
    return any(name.startswith(STUCK) for name in view.finalizers)
