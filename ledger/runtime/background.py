"""Wakes the worker. Work to be done is a database row, so a message that is lost only delays it to its schedule."""

import logging
import threading

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 30

_waking: set[str] = set()


def wake(task: str) -> None:
    """Ask a worker to run the task of this name, once the current transaction commits."""
    transaction.on_commit(lambda: _publish_in_thread(task), robust=True)


def _publish_in_thread(task: str) -> None:
    # On a thread, so that a dead broker can't stall the request; one at a time, so that they can't pile up.
    if task not in _waking:
        _waking.add(task)
        threading.Thread(target=_publish, args=(task,), daemon=True).start()


def _publish(task: str) -> None:
    try:
        import_string(settings.CELERY_APP).send_task(task, retry=False, expires=300, ignore_result=True)
    except Exception as error:
        logger.warning("The broker is unreachable (%s); %s waits for its schedule.", type(error).__name__, task)
    finally:
        _waking.discard(task)
