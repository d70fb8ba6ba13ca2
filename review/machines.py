"""The team's machines as the Guards page lists them. A machine is known by its token."""

from collections.abc import Sequence
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from ledger.models import Membership, Token

MAX_SHOWN = 100
# A machine whose token has ended still enforces old guards, so it stays listed for a while.
_LISTED_AFTER_END = timedelta(days=30)


def in_projects(user: User, scope_ids: Sequence[int]) -> QuerySet[Token]:
    """The person's own, and those of teammates that read one of these projects. The longest unheard from come first."""
    members = Membership.objects.filter(scope_id__in=scope_ids).values("user")
    reaching = Token.scopes.through.objects.filter(scope_id__in=scope_ids).values("token")
    tokens = Token.objects.filter(Q(user=user) | Q(Q(limited=False) | Q(pk__in=reaching), user__in=members))
    long_ago = timezone.now() - _LISTED_AFTER_END
    tokens = tokens.exclude(guards_fetched_at=None, harnesses="", removed_harnesses="")
    tokens = tokens.exclude(revoked_at__lt=long_ago).exclude(expires_at__lt=long_ago)
    return tokens.select_related("user").order_by(F("guards_fetched_at").asc(nulls_first=True), "pk")[:MAX_SHOWN]
