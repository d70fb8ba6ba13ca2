"""The ledger's own housekeeping."""

from datetime import timedelta

from django.core.management import call_command
from django.utils import timezone

from flaremo_site import health
from flaremo_site.celery import app, every
from ledger.models import LensRecord

LENS_RECORDS_LAST = timedelta(days=30)


@app.task(name="ledger.heartbeat")
def heartbeat() -> None:
    health.beat()


@app.task(name="ledger.tidy")
def tidy() -> None:
    LensRecord.objects.filter(last_at__lt=timezone.now() - LENS_RECORDS_LAST).delete()
    call_command("clearsessions")


every(health.HEARTBEAT_SECONDS, heartbeat)
every(6 * 3600, tidy)
