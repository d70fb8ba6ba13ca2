"""Ranked search over what a reader may see. Every filter applies before the ranking is cut."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

import numpy as np
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Q, QuerySet, Value
from django.utils import timezone

from flaremo_common import limits
from flaremo_common.text import normalise_key
from ledger.models import LIVE_STATES, Episode, Fact, Tenure
from ledger.reads import paths, queries
from ledger.reads.in_force import in_force
from ledger.scopes.access import ScopeStack
from ledger.search import finder, keywords, mirror, ranking
from ledger.search.corpus import Corpus, Pool
from ledger.search.embedding import embedder
from ledger.search.models import Standing
from ledger.vocabulary import RANK

LEVELS = {rank: str(level) for level, rank in RANK.items()}

_FILE = re.compile(r"(?:\./)?(?P<name>[\w@.+/\[\]-]{1,300}\.[A-Za-z]\w{0,9})(?::\d+(?:-\d+)?)?")

Chooser = Callable[[list[Corpus], ranking.Question], list[ranking.Match]]


class Query:
    """A search's text. The model starts on it at once, so make it before reading the database."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        # Symbols have no meaning to be near to.
        self._embedding = embedder().begin([self.text]) if any(map(str.isalnum, text)) else None

    def vector(self) -> np.ndarray | None:
        vectors = self._embedding() if self._embedding else None
        return None if vectors is None else vectors[0]


@dataclass(frozen=True)
class Hit:
    """A fact, with its level at the time asked about, or an episode."""

    fact: Fact | None
    episode: Episode | None
    level: str | None
    score: float
    matched: list[str]
    weak: bool
    cosine: float | None = None
    # The share of the query's words or concepts that it has.
    coverage: float = 0.0


def recall(stack: ScopeStack, query: str, **options: Any) -> list[Hit]:
    """The hits of `recall_with_proposals`."""
    return recall_with_proposals(stack, query, **options)[0]


def recall_with_proposals(
    stack: ScopeStack,
    query: str | Query,
    *,
    key: str | None = None,
    among: Collection[UUID] | None = None,
    as_of: datetime | None = None,
    limit: int = 8,
    include_inferred: bool = False,
    episodes: bool = True,
) -> tuple[list[Hit], int]:
    """The best hits in force now or at `as_of`, and how many proposals match without being listed.

    With `key`, only facts under that key. With `among`, only those facts, each of which counts as a strong hit.
    """
    query = Query(query) if isinstance(query, str) else query
    scope_ids = list(stack.scope_ids)
    hidden = [fact_id.bytes for fact_id in in_force(stack, as_of=as_of, cached=True).hidden]
    past = _in_force_at(scope_ids, as_of, episodes=episodes) if as_of else None
    normalised_key = keywords.key_hash(normalise_key(key)) if key else None

    def pool(corpus: Corpus, levels: np.ndarray, allowed: np.ndarray) -> Pool:
        if normalised_key is not None:
            allowed = corpus.having(normalised_key, allowed)
        if among is not None:
            allowed &= np.isin(np.arange(len(corpus)), corpus.rows_of(pk.bytes for pk in among))
        allowed[corpus.rows_of(hidden)] = False
        return Pool(corpus, allowed, levels)

    def visible(corpus: Corpus) -> Pool:
        levels = corpus.standing if past is None else _standings(corpus, past)
        allowed = levels >= (Standing.PENDING if include_inferred else Standing.OBSERVED)
        return pool(corpus, levels, allowed | (levels == Standing.EPISODE) if episodes else allowed)

    waiting = 0

    def choose(corpora: list[Corpus], question: ranking.Question) -> list[ranking.Match]:
        nonlocal waiting
        if not (include_inferred or as_of):
            proposals = [pool(one, one.standing, one.standing == Standing.PENDING) for one in corpora]
            waiting = sum(not match.weak for match in ranking.best(proposals, question, limits.PENDING))
        pools = list(map(visible, corpora))
        matches = ranking.best(pools, question, limit, everything=among is not None)
        return ranking.rules_first(pools, matches, question)

    hits = _search(scope_ids, query, choose, normalised_key=normalised_key)
    if among is not None:
        hits = [replace(hit, matched=["path"], weak=False) for hit in hits]
    elif not as_of and not key and (file := _FILE.fullmatch(query.text)):
        hits = _file_first(stack, file["name"], hits, limit)
    return hits if as_of else [hit for hit in hits if _still_holds(hit)], waiting


def _file_first(stack: ScopeStack, name: str, hits: list[Hit], limit: int) -> list[Hit]:
    """For a query that is a file's path: the facts that cite it, then those that name it, then the rest."""
    cited = paths.facts_citing(stack, name)
    about = recall(stack, name, among=cited, limit=limit, episodes=False) if cited else []
    mention = re.compile(rf"(?<![\w.-]){re.escape(name.rpartition('/')[2])}(?![\w-])", re.ASCII)
    rest = [hit for hit in hits if not (hit.fact and hit.fact.pk in cited)]
    naming = [hit for hit in rest if hit.fact and mention.search(hit.fact.content)]
    naming.sort(key=lambda hit: not (hit.fact and name in hit.fact.content))
    return [*about, *(replace(hit, weak=False) for hit in naming), *(hit for hit in rest if hit not in naming)][:limit]


