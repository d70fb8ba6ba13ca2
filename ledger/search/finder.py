"""Runs a ranking over the mirrored scopes, and fetches what it found from the ledger."""

from collections.abc import Callable, Sequence
from uuid import UUID

from ledger.models import Episode, Fact
from ledger.runtime import sql
from ledger.search import mirror
from ledger.search.corpus import Corpus
from ledger.search.embedding import embedder
from ledger.search.models import Standing
from ledger.search.ranking import Match

Found = tuple[Match, Fact | Episode]

_ATTEMPTS = 3


def catch_up(scope_ids: Sequence[int]) -> bool:
    """Read what changed in the scopes while a local model is at work. False if no such model is ready."""
    source = embedder()
    if dimensions := source.local_dimensions():
        with mirror.corpora(scope_ids, mirror.Space(source.space(), dimensions)) as corpora:
            for corpus in corpora:
                corpus.postings.sort()
    return bool(dimensions)


def find(
    scope_ids: Sequence[int],
    space: mirror.Space | None,
    choose: Callable[[list[Corpus]], list[Match]],
    *,
    caught_up: bool = False,
) -> list[Found]:
    # Nothing in a scope announces that an entry has left it, so that shows only here.
    for attempt in range(_ATTEMPTS):
        with mirror.corpora(scope_ids, space, caught_up=caught_up) as corpora:
            matches = choose(corpora)
        rows = _fetch(matches)
        strays = [match for match in matches if (match.scope_id, match.id) not in rows]
        if not strays:
            break
        if attempt == 0:  # Usually one fact has left, and reading it again is enough.
            mirror.doubt(strays)
        else:
            mirror.forget(strays)
    return [(match, rows[match.scope_id, match.id]) for match in matches if match not in strays]


def _fetch(matches: Sequence[Match]) -> dict[tuple[int, bytes], Fact | Episode]:
    rows: list[Fact | Episode] = []
    if fact_ids := [match.id.hex() for match in matches if match.standing != Standing.EPISODE]:
        # The subquery hides the number of ids, for each of which PostgreSQL would plan the query again.
        rows += sql.facts_where("f.id = ANY((SELECT %s::uuid[])::uuid[])", [sql.array(fact_ids)])
    if episode_ids := [UUID(bytes=match.id) for match in matches if match.standing == Standing.EPISODE]:
        rows += Episode.objects.filter(id__in=episode_ids).select_related("scope", "user")
    return {(row.scope_id, row.id.bytes): row for row in rows}
