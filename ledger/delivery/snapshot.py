"""The facts in force for a stack, whole or as a change since an earlier revision."""

import re
from typing import TypedDict
from uuid import UUID

from django.db.models import Q

from ledger.delivery import lens_entries
from ledger.models import Event, Level, State
from ledger.reads import paths, queries
from ledger.reads.in_force import hidden_by_branch, returning
from ledger.scopes.access import ScopeStack

# After these, events don't name every fact that changed.
_SWEEPING = {Event.Kind.IMPORTED, Event.Kind.MERGED, Event.Kind.ADOPTED}
_LONGEST_DELTA = 5000
# Enough for each of a checkout's conversations to find its own while the server is away.
_CHECKPOINTS_A_BRANCH = 10


class OnBranch(TypedDict):
    """How a side branch differs: ids to add to `hidden`, and ids to take from it."""

    hidden: list[str]
    shown: list[str]


class Snapshot(TypedDict):
    revision: str
    full: bool
    facts: list[lens_entries.LensEntry]
    removed: list[str]
    hidden: list[str]
    branches: dict[str, OnBranch]
    # Hidden rules that come into force when another's last day is over, with that moment in seconds since 1970.
    returning: dict[str, float]
    project_known: bool
    checkpoints: list[lens_entries.LastCheckpoint]
    waiting: int


def revision(stack: ScopeStack) -> str:
    return ",".join(f"{scope.pk}:{scope.revision}" for scope in stack.layers)


def take(stack: ScopeStack, since: str = "") -> Snapshot:
    """The revision was read before the facts, so a write in between is repeated in the next delta and never missed."""
    changed = _changed_since(stack, since)
    entries, cited = lens_entries.of_facts(stack, changed), paths.cited(stack)
    coming = returning(stack)
    suspended = frozenset(rule.pk for rule, _start in coming if rule.suspended_by_id)
    entries += lens_entries.of_suspended(stack, suspended)
    for entry in entries:
        if entry["id"] in cited:
            entry["files"] = cited[entry["id"]]
    by_branch = hidden_by_branch(stack)
    usual = by_branch.pop("")
    return {
        "revision": revision(stack),
        "full": changed is None,
        "facts": entries,
        "removed": sorted({str(pk) for pk in changed} - {entry["id"] for entry in entries}) if changed else [],
        "hidden": _listed(usual | suspended),
        "branches": {
            name: OnBranch(hidden=_listed(ids - usual), shown=_listed(usual - ids)) for name, ids in by_branch.items()
        },
        "returning": {str(rule.pk): start.timestamp() for rule, start in coming},
        "project_known": not stack.project_unknown,
        "checkpoints": lens_entries.checkpoints(stack, each=_CHECKPOINTS_A_BRANCH),
        "waiting": queries.tally(stack.scope_ids)[State.PENDING, Level.INFERRED],
    }


def _listed(ids: frozenset[UUID]) -> list[str]:
    return sorted(map(str, ids))


def _changed_since(stack: ScopeStack, since: str) -> set[UUID] | None:
    """None when only a whole snapshot will do."""
    held = {int(pk): int(last) for pk, last in re.findall(r"([0-9]{1,18}):([0-9]{1,18})", since)}
    if list(held) != [scope.pk for scope in stack.layers] or any(held[s.pk] > s.revision for s in stack.layers):
        return None
    later = Q(*(Q(scope_id=pk, pk__gt=last) for pk, last in held.items()), _connector=Q.OR)
    events = list(Event.objects.filter(later).values_list("kind", "fact_id")[:_LONGEST_DELTA])
    if len(events) == _LONGEST_DELTA or any(kind in _SWEEPING for kind, _ in events):
        return None
    return {fact_id for _, fact_id in events if fact_id}
