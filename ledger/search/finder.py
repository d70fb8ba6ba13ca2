"""Runs a ranking over the mirrored scopes, and fetches what it found from the ledger."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from uuid import UUID

from django.contrib.auth.models import User

from ledger.models import Episode, Evidence, Fact, Scope
from ledger.search import mirror, sql
from ledger.search.corpus import Corpus
from ledger.search.models import Standing
from ledger.search.ranking import Match

FIELDS = [field.attname for field in Fact._meta.concrete_fields]
FACTS = f"""
SELECT {", ".join(f"fact.{name}" for name in FIELDS)}, scope.owner_id, scope.key, scope.name, author.username,
    EXISTS (SELECT FROM ledger_evidence WHERE fact_id = fact.id)
FROM ledger_fact fact
    JOIN ledger_scope scope ON scope.id = fact.scope_id
    JOIN auth_user author ON author.id = fact.user_id
WHERE fact.id = ANY (%s::uuid[])
"""
NO_EVIDENCE = Evidence.objects.none()

Found = tuple[Match, Fact | Episode]


def find(
    scope_ids: Sequence[int], space: mirror.Space | None, choose: Callable[[list[Corpus]], list[Match]]
) -> list[Found]:
    # Nothing in a scope announces that an entry has left it, so that shows only here. Usually it was one fact.
    for remedy in (mirror.doubt, mirror.forget, mirror.forget):
        with mirror.corpora(scope_ids, space) as corpora:
            matches = choose(corpora)
        rows = _fetch(matches)
        strays = [match for match in matches if (match.scope_id, match.id) not in rows]
        if not strays:
            break
        remedy(strays)
    return [(match, rows[match.scope_id, match.id]) for match in matches if match not in strays]


def _fetch(matches: Sequence[Match]) -> dict[tuple[int, bytes], Fact | Episode]:
    rows: list[Fact | Episode] = []
    if fact_ids := [match.id for match in matches if match.standing != Standing.EPISODE]:
        rows += _facts(fact_ids)
    if episode_ids := [UUID(bytes=match.id) for match in matches if match.standing == Standing.EPISODE]:
        rows += Episode.objects.filter(id__in=episode_ids).select_related("scope", "user")
    return {(row.scope_id, row.id.bytes): row for row in rows}


def _facts(ids: list[bytes]) -> list[Fact]:
    """As `select_related("scope", "user")` would give them, in a quarter of the time."""
    scope = cache(lambda *values: Scope.from_db("default", ["id", "owner_id", "key", "name"], values))
    user = cache(lambda *values: User.from_db("default", ["id", "username"], values))
    facts = []
    for *values, owner_id, key, name, username, has_evidence in sql.run(FACTS, [sql.uuid_array(ids)]):
        fact = Fact.from_db("default", FIELDS, values)
        fact.attributes = json.loads(fact.attributes)
        fact.scope, fact.user = scope(fact.scope_id, owner_id, key, name), user(fact.user_id, username)
        if not has_evidence:  # Spares the reply a query.
            fact._prefetched_objects_cache = {"evidence": NO_EVIDENCE}  # type: ignore[attr-defined]
        facts.append(fact)
    return facts
