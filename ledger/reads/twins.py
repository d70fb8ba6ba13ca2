"""The same rule in several of an organisation's projects: the same words, for the same files and days."""

from collections import defaultdict

from django.db.models import Count, QuerySet

from ledger.models import HUMAN_LEVELS, Fact, RuleException, Scope, State
from ledger.reads import exceptions


def of(rule: Fact, organisation: Scope) -> list[Fact]:
    """With the rule itself, unless it is an exception."""
    return list(_rules(organisation).filter(fingerprint=rule.fingerprint, paths=rule.paths, until=rule.until))


def groups(organisation: Scope, limit: int) -> list[list[Fact]]:
    """The rules that the most projects hold."""
    rules = _rules(organisation)
    counted = rules.values("fingerprint", "paths", "until").annotate(projects=Count("scope", distinct=True))
    commonest = counted.filter(projects__gt=1).order_by("-projects", "fingerprint")[:limit]
    found = defaultdict(list)
    for rule in rules.filter(fingerprint__in=[row["fingerprint"] for row in commonest]).order_by("created_at"):
        found[rule.fingerprint, tuple(rule.paths), rule.until].append(rule)
    return sorted((group for group in found.values() if len(group) > 1), key=len, reverse=True)


def _rules(organisation: Scope) -> QuerySet[Fact]:
    """Exceptions to the organisation's rules are left out, since they can't be lifted into it."""
    granted = RuleException.objects.filter(rule__scope=organisation, end=None)
    rules = Fact.objects.filter(scope__organisation=organisation, state=State.ACTIVE, level__in=HUMAN_LEVELS)
    return rules.exclude(pk__in=[fact.pk for _row, fact in exceptions.with_standing_facts(granted)])
