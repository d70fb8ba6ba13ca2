"""The unmerged branches that hold something of a project's memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, QuerySet

from ledger.models import Fact, Level, State, Withdrawal


class Changes(NamedTuple):
    written: list[Fact]
    forgotten: list[Fact]


def open_in(scope_ids: Sequence[int]) -> Counter[str]:
    """How many facts each has written or forgotten."""
    counts = Counter(dict(_written(scope_ids).values_list("side_branch").annotate(Count("pk"))))
    return counts + Counter(dict(_forgotten(scope_ids).values_list("branch").annotate(Count("pk"))))


def changes_in(scope_ids: Sequence[int]) -> dict[str, Changes]:
    """The facts that `open_in` counts."""
    found: dict[str, Changes] = defaultdict(lambda: Changes([], []))
    for fact in _written(scope_ids).order_by("observed_at", "pk"):
        found[fact.side_branch].written.append(fact)
    for span in _forgotten(scope_ids).select_related("fact").order_by("pk"):
        found[span.branch].forgotten.append(span.fact)
    return dict(found)


def _written(scope_ids: Sequence[int]) -> QuerySet[Fact]:
    return Fact.objects.filter(scope_id__in=scope_ids, state=State.ACTIVE).exclude(side_branch="")


def _forgotten(scope_ids: Sequence[int]) -> QuerySet[Withdrawal]:
    observed = {"fact__state": State.ACTIVE, "fact__level": Level.OBSERVED}
    return Withdrawal.objects.filter(fact__scope_id__in=scope_ids, end=None, **observed)
