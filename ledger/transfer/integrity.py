"""What must be true of a sound ledger, checked from its rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db import connection

from flaremo_common.text import fingerprint, normalise_key
from ledger.models import Fact
from ledger.transfer.exporting import PAGE, snapshot

SHOWN = 10

# Each query lists the ids of what breaks its rule.
RULES = {
    "A superseded fact has a successor": """
        SELECT id FROM ledger_fact WHERE state = 'superseded' AND superseded_by_id IS NULL
    """,
    "Every chain of versions has an end": """
        WITH RECURSIVE ending(id) AS (
            SELECT id FROM ledger_fact WHERE superseded_by_id IS NULL
            UNION ALL SELECT f.id FROM ledger_fact f JOIN ending ON f.superseded_by_id = ending.id
        ) SELECT id FROM ledger_fact EXCEPT SELECT id FROM ending
    """,
    "A fact has an open tenure, at its level, exactly while it is in force": """
        SELECT f.id FROM ledger_fact f LEFT JOIN ledger_tenure t ON t.fact_id = f.id AND t."end" IS NULL
        WHERE CASE WHEN f.state = 'active' THEN t.level IS DISTINCT FROM f.level ELSE t.id IS NOT NULL END
    """,
    "A fact's validity spans its tenures": """
        SELECT f.id FROM ledger_fact f JOIN ledger_tenure t ON t.fact_id = f.id GROUP BY f.id
        HAVING f.valid_from IS DISTINCT FROM min(t.start)
            OR coalesce(f.valid_to, 'infinity') <> max(coalesce(t."end", 'infinity'))
    """,
    "A fact's tenures don't overlap": """
        SELECT fact_id FROM (
            SELECT fact_id, start,
                lag(coalesce("end", 'infinity')) OVER (PARTITION BY fact_id ORDER BY start, "end") AS last
            FROM ledger_tenure
        ) AS spans WHERE start < last
    """,
    "One fact holds a key in a scope and branch": """
        SELECT unnest(array_agg(id)) FROM ledger_fact WHERE state = 'active' AND normalised_key <> ''
        GROUP BY scope_id, normalised_key, side_branch HAVING count(*) > 1
    """,
    "A fact stands as its latest audit event left it": """
        SELECT f.id FROM ledger_fact f LEFT JOIN (
            SELECT DISTINCT ON (fact_id) fact_id, after FROM ledger_event
            WHERE after IS NOT NULL ORDER BY fact_id, id DESC
        ) AS e ON e.fact_id = f.id
        WHERE (f.state, f.level) IS DISTINCT FROM (e.after ->> 'state', e.after ->> 'level')
    """,
    "No agent has changed a locked or confirmed fact": """
        SELECT DISTINCT fact_id FROM ledger_event
        WHERE agent <> '' AND ARRAY[before ->> 'level', after ->> 'level'] && ARRAY['locked', 'confirmed']
    """,
    "An erased fact has no key, evidence or search terms left": """
        SELECT id FROM ledger_fact f WHERE erased_at IS NOT NULL AND (
            key <> '' OR EXISTS (SELECT FROM ledger_evidence WHERE fact_id = f.id)
            OR EXISTS (SELECT FROM search_entry WHERE id = f.id AND terms <> '')
        )
    """,
    "Every fact is in the search index": """
        SELECT f.id FROM ledger_fact f LEFT JOIN search_entry e USING (id)
        WHERE f.erased_at IS NULL AND e.scope_id IS DISTINCT FROM f.scope_id
    """,
    "A scope's tallies equal its facts": """
        SELECT DISTINCT 'scope ' || scope_id FROM ledger_tally t FULL JOIN (
            SELECT scope_id, state, level, count(*) FROM ledger_fact GROUP BY 1, 2, 3
        ) AS counted USING (scope_id, state, level) WHERE coalesce(t.count, 0) <> coalesce(counted.count, 0)
    """,
}


@dataclass(frozen=True)
class Breach:
    rule: str
    count: int
    examples: list[str]


def breaches() -> list[Breach]:
    """Safe on a running server: it reads one snapshot and takes no lock."""
    found = {}
    with snapshot(), connection.cursor() as cursor:
        for rule, query in RULES.items():
            cursor.execute(query)
            found[rule] = [str(row[0]) for row in cursor.fetchall()]
        found["A fact's text and key match what they are compared by"] = list(_altered())
    return [Breach(rule, len(ids), sorted(ids)[:SHOWN]) for rule, ids in found.items() if ids]


def _altered() -> Iterator[str]:
    rows = Fact.objects.filter(erased_at=None).values_list("pk", "content", "fingerprint", "key", "normalised_key")
    for pk, content, stored, key, normalised_key in rows.iterator(PAGE):
        if (fingerprint(content), normalise_key(key)) != (stored, normalised_key):
            yield str(pk)
