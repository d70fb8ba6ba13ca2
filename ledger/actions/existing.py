"""What the ledger already holds about one claim's text and key."""

from functools import cached_property

from django.db.models import Exists, F, OuterRef, Q

from flaremo_common.text import fingerprint, normalise_key
from ledger.claims import Claim
from ledger.models import REQUESTS, Event, Fact, Level, State
from ledger.reads import queries, versions
from ledger.reads.in_force import in_force
from ledger.runtime import sql
from ledger.scopes.access import ScopeStack
from ledger.vocabulary import RANK

_RELATED = """
    f.scope_id = ANY(%(reach)s::bigint[]) AND (
        f.fingerprint = %(text)s AND f.state NOT IN ('superseded', 'archived')
        OR f.fingerprint = %(text)s AND f.state = 'superseded' AND EXISTS (
            SELECT FROM ledger_fact later WHERE later.id = f.superseded_by_id
            AND later.agent = '' AND later.level IN ('confirmed', 'locked') AND later.fingerprint <> f.fingerprint
        )
        OR f.normalised_key = %(normalised_key)s AND f.normalised_key <> '' AND f.state = 'active'
    )
"""


class ExistingMatches:
    """Read before a lock is taken, it still holds under the lock if the stack's revision is the same."""

    def __init__(self, stack: ScopeStack, reach: list[int], claim: Claim) -> None:
        self._stack, self._key = stack, claim.key
        text, normalised_key = fingerprint(claim.content), normalise_key(claim.key)
        found = sql.facts_where(_RELATED, {"text": text, "normalised_key": normalised_key, "reach": sql.array(reach)})
        found.sort(key=lambda other: (-RANK[other.level], other.scope_id != stack.home.pk))
        # A superseded fact is among these only if a person put other words in its place.
        self.same_text: list[Fact] = [f for f in found if f.fingerprint == text and f.reason not in REQUESTS]
        # In force under the same key, the highest level first.
        self.holders: list[Fact] = [
            f for f in found if normalised_key and f.normalised_key == normalised_key and f.state == State.ACTIVE
        ]
        self.key_rules = [f for f in self.holders if f.is_human] or queries.rules_under(reach, [claim.key])
        self.hidden = in_force(stack, cached=True).hidden

    @cached_property
    def similar_keys(self) -> list[str]:
        return queries.similar_keys(self._stack.scope_ids, self._key) if self._key else []


def overtaken_by(late: Fact, branch: str) -> Fact | None:
    """The fact under which a write about the past belongs in history, though nothing in force has its key.

    That is its own text, forgotten or replaced since, or a later value of its key that has been forgotten too.
    """
    own = Fact.objects.filter(scope=late.scope_id, side_branch__in=("", branch)).order_by("-observed_at")
    same_text = Q(fingerprint=late.fingerprint)
    later_value = Q(normalised_key=late.normalised_key, observed_at__gt=late.observed_at) & ~Q(normalised_key="")
    # An undo, and tidying up (which gives a `why`), say nothing about whether it was true.
    kinds = (Event.Kind.ARCHIVED, Event.Kind.DELETED, Event.Kind.EXPIRED)
    ending = Event.objects.filter(fact=OuterRef("pk"), at=OuterRef("valid_to"), kind__in=kinds)
    ended = own.filter(Exists(ending.exclude(detail__has_key="why")), state__in=(State.ARCHIVED, State.DELETED))
    if forgotten := ended.filter(same_text | later_value, valid_to__gt=late.observed_at).first():
        return forgotten
    replaced = own.filter(same_text, state=State.SUPERSEDED, level=Level.OBSERVED)
    replaced = replaced.filter(superseded_by__observed_at__gt=late.observed_at)
    for old in replaced.exclude(superseded_by__fingerprint=F("fingerprint")):
        latest = versions.latest_of(old)
        if latest.state == State.ACTIVE or ended.filter(pk=latest.pk).exists():
            return latest if latest.scope_id == late.scope_id else None
    return None
