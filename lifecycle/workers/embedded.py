"""The child process of `limbo serve`: a Celery worker and beat. It reads its plan from standard input.

It ends when that input closes, which also happens when the parent is killed.
"""

import gc
import os
import resource
import signal
import sys
import threading
import time

import django
import msgspec

from lifecycle.workers.plan import Plan

_SHORT_TASK_SLOTS = 5
_TIME_TO_STOP = 1.5


def main() -> None:
    parent = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a login plugin must not wait on the parent's pipe
    line = parent.readline()
    if not line:
        return
    plan = msgspec.json.decode(line, type=Plan)
    raise_open_file_limit()
    django.setup()

    from celery.beat import EmbeddedService

    from lifecycle.store import leases
    from lifecycle.workers import tasks
    from lifecycle.workers.app import DEFAULT_QUEUE, WATCH_QUEUE, app

    app.conf["limbo_plan"] = plan
    leases.prepare(plan.targets, plan.holder)

    def end() -> None:
        tasks.stopping.set()
        deadline = time.monotonic() + _TIME_TO_STOP
        while tasks.watching and time.monotonic() < deadline:
            time.sleep(0.02)
        os._exit(0)  # safe at any moment: all writes are transactions

    def end_with_parent() -> None:
        parent.read()
        end()

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: end())
    # A watch task that finds its lease held returns at once, as does a delivery, so each fills one slot at most.
    slots = sum(target.shards for target in plan.targets) + len(plan.alerting.endpoints) + _SHORT_TASK_SLOTS
    worker = app.WorkController(
        pool="threads",
        concurrency=slots,
        queues=[DEFAULT_QUEUE, WATCH_QUEUE],
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    # Unless it is named here, the scheduler is one that keeps a file in the working directory.
    beat = EmbeddedService(app, thread=True, max_interval=1, scheduler_cls=app.conf.beat_scheduler)
    beat.start()  # type: ignore[union-attr]
    # A batch makes thousands of short-lived objects, and each full collection would walk all that was imported.
    gc.freeze()
    gc.set_threshold(20_000)
    tasks.dispatch()
    worker.start()
    os._exit(1)


def raise_open_file_limit() -> None:
    """Each watch is a socket, and 1,000 kinds are ordinary."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = 10240 if sys.platform == "darwin" else 65536
    wanted = most if hard == resource.RLIM_INFINITY else min(hard, most)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


if __name__ == "__main__":
    main()
