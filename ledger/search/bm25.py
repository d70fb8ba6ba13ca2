"""Keyword scores: BM25, as a share of what a full match would get. Needs no Django."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ledger.search.corpus import Pool

SATURATION = 1.2
LENGTH_PENALTY = 0.5
# Rarity is judged as if there were this many more facts, or in a new project every unknown word would look decisive.
UNSEEN_FACTS = 20


@dataclass(frozen=True)
class Term:
    rarity: float
    # For each pool: the allowed rows that have the term, and how often each has it.
    postings: list[tuple[np.ndarray, np.ndarray]]


class Scorer:
    """Counts rarity among the allowed rows only, so that other projects and old versions change nothing."""

    def __init__(self, pools: Sequence[Pool]) -> None:
        self._pools = pools
        self._rows = sum(np.count_nonzero(pool.allowed) for pool in pools)
        lengths = sum(float(np.einsum("i,i", pool.corpus.length, pool.allowed)) for pool in pools)
        self._mean_length = max(1.0, lengths / self._rows)

    def look_up(self, hashes: Sequence[int], weight: float = 1.0) -> list[Term]:
        terms = []
        for term_hash in hashes:
            postings = [occurrences(pool, term_hash) for pool in self._pools]
            holders = max(1, sum(len(rows) for rows, _ in postings))
            terms.append(Term(weight * math.log((self._rows + UNSEEN_FACTS) / (holders + 0.5)), postings))
        return terms

    def score(self, terms: Sequence[Term], place: int) -> np.ndarray:
        """A score for each row of one pool. A row of average length that has each term once gets 1."""
        corpus = self._pools[place].corpus
        scores = np.zeros(len(corpus), np.float32)
        full_match = sum(term.rarity for term in terms)
        for term in terms:
            rows, counts = term.postings[place]
            if len(rows):
                damping = corpus.length[rows] * (SATURATION * LENGTH_PENALTY / self._mean_length)
                damping += counts + SATURATION * (1 - LENGTH_PENALTY)
                scores[rows] += counts / damping * (term.rarity * (SATURATION + 1) / full_match)
        return scores


def coverage(terms: Sequence[Term], place: int, rows: np.ndarray) -> np.ndarray:
    """The share of the terms, by rarity, that each of these rows has. Unlike the score, it ignores length."""
    shares = np.zeros(len(rows))
    for term in terms:
        if len(holders := term.postings[place][0]):
            shares += term.rarity * (holders.take(holders.searchsorted(rows), mode="clip") == rows)
    return shares / (sum(term.rarity for term in terms) or 1)


def occurrences(pool: Pool, term_hash: int) -> tuple[np.ndarray, np.ndarray]:
    """The allowed rows that have a term, in order, and how often each has it."""
    rows = pool.corpus.postings.find(term_hash)
    rows = rows[pool.allowed[rows]]
    repeated = rows[1:] == rows[:-1]
    if not repeated.any():
        return rows, np.ones(len(rows), np.float32)
    edges = np.flatnonzero(np.concatenate([[True], ~repeated, [True]]))
    return rows[edges[:-1]], (edges[1:] - edges[:-1]).astype(np.float32)
