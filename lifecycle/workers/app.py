"""The Celery app. Messages are only wake-ups: what must be done is always found in the database."""

from typing import Any

from celery import Celery

WATCH_QUEUE = "watch"
DEFAULT_QUEUE = "default"
_MOST_WAITING = 100


def is_backed_up(channel: Any, queue: str, usual: int = 0) -> bool:
    """With no worker to take them, wake-ups must not pile up in Redis."""
    return bool(channel.queue_declare(queue).message_count >= _MOST_WAITING + usual)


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
    beat_scheduler="lifecycle.workers.beat:RestingScheduler",
    beat_schedule={
        "dispatch": {"task": "limbo.dispatch", "schedule": 2.0, "options": {"expires": 2}},
        "sweep": {"task": "limbo.sweep", "schedule": 1.0, "options": {"expires": 1}},
        "trace": {"task": "limbo.trace", "schedule": 1.0, "options": {"expires": 1}},
        "diagnose": {"task": "limbo.diagnose", "schedule": 1.0, "options": {"expires": 1}},
        "tidy": {"task": "limbo.tidy", "schedule": 5.0, "options": {"expires": 5}},
        "alert": {"task": "limbo.alert", "schedule": 0.5, "options": {"expires": 1}},
    },
)
