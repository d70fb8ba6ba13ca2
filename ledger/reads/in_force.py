"""Which facts are in force but give way in a stack: to a higher level, a nearer scope, a verdict or a branch."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Q

from ledger.models import Level, State, Withdrawal
from ledger.reads import versions
from ledger.runtime import sql
from ledger.scopes.access import ScopeStack
from ledger.vocabulary import RANK

_COLUMNS = (
    "f.id, f.scope_id, f.normalised_key, f.overrides, f.decided_by_id, f.side_branch, f.branch_only, f.created_at"
)
_NOW = f"SELECT {_COLUMNS}, f.level FROM ledger_fact f WHERE f.state = 'active'"
_THEN = f"""
    SELECT {_COLUMNS}, t.level FROM ledger_fact f JOIN ledger_tenure t ON t.fact_id = f.id
    WHERE t.start <= %(at)s AND (t."end" IS NULL OR t."end" > %(at)s)
        AND (f.state = 'active' AND f.expires_at <= %(at)s) IS NOT TRUE
"""
# Starts from the minor layers' keys and the branches', so that a huge project costs nothing.
_CONTESTED = """
    WITH live AS NOT MATERIALIZED ({live}),
    side AS (SELECT * FROM live WHERE scope_id IN ({layers}) AND side_branch <> '')
    SELECT rival.* FROM live minor JOIN live major
        ON major.normalised_key = minor.normalised_key AND major.scope_id IN ({layers}) AND major.scope_id <> minor.scope_id
        CROSS JOIN LATERAL (SELECT minor.* UNION ALL SELECT major.*) rival
    WHERE minor.scope_id IN ({minor}) AND minor.normalised_key <> '' AND major.normalised_key <> ''
    UNION SELECT * FROM live WHERE scope_id IN ({layers}) AND overrides <> '{{}}'
    UNION SELECT * FROM side
    UNION SELECT * FROM live
    WHERE scope_id IN ({layers}) AND normalised_key <> '' AND normalised_key = ANY(ARRAY(SELECT DISTINCT normalised_key FROM side))
"""


class Hidden(NamedTuple):
    shadowed: frozenset[UUID] = frozenset()
    # Observed facts that only other branches see. There may be thousands, so a query tests the columns instead.
    elsewhere: frozenset[UUID] = frozenset()


class _Row(NamedTuple):
    id: UUID
    scope_id: int
    normalised_key: str
    overrides: list[UUID]
    decided_by_id: int | None
    side_branch: str
    branch_only: bool
    created_at: datetime
    level: str


def hidden(stack: ScopeStack, as_of: datetime | None = None, *, cached: bool = False) -> Hidden:
    """A `cached` answer may be as old as the stack, so it is for a stack that was made for this very read."""
    layers = tuple(scope.pk for scope in stack.layers)
    if len(layers) == 1:
        return Hidden()
    if as_of or not cached or connection.in_atomic_block:
        return _Contest(stack.user.pk, layers, as_of).on(stack.branch)
    return _at_revisions(stack.user.pk, layers, tuple(scope.revision for scope in stack.layers)).on(stack.branch)


def by_branch(stack: ScopeStack) -> dict[str, frozenset[UUID]]:
    """What is hidden on the default branch, which is called "", and on each branch that differs from it."""
    if len(stack.layers) == 1:
        return {"": frozenset()}
    contest = _Contest(stack.user.pk, tuple(scope.pk for scope in stack.layers), None)
    return {name: frozenset().union(*contest.on(name)) for name in sorted(contest.branches)}


@lru_cache(maxsize=64)
def _at_revisions(user_id: int, layers: tuple[int, ...], revisions: tuple[int, ...]) -> "_Contest":
    """Every committed change moves a scope's revision."""
    return _Contest(user_id, layers, None)


class _Contest:
    def __init__(self, user_id: int, layers: Sequence[int], as_of: datetime | None) -> None:
        self._user_id, self._layers, self._as_of = user_id, layers, as_of
        # The ids go into the text, so that each stack keeps a prepared plan that knows the sizes of its own scopes.
        ids = [f"{pk:d}" for pk in layers]
        statement = _CONTESTED.format(live=_THEN if as_of else _NOW, layers=", ".join(ids), minor=", ".join(ids[1:]))
        self._rows = [_Row(*row) for row in sql.rows(statement, {"at": as_of})]
        exceptions = [row for row in self._rows if row.overrides]
        # An exception may itself have become the rule's next version.
        self._overridden = versions.from_then_on([pk for row in exceptions for pk in row.overrides])
        self._overridden -= {row.id for row in exceptions}
        self._withdrawals: dict[str, set[UUID]] | None = None
        self._answers: dict[str, Hidden] = {}

    @property
    def branches(self) -> set[str]:
        return {"", *(row.side_branch for row in self._rows), *self._withdrawn()}

    def on(self, branch: str) -> Hidden:
        if branch and branch not in self._answers and branch not in self.branches:
            branch = ""
        if branch not in self._answers:
            self._answers[branch] = self._decide(branch)
        return self._answers[branch]

    def _decide(self, branch: str) -> Hidden:
        elsewhere = {row.id for row in self._rows if row.branch_only and row.side_branch != branch}
        withdrawn = self._withdrawn().get(branch, set()) if branch else set()
        rivals = defaultdict(list)
        for row in self._rows:
            if row.normalised_key and row.id not in elsewhere and row.id not in withdrawn:
                # One person's "this project only" doesn't speak for a teammate's own global rules.
                by_verdict = bool(row.overrides) and row.decided_by_id == self._user_id
                nearness = (row.side_branch == branch, not row.side_branch, -self._layers.index(row.scope_id))
                rivals[row.normalised_key].append((by_verdict, RANK[row.level], nearness, row.created_at, row.id))
        outranked = {holder[-1] for holders in rivals.values() for holder in sorted(holders)[:-1]}
        return Hidden(frozenset(self._overridden | withdrawn | outranked) - elsewhere, frozenset(elsewhere))

    def _withdrawn(self) -> dict[str, set[UUID]]:
        """By branch. A fact that a person has since confirmed is beyond any branch."""
        if self._withdrawals is None:
            if at := self._as_of:
                tenure = Q(fact__tenures__start__lte=at) & (Q(fact__tenures__end=None) | Q(fact__tenures__end__gt=at))
                holds = Q(Q(end=None) | Q(end__gt=at), tenure, start__lte=at, fact__tenures__level=Level.OBSERVED)
            else:
                holds = Q(end=None, fact__level=Level.OBSERVED, fact__state=State.ACTIVE)
            found = defaultdict(set)
            spans = Withdrawal.objects.filter(holds, fact__scope_id__in=self._layers)
            for branch, pk in spans.values_list("branch", "fact"):
                found[branch].add(pk)
            self._withdrawals = dict(found)
        return self._withdrawals
