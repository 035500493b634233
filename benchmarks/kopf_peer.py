"""kopf with a handler that does nothing but count. It prints a line when it has seen what it was told to expect."""

import os
from typing import Any

import kopf

EXPECTED = int(os.environ["EXPECTED_EVENTS"])
seen = 0


@kopf.on.login()
def login(**context: Any) -> Any:
    return kopf.login_with_kubeconfig(**context)


@kopf.on.event(os.environ["WATCHED_RESOURCE"])
async def count(type: str | None, **_: Any) -> None:
    global seen
    seen += type == "MODIFIED"
    if seen == EXPECTED:
        print("saw everything", flush=True)
