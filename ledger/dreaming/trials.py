"""Trials of proposed guards on a repository's recent commits. The server has no checkout, so a machine reports them."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from django.utils import timezone

from flaremo_common.credentials import mask_credentials
from flaremo_common.guards.proposals import can_be_tried
from flaremo_common.text import visible
from ledger.actions import repository_notes
from ledger.claims import Guard
from ledger.dreaming import offers
from ledger.gate.suggestions import suggest
from ledger.models import Fact, GuardTrial, Reason, State
from ledger.scopes.access import ScopeStack

MAX_AT_ONCE = 200
_MAX_CARDS = 500
_SHOWN_CHARS = 200
_suggest = lru_cache(maxsize=4 * _MAX_CARDS)(suggest)  # Every conversation asks about the same cards.


def digest(guard: Guard, paths: Sequence[str]) -> str:
    """The action makes no difference to which commits a guard meets."""
    fields = {name: value for name, value in guard.items() if name not in ("action", "paused")}
    return hashlib.sha256(json.dumps([fields, sorted(paths)], sort_keys=True).encode()).hexdigest()


def untried(stack: ScopeStack) -> list[tuple[str, Guard, list[str]]]:
    """Each with its digest, and the paths that limit it."""
    found = {mark: (mark, guard, paths) for _, mark, guard, paths in _waiting(stack)}
    return list(islice(found.values(), MAX_AT_ONCE))


def record(stack: ScopeStack, reported: Sequence[Mapping[str, Any]]) -> int:
    """How many were kept. One whose card has been decided meanwhile is dropped."""
    by_digest = {trial["id"]: trial for trial in reported}
    rows = [
        GuardTrial(
            scope_id=scope_id,
            digest=mark,
            project=stack.address.key,
            commits=trial["commits"],
            stopped=min(trial["stopped"], trial["commits"]),
            examples=[
                each | {"subject": _safe(each["subject"]), "path": _safe(each["path"])} for each in trial["examples"]
            ],
            tried_at=timezone.now(),
        )
        for scope_id, mark in {(scope_id, mark) for scope_id, mark, _, _ in _waiting(stack)}
        if (trial := by_digest.get(mark))
    ]
    repository_notes.record_trials(rows)
    return len(rows)


def paths_of(proposal: Fact) -> list[str]:
    """A request for guards is limited by the paths of the rule that it is about."""
    rule = proposal.challenges.first() if proposal.reason == Reason.GUARD and not proposal.paths else None
    return (rule or proposal).paths


def _waiting(stack: ScopeStack) -> Iterator[tuple[int, str, Guard, list[str]]]:
    """The guards that cards show: an agent's, or else a reader's, or else those suggested by the rule's wording."""
    scopes = [scope.pk for scope in stack.layers if scope not in stack.enclosing]
    proposals = Fact.objects.filter(scope__in=scopes, state=State.PENDING).exclude(reason=Reason.FORGET)
    offered = {offer.fact: offer.guards for offer in offers.standing(scopes)}
    tried = set(GuardTrial.objects.filter(scope__in=scopes).values_list("scope_id", "digest"))
    for fact in dict.fromkeys([*proposals.order_by("-created_at")[:_MAX_CARDS], *offered]):
        paths = paths_of(fact)
        for guard in filter(can_be_tried, fact.guards or offered.get(fact) or _suggest(fact.content)):
            if (fact.scope_id, mark := digest(guard, paths)) not in tried:
                yield fact.scope_id, mark, guard, paths


def _safe(text: str) -> str:
    return mask_credentials(visible(text))[:_SHOWN_CHARS]
