"""What a later seed may change about a fact that an earlier one wrote. It can't touch a human fact."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import TypedDict
from uuid import UUID

from ledger import policy
from ledger.actions.change import changing
from ledger.actors import Agent
from ledger.models import LIVE_STATES, Event, Evidence, Fact, Level, Scope, State, Withdrawal
from ledger.reads.paths import file_of


class Placement(TypedDict):
    """Where a fact applies, and where it stands in the lens. The fields are `Fact`'s."""

    paths: list[str]
    origin: str
    position: float


def place(agent: Agent, placements: Mapping[UUID, Placement]) -> None:
    with changing(agent) as change:
        facts = Fact.objects.filter(pk__in=placements, scope_id__in=change.lock_all(), batch__kind="seed")
        for fact in facts.filter(level__in=(Level.OBSERVED, Level.INFERRED), state__in=LIVE_STATES):
            if fields := {name: value for name, value in placements[fact.pk].items() if getattr(fact, name) != value}:
                change.update(fact, Event.Kind.SEEN_AGAIN, note="", detail={"placed": sorted(fields)}, **fields)


def mark_rewording(agent: Agent, proposal: Fact) -> None:
    """Keep the rule that it challenges on its card, even if a reader finds that the two say the same."""
    with changing(agent) as change:
        change.lock([proposal.scope_id])
        Fact.objects.filter(pk=proposal.pk, state=State.PENDING).update(holds=[*proposal.holds, policy.REWORDING])


def keep_on_branch(
    agent: Agent, scope: Scope, branch: str, *, documents: Collection[str], fingerprints: Collection[str]
) -> None:
    """Take out of a side branch the facts that only these documents stated, unless they still state them."""
    with changing(agent) as change:
        change.lock_all()
        facts = Fact.objects.filter(scope=scope, state=State.ACTIVE, level=Level.OBSERVED, batch__kind="seed")
        facts = facts.filter(side_branch__in=("", branch), decided_by=None)
        change.end_withdrawals(
            Withdrawal.objects.filter(fact__in=facts.filter(fingerprint__in=fingerprints), branch=branch)
        )
        unsaid = facts.exclude(fingerprint__in=fingerprints).in_bulk()
        is_ours = defaultdict(list)
        for pk, kind, ref in Evidence.objects.filter(fact__in=unsaid).values_list("fact", "kind", "ref"):
            is_ours[pk].append(kind == Evidence.Kind.DOCUMENT and file_of(ref) in documents)
        for fact in (unsaid[pk] for pk, pieces in is_ours.items() if all(pieces)):
            if fact.side_branch:
                change.update(fact, Event.Kind.ARCHIVED, detail={"why": "removed"}, state=State.ARCHIVED)
            else:
                change.withdraw(fact, branch)
