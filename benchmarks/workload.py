"""Custom objects shaped like an operator's: labels, a finalizer, a nested spec, three conditions, managedFields."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from lifecycle.sandbox.admin import CustomKind, Handle

_SPEC = {
    "forProvider": {
        "region": "eu-west-1",
        "engine": {"name": "postgres", "version": "17.2"},
        "storage": {"size": "100Gi", "class": "fast", "encrypted": True},
        "parameters": [{"name": f"setting_{number}", "value": f"{number * 128}"} for number in range(12)],
        "backup": {"schedule": "0 3 * * *", "keep": 14},
    },
    "providerConfigRef": {"name": "default"},
    "writeConnectionSecretToRef": {"name": "login", "namespace": "default"},
}


def create_objects(kind: CustomKind, count: int) -> list[Handle]:
    labels = {"app.kubernetes.io/name": "orders", "app.kubernetes.io/part-of": "shop", "team": "payments"}
    objects = [
        kind.create("default", f"database-{number}", _SPEC, labels=labels, finalizers=["example.test/cleanup"])
        for number in range(count)
    ]
    for handle in objects:
        handle.set_status(_status(0, 0), manager="operator")
    return objects


def flip(objects: Sequence[Handle], rounds: range) -> None:
    """Each write turns Ready and gives it a message that no other has, so nothing can be cached."""

    def write(index: int) -> None:
        objects[index].set_status(_status(turn, index), manager="operator")

    with ThreadPoolExecutor(4) as pool:
        for turn in rounds:  # noqa: B007 (`write` reads it)
            list(pool.map(write, range(len(objects))))


def _status(turn: int, index: int) -> dict[str, object]:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    ready = "True" if turn % 2 else "False"
    message = f"instance database-{index} reported a change of state in check {turn}; replicas are being compared again"
    steady = {"status": "True", "reason": "ReconcileSuccess", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    return {
        "observedGeneration": 1,
        "atProvider": {"id": f"db-{index:012}", "endpoint": f"db-{index}.example.test:5432", "state": "available"},
        "conditions": [
            {"type": "Ready", "status": ready, "reason": "Checked", "message": message, "lastTransitionTime": now},
            {"type": "Synced", **steady},
            {"type": "LastAsyncOperation", **steady},
        ],
    }
