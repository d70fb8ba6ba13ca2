"""What must be true of a sound ledger, checked from its rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet

from flaremo_common.text import fingerprint, normalise_key
from ledger.models import HUMAN_LEVELS, Event, Evidence, Fact, State
from ledger.search.models import Entry
from ledger.transfer.exporting import PAGE, snapshot

SHOWN = 10

# Each lists the ids of what breaks its rule. These need recursion, windows or joins that the ORM lacks.
_STATEMENTS = {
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
        for rule, query in _STATEMENTS.items():
            cursor.execute(query)
            found[rule] = [str(row[0]) for row in cursor.fetchall()]
        found |= {rule: list(map(str, ids)) for rule, ids in _queries().items()}
        found["A fact's text and key match what they are compared by"] = list(_altered())
    return [Breach(rule, len(ids), sorted(ids)[:SHOWN]) for rule, ids in found.items() if ids]


def _queries() -> dict[str, QuerySet[Any, Any]]:
    facts, entries = Fact.objects.values_list("pk", flat=True), Entry.objects.filter(id=OuterRef("pk"))
    by_agents = Event.objects.exclude(agent="").values_list("fact", flat=True).distinct()
    is_human = Q(before__level__in=HUMAN_LEVELS) | Q(after__level__in=HUMAN_LEVELS)
    has_traces = ~Q(key="") | Exists(Evidence.objects.filter(fact=OuterRef("pk"))) | Exists(entries.exclude(terms=b""))
    is_indexed = Exists(entries.filter(scope=OuterRef("scope")))
    return {
        "A superseded fact has a successor": facts.filter(state=State.SUPERSEDED, superseded_by=None),
        "No agent has changed a locked or confirmed fact": by_agents.filter(is_human),
        "An erased fact has no key, evidence or search terms left": facts.filter(has_traces, erased_at__isnull=False),
        "Every fact is in the search index": facts.filter(~is_indexed, erased_at=None),
    }


def _altered() -> Iterator[str]:
    rows = Fact.objects.filter(erased_at=None).values_list("pk", "content", "fingerprint", "key", "normalised_key")
    for pk, content, stored, key, normalised_key in rows.iterator(PAGE):
        if (fingerprint(content), normalise_key(key)) != (stored, normalised_key):
            yield str(pk)
