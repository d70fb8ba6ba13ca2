"""People's own machines as readers: which are on, and which sources wait for one."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from ledger.dreaming import conf
from ledger.dreaming.models import DOCUMENTS, Reader, Source
from ledger.models import Membership
from ledger.runtime.background import wake


def check_in(token_id: int, **described: Any) -> Reader:
    return Reader.objects.update_or_create(token_id=token_id, defaults={"seen_at": timezone.now(), **described})[0]


def turn_off(token_id: int) -> None:
    Reader.objects.filter(token_id=token_id).delete()
    wake("ledger.dreaming.tasks.dream")


def live() -> QuerySet[Reader]:
    now = timezone.now()
    usable = Reader.objects.filter(token__revoked_at=None, token__read_only=False, token__user__is_active=True)
    return usable.filter(seen_at__gte=now - conf.READER_PATIENCE).exclude(token__expires_at__lte=now)


def next_in_line() -> QuerySet[Source]:
    """Waiting documents, and of other sources the first in each run, since those are read in order."""
    earlier = Source.objects.filter(run=OuterRef("run"), pk__lt=OuterRef("pk"), state=Source.State.WAITING)
    return Source.objects.filter(Q(kind__in=DOCUMENTS) | ~Exists(earlier), state=Source.State.WAITING)


def awaits_reader() -> Q:
    """Of sources, on a server with no model of its own: those that are left to their author's machine."""
    reaching = Q(token__limited=False) | Q(token__scopes=OuterRef("run__scope"))
    has_reader = Exists(live().filter(reaching, token__user=OuterRef("run__user")))
    is_member = Exists(Membership.objects.filter(scope=OuterRef("run__scope"), user=OuterRef("run__user")))
    is_readable = ~Q(kind__in=DOCUMENTS) & Q(chars__gt=0, bad_replies__lt=conf.MAX_BAD_REPLIES)
    return is_readable & Q(has_reader, is_member, created_at__gte=timezone.now() - conf.SOURCES_KEPT_FOR)
