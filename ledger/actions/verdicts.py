"""A person's verdicts on proposals. Each rechecks its card under the lock, and raises `Stale` if it has changed."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from django.utils.translation import gettext as _

from flaremo_common.text import normalise_key
from ledger import inbox
from ledger.actions.change import Ruling, ruling
from ledger.actions.person import (
    Done,
    apply_to_facts,
    claim_of,
    enact,
    find,
    key_taken,
    ready,
    retire_and_inherit,
    rivals_of,
)
from ledger.actions.recheck import citations_of
from ledger.actors import Person
from ledger.claims import Claim, clean_key, clean_note, refuse_credentials
from ledger.errors import Invalid, Stale
from ledger.gate import late_clashes
from ledger.gate.screening import EmbeddedText
from ledger.inbox import Card
from ledger.models import REQUESTS, Event, Fact, Reason, State
from ledger.reads import queries
from ledger.scopes import access


def accept(
    person: Person,
    proposal_id: UUID,
    *,
    seen: str,
    lock: bool = False,
    content: str | None = None,
    project_only: bool = False,
) -> Done:
    """Put a proposal in force, from now, in the place of its card's `retires`. `seen` is the card's, as drawn.

    Replacing a locked rule keeps the lock. Replacing a global rule makes the proposal global, unless `project_only`
    leaves that rule in force everywhere else. `content` is the person's own wording.
    """
    wording = _own_wording(person, proposal_id, content)
    late = _late_clashes(person, [proposal_id])
    with ruling(person) as act:
        card = _recheck(act, proposal_id, seen, late)
        if card.proposal.reason == Reason.FORGET:
            return _grant_forget(act, card)
        if card.proposal.reason == Reason.GUARD:
            return _grant_guards(act, card, lock=lock)
        return _accept(act, card, lock=lock, wording=wording, project_only=project_only)


def keep_both(person: Person, proposal_id: UUID, *, seen: str, key: str = "", lock: bool = False) -> Done:
    """Accept a proposal and retire nothing. If a rule holds its key, it takes `key` instead, or goes without."""
    refuse_credentials(key)
    key = clean_key(key)
    late = _late_clashes(person, [proposal_id])
    with ruling(person) as act:
        card = _recheck(act, proposal_id, seen, late)
        proposal = card.proposal
        if proposal.reason in REQUESTS:
            raise Invalid(_("A request about a rule can only be accepted or rejected."))
        clashing = [rule for rule in card.retires if rule.scope.is_global or not proposal.scope.is_global]
        if not key and not any(inbox.has_key_of(rule, proposal) for rule in clashing):
            key = proposal.key
        normalised_key = normalise_key(key)
        rivals = rivals_of(_as_if(proposal, key=key))
        # Under one key only one fact is shown, even if the other is in another scope.
        beside = act.roles if proposal.scope.is_global else [proposal.scope_id, access.global_scope(person.user).pk]
        for holder in [
            *(r for r in rivals if normalised_key and r.normalised_key == normalised_key),
            *queries.rules_under(beside, [key]),
        ]:
            if holder.fingerprint != proposal.fingerprint:
                raise key_taken(holder)
        return _put_in_force(act, proposal, _as_if(proposal, key=key), rivals, lock=lock or proposal.was_locked)


def accept_together(person: Person, ids: Iterable[UUID]) -> Done:
    """Accept many proposals as one change. Cards that challenge a human fact are skipped: each needs its own look."""
    late = _late_clashes(person, ids := list(ids))
    with ruling(person) as act:
        done = Done(act.change.id)
        for proposal in act.facts(ids):
            proposal.refresh_from_db()
            [card] = inbox.cards(person.user, [proposal], late)
            if proposal.state != State.PENDING or proposal.reason in REQUESTS or card.challenges_human:
                done.skipped.append(proposal)
                continue
            one = _accept(act, card, lock=False, wording=None, project_only=False)
            done.facts += one.facts
            done.retired += one.retired
        return done


def reject(person: Person, ids: Iterable[UUID], *, note: str = "") -> Done:
    """Turn proposals down. An agent that writes the same text again is refused, and shown `note`."""
    note = clean_note(note)

    def turn_down(act: Ruling, fact: Fact) -> None:
        act.change.update(fact, Event.Kind.REJECTED, note=note, state=State.REJECTED, verdict_note=note, **act.signed())

    return apply_to_facts(person, ids, _is_pending, turn_down)


def snooze(person: Person, ids: Iterable[UUID], *, until: datetime | None) -> Done:
    """Hide proposals until then; None brings them back now."""
    return apply_to_facts(
        person, ids, _is_pending, lambda act, f: act.change.update(f, Event.Kind.SNOOZED, snoozed_until=until)
    )


def _is_pending(fact: Fact) -> bool:
    return fact.state == State.PENDING


def _late_clashes(person: Person, ids: list[UUID]) -> late_clashes.Clashes:
    proposals = Fact.objects.filter(pk__in=ids, state=State.PENDING, scope__memberships__user=person.user)
    return late_clashes.find(person.user, list(proposals.select_related("scope")))


def _recheck(act: Ruling, proposal_id: UUID, seen: str, late: late_clashes.Clashes) -> Card:
    [proposal] = act.facts([proposal_id])
    if not _is_pending(proposal):
        raise Stale(_("This proposal has already been decided."), code="already_decided")
    [card] = inbox.cards(act.change.actor.user, [proposal], late)
    if card.seen != seen:
        raise Stale(_("The rule that this proposal challenges has changed. Look at it again."))
    return card


def _own_wording(person: Person, proposal_id: UUID, content: str | None) -> tuple[Claim, EmbeddedText] | None:
    """The person's wording of a proposal, if it differs, embedded before the lock is taken."""
    if content is None:
        return None
    proposal = find(person, proposal_id)
    if content.replace("\r\n", "\n").strip() == proposal.content:
        return None
    return ready(replace(claim_of(proposal), content=content))


