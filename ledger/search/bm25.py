"""Keyword scores: BM25, as a share of what a full match would get. Needs no Django."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ledger.search.corpus import Pool

SATURATION = 1.2
LENGTH_PENALTY = 0.5
# Rarity is judged as if there were this many more facts, or in a new project every unknown word would look decisive.
UNSEEN_FACTS = 20


class Overlap(NamedTuple):
    """Two scores for each row of a pool. Both are 1 for a row of average length that has each term once."""

    score: np.ndarray
    # The share of the terms, by rarity, that it has, however long it is.
    coverage: np.ndarray


def overlaps(pools: Sequence[Pool], hashes: Sequence[int]) -> list[Overlap]:
    """Rarity is counted among the allowed rows only, so that other projects and old versions change nothing."""
    postings = [pool.corpus.postings.find(hashes, pool.allowed) for pool in pools]
    total = sum(np.count_nonzero(pool.allowed) for pool in pools)
    holders = sum(np.bincount(found.terms, minlength=len(hashes)) for found in postings)
    rarity = np.log((total + UNSEEN_FACTS) / (np.maximum(holders, 1) + 0.5))
    shares = (rarity / (rarity.sum() or 1)).astype(np.float32)
    mean_length = max(1.0, sum(pool.corpus.total_length for pool in pools) / sum(len(pool.corpus) for pool in pools))
    results = []
    for pool, (terms, rows, counts) in zip(pools, postings, strict=True):
        damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY / mean_length * pool.corpus.length[rows])
        weights = shares[terms]
        gains = weights * counts * (SATURATION + 1) / (counts + damping)
        results.append(Overlap(*(_by_row(rows, values, len(pool.corpus)) for values in (gains, weights))))
    return results


def _by_row(rows: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    sums = np.zeros(size, np.float32)
    np.add.at(sums, rows, values)
    return sums
