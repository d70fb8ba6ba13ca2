"""Writes to the search index. Each call belongs in the transaction that wrote the fact or episode."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from uuid import UUID

import numpy as np
from django.db import connection

from ledger.models import Episode, Fact, Level
from ledger.runtime import sql
from ledger.runtime.background import wake
from ledger.search import keywords
from ledger.search.embedding import embedder
from ledger.search.models import Entry, Standing

PAGE = 1000

# The text of a fact never changes, so an entry that is written again keeps the vector it has.
UPSERT = """
INSERT INTO search_entry AS entry (id, scope_id, standing, terms, vector, space, unscreened, changed)
SELECT source.id, source.scope_id, {standing}, new.terms, new.vector, new.space, new.unscreened, 0
FROM (VALUES {values}) AS new (id, terms, vector, space, unscreened) JOIN {table} AS source USING (id)
ON CONFLICT (id) DO UPDATE SET
    scope_id = excluded.scope_id, standing = excluded.standing, terms = excluded.terms,
    vector = coalesce(excluded.vector, entry.vector),
    space = CASE WHEN excluded.vector IS NULL THEN coalesce(entry.space, '') ELSE excluded.space END
"""
STANDING = {
    "ledger_fact": "search_standing(source.state, source.level, source.reason)",
    "ledger_episode": str(Standing.EPISODE.value),
}

Row = tuple[UUID, bytes, bytes | None, str, bool]


@dataclass(frozen=True)
class Embedding:
    vector: np.ndarray | None
    space: str
    # A model is configured, but was loading or failing.
    missed_the_model: bool = False


def add_facts(facts: Sequence[Fact], prepared: Sequence[Embedding] | None = None) -> None:
    """Index saved facts, or index them again after their labels change. Missing vectors are left to the worker."""
    rows = []
    for place, fact in enumerate(facts):
        ready = prepared[place] if prepared else None
        if fact.content:
            text = f"{fact.content}\n{fact.error_text}".rstrip()
            terms = keywords.pack(text, key=fact.key, normalised_key=fact.normalised_key, tags=fact.tags)
            unscreened = ready is not None and ready.missed_the_model and fact.level == Level.OBSERVED
            rows.append(_row(fact.id, terms, ready, unscreened))
    _write("ledger_fact", rows)


def add_episode(episode: Episode, prepared: Embedding | None = None) -> None:
    _write("ledger_episode", [_row(episode.id, keywords.pack(episode.summary), prepared)])


def drop(ids: Iterable[UUID]) -> None:
    """Erase what the index holds of these facts. The empty entries stay, to tell every process to forget them."""
    Entry.objects.filter(id__in=list(ids)).update(terms=b"", vector=None, space=None, unscreened=False)


def reindex_episodes(ids: Iterable[UUID]) -> None:
    """Index episodes whose summaries were redacted."""
    episodes = list(Episode.objects.filter(id__in=list(ids)))
    drop(episode.id for episode in episodes)
    add_episodes(episodes)


def add_episodes(episodes: Sequence[Episode]) -> None:
    _write("ledger_episode", [_row(one.id, keywords.pack(one.summary), None) for one in episodes if one.summary])


def packed(vector: np.ndarray) -> bytes:
    return vector.astype("<f2").tobytes()


def _row(entry_id: UUID, terms: bytes, prepared: Embedding | None, unscreened: bool = False) -> Row:
    if prepared is None or prepared.vector is None:
        return entry_id, terms, None, "", unscreened
    return entry_id, terms, packed(prepared.vector), prepared.space, unscreened


def _write(table: str, rows: list[Row]) -> None:
    for start in range(0, len(rows), PAGE):
        page = rows[start : start + PAGE]
        values = ", ".join(["(%s::uuid, %s::bytea, %s::bytea, %s::text, %s::boolean)"] * len(page))
        statement = UPSERT.format(table=table, standing=STANDING[table], values=values)
        with sql.prepared() if len(page) == 1 else connection.cursor() as cursor:
            cursor.execute(statement, [value for row in page for value in row])
    if embedder().state != "off" and any(vector is None for _, _, vector, _, _ in rows):
        wake("ledger.tasks.catch_up")