def _accept(
    act: Ruling, card: Card, *, lock: bool, wording: tuple[Claim, EmbeddedText] | None, project_only: bool
) -> Done:
    proposal, retiring = card.proposal, card.retires
    # It takes over the key of the rule it replaces, so that the key stays guarded.
    keys = (rule.key for rule in retiring if rule.key and (not proposal.key or inbox.has_key_of(rule, proposal)))
    target = _as_if(proposal, key=next(keys, proposal.key))
    if excepted := card.global_rules if project_only or card.from_teammate else []:
        retiring = [rule for rule in retiring if rule not in excepted]
    elif card.global_rules:
        target.scope = access.global_scope(act.change.actor.user)
    rivals = [rival for rival in rivals_of(target) if rival not in retiring]
    if unseen := [rival for rival in rivals if rival.is_human and rival.fingerprint != proposal.fingerprint]:
        # The key it would take belongs to a rule that the card didn't show; it goes without instead.
        rivals, target.key, target.normalised_key = [rival for rival in rivals if rival not in unseen], "", ""
    retiring, lock = [*retiring, *rivals], lock or card.keeps_lock

    if wording is None:
        done = _put_in_force(act, proposal, target, retiring, lock=lock)
    else:
        done = _put_reworded_in_force(act, proposal, target, retiring, wording, lock=lock)
    for rule in excepted:
        act.change.grant_exception(done.facts[0], rule.pk)
    return done


def _put_reworded_in_force(
    act: Ruling, proposal: Fact, target: Fact, retiring: list[Fact], wording: tuple[Claim, EmbeddedText], *, lock: bool
) -> Done:
    claim, prepared = wording
    edited = act.change.draft(target.scope, replace(claim, key=target.key))
    twins = [rival for rival in rivals_of(edited) if rival not in (*retiring, proposal)]
    enact(act, edited, [*retiring, *twins], lock=lock, prepared=prepared)
    superseded = {"state": State.SUPERSEDED, "superseded_by_id": edited.pk}
    act.change.update(proposal, Event.Kind.ACCEPTED, note="", detail={"edited": True}, **superseded, **act.signed())
    act.change.cite(edited, citations_of(proposal))
    return Done(act.change.id, [edited], retiring)


def _put_in_force(act: Ruling, proposal: Fact, target: Fact, retiring: list[Fact], *, lock: bool) -> Done:
    fields = retire_and_inherit(act, target, retiring, lock=lock)
    fields |= {"state": State.ACTIVE, "scope": target.scope, "key": target.key, "snoozed_until": None}
    act.change.update(proposal, Event.Kind.ACCEPTED, **fields)
    return Done(act.change.id, [proposal], retiring)


def _as_if(proposal: Fact, *, key: str) -> Fact:
    """A stand-in for the proposal as it will be, so that its own row still shows how it was."""
    return Fact(
        pk=proposal.pk,
        scope=proposal.scope,
        fingerprint=proposal.fingerprint,
        key=key,
        normalised_key=normalise_key(key),
        guards=proposal.guards,
    )


def _grant_forget(act: Ruling, card: Card) -> Done:
    for rule in card.retires:
        act.change.update(rule, Event.Kind.DELETED, state=State.DELETED, **act.signed())
    act.change.update(card.proposal, Event.Kind.ACCEPTED, state=State.ARCHIVED, **act.signed())
    return Done(act.change.id, [card.proposal], card.retires)


def _grant_guards(act: Ruling, card: Card, *, lock: bool) -> Done:
    if not card.retires:
        raise Stale(_("The rule that these guards are for is no longer in force."))
    act.change.update(card.proposal, Event.Kind.ACCEPTED, state=State.ARCHIVED, **act.signed())
    rule = card.retires[0]
    guarded = act.change.draft(rule.scope, replace(claim_of(rule), guards=tuple(card.proposal.guards)))
    enact(act, guarded, [rule], lock=lock, prepared=None)
    act.change.cite(guarded, citations_of(rule))
    return Done(act.change.id, [guarded], [rule])
