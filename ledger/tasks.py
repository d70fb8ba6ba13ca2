"""The ledger's own housekeeping."""

from celery import shared_task
from django.core.management import call_command

from ledger import health, indexing
from ledger.actions import expiry, retention
from ledger.digest import delivery
from ledger.runtime.background import wake

# Short turns, so that a long re-embedding doesn't keep the worker from its other tasks.
TURN_SECONDS = 5


@shared_task
def heartbeat() -> None:
    health.beat()


@shared_task
def expire() -> None:
    expiry.expire()


@shared_task
def tidy() -> None:
    retention.drop_old()
    call_command("clearsessions")


@shared_task
def send_digests() -> None:
    delivery.send_due()


@shared_task
def catch_up() -> None:
    if indexing.work(TURN_SECONDS):
        wake("ledger.tasks.catch_up")
