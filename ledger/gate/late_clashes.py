"""The rules that a proposal contradicts and that came into force after it was held. The gate never saw those."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Max

from ledger.gate.contradiction import opposites
from ledger.gate.screening import EmbeddedText, prepare, screen
from ledger.models import Fact, Scope, Tenure
from ledger.scopes import access
from ledger.search.embedding import embedder
from ledger.vocabulary import HUMAN_LEVELS, REQUESTS

Clashes = dict[UUID, list[UUID]]


def find(user: User, proposals: Sequence[Fact]) -> Clashes:
    """It may run the model, so call it before taking a lock."""
    if not (proposals := [proposal for proposal in proposals if proposal.reason not in REQUESTS]):
        return {}
    since = min(proposal.created_at for proposal in proposals)
    newer = Tenure.objects.filter(start__gt=since, end=None, level__in=HUMAN_LEVELS)
    with_news = Scope.objects.filter(memberships__user=user, facts__tenures__in=newer).order_by("pk")
    with_news = with_news.annotate(newest=Max("facts__tenures__start"))
    latest = {scope.pk: scope.newest for scope in with_news}
    found = {}
    for proposal in proposals:
        reach = tuple(scope.pk for scope in with_news if access.are_seen_together(scope, proposal.scope))
        if (newest := max((latest[pk] for pk in reach), default=since)) > proposal.created_at:
            found[proposal.pk] = _contradicted(proposal.content, proposal.error_text, reach, newest, embedder().state)
    rules = newer.filter(fact__in={pk for ids in found.values() for pk in ids})
    known = {tenure.fact_id: tenure for tenure in rules.select_related("fact")}

    def is_news(proposal: Fact, rule_id: UUID) -> bool:
        if not (tenure := known.get(rule_id)) or tenure.start <= proposal.created_at:
            return False
        rule = tenure.fact
        is_same_batch = proposal.batch_id and proposal.batch_id == rule.batch_id
        return not is_same_batch or (rule.paths == proposal.paths and bool(opposites([rule.content, proposal.content])))

    return {p.pk: [rule for rule in found.get(p.pk, ()) if is_news(p, rule)] for p in proposals}


@lru_cache(maxsize=1024)
def _contradicted(
    text: str, error_text: str, reach: tuple[int, ...], _newest_rule: datetime, model_state: str
) -> tuple[UUID, ...]:
    found = screen(_prepared(text, error_text, model_state), scope_ids=reach)
    return tuple(rule.pk for rule in found.contradicts)


@lru_cache(maxsize=256)
def _prepared(text: str, error_text: str, _model_state: str) -> EmbeddedText:
    return prepare([text], errors=[error_text])[0]
