"""What is in force for an actor, project and branch. Everything that shows or enforces facts asks `in_force`.

An active fact is not in force in a stack of scopes if another wins its key, the project has an exception to it, the
branch has forgotten it, or only another branch sees it. Under one key the higher level wins, then the narrower scope,
but only an exception overrides an organisation's locked rule. A branch sees what the branches it was cut from see.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet

from ledger.models import Fact, Level, State, Withdrawal
from ledger.reads import queries, versions
from ledger.runtime import sql
from ledger.scopes.access import ScopeStack
from ledger.vocabulary import HUMAN_LEVELS, RANK

# SQL, since every lens, recall and write runs these.
_COLUMNS = "f.id, f.scope_id, f.normalised_key, f.side_branch, f.branch_only, f.created_at"
_ACTIVE_NOW = f"SELECT {_COLUMNS}, f.level FROM ledger_fact f WHERE f.state = 'active'"
_ACTIVE_THEN = f"""
    SELECT {_COLUMNS}, t.level FROM ledger_fact f JOIN ledger_tenure t ON t.fact_id = f.id
    WHERE t.start <= %(at)s AND (t."end" IS NULL OR t."end" > %(at)s)
        AND (f.state = 'active' AND f.expires_at <= %(at)s) IS NOT TRUE
    UNION ALL SELECT {_COLUMNS}, f.level FROM ledger_fact f JOIN ledger_fact stand_in ON stand_in.id = f.suspended_by_id
    WHERE stand_in.expires_at <= %(at)s AND (f.expires_at <= %(at)s) IS NOT TRUE
"""
# Starts from the keys of the outer layers and of branches, so that a huge project costs nothing.
_CONTESTED = """
    WITH live AS NOT MATERIALIZED ({live}),
    side AS (SELECT * FROM live WHERE scope_id IN ({layers}) AND side_branch <> '')
    SELECT rival.* FROM live minor JOIN live major
        ON major.normalised_key = minor.normalised_key
            AND major.scope_id IN ({layers}) AND major.scope_id <> minor.scope_id
        CROSS JOIN LATERAL (SELECT minor.* UNION ALL SELECT major.*) rival
    WHERE minor.scope_id IN ({minor}) AND minor.normalised_key <> '' AND major.normalised_key <> ''
    UNION SELECT * FROM live WHERE scope_id IN ({layers}) AND id = ANY(%(named)s::uuid[])
    UNION SELECT * FROM side
    UNION SELECT * FROM live WHERE scope_id IN ({layers}) AND normalised_key <> ''
        AND normalised_key = ANY(ARRAY(SELECT DISTINCT normalised_key FROM side))
"""
_EXCEPTIONS = """
    SELECT scope_id, fact_id, rule_id, granted_by_id FROM ledger_ruleexception
    WHERE scope_id = ANY(%(layers)s::bigint[]) AND {open}
"""
_EXCEPTIONS_NOW = _EXCEPTIONS.format(open='"end" IS NULL')
_EXCEPTIONS_THEN = _EXCEPTIONS.format(open='start <= %(at)s AND ("end" IS NULL OR "end" > %(at)s)')


class Hidden(NamedTuple):
    """The active facts that are not in force on one branch."""

    # They lose their key, have an exception against them, or were forgotten on the branch.
    shadowed: frozenset[UUID] = frozenset()
    shadowed_levels: tuple[str, ...] = ()
    # Observed facts that only other branches see.
    elsewhere: frozenset[UUID] = frozenset()


@dataclass(frozen=True)
class InForce:
    stack: ScopeStack
    as_of: datetime | None
    _hidden: Hidden

    @property
    def facts(self) -> QuerySet[Fact]:
        """Each has the level that it had at the time as `level_then`."""
        return self.with_shadowed.exclude(pk__in=self.shadowed)

    @property
    def with_shadowed(self) -> QuerySet[Fact]:
        # There may be thousands of facts on other branches, so this tests their columns and not their ids.
        seen_here = Q(branch_only=False) | Q(side_branch__in=self.stack.lineage) | ~Q(scope__in=self.stack.layers)
        return queries.active(self.stack.scope_ids, self.as_of).filter(seen_here)

    @property
    def shadowed(self) -> frozenset[UUID]:
        return self._hidden.shadowed

    @property
    def hidden(self) -> frozenset[UUID]:
        """The ids of the stack's active facts that are not in force, for code that filters outside the database."""
        return self._hidden.shadowed | self._hidden.elsewhere

    def counts(self, tally: Counter[tuple[str, str]]) -> Counter[str]:
        """How many are in force now at each level, given the stack's `queries.tally`."""
        counts = Counter({level: count for (state, level), count in tally.items() if state == State.ACTIVE})
        counts[Level.OBSERVED] -= len(self._hidden.elsewhere)
        return counts - Counter(self._hidden.shadowed_levels)


