"""The tasks. They find their `Plan` in the app's `limbo_plan` setting."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvloop
from django.db import InterfaceError, OperationalError, connection

from lifecycle.alerts import outbox, rounds
from lifecycle.analysis import diagnosing
from lifecycle.analysis import sweep as sweeping
from lifecycle.analysis.attaching import attach
from lifecycle.analysis.catching_up import catch_up
from lifecycle.domain.errors import LimboError
from lifecycle.domain.rules import enabled_rules
from lifecycle.store import leases
from lifecycle.workers.app import app
from lifecycle.workers.plan import Plan
from lifecycle.workers.shard import Shard

logger = logging.getLogger(__name__)

# A thread cannot be killed, so watch tasks look at this.
stopping = threading.Event()
watching: set[leases.Tenure] = set()
_diagnosing, _diagnoses = threading.Lock(), diagnosing.Rounds()
_tracing = threading.Lock()
_alerting, _alerts = threading.Lock(), rounds.Rounds()


@app.task(name="limbo.dispatch")
def dispatch() -> None:
    with _store():
        for cluster_name, shard in leases.vacant(_plan().targets):
            watch.apply_async((cluster_name, shard), expires=leases.LIFETIME)


@app.task(name="limbo.watch")
def watch(cluster_name: str, shard: int) -> None:
    plan = _plan()
    target = next((target for target in plan.targets if target.name == cluster_name), None)
    with _store():
        if target is None or stopping.is_set() or not (tenure := leases.take(cluster_name, shard, plan.holder)):
            return
        watching.add(tenure)
        try:
            uvloop.run(Shard(plan, target, shard, tenure).watch(stopping))
        finally:
            leases.release(tenure)
            watching.discard(tenure)


@app.task(name="limbo.sweep")
def sweep() -> None:
    with _store():
        rules = enabled_rules(_plan().rules)
        attach(rules)  # first, since rules that waited for slower sources are about to be asked
        sweeping.sweep(rules)


@app.task(name="limbo.trace")
def trace() -> None:
    with _alone(_tracing) as is_alone, _store():
        if is_alone:
            catch_up(enabled_rules(_plan().rules))


@app.task(name="limbo.diagnose")
def diagnose() -> None:
    with _alone(_diagnosing) as is_alone, _store():
        if is_alone:
            _diagnoses.run()


@app.task(name="limbo.alert")
def alert() -> None:
    plan = _plan()
    with _alone(_alerting) as is_alone, _store():
        for receiver in _alerts.run(plan.alerting, [target.name for target in plan.targets]) if is_alone else ():
            deliver.apply_async((receiver,), expires=10)


@app.task(name="limbo.deliver")
def deliver(receiver: str) -> None:
    with _store():
        for endpoint in _plan().alerting.endpoints:
            if endpoint.name == receiver:
                outbox.deliver(endpoint)


@contextmanager
def _alone(lock: threading.Lock) -> Iterator[bool]:
    """A long round must not be joined by the next."""
    is_alone = lock.acquire(blocking=False)
    try:
        yield is_alone
    finally:
        if is_alone:
            lock.release()


def _plan() -> Plan:
    plan: Plan = app.conf["limbo_plan"]
    return plan


@contextmanager
def _store() -> Iterator[None]:
    """Beat brings every task round again, so a database that is away needs no more than a new connection."""
    try:
        yield
    except (OperationalError, InterfaceError, LimboError) as error:
        logger.warning("the store is not available: %s", error)
        connection.close()
