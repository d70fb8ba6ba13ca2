"""Sends the digests that are due, and tries failed ones again."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from flaremo_common import backoff
from ledger.digest import message
from ledger.models import Webhook
from ledger.runtime.locks import Job, exclusively

REMINDS_AFTER = timedelta(days=7)


def send_due() -> None:
    for pk in _due().values_list("pk", flat=True):
        with exclusively(Job.DIGEST, pk) as mine:
            if hook := mine and _due().select_related("scope").filter(pk=pk).first():
                _send(hook)


def _due() -> QuerySet[Webhook]:
    return Webhook.objects.filter(is_on=True, not_before__lte=timezone.now())


def _send(hook: Webhook) -> None:
    digest, now = message.compose(hook), timezone.now()
    is_overdue = digest.waiting and hook.sent_at and now - hook.sent_at > REMINDS_AFTER
    if not (digest.new or is_overdue or hook.is_requested):
        return
    from ledger.digest import services  # Most workers never send one, and its HTTP library takes memory.

    # An admin may change the address meanwhile, and the outcome says nothing of the new one.
    row = Webhook.objects.filter(pk=hook.pk, url=hook.url)
    if problem := services.post(hook, digest):
        wait = timedelta(seconds=backoff.delay(hook.failures, first=60, longest=3600))
        row.update(problem=problem, failures=hook.failures + 1, not_before=now + wait)
    else:
        told = {"sent_at": now, "told_until": digest.newest_at or hook.told_until, "is_requested": False}
        row.update(problem="", failures=0, not_before=now + timedelta(hours=hook.hours), **told)
