"""One scope's entries as arrays in memory, so that a search scores every one of them. Needs no Django."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numkong
import numpy as np

from ledger.search.keywords import ROW_BITS

ROW_MASK = np.uint64((1 << ROW_BITS) - 1)
# The standing of a row that no longer belongs to an entry.
VACANT = -100
RECENT_POSTINGS = 20_000


class Item(NamedTuple):
    id: bytes
    standing: int
    terms: bytes
    vector: np.ndarray | None


class Occurrences(NamedTuple):
    """Parallel arrays: the place of a term among those asked for, a row that has it, and how often."""

    terms: np.ndarray
    rows: np.ndarray
    counts: np.ndarray


class Postings:
    """Which rows have which terms, as sorted numbers. New ones wait in a short list, so that adding is cheap."""

    def __init__(self) -> None:
        self._settled = np.empty(0, np.uint64)
        self._recent = np.empty(0, np.uint64)
        self._unsorted: list[np.ndarray] = []

    def add(self, row: int, terms: bytes) -> None:
        self._unsorted.append(np.frombuffer(terms, "<u8") | np.uint64(row))

    def gather(self) -> None:
        """Join the many small arrays of a batch, which cost more than their contents."""
        small = next((n for n, part in enumerate(self._unsorted) if len(part) < RECENT_POSTINGS), len(self._unsorted))
        if self._unsorted[small:]:
            self._unsorted[small:] = [np.concatenate(self._unsorted[small:])]

    def find(self, hashes: Sequence[int], allowed: np.ndarray) -> Occurrences:
        self.sort()
        first = np.array(hashes, np.uint64)
        spans = [
            part[start:end]
            for part in (self._settled, self._recent)
            for start, end in zip(
                part.searchsorted(first).tolist(), part.searchsorted(first | ROW_MASK).tolist(), strict=True
            )
        ]
        found = np.concatenate([np.empty(0, np.uint64), *spans])
        terms = np.tile(np.arange(len(hashes)), 2).repeat([len(span) for span in spans])
        rows = (found & ROW_MASK).view(np.int64)
        # A term that a row has twice is two equal numbers side by side.
        opens = np.ones(len(found) + 1, bool)
        np.not_equal(found[1:], found[:-1], out=opens[1:-1])
        edges = np.flatnonzero(opens)
        kept = allowed[rows[edges[:-1]]]
        starts = edges[:-1][kept]
        return Occurrences(terms[starts], rows[starts], (edges[1:][kept] - starts).astype(np.float32))

    def sort(self) -> None:
        if not self._unsorted:
            return
        self._recent, self._unsorted = np.concatenate([self._recent, *self._unsorted]), []
        self._recent.sort()
        if len(self._recent) > RECENT_POSTINGS:
            self._settled, self._recent = np.concatenate([self._settled, self._recent]), np.empty(0, np.uint64)
            self._settled.sort(kind="stable")  # Merges two sorted runs in one pass.


class Corpus:
    """Not safe for threads. Vectors are kept as one byte a dimension, and a scale."""

    def __init__(self, scope_id: int, dimensions: int) -> None:
        self.scope_id = scope_id
        self.ids: list[bytes] = []
        self.postings = Postings()
        self.total_length = 0
        self.vector_count = 0
        self.vector_sum = np.zeros(dimensions)
        self._rows: dict[bytes, int] = {}
        self._terms_hash = np.zeros(0, np.int64)
        self._standing = np.zeros(0, np.int8)
        self._length = np.zeros(0, np.float32)
        self._scale = np.zeros(0, np.float32)
        self._codes = np.zeros((0, dimensions), np.int8)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def standing(self) -> np.ndarray:
        return self._standing[: len(self)]

    @property
    def length(self) -> np.ndarray:
        return self._length[: len(self)]

    @property
    def has_vector(self) -> np.ndarray:
        return self._scale[: len(self)] > 0

    def rows_of(self, ids: Iterable[bytes]) -> np.ndarray:
        """The rows of those ids that are here."""
        return np.array([row for row in map(self._rows.get, ids) if row is not None], np.int64)

    def having(self, term_hash: int, allowed: np.ndarray) -> np.ndarray:
        """Which of the allowed rows have a term."""
        chosen = np.zeros(len(self), bool)
        chosen[self.postings.find([term_hash], allowed).rows] = True
        return chosen

    def reserve(self, extra: int) -> None:
        needed = len(self) + extra
        if needed > len(self._standing):
            capacity = needed + needed // 8 + 16
            for name in ("_terms_hash", "_standing", "_length", "_scale", "_codes"):
                old = getattr(self, name)
                new = np.zeros((capacity, *old.shape[1:]), old.dtype)
                new[: len(self)] = old[: len(self)]
                setattr(self, name, new)

    def put(self, items: Sequence[Item]) -> None:
        """Add entries, or bring them up to date."""
        if not items:
            return
        self.reserve(len(items))
        rows = np.array([self._place(item) for item in items], np.int64)
        self.postings.gather()
        self._standing[rows] = [item.standing if item.terms else VACANT for item in items]
        self._clear_vectors(rows)
        if vectors := [item.vector for item in items if item.vector is not None]:
            self._set_vectors(rows[[item.vector is not None for item in items]], np.array(vectors, np.float32))

    def remove(self, entry_id: bytes) -> None:
        if (row := self._rows.pop(entry_id, None)) is not None:
            self._standing[row] = VACANT
            self._clear_vectors(np.array([row]))

    def dot(self, vector: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """These rows' products with `vector`; 0 where a row has no vector."""
        codes, scale = _quantise(vector[None])
        # Gathering rows costs more than scanning them, unless they are few.
        few = 4 * len(rows) < len(self)
        products = np.asarray(numkong.cdist(codes, self._codes[rows if few else slice(len(self))], metric="dot"))[0]
        return (products if few else products[rows]).astype(np.float32) * self._scale[rows] * scale[0]

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._codes[rows] * self._scale[rows, None]

    def _place(self, item: Item) -> int:
        row = self._rows.get(item.id)
        if row is not None and self._terms_hash[row] == hash(item.terms):
            return row
        # Postings are never taken out, so an entry whose terms changed moves to a new row.
        self.remove(item.id)
        row = self._rows[item.id] = len(self)
        self.ids.append(item.id)
        self._terms_hash[row], self._length[row] = hash(item.terms), len(item.terms) // 8
        self.total_length += len(item.terms) // 8
        self.postings.add(row, item.terms)
        return row

    def _set_vectors(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        self._codes[rows], self._scale[rows] = _quantise(vectors)
        self.vector_sum += self.vectors(rows).sum(axis=0, dtype=np.float64)
        self.vector_count += len(rows)

    def _clear_vectors(self, rows: np.ndarray) -> None:
        rows = rows[self._scale[rows] > 0]
        self.vector_sum -= self.vectors(rows).sum(axis=0, dtype=np.float64)
        self.vector_count -= len(rows)
        self._codes[rows], self._scale[rows] = 0, 0


class Pool(NamedTuple):
    """A corpus, which of its rows may be found, and each row's standing at the time asked about."""

    corpus: Corpus
    allowed: np.ndarray
    standings: np.ndarray


def _quantise(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / 127
    return np.rint(vectors / scale[:, None]).astype(np.int8), scale
