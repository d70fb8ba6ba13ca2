"""Embeds and rechecks what was written while the model was away, or under another model."""

import time
from collections.abc import Sequence
from uuid import UUID

import numpy as np
from django.db import connection

from ledger.actions import recheck
from ledger.actors import Agent
from ledger.embedding.encoder import ModelUnavailable, TextRefused
from ledger.embedding.sources import Embedder
from ledger.gate import screening
from ledger.models import Episode, Fact, Level, State
from ledger.reads.in_force import in_force
from ledger.runtime.locks import Job, exclusively
from ledger.scopes import access
from ledger.search import health, index, keywords
from ledger.search.embedding import RecordingEmbedder, embedder
from ledger.search.models import Entry

BATCH = 128

# An entry that changed since its text was read, by erasure for one, is left for the next round. So is one that a
# writer holds: waiting for it while holding others could deadlock.
STORE = """
WITH new (id, changed, vector) AS (SELECT * FROM unnest(%s::uuid[], %s::bigint[], %s::bytea[])),
     free AS (SELECT id FROM search_entry JOIN new USING (id, changed) FOR UPDATE OF search_entry SKIP LOCKED)
UPDATE search_entry AS entry SET vector = new.vector, space = %s
FROM new JOIN free USING (id) WHERE entry.id = new.id
"""


def work(seconds: float) -> bool:
    """Work for about this long. True if more can be done at once."""
    source = embedder()
    deadline = time.monotonic() + seconds
    with exclusively(Job.INDEXING) as alone:
        if not alone or not health.backlog():
            return False
        if not source.wait(min(seconds, 5)):
            return source.state == "loading"
        try:
            # Rules get their vectors first, or the recheck would not find them.
            while embed_batch(source) or recheck_batch():
                if time.monotonic() > deadline:
                    return True
        except ModelUnavailable:
            pass  # The embedder has logged why, and the schedule tries again.
    return False


def embed_batch(source: Embedder) -> int:
    space = source.space()
    stamps = dict(health.unembedded(space).values_list("id", "changed")[:BATCH])
    if not stamps:
        return 0
    texts = _passages(list(stamps))
    Entry.objects.filter(id__in=stamps.keys() - texts.keys()).delete()
    vectors = _embed(source, list(texts.values()))
    if (sample := next((vector for vector in vectors if vector is not None), None)) is not None:
        if source.space_of(sample) != space and isinstance(source, RecordingEmbedder):
            source.record_dimensions(len(sample))
        space = source.space_of(sample)
    packed = [None if vector is None else index.packed(vector) for vector in vectors]
    with connection.cursor() as cursor:
        cursor.execute(STORE, [list(texts), [stamps[entry_id] for entry_id in texts], packed, space])
        return cursor.rowcount + len(stamps) - len(texts)


def recheck_batch() -> int:
    ids = list(Entry.objects.filter(unscreened=True).values_list("id", flat=True)[:BATCH])
    for fact in Fact.objects.filter(id__in=ids, state=State.ACTIVE, level=Level.OBSERVED).select_related(
        "scope", "user"
    ):
        _recheck(fact)
    for entry_id in ids:
        Entry.objects.filter(id=entry_id).update(unscreened=False)
    return len(ids)


def _recheck(fact: Fact) -> None:
    [prepared] = screening.prepare([fact.content], [fact.key], [fact.error_text])
    if embedder().state != "ready":
        raise ModelUnavailable(embedder().problem)
    author = Agent(fact.user, fact.agent or "agent")
    stack = access.stack_from(author, fact.scope)
    found = screening.screen(prepared, scope_ids=access.reach_of(stack), hidden_ids=in_force(stack).hidden)
    recheck.screen_again(author, fact.pk, prepared.order, found.contradicts)


def _passages(ids: list[UUID]) -> dict[UUID, str]:
    facts = Fact.objects.filter(id__in=ids).values_list("id", "content", "key")
    passages = {fact_id: keywords.passage(content, key) for fact_id, content, key in facts}
    return passages | dict(Episode.objects.filter(id__in=ids).values_list("id", "summary"))


def _embed(source: Embedder, texts: Sequence[str]) -> list[np.ndarray | None]:
    """A vector for each text. One that the endpoint refuses at any length stays searchable by keyword."""
    if not texts:
        return []
    try:
        return list(source.embed_or_raise(texts))
    except TextRefused:
        if len(texts) == 1:
            return [None]
    return _embed(source, texts[: len(texts) // 2]) + _embed(source, texts[len(texts) // 2 :])
