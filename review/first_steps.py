"""How far a person has come in connecting an agent."""

from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.db.models import Exists, QuerySet
from django.utils import timezone

from ledger.dreaming.models import Run
from ledger.models import LensRecord, Machine, Token
from ledger.runtime import environment
from review.requests import Request, site_url

_NEW_FOR = timedelta(days=7)


@dataclass(frozen=True)
class Steps:
    site: str
    command: str
    # The token that was used last.
    token: Token | None
    harnesses: str
    has_seeded: bool
    has_had_lens: bool

    @property
    def are_done(self) -> bool:
        return self.has_seeded and self.has_had_lens


def await_a_conversation(user: User) -> bool:
    """Hooks were installed on a new token, and none has asked for a lens yet."""
    installed = _with_hooks(user).filter(token__created_at__gt=timezone.now() - _NEW_FOR)
    return installed.filter(~Exists(LensRecord.objects.filter(user=user))).exists()


def of(request: Request) -> Steps:
    user, site = request.user, site_url(request)
    latest = _with_hooks(user).order_by("-token__last_used_at", "-pk").first()
    # Whoever started the server has its command, though perhaps not on their PATH.
    is_here = user.is_superuser and urlsplit(site).hostname in environment.LOOPBACK
    return Steps(
        site=site,
        command=f"{environment.own_command() if is_here else 'flaremo'} connect --url {site}",
        token=Token.objects.filter(user=user, last_used_at__isnull=False).order_by("-last_used_at").first(),
        harnesses=latest.harnesses if latest else "",
        has_seeded=Run.objects.filter(user=user, kind=Run.Kind.SEED).exists(),
        has_had_lens=LensRecord.objects.filter(user=user).exists(),
    )


def _with_hooks(user: User) -> QuerySet[Machine]:
    return Machine.objects.filter(token__user=user).exclude(harnesses="")
