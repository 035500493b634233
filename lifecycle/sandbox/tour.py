"""The demo's script: a healthy deletion, a Ready flip, and a database that holds up its namespace."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from lifecycle.sandbox.admin import Admin, CustomKind, Handle, RefusedError

logger = logging.getLogger(__name__)

_CLEANUP, _UNBIND = "example.test/drop-database", "example.test/unbind"

Pauses = Iterator[float]


@contextmanager
def playing(admin: Admin) -> Iterator[None]:
    done = threading.Event()

    def play() -> None:
        try:
            for pause in _script(admin):
                if done.wait(pause):
                    return
        except RefusedError as error:
            logger.warning("the demo's script stops here, as the cluster has been changed under it: %s", error)

    thread = threading.Thread(target=play, name="tour", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(1)


def _script(admin: Admin) -> Pauses:
    databases, bindings = admin.define("Database", short_names=("db",)), admin.define("ServiceBinding")
    admin.namespace("shop")
    staging = admin.namespace("staging")
    yield 8  # for Limbo to start, so that it sees the rest happen

    orders = _ready_database(databases, "staging", "orders")
    scratch = _ready_database(databases, "shop", "scratch")
    _ready_database(databases, "shop", "catalogue")
    binding = bindings.create("shop", "checkout-db", {"databaseRef": {"name": "checkout"}})
    binding.set_finalizers(_UNBIND, manager="binding-operator")
    binding.set_ready("False", "ServiceNotFound", 'databases.example.test "checkout" not found')
    yield 2

    orders.patch({"spec": {"storage": "50Gi"}}, manager="kubectl-edit")
    staging.delete()
    scratch.delete()
    yield 0.3
    scratch.set_finalizers()
    yield 2

    binding.delete()
    yield 0.4
    binding.set_ready("True", "ApplicationBound")
    yield 4
    orders.set_ready("False", "DropFailed", 'cannot drop database "orders": 3 other sessions are using it')
    yield 8
    binding.set_finalizers()


def _ready_database(databases: CustomKind, namespace: str, name: str) -> Handle:
    database = databases.create(namespace, name, {"storage": "20Gi", "loginSecretRef": {"name": f"{name}-login"}})
    database.set_finalizers(_CLEANUP, manager="database-operator")
    database.set_ready("True", "Provisioned")
    return database
