"""Which facts stand in the place of a wider rule. `in_force` decides what that hides."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from uuid import UUID

from django.contrib.auth.models import User

from ledger.models import Fact, RuleException, ScopeKind, State
from ledger.reads import versions
from ledger.scopes import access


def held_by(facts: Iterable[Fact]) -> dict[UUID, list[RuleException]]:
    """The open exceptions of each fact that is its own latest version."""
    scope_of = {fact.pk: fact.scope_id for fact in facts}
    rows = list(RuleException.objects.filter(scope_id__in=set(scope_of.values()), end=None).order_by("pk"))
    latest = versions.latest({row.fact_id for row in rows})
    held = defaultdict(list)
    for row in rows:
        if scope_of.get(latest[row.fact_id]) == row.scope_id:
            held[latest[row.fact_id]].append(row)
    return dict(held)


def against(rule: Fact) -> list[tuple[RuleException, Fact]]:
    """The exceptions that hold now against any version of a rule, each with the fact that stands in its place."""
    rows = RuleException.objects.filter(rule__in=versions.all_of(rule), end=None).select_related("scope", "granted_by")
    return with_standing_facts(rows.order_by("scope__name", "pk"))


def with_standing_facts(rows: Iterable[RuleException]) -> list[tuple[RuleException, Fact]]:
    """Those whose fact is in force in their project, each with its latest version."""
    rows = list(rows)
    latest = versions.latest({row.fact_id for row in rows})
    facts = Fact.objects.filter(state=State.ACTIVE).in_bulk(latest.values())
    pairs = ((row, facts.get(latest[row.fact_id])) for row in rows)
    return [(row, fact) for row, fact in pairs if fact and fact.scope_id == row.scope_id]


def beyond(user: User, rule_ids: Collection[UUID]) -> set[UUID]:
    """Those of these rules that are now an organisation's in which this person can't grant exceptions."""
    latest = versions.latest(set(rule_ids))
    rules = Fact.objects.filter(pk__in=latest.values(), scope__kind=ScopeKind.ORGANISATION)
    barred = set(rules.exclude(scope__in=access.adjudicated_by(user)).values_list("pk", flat=True))
    return {pk for pk in rule_ids if latest.get(pk) in barred}


def rules_by_version(scope_ids: Collection[int]) -> dict[UUID, list[UUID]]:
    """The rules that each version of a fact is an exception to, as it stands now or stood when it was replaced."""
    rows = list(RuleException.objects.filter(scope_id__in=scope_ids).order_by("pk"))
    histories = versions.histories({row.fact_id for row in rows})
    facts = Fact.objects.in_bulk(set().union(*histories.values()))
    rules: dict[UUID, list[UUID]] = defaultdict(list)
    for row in rows:
        for fact in (facts[pk] for pk in histories[row.fact_id]):
            if fact.scope_id == row.scope_id and _covers(row, fact) and row.rule_id not in rules[fact.pk]:
                rules[fact.pk].append(row.rule_id)
    return dict(rules)


def _covers(row: RuleException, fact: Fact) -> bool:
    if not fact.superseded_by_id:
        return row.end is None
    return fact.valid_to is not None and row.start < fact.valid_to <= (row.end or fact.valid_to)
