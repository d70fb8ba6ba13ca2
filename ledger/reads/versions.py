"""A fact's identity across its versions.

Every version but the latest points, by `superseded_by`, at the one that took its place. So a fact is a tree with its
latest version at the root, and any version's id names the whole. The database lets only a root be in force, so at
most one version ever is. What refers to a fact (an exception, a card, a request) keeps the id that it was given, and
is read through this module.
"""

from collections.abc import Collection
from uuid import UUID

from ledger.models import LIVE_STATES, Fact
from ledger.runtime import sql

_LATER = """
    WITH RECURSIVE later(start, id, next) AS (
        SELECT id, id, superseded_by_id FROM ledger_fact WHERE id = ANY(%s::uuid[])
        UNION SELECT start, later.next, (SELECT superseded_by_id FROM ledger_fact WHERE id = later.next)
        FROM later WHERE later.next IS NOT NULL
    )
"""
_HISTORIES = """
    WITH RECURSIVE chain(start, id, next) AS (
        SELECT id, id, superseded_by_id FROM ledger_fact WHERE id = ANY(%s::uuid[])
        UNION SELECT chain.start, f.id, f.superseded_by_id FROM chain, LATERAL (
            SELECT id, superseded_by_id FROM ledger_fact WHERE id = chain.next
            UNION ALL SELECT id, superseded_by_id FROM ledger_fact WHERE superseded_by_id = chain.id
        ) f
    ) SELECT start, array_agg(id) FROM chain GROUP BY start
"""


def latest(ids: Collection[UUID]) -> dict[UUID, UUID]:
    """The latest version of each, whether or not that is in force."""
    return dict(sql.rows(f"{_LATER} SELECT start, id FROM later WHERE next IS NULL", [sql.array(ids)])) if ids else {}


def latest_of(fact: Fact) -> Fact:
    if not fact.superseded_by_id:
        return fact
    return Fact.objects.select_related("scope").get(pk=latest([fact.pk])[fact.pk])


def from_then_on(ids: Collection[UUID]) -> set[UUID]:
    """These versions and all that followed them."""
    return {pk for (pk,) in sql.rows(f"{_LATER} SELECT id FROM later", [sql.array(ids)])} if ids else set()


def histories(ids: Collection[UUID]) -> dict[UUID, set[UUID]]:
    """All the versions of each."""
    return {pk: set(found) for pk, found in sql.rows(_HISTORIES, [sql.array(ids)])} if ids else {}


def all_of(fact: Fact) -> set[UUID]:
    return histories([fact.pk]).get(fact.pk, set())


def earlier_than(facts: Collection[Fact], scope_ids: Collection[int]) -> list[Fact]:
    """Each other wording that these facts have had and that can still be read, the newest first."""
    found: dict[str, Fact] = {}
    for fact in facts:
        others = Fact.objects.filter(pk__in=all_of(fact), scope_id__in=scope_ids, erased_at=None)
        others = others.exclude(state__in=LIVE_STATES)
        if fact.superseded_by_id:
            others = others.filter(created_at__lt=fact.created_at)
        found |= {other.fingerprint: other for other in others.order_by("created_at")}
    for fact in facts:
        found.pop(fact.fingerprint, None)
    return sorted(found.values(), key=lambda other: other.created_at, reverse=True)
