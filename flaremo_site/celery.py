"""The Celery app. Work to be done is a database row; a message only wakes a worker, so losing one loses nothing."""

import logging
import os
import threading
from typing import Any

from celery import Celery, Task, beat, signals
from django.db import transaction

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flaremo_site.settings")
logger = logging.getLogger(__name__)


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

_waking: set[str] = set()


def every(seconds: float, task: Task) -> None:
    """Put an argument-less task on the schedule. It must be safe to run twice at once."""
    app.add_periodic_task(seconds, task.s(), name=task.name, expires=seconds)


def wake(task: Task) -> None:
    """Ask a worker to run `task` once this transaction commits. A broker that is down delays it to its schedule."""
    transaction.on_commit(lambda: _publish_aside(task), robust=True)


def _publish_aside(task: Task) -> None:
    # On a thread, so that a dead broker can't stall the request; one at a time, so that they can't pile up.
    if task.name not in _waking:
        _waking.add(task.name)
        threading.Thread(target=_publish, args=(task,), daemon=True).start()


def _publish(task: Task) -> None:
    try:
        task.apply_async(retry=False, expires=300)
    except Exception as error:
        logger.warning("The broker is unreachable (%s); %s waits for its schedule.", type(error).__name__, task.name)
    finally:
        _waking.discard(task.name)


@signals.setup_logging.connect
def _keep_django_logging(**_: Any) -> None:
    """Having a receiver stops Celery from replacing the handlers that keep text out of the logs."""


@signals.worker_ready.connect
def _start_work(**_: Any) -> None:
    from ledger.search.embedding import warm_up

    warm_up()
    # Every worker keeps the schedule, on a thread and in memory: no further process, and no file to be left corrupt.
    beat.EmbeddedService(app, thread=True, scheduler_cls=beat.Scheduler).start()
    # Catch up at once: a server that never stays up for a whole interval would otherwise never run its upkeep.
    for entry in app.conf.beat_schedule.values():
        app.send_task(entry["task"], expires=300)
