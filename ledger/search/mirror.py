"""Keeps each scope's corpus in step with the database. Every search first reads what changed, so none is ever stale."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from ledger.runtime import sql
from ledger.search.corpus import Corpus, Item
from ledger.search.ranking import Match

# About 1 kB each. Past this, the scopes that were searched longest ago are dropped.
MAX_ROWS = 400_000
PAGE = 2000

# Transactions commit out of order, so "changed since" is "by a transaction that the last snapshot couldn't see".
# The upper bound is for a dump restored into another cluster, whose stamps may lie in this one's future.
CHANGES = """
SELECT horizon, running, own, (
    SELECT string_agg(uuid_send(id), '') FROM (
        SELECT id FROM search_entry
        WHERE scope_id = %(scope)s AND changed >= %(horizon)s::bigint AND changed < coalesce(%(until)s::bigint, horizon)
        UNION ALL
        SELECT id FROM search_entry WHERE scope_id = %(scope)s AND changed = ANY (%(running)s::bigint[] || own)
    ) AS changes
)
FROM (
    SELECT pg_snapshot_xmax(snapshot)::text::bigint AS horizon,
           ARRAY(SELECT pg_snapshot_xip(snapshot)::text::bigint) AS running,
           pg_current_xact_id_if_assigned()::text::bigint AS own
    FROM pg_current_snapshot() AS snapshot
) AS now
"""
ENTRIES = """
SELECT uuid_send(id), standing, terms, CASE WHEN space = %s THEN vector END, changed, scope_id
FROM search_entry WHERE id = ANY (%s::uuid[])
"""
END_OF_TIME = 2**63 - 1


@dataclass(frozen=True)
class Space:
    """Which stored vectors to load: those that compare with the query's."""

    name: str
    dimensions: int


class Mirror:
    def __init__(self, scope_id: int) -> None:
        self.scope_id = scope_id
        self.lock = threading.Lock()
        self._reset(Space("", 0))

    @property
    def size(self) -> int:
        """Its rows, and the memory that even an empty one takes, in rows."""
        return len(self.corpus) + 10

    def _reset(self, space: Space) -> None:
        self.corpus = Corpus(self.scope_id, space.dimensions)
        self._space = space
        self._horizon = 0
        self._running: list[int] = []
        # To be read again: they may have left the scope, or were read inside a transaction that may yet roll back.
        self.doubtful: set[bytes] = set()

    def holds(self, space: Space | None) -> bool:
        return bool(self._horizon) and space == self._space and not self.doubtful

    def refresh(self, space: Space | None) -> None:
        if space and space != self._space:
            self._reset(space)
        known = {
            "scope": self.scope_id,
            "horizon": self._horizon,
            "running": sql.array(self._running),
        }
        [(horizon, running, own, packed)] = sql.rows(CHANGES, known | {"until": None if self._horizon else END_OF_TIME})
        if horizon < self._horizon:  # Another cluster has taken the database's place.
            self._reset(self._space)
            return self.refresh(space)
        ids = list(dict.fromkeys([*split_ids(packed), *self.doubtful]))
        self.corpus.reserve(0 if self._horizon else len(ids))
        for start in range(0, len(ids), PAGE):
            self._read(ids[start : start + PAGE], own)
        self._horizon, self._running = horizon, [*running, own] if own else running

    def _read(self, ids: list[bytes], own_transaction: int | None) -> None:
        found = sql.rows(ENTRIES, [self._space.name, sql.array(one.hex() for one in ids)])
        rows = [row for row in found if row[5] == self.scope_id]
        self.corpus.put([Item(key, standing, terms, self._decode(vector)) for key, standing, terms, vector, *_ in rows])
        for gone in set(ids).difference(row[0] for row in rows):
            self.corpus.remove(gone)
        self.doubtful.difference_update(ids)
        self.doubtful.update(row[0] for row in rows if row[4] == own_transaction)

    def _decode(self, packed: bytes | None) -> np.ndarray | None:
        if packed is None or len(packed) != 2 * self._space.dimensions:
            return None
        return np.frombuffer(packed, "<f2")


_mirrors: OrderedDict[int, Mirror] = OrderedDict()
_registry_lock = threading.Lock()


@contextmanager
def corpora(scope_ids: Iterable[int], space: Space | None, *, caught_up: bool = False) -> Iterator[list[Corpus]]:
    """The scopes' corpora, up to date and this thread's alone until the block ends.

    `caught_up` says that this request has asked for them before, which saves looking for changes again.
    """
    # Projects are newer than their owner's global scope, so a big one loads before the shared one is locked.
    mirrors = _find(sorted(set(scope_ids), reverse=True))
    with ExitStack() as stack:
        for mirror in mirrors:
            stack.enter_context(mirror.lock)
            if not (caught_up and mirror.holds(space)):
                mirror.refresh(space)
        yield [mirror.corpus for mirror in mirrors]


def doubt(matches: Iterable[Match]) -> None:
    """Read these entries again before the next search."""
    for match in matches:
        if mirror := _mirrors.get(match.scope_id):
            with mirror.lock:
                mirror.doubtful.add(match.id)


def forget(matches: Iterable[Match]) -> None:
    """Load the scopes of these entries afresh."""
    with _registry_lock:
        for match in matches:
            _mirrors.pop(match.scope_id, None)


def split_ids(packed: bytes | None) -> list[bytes]:
    return [packed[start : start + 16] for start in range(0, len(packed), 16)] if packed else []


def _find(scope_ids: list[int]) -> list[Mirror]:
    with _registry_lock:
        for scope_id in scope_ids:
            if scope_id not in _mirrors:
                _mirrors[scope_id] = Mirror(scope_id)
            _mirrors.move_to_end(scope_id)
        size = sum(mirror.size for mirror in _mirrors.values())
        while size > MAX_ROWS and len(_mirrors) > len(scope_ids):
            size -= _mirrors.popitem(last=False)[1].size
        return [_mirrors[scope_id] for scope_id in scope_ids]
