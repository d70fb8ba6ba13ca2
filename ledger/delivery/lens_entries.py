"""Facts in force as the lens's entries, which `flaremo_common.lens` describes. Snapshots carry the same ones."""

import math
from collections.abc import Collection
from datetime import UTC, timedelta
from typing import NotRequired, TypedDict
from uuid import UUID

from django.utils import timezone
from django.utils.text import Truncator

from flaremo_common.lens import ANYWHERE, CHECKPOINT_CHARS, Recipient
from ledger.language.dates import written_on
from ledger.language.injection import addresses_the_agent, lifts_a_check
from ledger.language.normalising import plain
from ledger.models import Origin
from ledger.reads.paths import file_of
from ledger.runtime import sql
from ledger.scopes.access import ScopeStack

CHECKPOINTS_LAST = timedelta(days=7)

# The rival is a subquery, not a join: before the table is analysed, a join reads every fact for each entry.
_ENTRIES = """
    SELECT f.id, f.level, f.key, f.content, f.weight, f.scope_id, f.tags, f.paths,
        CASE WHEN f.abandoned THEN f.branch ELSE f.side_branch END, f.origin,
        least(f.created_at, f.observed_at), f.until, f.expires_at, f.error_text,
        CASE WHEN f.origin = 'seeded' THEN ARRAY(
            SELECT ref FROM ledger_evidence WHERE fact_id = f.id AND kind = 'document' AND changed_at IS NULL
        ) END,
        CASE WHEN f.origin = 'extracted' AND f.level = 'observed' AND f.seen_count = 1 THEN
            coalesce((SELECT recalls FROM ledger_usage WHERE fact_id = f.id), 0) = 0
        END,
        EXISTS (SELECT FROM ledger_evidence WHERE fact_id = f.id AND changed_at IS NOT NULL),
        EXISTS (
            SELECT FROM ledger_dispute d WHERE d.fact_id = f.id AND (
                SELECT state = 'active' AND (f.level = 'observed' OR level <> 'observed')
                    AND (NOT branch_only OR side_branch = f.side_branch)
                FROM ledger_fact WHERE id = d.rival_id
            )
        )
    FROM ({facts}) f
"""
_IN_FORCE = "SELECT * FROM ledger_fact WHERE scope_id = ANY(%(scopes)s::bigint[]) AND state = 'active'"
_CHECKPOINTS = """
    SELECT id, observed_at, branch, agent, left(summary, %(chars)s) FROM (
        SELECT *, row_number() OVER (PARTITION BY branch ORDER BY observed_at DESC) AS place FROM ledger_episode
        WHERE scope_id = ANY(%(scopes)s::bigint[]) AND created_at > %(since)s AND observed_at > %(since)s
            AND (extract(epoch FROM observed_at) < %(before)s::float OR id::text = %(own)s)
    ) latest WHERE place <= %(each)s OR id::text = %(own)s ORDER BY id::text = %(own)s DESC, observed_at DESC LIMIT 100
"""


class LensEntry(TypedDict):
    id: str
    content: str
    key: str | None
    level: str
    project: str | None
    tags: list[str]
    weight: float
    paths: NotRequired[list[str]]
    error_text: NotRequired[str]
    documents: NotRequired[list[str]]
    files: NotRequired[list[str]]
    on_request: NotRequired[bool]
    unproven: NotRequired[bool]
    evidence_gone: NotRequired[bool]
    disputed: NotRequired[bool]
    branch: NotRequired[str]
    written_on: NotRequired[str]
    until: NotRequired[str]
    ends: NotRequired[float]


class LastCheckpoint(TypedDict):
    id: str
    at: float
    day: str
    branch: str
    agent: str
    summary: str


def entries(stack: ScopeStack, facts: str, parameters: sql.Parameters) -> list[LensEntry]:
    """`facts` is a statement that selects whole rows of `ledger_fact`."""
    projects = {scope.pk: scope.key or None for scope in stack.scopes}
    found = []
    for row in sql.rows(_ENTRIES.format(facts=facts), parameters):
        pk, level, key, content, weight, scope_id, tags, paths, branch, origin, *rest = row
        written_at, until, expires_at, error_text, refs, unproven, evidence_gone, disputed = rest
        extras = {
            "unproven": unproven,
            "evidence_gone": evidence_gone,
            "disputed": disputed,
            "paths": paths,
            "error_text": error_text,
            "documents": refs and sorted(set(map(file_of, refs))),
            "on_request": origin == Origin.ON_REQUEST,
            "branch": branch,
            "written_on": written_on(content, written_at),
            "until": until and until.isoformat(),
            "ends": expires_at and expires_at.timestamp(),
        }
        entry = LensEntry(
            id=str(pk),
            content=content,
            key=key or None,
            level=level,
            project=projects[scope_id],
            tags=tags,
            weight=weight,
        )
        entry.update({name: value for name, value in extras.items() if value})  # type: ignore[typeddict-item]
        found.append(entry)
    return found


def of_facts(stack: ScopeStack, ids: Collection[UUID] | None) -> list[LensEntry]:
    """Those of these facts that are in force, or with None all that are."""
    if ids is not None and not ids:
        return []
    statement = _IN_FORCE if ids is None else f"{_IN_FORCE} AND id = ANY(%(ids)s::uuid[])"
    return entries(stack, statement, {"scopes": sql.array(stack.scope_ids), "ids": sql.array(ids or ())})


def of_suspended(stack: ScopeStack, ids: Collection[UUID]) -> list[LensEntry]:
    statement = "SELECT * FROM ledger_fact WHERE id = ANY(%(ids)s::uuid[])"
    return entries(stack, statement, {"ids": sql.array(ids)}) if ids else []


def checkpoints(stack: ScopeStack, recipient: Recipient = ANYWHERE, *, each: int = 1) -> list[LastCheckpoint]:
    """The recipient's own checkpoint, then the project's latest on each branch in the past week, newest first."""
    projects = sql.array(scope.pk for scope in stack.layers if scope.is_project)
    arguments = {"scopes": projects, "since": timezone.now() - CHECKPOINTS_LAST, "chars": CHECKPOINT_CHARS + 1}
    arguments |= {"own": recipient.checkpoint, "before": recipient.started_at or math.inf, "each": each}
    return [
        LastCheckpoint(
            id=str(pk),
            at=at.timestamp(),
            day=at.astimezone(UTC).date().isoformat(),
            branch=branch,
            agent=agent,
            summary=Truncator(summary).chars(CHECKPOINT_CHARS, truncate="…"),
        )
        for pk, at, branch, agent, summary in sql.rows(_CHECKPOINTS, arguments)
        # No gate reads a summary, and from here it would reach every conversation.
        if not (addresses_the_agent(plain(summary)) or lifts_a_check(summary))
    ]
