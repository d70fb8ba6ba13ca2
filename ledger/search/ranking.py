"""Scores every entry by keyword and by meaning, and fuses the two. Needs no Django.

Both scores have a fixed scale, so a hit's score means the same among five facts as among 100,000.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ledger.search import bm25
from ledger.search.corpus import Pool
from ledger.search.keywords import Keywords

KEYWORD_WEIGHT = 0.2
CHARACTER_WEIGHT = 0.3
CONCEPT_WEIGHT = 0.35
# Small enough that it decides only between hits that are about as relevant.
LEVEL_WEIGHT = 0.02
EXACT_KEY_BONUS = 10.0
SHORTLIST = 100
# The mean of a handful of facts says more about them than about their subject, so it counts for less.
CENTRE_DOUBT = 10

# A hit is strong if it has most of the query's words, or if its cosine, helped by what it does share, is high.
STRONG_COVERAGE = 0.6
STRONG_EVIDENCE = 0.675
COVERAGE_AS_COSINE = 0.15
CONCEPTS_AS_COSINE = 0.06


@dataclass(frozen=True)
class Question:
    keywords: Keywords
    vector: np.ndarray | None
    # The query as a key, hashed.
    slot: int | None = None


@dataclass(frozen=True)
class Match:
    id: bytes
    scope_id: int
    standing: int
    score: float
    cosine: float | None
    # The shares of the query's words, and of its concepts, that it has.
    words: float
    concepts: float
    keyed: bool

    @property
    def near(self) -> bool:
        help_from_terms = COVERAGE_AS_COSINE * self.words + CONCEPTS_AS_COSINE * self.concepts
        return self.cosine is not None and self.cosine + help_from_terms >= STRONG_EVIDENCE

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
    ranker = _Ranker(pools, question)
    matches = [match for place in range(len(pools)) for match in ranker.best_of(place, limit, everything)]
    return sorted(matches, key=lambda match: (-match.score, match.id))[:limit]


class _Ranker:
    def __init__(self, pools: Sequence[Pool], question: Question) -> None:
        self._pools = pools
        self._question = question
        self._scorer = bm25.Scorer(pools)
        self._words = self._scorer.look_up(question.keywords.words)
        self._characters = self._scorer.look_up(question.keywords.characters, CHARACTER_WEIGHT)
        self._concepts = self._scorer.look_up(question.keywords.concepts)

    def best_of(self, place: int, limit: int, everything: bool) -> list[Match]:
        pool, slot = self._pools[place], self._question.slot
        keyed = np.empty(0, np.int64) if slot is None else bm25.occurrences(pool, slot)[0]
        scores = self._term_scores(place)
        scores += np.float32(LEVEL_WEIGHT) * np.maximum(pool.standings, 0)
        scores[keyed] += EXACT_KEY_BONUS
        eligible = pool.allowed.copy() if everything else pool.corpus.mask(keyed)
        for term in (*self._words, *self._concepts):
            eligible[term.postings[place][0]] = True
        if self._question.vector is None:
            rows = _top(scores, eligible, limit)
            final, cosines = scores[rows], np.full(len(rows), np.nan)
        else:
            rows, final, cosines = self._add_meaning(pool, self._question.vector, scores, eligible, limit)
        order = np.argsort(-final, kind="stable")[:limit]
        rows = rows[order]
        words = bm25.coverage(self._words, place, rows)
        concepts = bm25.coverage(self._concepts, place, rows) * self._question.keywords.concept_share
        columns = (column.tolist() for column in (rows, final[order], cosines[order], words, concepts))
        return [
            Match(
                pool.corpus.ids[row],
                pool.corpus.scope_id,
                int(pool.standings[row]),
                score,
                None if math.isnan(cosine) else cosine,
                word_share,
                concept_share,
                row in keyed,
            )
            for row, score, cosine, word_share, concept_share in zip(*columns, strict=True)
        ]

    def _term_scores(self, place: int) -> np.ndarray:
        scores = self._scorer.score([*self._words, *self._characters], place)
        # Having the whole query says much more than having half of it.
        scores *= KEYWORD_WEIGHT * (1 + np.minimum(scores, 1))
        if self._concepts:
            scores += CONCEPT_WEIGHT * self._question.keywords.concept_share * self._scorer.score(self._concepts, place)
        return scores

    def _add_meaning(
        self, pool: Pool, vector: np.ndarray, scores: np.ndarray, eligible: np.ndarray, limit: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A shortlist of rows, with their final scores and plain cosines."""
        corpus, centre = pool.corpus, self._centre()
        direction = _unit(vector - centre)
        embedded = corpus.has_vector
        eligible |= pool.allowed & embedded
        size = max(SHORTLIST, 2 * limit)
        if np.count_nonzero(eligible) > size:
            # The scan takes every row to be the usual distance from the centre; the shortlist is then measured.
            usual_distance = math.sqrt(max(0.05, 1 - float(centre @ centre)))
            rough = corpus.dot(direction / usual_distance)
            rough -= float(centre @ direction) / usual_distance
            rows = _top(scores + np.where(embedded, rough, scores), eligible, size)
        else:
            rows = np.flatnonzero(eligible)
        vectors, known = corpus.vectors(rows), embedded[rows]
        # A row that awaits its vector is taken to be as near in meaning as it is in words.
        meaning = np.where(known, _unit(vectors - centre) @ direction, np.minimum(scores[rows], 1))
        return rows, scores[rows] + meaning, np.where(known, vectors @ vector, np.nan)

    def _centre(self) -> np.ndarray:
        """What the facts have in common. Measured from there, vectors differ by what sets each fact apart."""
        count = sum(pool.corpus.vector_count for pool in self._pools)
        total = np.sum([pool.corpus.vector_sum for pool in self._pools], axis=0)
        return (total / (count + CENTRE_DOUBT)).astype(np.float32)


def _top(scores: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(eligible)
    return rows if len(rows) <= count else rows[np.argpartition(scores[rows], -count)[-count:]]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)
