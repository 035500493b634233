"""The worker and the beat of team mode: the embedded worker's tasks, on Redis."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Sequence

import redis
from celery.beat import Service
from django.db import DatabaseError, InterfaceError, connection

from lifecycle.alerts import outbox
from lifecycle.domain.errors import LimboError
from lifecycle.domain.text import enumeration
from lifecycle.store import leases, members
from lifecycle.store.duties import duty
from lifecycle.workers import complaints, running, shares, tasks
from lifecycle.workers.app import DEFAULT_QUEUE, WATCH_QUEUE, app
from lifecycle.workers.plan import Plan

logger = logging.getLogger(__name__)

_HEARTBEAT = 2.0


def work(plan: Plan, broker: str, queues: Sequence[str]) -> None:
    """Until SIGTERM or Ctrl-C, which hand its shards over."""
    queues = queues or (DEFAULT_QUEUE, WATCH_QUEUE)
    _use(broker)
    with duty("prepare", waits=True):
        leases.prepare(plan.targets, plan.holder)
        outbox.prepare(plan.alerting)
    balance = shares.Balance(plan)

    def tend() -> None:
        if ended := members.end_sessions_of_the_absent():
            logger.warning("ended %d database sessions of a process that has stopped reporting", ended)
        balance.shed(tasks.watching)

    _stay_present(plan.holder, "worker", WATCH_QUEUE in queues, tend)
    logger.info("%s is a worker for %s", plan.holder, enumeration([target.name for target in plan.targets], 5))
    running.worker_for(plan, queues).start()


def keep_time(name: str, broker: str) -> None:
    _use(broker)
    _stay_present(name, "beat", False, lambda: None)
    logger.info("%s is a beat", name)
    Service(app, max_interval=1, scheduler_cls=app.conf.beat_scheduler).start()


def _use(broker: str) -> None:
    _mind(broker)
    app.conf.update(
        broker_url=broker,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        task_publish_retry=False,  # beat sends everything again
        broker_transport_options={
            "global_keyprefix": "limbo:",
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
            "max_retries": 1,
        },
    )


def _mind(broker: str) -> None:
    """Celery would try a wrong password for ever, and tells of an outage only by logging each attempt."""
    client = redis.Redis.from_url(broker, retry=None, socket_timeout=_HEARTBEAT, socket_connect_timeout=_HEARTBEAT)

    def ask(*, is_first: bool = False) -> None:
        try:
            client.ping()
        except redis.RedisError as error:
            if is_first and isinstance(error, redis.AuthenticationError):
                raise LimboError("Redis refuses the login; correct the user and password in LIMBO_REDIS_URL") from None
            complaints.complain("Redis is not available", error)

    def keep_asking() -> None:
        while not tasks.stopping.wait(_HEARTBEAT):
            ask()

    ask(is_first=True)
    logging.getLogger("celery.worker.consumer.consumer").addFilter(lambda _: not complaints.trouble())
    threading.Thread(target=keep_asking, name="redis", daemon=True).start()


def _stay_present(name: str, role: str, watches: bool, tend: Callable[[], None]) -> None:
    """On a thread of its own, which also ends the process."""
    leaving = threading.Event()

    def beat() -> None:
        while not leaving.is_set():
            _try(lambda: members.report(name, role, watches=watches, trouble=complaints.trouble()), tend)
            leaving.wait(_HEARTBEAT)
        tasks.stopping.set()
        _try(lambda: members.leave(name))
        running.end()

    def leave(*_: object) -> None:
        leaving.set()
        threading.Timer(2 * running.TIME_TO_STOP + 1, os._exit, [0]).start()  # the database may not answer

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, leave)
    members.report(name, role, watches=watches, trouble=complaints.trouble())
    threading.Thread(target=beat, name="presence", daemon=True).start()


def _try(*steps: Callable[[], None]) -> None:
    try:
        for step in steps:
            step()
    except (DatabaseError, InterfaceError):  # the tasks tell of it
        connection.close()
