"""The decision table for an agent's write. No database, no clock.

Rows 1 and 2 (credentials, idempotency) are settled before anything is looked up, in `claims` and `actions.receipts`.
"""

from dataclasses import dataclass
from datetime import timedelta

from ledger.vocabulary import Outcome, Reason

REJECTION_HOLDS_FOR = timedelta(days=30)

# What holds a write is a `Reason`, or this: only a probe takes it for an order.
SUSPECTED_ORDER = "suspected_order"
# A new line of a document seems to reword a rule that left it. Only a person can say so.
REWORDING = "rewording"
# The holds that rest on a statistical check, and that a reader can therefore lift.
SUSPICIONS = frozenset({Reason.CONTRADICTION, SUSPECTED_ORDER})


@dataclass(frozen=True)
class Situation:
    """What is true of one write, under the lock."""

    repeats_human_fact: bool = False
    repeats_observed_fact: bool = False
    # How long ago a person rejected, deleted or erased this text, in any scope that the write would reach.
    turned_down_ago: timedelta | None = None
    # A person replaced this text with words of their own.
    was_corrected: bool = False
    # An agent chose to write it, as opposed to a seed, an import or Dreaming.
    explicit: bool = True
    key_held_by_human: bool = False
    contradicts_human_fact: bool = False
    is_order: bool = False
    seems_an_order: bool = False
    is_guess: bool = False
    # Why the same proposal already waits in the inbox, if it does.
    waiting_for: Reason | None = None
    key_held_by_observed: bool = False
    # Since it was seen, its key has had a later value, or its text was forgotten or replaced.
    is_outdated: bool = False


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    reason: Reason | None = None


def decide(write: Situation) -> Decision:
    """The first matching row decides."""
    if write.repeats_human_fact or write.repeats_observed_fact:
        return Decision(Outcome.DUPLICATE)
    if write.turned_down_ago is not None and (not write.explicit or write.turned_down_ago < REJECTION_HOLDS_FOR):
        return Decision(Outcome.REFUSED, Reason.REJECTED_BEFORE)
    if found := holds(write):
        return Decision(Outcome.PROPOSED, reason_for(found[0]))
    # Leaving the key off doesn't get a held statement past the person. But a guess may be restated as a fact.
    if write.waiting_for not in (None, Reason.GUESS):
        return Decision(Outcome.PROPOSED, write.waiting_for)
    if write.is_outdated:
        return Decision(Outcome.BACKFILLED)
    return Decision(Outcome.SUPERSEDED if write.key_held_by_observed else Outcome.CREATED)


def holds(write: Situation) -> list[str]:
    """All that would send the write to the inbox, in the table's order."""
    rows = (
        (write.key_held_by_human, Reason.KEY_CONFLICT),
        (write.contradicts_human_fact, Reason.CONTRADICTION),
        (write.is_order, Reason.DIRECTIVE),
        (write.seems_an_order, SUSPECTED_ORDER),
        (write.is_guess, Reason.GUESS),
        (write.turned_down_ago is not None or write.was_corrected, Reason.REJECTED_BEFORE),
    )
    return [str(hold) for applies, hold in rows if applies]


def reason_for(hold: str) -> Reason:
    return Reason.DIRECTIVE if hold == SUSPECTED_ORDER else Reason(hold)
