"""Rules that are suspended until a replacement's last day is over.

A suspended rule is archived, with `suspended_by` naming the replacement's latest version. Nothing else about it
changes, so it comes back as it was. A replacement may itself be suspended by one that ends sooner.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from ledger.models import Fact


def outlasts(rule: Fact, end: datetime | None) -> bool:
    """Whether it is a person's rule that has days left after a replacement which ends then."""
    return rule.is_human and end is not None and (rule.expires_at is None or rule.expires_at > end)


def behind(replacements: Collection[Fact]) -> dict[UUID, list[Fact]]:
    """The rules that wait for each of these to end, directly or through another."""
    found = defaultdict(list)
    roots = {fact.pk: fact.pk for fact in replacements if fact.expires_at}
    while roots:
        waiting = list(Fact.objects.filter(suspended_by__in=roots).select_related("scope").order_by("created_at"))
        roots = {rule.pk: roots[rule.suspended_by_id] for rule in waiting if rule.suspended_by_id}
        for rule in waiting:
            found[roots[rule.pk]].append(rule)
    return dict(found)
