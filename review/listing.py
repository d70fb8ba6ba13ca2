"""The memory page's list. Every read walks an index and stops at the page's end, so size doesn't slow it."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from ledger.errors import LedgerError
from ledger.models import Event, Evidence, Fact, State
from ledger.reads import queries
from ledger.reads.cursors import Cursor
from ledger.search.recall import rank

PAGE_SIZE = 40
ANY_STATE = "any"
MAX_NEW = 99
# What one bulk action takes, and so how far matches are counted.
MAX_MATCHING = 500
_WEAK_HITS = 5
_SAMPLE = 200
_HUGE = 5000
_BEST_FOR_EACH = 3


@dataclass(frozen=True)
class Filters:
    scope_ids: list[int]
    q: str = ""
    level: str = ""
    tag: str = ""
    agent: str = ""
    branch: str = ""
    origin: str = ""
    state: str = State.ACTIVE
    changed: bool = False
    new_since: datetime | None = None
    as_of: datetime | None = None
    after: Cursor | None = None
    # Of a search, which has no cursor.
    page: int = 1

    @property
    def states(self) -> list[str]:
        return list(State.values) if self.state == ANY_STATE else [self.state]

    @property
    def tallied(self) -> bool:
        """Whether scope, state and level are all that it filters by."""
        return not any((self.tag, self.agent, self.branch, self.origin, self.changed, self.new_since, self.as_of))


@dataclass
class Row:
    fact: Fact
    # At the time asked about.
    level: str
    weak: bool = False


@dataclass
class Page:
    rows: list[Row] = field(default_factory=list)
    next: Cursor | None = None
    # On all pages, without the loosely related, up to `MAX_MATCHING`.
    count: int = 0
    is_cut: bool = False


def page(filters: Filters) -> Page:
    return _search(filters) if filters.q else _browse(filters)


def matching_ids(filters: Filters) -> list[UUID]:
    """The facts that a page counted."""
    if filters.q:
        return _hits(filters)[0][:MAX_MATCHING]
    return [row.id for row in _newest(replace(filters, after=None), MAX_MATCHING)][:MAX_MATCHING]


def total(filters: Filters) -> int | None:
    """How many facts match, if the tallies know."""
    if filters.q or not filters.tallied:
        return None
    counts = queries.tally(filters.scope_ids)
    return sum(n for (state, level), n in counts.items() if state in filters.states and filters.level in ("", level))


def count_new(scope_ids: list[int], since: datetime) -> int:
    """What agents added after `since`, counted only a little past `MAX_NEW`."""
    return len(_newest(Filters(scope_ids, new_since=since), MAX_NEW + 1))


def suggestions(scope_ids: list[int]) -> dict[str, list[str]]:
    """The commonest tags, agents and branches among each scope's latest facts."""
    rows = _newest(Filters(scope_ids), max(_SAMPLE // len(scope_ids), 30), "tags", "agent", "side_branch", "branch")
    counts = {
        "tags": Counter(tag for row in rows for tag in row.tags),
        "agents": Counter(row.agent for row in rows if row.agent),
        "branches": Counter(row.side_branch or row.branch for row in rows if row.side_branch or row.branch),
    }
    return {name: [word for word, _ in counted.most_common(40)] for name, counted in counts.items()}


def _matching(filters: Filters) -> QuerySet[Any]:
    """Facts, each with `level_then` and the `listed_at` that orders it."""
    facts: QuerySet[Any]
    if filters.as_of:
        facts = queries.active(filters.scope_ids, filters.as_of).annotate(listed_at=F("since"))
        facts = facts if filters.state == ANY_STATE else facts.filter(state=filters.state)
    else:
        facts = Fact.objects.filter(scope_id__in=filters.scope_ids, state__in=filters.states)
        facts = facts.annotate(level_then=F("level"), listed_at=F("created_at"))
    if filters.level:
        facts = facts.filter(Q(level_then=filters.level))
    if filters.tag:
        facts = queries.tagged(facts, filters.tag)
    if filters.agent:
        facts = facts.filter(agent=filters.agent)
    if filters.branch:
        facts = facts.filter(Q(side_branch=filters.branch) | Q(side_branch="", branch=filters.branch))
    if filters.origin:
        facts = facts.filter(origin=filters.origin)
    if filters.changed:
        facts = facts.filter(_has_changed_evidence())
    if filters.new_since:
        facts = facts.filter(created_at__gt=filters.new_since).filter(_is_learned())
    return facts


def _newest(filters: Filters, limit: int, *columns: str) -> list[Any]:
    """Up to `limit` rows of each scope and state, in one query. No index orders several of them together."""
    facts = _matching(filters)
    if filters.after:
        facts = facts.filter(filters.after.following("listed_at"))
    # The past is read back from its date, along the one index on tenures.
    parts = [Q()] if filters.as_of else [Q(scope_id=pk, state=s) for pk in filters.scope_ids for s in filters.states]
    first, *rest = (
        facts.filter(part).order_by("-listed_at", "id").values_list("id", "listed_at", *columns, named=True)[:limit]
        for part in parts
    )
    rows = sorted(first.union(*rest, all=True) if rest else first, key=lambda row: row.id)
    return sorted(rows, key=lambda row: row.listed_at, reverse=True)


def _browse(filters: Filters) -> Page:
    found = _newest(filters, PAGE_SIZE + 1, "level_then")
    shown = found[:PAGE_SIZE]
    facts = _detailed([row.id for row in shown])
    rows = [Row(facts[row.id], row.level_then) for row in shown if row.id in facts]
    has_more = len(found) > PAGE_SIZE
    if (count := total(filters)) is None:
        count = len(_newest(replace(filters, after=None), MAX_MATCHING + 1) if has_more or filters.after else rows)
    following = Cursor(shown[-1].listed_at, shown[-1].id) if has_more else None
    return Page(rows, following, min(count, MAX_MATCHING), count > MAX_MATCHING)


def _search(filters: Filters) -> Page:
    strong, weak = _hits(filters)
    start = (filters.page - 1) * PAGE_SIZE
    ids = strong[:MAX_MATCHING][start : start + PAGE_SIZE] + (weak if len(strong) <= start + PAGE_SIZE else [])
    facts = _detailed(ids)
    then = dict(_matching(filters).filter(pk__in=ids).values_list("id", F("level_then"))) if filters.as_of else {}
    rows = [Row(facts[pk], then.get(pk, facts[pk].level), pk in weak) for pk in ids if pk in facts]
    return Page(rows, None, min(len(strong), MAX_MATCHING), len(strong) > MAX_MATCHING)


def _hits(filters: Filters) -> tuple[list[UUID], list[UUID]]:
    """The strong hits, and a few weak ones."""
    is_plain = filters.tallied and filters.state == State.ACTIVE
    # Most searches fit on a page, and fetching hundreds of weak hits for them would be wasted.
    for limit in (PAGE_SIZE, MAX_MATCHING + 1):
        among, level = (None, filters.level or None) if is_plain else (_shortlist(filters, limit), None)
        hits = [(hit.fact.pk, hit.weak) for hit in rank(among, filters.scope_ids, filters.q, limit, level) if hit.fact]
        strong = [pk for pk, weak in hits if not weak]
        if len(strong) < limit:
            break
    # The command line prints short ids, so one pasted here finds its fact.
    with suppress(LedgerError):
        named = queries.by_id(filters.scope_ids, filters.q).pk
        if not filters.as_of or queries.active(filters.scope_ids, filters.as_of).filter(pk=named).exists():
            strong.insert(0, named)
    return list(dict.fromkeys(strong)), [pk for pk, weak in hits if weak and pk not in strong][:_WEAK_HITS]


def _shortlist(filters: Filters, wanted: int) -> QuerySet[Fact]:
    """The facts to rank. Listing most of a huge ledger is slow, so there a broad filter is applied to the best hits."""
    facts = _matching(filters)
    is_huge = (total(Filters(filters.scope_ids)) or 0) > _HUGE
    many = _BEST_FOR_EACH * wanted
    if not is_huge or State.ACTIVE not in filters.states or facts[:many].count() < many:
        return facts
    best = [hit.fact.pk for hit in rank(None, filters.scope_ids, filters.q, many) if hit.fact]
    if len(best) == many and facts.filter(pk__in=best).count() < wanted:
        return facts
    return facts.filter(Q(pk__in=best) | Q(state__in=set(State.values) - {State.ACTIVE}))


def _detailed(ids: list[UUID]) -> dict[UUID, Fact]:
    facts = Fact.objects.select_related("user", "decided_by").annotate(evidence_changed=_has_changed_evidence())
    return dict(facts.annotate(is_learned=_is_learned()).in_bulk(ids))


def _is_learned() -> Q:
    """A version that a person made by moving a fact keeps the agent's name, but isn't new."""
    by_a_person = Event.objects.filter(fact=OuterRef("pk"), kind=Event.Kind.CREATED, agent="")
    return Q(~Q(agent=""), ~Exists(by_a_person))


def _has_changed_evidence() -> Exists:
    return Exists(Evidence.objects.filter(fact=OuterRef("pk"), changed_at__isnull=False))
