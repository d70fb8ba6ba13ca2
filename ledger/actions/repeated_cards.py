"""Takes a card out of the inbox when a reader has said that another card, or a rule, says the same."""

from itertools import permutations
from uuid import UUID

from ledger.actions import doubts
from ledger.actions.change import changing
from ledger.actions.recheck import citations_of
from ledger.actors import Agent
from ledger.models import Fact, Reason, State
from ledger.reads import queries, versions
from ledger.scopes import access
from ledger.vocabulary import DREAMED, REQUESTS


def fold(agent: Agent, one: Fact, other: Fact) -> tuple[UUID, Fact] | None:
    """Returns the change and the card that went, if one did. No term of the one that stays changes."""
    with changing(agent) as change:
        change.lock_all()
        for fact in (one, other):
            fact.refresh_from_db()
        if not (choice := choose(one, other)):
            return None
        keep, repeat = choice
        change.retire(repeat, keep)
        if not keep.is_human:
            change.cite(keep, citations_of(repeat))
    return change.id, repeat


def choose(one: Fact, other: Fact) -> tuple[Fact, Fact] | None:
    """Which would stay and which would go. An agent's card stays before Dreaming's, then the older before the newer.

    Either may have been accepted since they were paired, as a new version. The answer holds for the same words.
    """
    facts = {latest for fact in (one, other) if (latest := versions.latest_of(fact)).fingerprint == fact.fingerprint}
    preferred = sorted(facts, key=lambda fact: (fact.origin in DREAMED, fact.created_at))
    return next(((keep, repeat) for keep, repeat in permutations(preferred, 2) if _may_fold(keep, repeat)), None)


def _may_fold(keep: Fact, repeat: Fact) -> bool:
    return (
        keep.scope_id == repeat.scope_id
        and _may_go(repeat)
        and _outlasts(keep, repeat)
        and _has_the_terms_of(keep, repeat)
        and _displaces_as_much(keep, repeat)
    )


def _is_card(fact: Fact) -> bool:
    return fact.state == State.PENDING and fact.reason not in REQUESTS


def _may_go(card: Fact) -> bool:
    """Not a document's line, nor one that a person wrote or has acted on."""
    is_a_persons = not card.agent or card.decided_by_id or card.was_locked or card.snoozed_until
    return _is_card(card) and not (card.batch_id or is_a_persons)


def _outlasts(keep: Fact, repeat: Fact) -> bool:
    """A guess can expire and a suspicion be lifted, and the person would then never see either card."""
    if keep.is_human:
        # An agent that writes under a rule's key means to change its words.
        return keep.state == State.ACTIVE and (repeat.origin in DREAMED or repeat.reason != Reason.KEY_CONFLICT)
    return (
        _is_card(keep)
        and (keep.reason != Reason.GUESS or repeat.reason == Reason.GUESS)
        and (not doubts.may_be_released(keep) or doubts.may_be_released(repeat))
    )


def _has_the_terms_of(keep: Fact, repeat: Fact) -> bool:
    """Dreaming only suggests guards, and sets no last day, so the other's own stand in place of those."""
    is_dreamed = repeat.origin in DREAMED
    return (
        (all(guard in keep.guards for guard in repeat.guards) or (is_dreamed and bool(keep.guards)))
        and (repeat.until == keep.until or is_dreamed)
        and repeat.error_text in ("", keep.error_text)
        and (not keep.paths or (bool(repeat.paths) and set(repeat.paths) <= set(keep.paths)))
    )


def _displaces_as_much(keep: Fact, repeat: Fact) -> bool:
    """Whether accepting `keep` settles every fact in force that `repeat` challenges, or whose key it has."""
    rivals = _challenged_by(repeat)
    if repeat.normalised_key not in ("", keep.normalised_key):
        in_view = queries.active(access.stack_from(Agent(repeat.user), repeat.scope).scope_ids)
        rivals |= set(in_view.filter(normalised_key=repeat.normalised_key).values_list("pk", flat=True))
    return rivals <= {keep.pk, *_challenged_by(keep)}


def _challenged_by(card: Fact) -> set[UUID]:
    return set(versions.latest(list(card.challenges.values_list("pk", flat=True))).values())
