"""Passes on what the gate only suspects about a write, for a reader to settle."""

from collections.abc import Sequence

from ledger import policy
from ledger.gate.orders import Order
from ledger.models import Fact, State
from ledger.runtime import signals


def note(fact: Fact, order: Order, rules: Sequence[Fact] = ()) -> None:
    """`rules` are those that it seems to contradict."""
    wording = order in (Order.UNSURE, Order.SUSPECTED) and (fact.state == State.ACTIVE or may_be_released(fact))
    if wording or rules:
        signals.doubted.send(sender=Fact, fact=fact, wording=wording, rules=rules)


def may_be_released(proposal: Fact) -> bool:
    """Whether statistical checks alone hold it, and no person has acted on it."""
    is_untouched = proposal.state == State.PENDING and not (proposal.decided_by_id or proposal.guards)
    return is_untouched and bool(proposal.holds) and policy.SUSPICIONS.issuperset(proposal.holds)