def in_force(stack: ScopeStack, as_of: datetime | None = None, *, cached: bool = False) -> InForce:
    """A `cached` answer may be as old as the stack, so it is for a stack that was made for this very read."""
    return InForce(stack, as_of, _precedence(stack, as_of, cached).on(stack.lineage))


def hidden_by_branch(stack: ScopeStack) -> dict[str, frozenset[UUID]]:
    """`InForce.hidden` on the default branch, which is called "", and on each branch that differs from it."""
    precedence = _precedence(stack, None, cached=False)
    return {name: InForce(stack, None, precedence.on([name])).hidden for name in sorted(precedence.branches)}


def returning(stack: ScopeStack) -> list[tuple[Fact, datetime]]:
    """People's rules that come into force by themselves when another's last day is over, each with that moment.

    Machines are told ahead, so that it happens on time with the server away.
    """
    rules = Fact.objects.filter(scope_id__in=stack.scope_ids, level__in=HUMAN_LEVELS)
    suspended = rules.filter(suspended_by__isnull=False)
    ends = set(rules.filter(state=State.ACTIVE, expires_at__isnull=False).values_list("expires_at", flat=True))
    ends.update(suspended.values_list("suspended_by__expires_at", flat=True))
    if not ends:
        return []
    waiting = {rule.pk for rule in [*suspended, *rules.filter(pk__in=in_force(stack, cached=True).shadowed)]}
    found: list[tuple[Fact, datetime]] = []
    for end in sorted(filter(None, ends)):
        if back := waiting and list(in_force(stack, end).facts.filter(pk__in=waiting).order_by("-level", "created_at")):
            found += [(rule, end) for rule in back]
            waiting -= {rule.pk for rule in back}
    return found


def _precedence(stack: ScopeStack, as_of: datetime | None, cached: bool) -> "KeyPrecedence":
    layers = tuple(scope.pk for scope in stack.layers)
    organisations = frozenset(scope.pk for scope in stack.layers if scope.is_organisation)
    if as_of or not cached or connection.in_atomic_block:
        return KeyPrecedence(stack.user.pk, layers, organisations, as_of)
    return _at_revisions(stack.user.pk, layers, organisations, tuple(scope.revision for scope in stack.layers))


@lru_cache(maxsize=256)
def _at_revisions(
    user_id: int, layers: tuple[int, ...], organisations: frozenset[int], revisions: tuple[int, ...]
) -> "KeyPrecedence":
    """Every committed change moves a scope's revision."""
    return KeyPrecedence(user_id, layers, organisations, None)


class _Row(NamedTuple):
    id: UUID
    scope_id: int
    normalised_key: str
    side_branch: str
    branch_only: bool
    created_at: datetime
    level: str


