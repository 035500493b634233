"""The Celery app. Messages are only wake-ups: what must be done is always found in the database."""

import time
from math import inf
from typing import Any

from celery import Celery
from celery.beat import Scheduler

WATCH_QUEUE = "watch"
DEFAULT_QUEUE = "default"
_MOST_WAITING = 100
_TICK = 0.5
_ANYWAY_EVERY = 10.0


def is_backed_up(channel: Any, queue: str, usual: int = 0) -> bool:
    """With no worker to take them, wake-ups must not pile up in Redis."""
    return bool(channel.queue_declare(queue).message_count >= _MOST_WAITING + usual)


class RestingScheduler(Scheduler):
    """Wakes twice a second. Celery's own wakes for each task, spins before it, and stops if the clock is set back."""

    producer: Any = None  # Celery's own would wait for ever for a Redis that is away

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._ticks = 0
        self._sent_at: dict[str, float] = {}
        super().__init__(*args, **kwargs)

    def tick(self, *args: Any, **kwargs: Any) -> float:
        for name, wanted in self.app.conf.beat_schedule.items():
            if self._ticks % round(wanted["schedule"] / _TICK):
                continue
            if time.monotonic() >= self._sent_at.get(name, -inf) + _ANYWAY_EVERY or _may_have_work(name):
                self._sent_at[name] = time.monotonic()
                self.apply_entry(self.schedule[name])
        self._ticks += 1
        return _TICK

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        from lifecycle.workers.complaints import complain

        try:
            self.producer = self.producer or self.app.amqp.Producer(self.app.connection_for_write())
            if not is_backed_up(self.producer.channel, DEFAULT_QUEUE):
                self.app.send_task(entry.task, producer=self.producer, **entry.options)
        except Exception as error:  # of kombu or of redis
            complain("Redis is not available", error)
            self.producer = None


def _may_have_work(task: str) -> bool:
    from django.db import DatabaseError, InterfaceError, connection

    from lifecycle.store.backlog import may_have_work

    try:
        return may_have_work(task)
    except (DatabaseError, InterfaceError):  # the task meets it too, and tells of it
        connection.close()
        return True


app = Celery("limbo", include=["lifecycle.workers.tasks"], fixups=[])
app.conf.update(
    broker_url="memory://localhost/",
    broker_transport_options={"polling_interval": 0.2},
    task_default_queue=DEFAULT_QUEUE,
    task_routes={"limbo.watch": {"queue": WATCH_QUEUE}},
    task_ignore_result=True,
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,  # a limit would count the watch tasks, which never end
    beat_scheduler="lifecycle.workers.app:RestingScheduler",
    beat_schedule={
        "dispatch": {"task": "limbo.dispatch", "schedule": 2.0, "options": {"expires": 2}},
        "sweep": {"task": "limbo.sweep", "schedule": 1.0, "options": {"expires": 1}},
        "trace": {"task": "limbo.trace", "schedule": 1.0, "options": {"expires": 1}},
        "diagnose": {"task": "limbo.diagnose", "schedule": 1.0, "options": {"expires": 1}},
        "tidy": {"task": "limbo.tidy", "schedule": 5.0, "options": {"expires": 5}},
        "alert": {"task": "limbo.alert", "schedule": 0.5, "options": {"expires": 1}},
    },
)
