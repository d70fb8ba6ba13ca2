"""Scores every entry by keyword and by meaning, and fuses the two.

Both scores have a fixed scale, so a hit's score means the same among five facts as among 100,000.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ledger.search import bm25
from ledger.search.corpus import Pool
from ledger.search.keywords import Keywords
from ledger.vocabulary import RANK, Level

KEYWORD_WEIGHT = 0.1
# BM25 marks a long fact down, yet having the query's rare words says as much in a long fact as in a short one.
COVERAGE_WEIGHT = 0.5
CONCEPT_WEIGHT = 0.5
# Small enough that it decides only between hits that are about as relevant.
LEVEL_WEIGHT = 0.02
EXACT_KEY_BONUS = 10.0
SHORTLIST = 100
# The mean of a handful of facts says more about them than about their subject, so it counts for less.
CENTRE_DOUBT = 10

# A hit is strong if it has most of the query's words, or if its cosine, helped by what it does share, is high.
STRONG_COVERAGE = 0.6
STRONG_EVIDENCE = 0.67
COVERAGE_AS_COSINE = 0.15
CONCEPTS_AS_COSINE = 0.06
# A fact of a few words is near to every short query, so its cosine counts for up to this much less.
SHORT_FACT_TERMS, SHORT_FACT_DOUBT = 16, 0.1
# Two facts that are this near each other speak of the same thing: nine in ten contradicting pairs are, and one
# unrelated pair in a hundred. Without vectors, they must have this share of the query in common.
SAME_SUBJECT = 0.7
SHARED_COVERAGE = 0.3
_CONFIRMED = RANK[Level.CONFIRMED]


@dataclass(frozen=True)
class Question:
    keywords: Keywords
    vector: np.ndarray | None
    # See `calibration`.
    stretch: float = 1.0
    # The query as a key, hashed.
    normalised_key: int | None = None


@dataclass(frozen=True)
class Match:
    id: bytes
    scope_id: int
    standing: int
    score: float
    # On the default model's scale.
    cosine: float | None
    # The shares of the query's words, and of its concepts, that it has.
    words: float
    concepts: float
    keyed: bool
    # How many terms are indexed for it.
    length: float

    @property
    def near(self) -> bool:
        help_from_terms = COVERAGE_AS_COSINE * self.words + CONCEPTS_AS_COSINE * self.concepts
        doubt = SHORT_FACT_DOUBT * max(0, 1 - self.length / SHORT_FACT_TERMS)
        return self.cosine is not None and self.cosine + help_from_terms - doubt >= STRONG_EVIDENCE

    @property
    def weak(self) -> bool:
        shared = self.words if self.cosine is not None else max(self.words, self.concepts)
        return not (self.keyed or self.near or shared >= STRONG_COVERAGE)

    @property
    def matched(self) -> list[str]:
        keyword = self.words > 0 or (self.cosine is None and self.concepts > 0)
        ways = {"key": self.keyed, "keyword": keyword, "meaning": self.near or not (self.keyed or keyword)}
        return [way for way, applies in ways.items() if applies]


def best(pools: Sequence[Pool], question: Question, limit: int, *, everything: bool = False) -> list[Match]:
    """The `limit` best allowed rows.

    A row that shares no term with the query and can't be compared by meaning is left out, unless `everything`.
    """
    pools = [pool for pool in pools if pool.allowed.any()]
    if not pools or limit < 1:
        return []
    centre = None if question.vector is None else _centre(pools)
    words, concepts = (bm25.overlaps(pools, hashes) for hashes in (question.keywords.words, question.keywords.concepts))
    matches = [
        match
        for pool, by_word, by_concept in zip(pools, words, concepts, strict=True)
        for match in _best_of(pool, question, by_word, by_concept, centre, limit, everything)
    ]
    return sorted(matches, key=lambda match: (-match.score, match.id))[:limit]


def rules_first(pools: Sequence[Pool], matches: list[Match], question: Question) -> list[Match]:
    """The matches, with each of a person's facts moved above the agents' facts on its own subject."""
    if not any(match.standing >= _CONFIRMED for match in matches):
        return matches
    corpora = {pool.corpus.scope_id: pool.corpus for pool in pools}
    vectors = {m.id: corpora[m.scope_id].vectors(corpora[m.scope_id].rows_of([m.id]))[0] for m in matches}

    def outranks(rule: Match, other: Match) -> bool:
        if rule.standing < _CONFIRMED or other.standing >= _CONFIRMED or other.keyed:
            return False
        if rule.cosine is None or other.cosine is None:
            # The least share of the query that both must contain.
            shared = max(rule.words + other.words, rule.concepts + other.concepts) - 1
            # One match in a two-word query isn't enough.
            return shared >= SHARED_COVERAGE and (not rule.weak or len(question.keywords.words) > 2)
        return 1 - (1 - float(vectors[rule.id] @ vectors[other.id])) * question.stretch >= SAME_SUBJECT

    ranked: list[Match] = []
    for match in matches:
        place = next((n for n, other in enumerate(ranked) if outranks(match, other)), len(ranked))
        ranked.insert(place, match)
    return ranked


def _best_of(
    pool: Pool,
    question: Question,
    words: bm25.Overlap,
    concepts: bm25.Overlap,
    centre: np.ndarray | None,
    limit: int,
    everything: bool,
) -> list[Match]:
    share = question.keywords.concept_share
    keyed = (
        pool.corpus.having(question.normalised_key, pool.allowed)
        if question.normalised_key
        else np.zeros(len(pool.corpus), bool)
    )
    # Having the whole query says much more than having half of it.
    scores = KEYWORD_WEIGHT * words.score * (1 + np.minimum(words.score, 1))
    scores += COVERAGE_WEIGHT * words.coverage + CONCEPT_WEIGHT * share * concepts.score
    scores[keyed] += EXACT_KEY_BONUS
    eligible = pool.allowed if everything else scores > 0
    scores += np.float32(LEVEL_WEIGHT) * np.maximum(pool.standings, 0)
    if question.vector is None or centre is None:
        rows = _top(scores, eligible, limit)
        final, cosines = scores[rows], np.full(len(rows), np.nan)
    else:
        rows, final, cosines = _add_meaning(pool, question.vector, centre, scores, eligible, max(SHORTLIST, 2 * limit))
    order = np.argsort(-final, kind="stable")[:limit]
    return [
        Match(
            id=pool.corpus.ids[row],
            scope_id=pool.corpus.scope_id,
            standing=int(pool.standings[row]),
            score=score,
            cosine=None if math.isnan(cosine) else 1 - (1 - cosine) * question.stretch,
            words=float(words.coverage[row]),
            concepts=share * float(concepts.coverage[row]),
            keyed=bool(keyed[row]),
            length=float(pool.corpus.length[row]),
        )
        for row, score, cosine in zip(rows[order].tolist(), final[order].tolist(), cosines[order].tolist(), strict=True)
    ]


def _add_meaning(
    pool: Pool, vector: np.ndarray, centre: np.ndarray, scores: np.ndarray, eligible: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A shortlist of rows, with their final scores and plain cosines."""
    corpus, embedded = pool.corpus, pool.corpus.has_vector
    direction = _unit(vector - centre)
    rows = np.flatnonzero(eligible | (pool.allowed & embedded))
    if len(rows) > size:
        # The scan assumes an average distance from the centre. Only the shortlist gets exact distances.
        scaled = direction / math.sqrt(max(0.05, 1 - float(centre @ centre)))
        known, partial = embedded[rows], scores[rows]
        rough = partial + np.where(known, corpus.dot(scaled, rows) - float(centre @ scaled), partial)
        rows = rows[np.argpartition(rough, -size)[-size:]]
    vectors, known, partial = corpus.vectors(rows), embedded[rows], scores[rows]
    # A row that awaits its vector is taken to be as near in meaning as it is in words.
    meaning = np.where(known, _unit(vectors - centre) @ direction, np.minimum(partial, 1))
    return rows, partial + meaning, np.where(known, vectors @ vector, np.nan)


def _centre(pools: Sequence[Pool]) -> np.ndarray:
    """What the facts have in common. Measured from there, vectors differ by what sets each fact apart."""
    count = sum(pool.corpus.vector_count for pool in pools)
    return (np.add.reduce([pool.corpus.vector_sum for pool in pools]) / (count + CENTRE_DOUBT)).astype(np.float32)


def _top(scores: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(eligible)
    return rows if len(rows) <= count else rows[np.argpartition(scores[rows], -count)[-count:]]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]
