"""The Celery app and its schedule."""

import os
from typing import Any

from celery import Celery, beat, signals

from ledger.dreaming.conf import sweep_seconds
from ledger.runtime.background import HEARTBEAT_SECONDS

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flaremo_site.settings")


def _broker() -> dict[str, Any]:
    if url := os.environ.get("REDIS_URL"):
        return {"broker_url": url, "broker_transport_options": {"socket_connect_timeout": 1, "socket_timeout": 5}}
    return {"broker_url": "filesystem://localhost", "broker_transport": "flaremo_site.broker:Transport"}


app = Celery("flaremo")
app.add_defaults(_broker)
app.conf.update(
    task_ignore_result=True,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=1,
    worker_redirect_stdouts=False,
)
app.autodiscover_tasks()

# Seconds between runs. These tasks take no arguments, and are safe to run twice at once.
_SCHEDULE = {
    "ledger.tasks.heartbeat": HEARTBEAT_SECONDS,
    "ledger.tasks.expire": 60,
    "ledger.tasks.tidy": 6 * 3600,
    "ledger.tasks.send_digests": 60,
    "ledger.tasks.catch_up": 10,
    "ledger.dreaming.tasks.dream": sweep_seconds(),
    "ledger.dreaming.tasks.plan_upkeep": 3600,
    "ledger.transfer.tasks.take_up_uploads": 15,
}
app.conf.beat_schedule = {
    name: {"task": name, "schedule": seconds, "options": {"expires": seconds}} for name, seconds in _SCHEDULE.items()
}


@signals.setup_logging.connect
def _keep_django_logging(**_: Any) -> None:
    """Having a receiver stops Celery from replacing the handlers that keep text out of the logs."""


@signals.worker_ready.connect
def _start_work(**_: Any) -> None:
    # Every worker keeps the schedule, on a thread and in memory: no further process, and no file to be left corrupt.
    beat.EmbeddedService(app, thread=True, scheduler_cls=beat.Scheduler).start()
    # Catch up at once: a server that never stays up for a whole interval would otherwise never run its upkeep.
    for name in _SCHEDULE:
        app.send_task(name, expires=300)
