"""Facts by scope, key, tag and id. Which of them apply to a reader is for `in_force` to say."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db.models import F, FilteredRelation, Func, Q, QuerySet, TextField
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from flaremo_common.text import bare_key, normalise_key
from ledger.errors import Invalid, NotFound
from ledger.models import Fact, State
from ledger.reads.versions import all_of
from ledger.runtime import sql
from ledger.scopes.access import ScopeStack
from ledger.vocabulary import REQUESTS


def active(scope_ids: Sequence[int], as_of: datetime | None = None) -> QuerySet[Fact]:
    """Facts that these scopes hold now or at `as_of`, past or future, each with its level then as `level_then`.

    With `as_of`, each also has `since`, the start of that time in force.
    """
    facts = Fact.objects.filter(scope_id__in=scope_ids)
    if as_of is None:
        return facts.filter(state=State.ACTIVE).annotate(level_then=F("level"))
    if as_of > timezone.now():
        by_then = Q(state=State.ACTIVE) | Q(suspended_by__expires_at__lte=as_of)
        since = Coalesce("suspended_by__expires_at", "valid_from")
        return facts.filter(by_then).exclude(expires_at__lte=as_of).annotate(level_then=F("level"), since=since)
    covers = Q(tenures__start__lte=as_of) & (Q(tenures__end=None) | Q(tenures__end__gt=as_of))
    facts = facts.exclude(state=State.ACTIVE, expires_at__lte=as_of)
    facts = facts.annotate(tenure_then=FilteredRelation("tenures", condition=covers))
    facts = facts.filter(tenure_then__isnull=False, erased_at=None)
    return facts.annotate(level_then=F("tenure_then__level"), since=F("tenure_then__start"))


def tally(scope_ids: Sequence[int]) -> Counter[tuple[str, str]]:
    """How many facts there are of each (state, level)."""
    counts: Counter[tuple[str, str]] = Counter()
    statement = "SELECT state, level, count FROM ledger_tally WHERE scope_id = ANY(%s::bigint[])"
    for state, level, count in sql.rows(statement, [sql.array(scope_ids)]):
        counts[state, level] += count
    return counts


_RULES_UNDER = """
    f.scope_id = ANY(%s::bigint[]) AND f.state = 'active' AND f.level <> 'observed' AND f.normalised_key <> ''
    AND ledger_key_letters(f.normalised_key) = ANY(ARRAY(SELECT ledger_key_letters(unnest(%s::text[]))))
"""


def rules_under(scope_ids: Iterable[int], keys: Iterable[str]) -> list[Fact]:
    """The human facts in force under any of these keys, however it is punctuated."""
    if not (bare := {bare_key(key) for key in keys if key}):
        return []
    found = sql.facts_where(_RULES_UNDER, [sql.array(scope_ids), list(bare)])
    return [rule for rule in found if bare_key(rule.key) in bare]


def tagged(facts: QuerySet[Fact], tag: str) -> QuerySet[Fact]:
    """Those with this tag, in any letter case and with or without its #."""
    folded = Func(F("tags"), function="ledger_folded_tags", output_field=ArrayField(TextField()))
    # The second condition lets PostgreSQL use the partial index.
    return facts.alias(folded=folded).filter(Q(folded__contains=[tag.lstrip("#").lower()])).exclude(tags=[])


def detailed(facts: QuerySet[Fact]) -> QuerySet[Fact]:
    return facts.select_related("scope", "user").prefetch_related("evidence")


def key_history(stack: ScopeStack, key: str, *, limit: int | None = None, skip: int = 0) -> list[Fact]:
    """The facts that held or asked for a key, oldest first. With `limit`, that many before the latest `skip`."""
    facts = Fact.objects.filter(scope_id__in=stack.scope_ids, normalised_key=normalise_key(key)).exclude(
        normalised_key=""
    )
    latest_first = facts.order_by(Coalesce("valid_from", "created_at").desc(), "-created_at")
    return list(detailed(latest_first)[skip : limit and skip + limit])[::-1]


def versions(fact: Fact, scope_ids: Sequence[int]) -> list[Fact]:
    """The fact with all that it replaced and all that replaced it, within `scope_ids`, oldest first."""
    return chronological(detailed(Fact.objects.filter(pk__in=all_of(fact), scope_id__in=scope_ids)))


def against(rule: Fact) -> QuerySet[Fact]:
    """The proposals that challenge any version of a rule, or ask for something to be done to it."""
    return Fact.objects.filter(
        pk__in=Fact.challenges.through.objects.filter(to_fact__in=all_of(rule)).values("from_fact")
    )


def chronological(facts: Iterable[Fact]) -> list[Fact]:
    return sorted(facts, key=lambda fact: (fact.valid_from or fact.created_at, fact.created_at))


def by_id(scope_ids: Sequence[int], reference: str) -> Fact:
    """The fact with this id, or with an id that starts so."""
    digits = reference.strip().lower().removeprefix("memories/").removeprefix("#").replace("-", "")
    matches = []
    if re.fullmatch("[0-9a-f]{6,32}", digits):
        span = UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))
        matches = list(detailed(Fact.objects.filter(scope_id__in=scope_ids, pk__range=span))[:5])
    if not matches:
        raise NotFound(_("No fact has this id."))
    if len(matches) > 1:
        ids = ", ".join(str(fact.pk) for fact in matches)
        raise Invalid(_("Several facts have an id that starts so: %(ids)s") % {"ids": ids})
    return matches[0]


def turned_down(scope_ids: Sequence[int]) -> QuerySet[Fact]:
    """What people rejected, deleted or erased. A rejected request about a rule says nothing against its text."""
    facts = Fact.objects.filter(scope_id__in=scope_ids, state__in=(State.REJECTED, State.DELETED))
    return facts.exclude(reason__in=REQUESTS)


_KEY_SAMPLE = """
    SELECT k.key, k.normalised_key FROM unnest(%(scopes)s::bigint[]) s(id), LATERAL (
        (SELECT key, normalised_key FROM ledger_fact WHERE scope_id = s.id AND state = 'active' AND normalised_key <> ''
            AND normalised_key >= %(stem)s ORDER BY normalised_key LIMIT 100)
        UNION (SELECT key, normalised_key FROM ledger_fact
            WHERE scope_id = s.id AND state = 'active' AND normalised_key <> '' ORDER BY normalised_key LIMIT 200)
    ) k
"""


def similar_keys(scope_ids: Sequence[int], key: str, *, limit: int = 5) -> list[str]:
    """Keys in force that are spelt like `key`. In a huge scope it looks only at a sample and at the same stem."""
    normalised_key = normalise_key(key)
    rows = sql.rows(_KEY_SAMPLE, {"scopes": sql.array(scope_ids), "stem": re.split(r"[._]", normalised_key)[0]})
    wanted = _letter_pairs(normalised_key)
    scores = {}
    for other, other_normalised in rows:
        pairs = _letter_pairs(other_normalised)
        if (
            other_normalised != normalised_key
            and (score := 2 * len(wanted & pairs) / (len(wanted) + len(pairs))) >= 0.5
        ):
            scores[other] = score
    return sorted(scores, key=lambda other: (-scores[other], other))[:limit]


@lru_cache(maxsize=2048)
def _letter_pairs(normalised_key: str) -> frozenset[str]:
    padded = f"_{normalised_key.replace('.', '_')}_"
    return frozenset(map("".join, pairwise(padded)))
