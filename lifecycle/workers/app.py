"""The Celery app. Messages are only wake-ups: what must be done is always found in the database."""

from celery import Celery

WATCH_QUEUE = "watch"
DEFAULT_QUEUE = "default"

app = Celery("limbo", include=["lifecycle.workers.tasks"], fixups=[])
app.conf.update(
    broker_url="memory://",
    broker_transport_options={"polling_interval": 0.2},
    task_default_queue=DEFAULT_QUEUE,
    task_routes={"limbo.watch": {"queue": WATCH_QUEUE}},
    task_ignore_result=True,
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,  # a limit would count the watch tasks, which never end
    beat_scheduler="celery.beat:Scheduler",
    beat_schedule={
        "dispatch": {"task": "limbo.dispatch", "schedule": 2.0, "options": {"expires": 2}},
        "sweep": {"task": "limbo.sweep", "schedule": 1.0, "options": {"expires": 1}},
    },
)