class KeyPrecedence:
    """The active facts that compete for a key across these scopes, and which of them lose on each branch."""

    def __init__(
        self, user_id: int, layers: Sequence[int], organisations: frozenset[int], as_of: datetime | None
    ) -> None:
        self._layers, self._organisations, self._as_of = layers, organisations, as_of
        self._rows: dict[UUID, _Row] = {}
        # The rules that the project is excepted from, and the facts that this very user put in their place.
        self._excepted: set[UUID] = set()
        self._granted_by_user: set[UUID] = set()
        self._withdrawals: dict[str, set[UUID]] | None = None
        self._answers: dict[tuple[str, ...], Hidden] = {}
        if len(layers) > 1:
            self._read(user_id)

    @cached_property
    def branches(self) -> set[str]:
        return {"", *(row.side_branch for row in self._rows.values()), *self._withdrawn()}

    def on(self, lineage: Sequence[str]) -> Hidden:
        """`lineage` is a side branch and then those that it was cut from."""
        differing = tuple(branch for branch in lineage if branch and branch in self.branches)
        if differing not in self._answers:
            self._answers[differing] = self._decide(differing)
        return self._answers[differing]

    def _read(self, user_id: int) -> None:
        at = self._as_of
        granted = sql.rows(_EXCEPTIONS_THEN if at else _EXCEPTIONS_NOW, {"layers": sql.array(self._layers), "at": at})
        named = {pk for _scope, fact, rule, _granter in granted for pk in (fact, rule)}
        candidates = versions.histories(named) if at else {pk: {last} for pk, last in versions.latest(named).items()}
        # The ids go into the text, so that each stack keeps a prepared plan that knows the sizes of its own scopes.
        ids = [f"{pk:d}" for pk in self._layers]
        live = _ACTIVE_THEN if at else _ACTIVE_NOW
        statement = _CONTESTED.format(live=live, layers=", ".join(ids), minor=", ".join(ids[1:]))
        found = sql.rows(statement, {"at": at, "named": sql.array(set().union(*candidates.values()))})
        self._rows = {row[0]: _Row(*row) for row in found}
        for scope_id, fact, rule, granter in granted:
            standing = {pk for pk in candidates[fact] & self._rows.keys() if self._rows[pk].scope_id == scope_id}
            if standing:
                # The rule may since have been moved into the project, and be that very fact.
                self._excepted |= (candidates[rule] & self._rows.keys()) - standing
                self._granted_by_user |= standing if granter == user_id else set()

    def _decide(self, lineage: tuple[str, ...]) -> Hidden:
        rows = self._rows
        elsewhere = {row.id for row in rows.values() if row.branch_only and row.side_branch not in lineage}
        withdrawn = {pk for branch in lineage for pk in self._withdrawn().get(branch, ())}
        rivals = defaultdict(list)
        for row in rows.values():
            if row.normalised_key and not (row.id in elsewhere or row.id in withdrawn or row.id in self._excepted):
                rivals[row.normalised_key].append(row)
        ranked = (sorted(held, key=lambda row: self._rank(row, lineage)) for held in rivals.values())
        # Otherwise anyone could set such a rule aside by founding an organisation of their own.
        losers = {row.id for held in ranked for row in held[:-1] if not self._binds(row)}
        shadowed = frozenset(self._excepted | withdrawn | losers) - elsewhere
        levels = tuple(rows[pk].level if pk in rows else Level.OBSERVED for pk in shadowed)
        return Hidden(shadowed, levels, frozenset(elsewhere))

    def _binds(self, row: _Row) -> bool:
        return row.level == Level.LOCKED and row.scope_id in self._organisations

    def _rank(self, row: _Row, lineage: tuple[str, ...]) -> tuple[object, ...]:
        """Of the facts under one key, the highest wins it."""
        # One person's "this project only" doesn't speak for a teammate's own global rules.
        is_users_exception = row.id in self._granted_by_user
        branches = (*lineage, "")
        distance = branches.index(row.side_branch) if row.side_branch in branches else len(branches)
        nearness = (-distance, -self._layers.index(row.scope_id))
        return self._binds(row), is_users_exception, RANK[row.level], nearness, row.created_at, row.id

    def _withdrawn(self) -> dict[str, set[UUID]]:
        """By branch. No branch can hide a fact that a person has since confirmed."""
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
