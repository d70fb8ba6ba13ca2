"""Drops the records of use that are past their time. The ledger and its audit trail are never dropped."""

from datetime import timedelta

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from ledger.actions import branches, firings, misses
from ledger.models import ActiveDay, GuardTrial, Invitation, LensRecord, Receipt

LENS_RECORDS_LAST = timedelta(days=30)
# A write whose reply was lost may be sent again this much later, from a laptop that stayed shut.
RECEIPTS_LAST = timedelta(days=90)
# A card that waits longer has its guards tried again, on newer commits.
TRIALS_LAST = timedelta(days=14)
# The charts show fewer, and upkeep counts this many back to find dormant facts.
ACTIVE_DAYS_KEPT = 90


def drop_old() -> None:
    now = timezone.now()
    LensRecord.objects.filter(last_at__lt=now - LENS_RECORDS_LAST).delete()
    Receipt.objects.filter(created_at__lt=now - RECEIPTS_LAST, result__expires=True).delete()
    Invitation.objects.filter(expires_at__lt=now).delete()
    latest = ActiveDay.objects.filter(scope=OuterRef("scope")).order_by("-day").values("day")
    ActiveDay.objects.filter(day__lt=Subquery(latest[ACTIVE_DAYS_KEPT - 1 : ACTIVE_DAYS_KEPT])).delete()
    firings.expire()
    misses.expire()
    GuardTrial.objects.filter(tried_at__lt=now - TRIALS_LAST).delete()
    branches.prune_copies()
