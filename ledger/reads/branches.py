"""The unmerged branches that hold something of a project's memory."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Count

from ledger.models import Fact, Level, State, Withdrawal


def open_in(scope_ids: Sequence[int]) -> Counter[str]:
    """How many facts each has written or forgotten."""
    written = Fact.objects.filter(scope_id__in=scope_ids, state=State.ACTIVE).exclude(side_branch="")
    observed = {"fact__state": State.ACTIVE, "fact__level": Level.OBSERVED}
    forgotten = Withdrawal.objects.filter(fact__scope_id__in=scope_ids, end=None, **observed)
    counts = Counter(dict(written.values_list("side_branch").annotate(Count("pk"))))
    return counts + Counter(dict(forgotten.values_list("branch").annotate(Count("pk"))))
