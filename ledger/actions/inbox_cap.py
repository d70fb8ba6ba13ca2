"""Keeps a project's inbox short enough to get through, without losing what matters most."""

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Now

from flaremo_common import limits
from ledger.actions.change import Change
from ledger.models import Batch, Event, Fact, Reason, State
from ledger.vocabulary import ABOUT_A_RULE, DREAMED


def cards_in(scope_id: int) -> int:
    """A batch counts once, and a snoozed card not at all."""
    counts = _waiting(scope_id).aggregate(
        single=Count("pk", filter=Q(batch=None)), batches=Count("batch", distinct=True)
    )
    return counts["single"] + counts["batches"]


def make_room(change: Change, proposal: Fact, reason: str, batch: Batch | None) -> bool:
    """Whether the proposal may be filed. In a full inbox, anything but a guess archives the oldest guess."""
    waiting = _waiting(proposal.scope_id)
    if (count := cards_in(proposal.scope_id)) < limits.PENDING or (batch and waiting.filter(batch=batch).exists()):
        return True
    if reason == Reason.GUESS:
        return False
    if guess := waiting.filter(reason=Reason.GUESS, batch=None).order_by("observed_at").first():
        change.update(guess, Event.Kind.ARCHIVED, detail={"why": Reason.INBOX_FULL.value}, state=State.ARCHIVED)
        return True
    # An agent can send a refused order again. A clash or the person's own correction would be lost.
    is_important = reason in ABOUT_A_RULE or bool(proposal.guards) or proposal.origin in DREAMED
    return is_important and count < 2 * limits.PENDING


def _waiting(scope_id: int) -> QuerySet[Fact]:
    return Fact.objects.filter(scope_id=scope_id, state=State.PENDING).exclude(snoozed_until__gt=Now())
