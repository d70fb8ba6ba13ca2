"""The team's machines as the Guards page lists them."""

from collections.abc import Sequence
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from ledger.models import Machine, Membership, Token

MAX_SHOWN = 100
# A machine whose token has ended still enforces old guards, so it stays listed for a while.
_LISTED_AFTER_END = timedelta(days=30)


def in_projects(user: User, scope_ids: Sequence[int]) -> QuerySet[Machine]:
    """The person's own, and those of teammates that read one of these projects. The longest unheard from come first."""
    members = Membership.objects.filter(scope_id__in=scope_ids).values("user")
    reaching = Token.scopes.through.objects.filter(scope_id__in=scope_ids).values("token")
    tokens = Token.objects.filter(Q(user=user) | Q(Q(limited=False) | Q(pk__in=reaching), user__in=members))
    long_ago = timezone.now() - _LISTED_AFTER_END
    tokens = tokens.exclude(revoked_at__lt=long_ago).exclude(expires_at__lt=long_ago)
    machines = Machine.objects.filter(token__in=tokens).select_related("token__user")
    machines = machines.exclude(guards_fetched_at=None, harnesses="", removed_harnesses="")
    shares_token = Exists(Machine.objects.filter(token=OuterRef("token")).exclude(pk=OuterRef("pk")))
    oldest_first = F("guards_fetched_at").asc(nulls_first=True)
    return machines.annotate(shares_token=shares_token).order_by(oldest_first, "pk")[:MAX_SHOWN]