def candidates(stack: ScopeStack, query: str, limit: int) -> list[Hit]:
    """Facts in force for a closer look: the best, and the best by words alone, which a long query misses."""
    hidden = [fact_id.bytes for fact_id in in_force(stack, cached=True).hidden]

    def choose(corpora: list[Corpus], question: ranking.Question) -> list[ranking.Match]:
        pools = [Pool(corpus, corpus.standing >= Standing.OBSERVED, corpus.standing) for corpus in corpora]
        for pool in pools:
            pool.allowed[pool.corpus.rows_of(hidden)] = False
        by_words = ranking.best(pools, replace(question, vector=None), limit // 2)
        return list({match.id: match for match in by_words + ranking.best(pools, question, limit // 2)}.values())

    return _search(list(stack.scope_ids), Query(query), choose)


def rank(
    facts: QuerySet[Fact] | None, scope_ids: Iterable[int], query: str, limit: int, level: str | None = None
) -> list[Hit]:
    """The best hits among `facts`, whatever their state. None, which is faster, means all that are in force."""
    ids = None if facts is None else _packed_ids(facts.values_list("id", "level"))

    def chosen(corpus: Corpus) -> Pool:
        levels = corpus.standing if ids is None else _standings(corpus, ids)
        allowed = levels >= (Standing.OBSERVED if ids is None else Standing.PENDING)
        return Pool(corpus, allowed & (levels == RANK[level]) if level else allowed, levels)

    def choose(corpora: list[Corpus], question: ranking.Question) -> list[ranking.Match]:
        return ranking.best(list(map(chosen, corpora)), question, limit)

    return _search(list(scope_ids), Query(query), choose)


def _search(scope_ids: list[int], query: Query, choose: Chooser, *, normalised_key: int | None = None) -> list[Hit]:
    source, caught_up = embedder(), finder.catch_up(scope_ids)
    terms, normalised_key = (
        keywords.parse_query(query.text),
        normalised_key or keywords.key_hash(normalise_key(query.text)),
    )
    vector = query.vector()
    question = ranking.Question(terms, vector, source.stretch, normalised_key)
    space = None if vector is None else mirror.Space(source.space_of(vector), len(vector))
    found = finder.find(scope_ids, space, lambda corpora: choose(corpora, question), caught_up=caught_up)
    return [_hit(match, row) for match, row in found]


def _hit(match: ranking.Match, row: Fact | Episode) -> Hit:
    fact, episode = (row, None) if isinstance(row, Fact) else (None, row)
    level, coverage = LEVELS.get(match.standing), max(match.words, match.concepts)
    return Hit(fact, episode, level, round(match.score, 4), match.matched, match.weak, match.cosine, coverage)


def _still_holds(hit: Hit) -> bool:
    """False for a fact that left force between the ranking and its fetching."""
    return hit.fact is None or hit.fact.state in LIVE_STATES


def _in_force_at(scope_ids: list[int], moment: datetime, *, episodes: bool) -> dict[int, list[bytes]]:
    if moment > timezone.now():
        standings = _packed_ids(queries.active(scope_ids, moment).values_list("id", "level"))
    else:
        tenures = Tenure.objects.filter(Q(end=None) | Q(end__gt=moment), start__lte=moment)
        standings = _packed_ids(tenures.filter(fact__scope_id__in=scope_ids).values_list("fact_id", "level"))
    if episodes:
        reports = Episode.objects.filter(scope_id__in=scope_ids, observed_at__lte=moment)
        standings |= _packed_ids(reports.values_list("id", Value("episode")))
    return standings


def _packed_ids(ids_and_levels: QuerySet) -> dict[int, list[bytes]]:
    """The ids by standing. Packed by the database, which is twenty times as fast as a UUID object for each row."""
    try:
        rows, parameters = ids_and_levels.order_by().query.sql_with_params()
    except EmptyResultSet:
        return {}
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT level, string_agg(uuid_send(id), '') FROM ({rows}) AS rows (id, level) GROUP BY level", parameters
        )
        return {RANK.get(level, Standing.EPISODE): mirror.split_ids(packed) for level, packed in cursor.fetchall()}


def _standings(corpus: Corpus, ids_by_standing: dict[int, list[bytes]]) -> np.ndarray:
    standings = np.full(len(corpus), Standing.OUT_OF_FORCE, np.int8)
    for standing, ids in ids_by_standing.items():
        standings[corpus.rows_of(ids)] = standing
    return standings
