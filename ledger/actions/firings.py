"""Records the calls that guards stopped. They are a log of use: the ledger itself doesn't change."""

import hashlib
import uuid
from datetime import datetime, timedelta

from django.utils import timezone

from flaremo_common import limits
from flaremo_common.credentials import mask_credentials
from ledger.actors import Agent
from ledger.claims import Guard, clean_guards, refuse_credentials
from ledger.models import Fact, Firing
from ledger.scopes.access import ScopeStack

KEPT_FOR = timedelta(days=90)


def record(
    agent: Agent,
    stack: ScopeStack,
    rule_id: uuid.UUID,
    *,
    guard: Guard,
    action: str,
    call: str,
    at: datetime | None = None,
    idempotency_key: str | None = None,
) -> bool:
    """False if the rule is erased or out of reach, which an offline hook can't know, so it is no error."""
    [guard] = clean_guards([guard])
    refuse_credentials(guard)
    rule = Fact.objects.filter(pk=rule_id, scope_id__in=stack.scope_ids).exclude(guards=[]).first()
    if rule is None:
        return False
    now = timezone.now()
    firing = Firing(
        rule=rule,
        # In a repository with no project yet, an organisation's rule would otherwise be counted as a global one.
        scope_id=rule.scope_id if stack.project_unknown else stack.home.pk,
        user=agent.user,
        agent=agent.name,
        guard=guard,
        action=action,
        call=mask_credentials(call)[: limits.CALL_CHARS],
        at=min(at or now, now),
        digest=hashlib.sha256(f"{agent.user.pk} {idempotency_key or uuid.uuid4()}".encode()).hexdigest(),
    )
    Firing.objects.bulk_create([firing], ignore_conflicts=True)
    return True


def expire() -> None:
    Firing.objects.filter(at__lt=timezone.now() - KEPT_FOR).delete()
