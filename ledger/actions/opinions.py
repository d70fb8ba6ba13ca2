"""What a reader's answer about one statement may do. It has an agent's authority, so no rule is ever touched."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from uuid import UUID

from ledger import policy
from ledger.actions import doubts, recheck
from ledger.actions.change import Change, changing
from ledger.actions.gatekeeper import Gatekeeper
from ledger.actions.ruling import Ruling
from ledger.actors import Agent
from ledger.models import Event, Fact, Opinion, Reason, State
from ledger.reads import clashes
from ledger.scopes import access
from ledger.vocabulary import Answer


@dataclass(frozen=True)
class Effect:
    change: UUID
    # Otherwise the fact is now in the inbox.
    is_released: bool = False


def on_wording(agent: Agent, fact: Fact, answer: Answer) -> Effect | None:
    """An order in force goes to the inbox. A pitfall or a fact that was only suspected of being one goes live."""
    with changing(agent) as change:
        change.lock_all()
        fact.refresh_from_db()
        if fact.state == State.PENDING:
            return _on_proposal(change, fact, None, answer)
        is_held = answer == Answer.ORDER and recheck.hold(change, fact, [Reason.DIRECTIVE.value])
        return Effect(change.id) if is_held else None


def on_clash(agent: Agent, proposal: Fact, rule: Fact, answer: Answer) -> Effect | None:
    """Confirm a suspected clash, or drop it. A proposal that nothing else holds then goes live."""
    with changing(agent) as change:
        change.lock_all()
        proposal.refresh_from_db()
        return _on_proposal(change, proposal, rule, answer) if proposal.state == State.PENDING else None


def take_back(act: Ruling, changes: Iterable[UUID]) -> None:
    """What these changes confirmed or dropped is only suspected again."""
    Opinion.objects.filter(change__in=changes, fact__scope_id__in=act.scope_ids).delete()


def _on_proposal(change: Change, proposal: Fact, rule: Fact | None, answer: Answer) -> Effect:
    Opinion.objects.create(fact=proposal, other=rule, answer=answer, change=change.id)
    if rule and answer == Answer.CONFLICT:  # It may have come into force after the proposal was held.
        proposal.challenges.add(rule)
    holds = _holds_left(proposal)
    if not holds and doubts.may_be_released(proposal) and _gatekeeper_of(change, proposal).release(proposal):
        return Effect(change.id, is_released=True)
    reason = holds[0] if holds and proposal.holds else proposal.reason
    change.update(proposal, Event.Kind.READ, detail={"answer": answer.value}, reason=reason)
    return Effect(change.id)


def _holds_left(proposal: Fact) -> list[str]:
    holds = [hold for hold in proposal.holds if hold not in policy.SUSPICIONS]
    wording = proposal.opinions.filter(other=None).values_list("answer", flat=True).last()
    if wording == Answer.ORDER or (not wording and policy.SUSPECTED_ORDER in proposal.holds):
        holds.append(Reason.DIRECTIVE)
    if clashes.not_dropped(proposal, list(proposal.challenges.all())):
        holds.append(Reason.CONTRADICTION)
    return sorted(holds, key=Reason.values.index)


def _gatekeeper_of(change: Change, proposal: Fact) -> Gatekeeper:
    """The gate that the write first met: its author's, on its branch."""
    stack = access.stack_from(Agent(proposal.user), proposal.scope)
    stack = replace(stack, address=replace(stack.address, side_branch=proposal.held_on_branch))
    return Gatekeeper(change, stack, stack.scope_ids if stack.project else list(change.lock_all()))
