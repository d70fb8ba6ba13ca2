"""Scores every entry by keyword and by meaning, and fuses the two. Needs no Django.

Both scores have a fixed scale, so a hit's score means the same among five facts as among 100,000.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ledger.search.corpus import Corpus
from ledger.search.keywords import Keyword

# BM25's usual constants.
SATURATION = 1.2
LENGTH_PENALTY = 0.75

KEYWORD_WEIGHT = 0.2
# Small enough that it decides only between hits that are about as relevant.
LEVEL_WEIGHT = 0.015
EXACT_KEY_BONUS = 10.0
SHORTLIST = 100
# The mean of a handful of facts says more about them than about their subject, so it counts for less.
CENTRE_DOUBT = 10

STRONG_COVERAGE = 0.6
STRONG_COSINE = 0.68


@dataclass(frozen=True)
class Question:
    keywords: Sequence[Keyword]
    vector: np.ndarray | None
    # The query as a key, hashed.
    slot: int | None = None


@dataclass(frozen=True)
class Pool:
    """A corpus, which of its rows may be found, and the rank of each row's level."""

    corpus: Corpus
    allowed: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True)
class Match:
    id: bytes
    level: int
    score: float
    cosine: float | None
    matched: tuple[str, ...]
    weak: bool


def best(pools: Sequence[Pool], question: Question, limit: int) -> list[Match]:
    """The `limit` best allowed rows. Without a vector, only rows that share a word with the query."""
    pools = [pool for pool in pools if pool.allowed.any()]
    if not pools:
        return []
    centre = _centre(pools) if question.vector is not None else None
    matches = [
        match
        for pool, words in zip(pools, _keyword_scores(pools, question.keywords), strict=True)
        for match in _shortlist(pool, question, words, centre, limit)
    ]
    return sorted(matches, key=lambda match: (-match.score, match.id))[:limit]


@dataclass(frozen=True)
class _Words:
    """For each row: BM25 over what a full match would get, and whether it has a whole word of the query."""

    score: np.ndarray
    found: np.ndarray


def _keyword_scores(pools: Sequence[Pool], keywords: Sequence[Keyword]) -> list[_Words]:
    total = sum(np.count_nonzero(pool.allowed) for pool in pools)
    mean_length = max(1.0, sum(float(pool.corpus.length.sum(where=pool.allowed)) for pool in pools) / total)
    results = [_Words(np.zeros(len(pool.corpus), np.float32), np.zeros(len(pool.corpus), bool)) for pool in pools]
    full_match = 0.0
    for keyword in keywords:
        postings = [_occurrences(pool, keyword.hash) for pool in pools]
        holders = max(1, sum(len(rows) for rows, _ in postings))
        weight = keyword.weight * math.log(1 + (total - holders + 0.5) / (holders + 0.5))
        full_match += weight
        for pool, words, (rows, counts) in zip(pools, results, postings, strict=True):
            if len(rows):
                damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY / mean_length * pool.corpus.length[rows])
                words.score[rows] += weight * (SATURATION + 1) * counts / (counts + damping)
                if keyword.weight == 1:
                    words.found[rows] = True
    for words in results:
        np.divide(words.score, full_match or 1, out=words.score)
    return results


def _occurrences(pool: Pool, term_hash: int) -> tuple[np.ndarray, np.ndarray]:
    """The allowed rows that have a term, and how often each has it."""
    rows = pool.corpus.postings.find(term_hash)
    rows = rows[pool.allowed[rows]]
    if not len(rows):
        return rows, rows
    edges = np.flatnonzero(np.concatenate([[True], rows[1:] != rows[:-1], [True]]))
    return rows[edges[:-1]], (edges[1:] - edges[:-1]).astype(np.float32)


def _centre(pools: Sequence[Pool]) -> np.ndarray:
    """What the facts have in common. Measured from there, vectors differ by what sets each fact apart."""
    count = sum(pool.corpus.vector_count for pool in pools)
    return (np.sum([pool.corpus.vector_sum for pool in pools], axis=0) / (count + CENTRE_DOUBT)).astype(np.float32)


def _shortlist(pool: Pool, question: Question, words: _Words, centre: np.ndarray | None, limit: int) -> list[Match]:
    corpus = pool.corpus
    keyed = _occurrences(pool, question.slot)[0] if question.slot is not None else np.empty(0, np.int64)
    score = KEYWORD_WEIGHT * words.score * (1 + np.minimum(words.score, 1)) + np.float32(LEVEL_WEIGHT) * np.maximum(
        pool.levels, 0
    )
    score[keyed] += EXACT_KEY_BONUS
    eligible = words.found.copy()
    eligible[keyed] = True
    if question.vector is None or centre is None:
        rows = _top(score, eligible, limit)
        final, cosines = score[rows], np.full(len(rows), np.nan)
    else:
        direction = _unit(question.vector - centre)
        embedded = corpus.has_vector
        # A row that awaits its vector is taken to be as near in meaning as it is in words.
        rough = corpus.dot(direction) - float(centre @ direction)
        rough = np.where(embedded, rough / math.sqrt(max(0.05, 1 - float(centre @ centre))), 0.5 * words.score)
        rows = _top(score + rough, eligible | (pool.allowed & embedded), max(SHORTLIST, 2 * limit))
        vectors = corpus.vectors(rows)
        final = score[rows] + np.where(embedded[rows], _unit(vectors - centre) @ direction, rough[rows])
        cosines = np.where(embedded[rows], vectors @ question.vector, np.nan)
    return [
        _match(pool, int(rows[place]), float(final[place]), float(cosines[place]), words, rows[place] in keyed)
        for place in np.argsort(-final, kind="stable")[:limit]
    ]


def _match(pool: Pool, row: int, score: float, cosine: float, words: _Words, keyed: bool) -> Match:
    near = cosine >= STRONG_COSINE
    found = bool(words.found[row])
    ways = {"key": keyed, "keyword": found, "meaning": near or not (keyed or found)}
    return Match(
        id=pool.corpus.ids[row],
        level=int(pool.levels[row]),
        score=score,
        cosine=None if math.isnan(cosine) else cosine,
        matched=tuple(way for way, applies in ways.items() if applies),
        weak=not (keyed or near or words.score[row] >= STRONG_COVERAGE),
    )


def _top(scores: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(eligible)
    return rows if len(rows) <= count else rows[np.argpartition(scores[rows], -count)[-count:]]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)
