"""Notes what agents were given. These writes don't wait for the disk, and never fail the read they follow."""

import hashlib
import logging
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import DatabaseError, connection
from django.utils import timezone

from flaremo_common.credentials import mask_credentials
from flaremo_common.lens import Lens, without_checkpoint
from ledger.runtime import sql
from ledger.scopes.access import ScopeStack

logger = logging.getLogger(__name__)

_PRELUDE = """
    WITH active AS (
        INSERT INTO ledger_activeday (scope_id, day) SELECT id, %(day)s FROM unnest(%(scopes)s::bigint[]) id
        WHERE NOT EXISTS (SELECT FROM ledger_activeday a WHERE a.scope_id = id.id AND a.day = %(day)s)
        ORDER BY 1 ON CONFLICT DO NOTHING
    ),
"""
_USE = """
    used AS (
        INSERT INTO ledger_usage AS u (fact_id, recalls, lenses, last_used_at)
        SELECT id, {recalls}, {lenses}, %(now)s FROM unnest(%(facts)s::uuid[]) id WHERE {condition} ORDER BY 1
        ON CONFLICT (fact_id) DO UPDATE
        SET recalls = u.recalls + {recalls}, lenses = u.lenses + {lenses}, last_used_at = %(now)s
    )
    SELECT set_config('synchronous_commit', %(durable)s, true)
"""
_RECORD = """
    record AS (
        INSERT INTO ledger_lensrecord AS r
            (user_id, scope_id, agent, digest, text, fact_ids, omitted, loaded, times, first_at, last_at)
        SELECT %(user)s, %(home)s, %(agent)s, %(digest)s, %(text)s, %(facts)s::uuid[], %(omitted)s,
            %(loaded)s, 1, %(now)s, %(now)s
        WHERE NOT EXISTS (SELECT FROM ledger_fact WHERE id = ANY(%(facts)s::uuid[]) AND erased_at IS NOT NULL)
        ON CONFLICT (digest) DO UPDATE SET times = r.times + 1, loaded = %(loaded)s, last_at = %(now)s
        RETURNING times
    ),
"""
_RECALLED = _PRELUDE + _USE.format(recalls=1, lenses=0, condition="true")
_PITFALL = """
    WITH counted AS (
        INSERT INTO ledger_activeday AS a (scope_id, day, pitfalls) VALUES (%(home)s, %(day)s, 1)
        ON CONFLICT (scope_id, day) DO UPDATE SET pitfalls = a.pitfalls + 1
    )
    SELECT set_config('synchronous_commit', %(durable)s, true)
"""
_SERVED = _PRELUDE + _RECORD + _USE.format(recalls=0, lenses=1, condition="(SELECT times FROM record) = 1")


def note_recall(stack: ScopeStack, fact_ids: Sequence[UUID]) -> None:
    _note(_RECALLED, stack, facts=sql.array(fact_ids))


def note_pitfall(stack: ScopeStack) -> None:
    _note(_PITFALL, stack, home=stack.home.pk)


def note_lens(stack: ScopeStack, agent: str, lens: Lens, loaded: Sequence[str] = ()) -> None:
    identity = f"{stack.user.pk} {stack.home.pk} {timezone.now().date()} {agent}\n{lens.text}"
    _note(
        _SERVED,
        stack,
        user=stack.user.pk,
        home=stack.home.pk,
        agent=agent,
        digest=hashlib.sha256(identity.encode()).hexdigest(),
        text=without_checkpoint(lens.text),
        facts=sql.array(entry["id"] for entry in lens.included),
        omitted=lens.omitted,
        loaded=mask_credentials("\n".join(loaded)),
    )


def _note(statement: str, stack: ScopeStack, **arguments: Any) -> None:
    if stack.leaves_no_record:
        return
    now = timezone.now()
    arguments |= {"now": now, "day": now.date(), "scopes": sql.array(scope.pk for scope in stack.layers)}
    # Inside a caller's transaction, the setting would weaken that caller's commit too.
    arguments["durable"] = "on" if connection.in_atomic_block else "off"
    try:
        with sql.prepared() as cursor:
            cursor.execute(statement, arguments)
    except DatabaseError:
        if connection.in_atomic_block:
            raise
        logger.exception("Could not record a read")
