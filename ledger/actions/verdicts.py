"""A person's verdicts on proposals. Each rechecks its card under the lock, and raises `Stale` if it has changed."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, TypedDict, Unpack
from uuid import UUID

from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.text import normalise_key
from ledger import inbox
from ledger.actions.person import clean_and_embed, find, key_taken
from ledger.actions.recheck import citations_of
from ledger.actions.replacing import enact, ended_with, guards_after, retire_and_inherit, rivals_of, suspend_for
from ledger.actions.ruling import Done, Ruling, apply_to_facts, ruling
from ledger.actors import Person
from ledger.claims import Claim, Expiry, Guard, claim_of, clean_key, clean_note, refuse_credentials
from ledger.errors import ClashUndecided, Forbidden, Invalid, Stale
from ledger.gate import late_clashes, mutual_clashes
from ledger.gate.screening import EmbeddedText
from ledger.inbox import Card
from ledger.models import REQUESTS, Event, Fact, Reason, Scope, State
from ledger.reads import queries
from ledger.scopes import access


class Edits(TypedDict, total=False):
    """The rule as the person wants it. With all of `_TERMS`, later changes to the proposal are ignored."""

    content: str
    paths: tuple[str, ...]
    tags: tuple[str, ...]
    expiry: Expiry | None
    guards: tuple[Guard, ...]


_TERMS = {"paths", "tags", "expiry", "guards"}


def accept(
    person: Person,
    proposal_id: UUID,
    *,
    seen: str,
    lock: bool = False,
    project_only: bool = False,
    lift: bool = False,
    replace_suspects: bool | None = None,
    keep_guards: bool | None = None,
    **edits: Unpack[Edits],
) -> Done:
    """Put a card's rule in force, from now, in the place of its `retires`. `seen` is the card's, as drawn.

    Replacing a locked rule keeps the lock. The proposal takes the scope of a global or an organisation's rule that it
    replaces, unless `project_only` makes it an exception to that rule. `lift` makes it the organisation's in any case.
    A choice that the card asks for and that is None raises `Undecided`.
    """
    prepared = _embed_edited(person, proposal_id, edits)
    late = _late_clashes(person, [proposal_id])
    with ruling(person) as act:
        card = _recheck(act, proposal_id, seen, late, edits)
        if card.proposal.reason == Reason.FORGET:
            return _grant_forget(act, card)
        claim = _edited(card, edits)
        if card.proposal.reason == Reason.GUARD:
            return _grant_guards(act, card, claim, lock=lock, prepared=prepared)
        if card.suspects and replace_suspects is None:
            raise ClashUndecided(_("This clash is only suspected. Does the proposal replace the rule?"))
        card = card if replace_suspects else card.sparing(card.suspects)
        choices: dict[str, Any] = {"lock": lock, "project_only": project_only, "lift": lift, "keep_guards": keep_guards}
        return _accept(act, card, replace(claim, key=_inherited_key(card)), prepared, **choices)


def keep_both(
    person: Person, proposal_id: UUID, *, seen: str, key: str = "", lock: bool = False, **edits: Unpack[Edits]
) -> Done:
    """Accept a proposal beside the rules it clashes with. If one holds its key, it takes `key`, or goes without."""
    refuse_credentials(key)
    key = clean_key(key)
    prepared = _embed_edited(person, proposal_id, edits)
    late = _late_clashes(person, [proposal_id])
    with ruling(person) as act:
        card = _recheck(act, proposal_id, seen, late, edits)
        proposal = card.proposal
        if proposal.reason in REQUESTS:
            raise Invalid(_("A request about a rule can only be accepted or rejected."))
        clashing = [rule for rule in card.retires if rule.scope == proposal.scope or proposal.scope.is_project]
        if not key and not any(inbox.has_key_of(rule, proposal) for rule in clashing):
            key = proposal.key
        claim = replace(_edited(card, edits), key=key)
        # Under one key only one fact is shown, even if the other is in another scope.
        beside = [scope.pk for scope in access.scopes_of(person) if access.are_seen_together(scope, proposal.scope)]
        holders = queries.active([proposal.scope_id]).filter(normalised_key=normalise_key(key), side_branch="")
        for holder in [*holders.exclude(normalised_key=""), *queries.rules_under(beside, [key])]:
            if holder.fingerprint != proposal.fingerprint:
                raise key_taken(holder)
        twins = [r for r in card.retires if (r.scope_id, r.fingerprint) == (proposal.scope_id, proposal.fingerprint)]
        return _accept(act, replace(card, retires=twins), claim, prepared, lock=lock)


def accept_together(
    person: Person,
    ids: Iterable[UUID],
    *,
    shown: Mapping[UUID, str] | None = None,
    guards: Mapping[UUID, Iterable[Guard]] | None = None,
) -> Done:
    """Accept many proposals as one change. `guards` are ones that the person chose to add.

    A card is skipped, since it needs a look of its own, if it challenges a rule or one that was just accepted, or if
    its `inbox.terms` are not those in `shown`.
    """
    waiting = _waiting(person, ids := list(ids))
    late, mutual = late_clashes.find(person.user, waiting), mutual_clashes.find(waiting)
    with ruling(person) as act:
        done, accepted = Done(act.change.id), set[UUID]()
        for proposal in act.facts(ids):
            proposal.refresh_from_db()
            [card] = inbox.cards(person.user, [proposal], late)
            clashes = card.challenges_human or card.suspects or accepted & mutual.get(proposal.pk, set())
            if not _is_pending(proposal) or proposal.reason in REQUESTS or clashes or _is_unseen(proposal, shown):
                done.skipped.append(proposal)
                continue
            added = tuple((guards or {}).get(proposal.pk, ()))
            claim = _edited(card, {"guards": (*card.claim.guards, *added)})
            one = _accept(act, card, replace(claim, key=_inherited_key(card)), None)
            accepted.add(proposal.pk)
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


def _is_unseen(proposal: Fact, shown: Mapping[UUID, str] | None) -> bool:
    """A batch can be longer than its card. A line that the card left out may be accepted, but not with guards."""
    if shown is None:
        return False
    return shown[proposal.pk] != inbox.terms(proposal) if proposal.pk in shown else bool(proposal.guards)


def _waiting(person: Person, ids: list[UUID]) -> list[Fact]:
    proposals = Fact.objects.filter(state=State.PENDING, scope__memberships__user=person.user)
    found = proposals.select_related("scope").in_bulk(ids)
    return [found[pk] for pk in dict.fromkeys(ids) if pk in found]


def _late_clashes(person: Person, ids: list[UUID]) -> late_clashes.Clashes:
    return late_clashes.find(person.user, _waiting(person, ids))


def _recheck(act: Ruling, proposal_id: UUID, seen: str, late: late_clashes.Clashes, edits: Edits) -> Card:
    [proposal] = act.facts([proposal_id])
    if not _is_pending(proposal):
        raise Stale(_("This proposal has already been decided."), code="already_decided")
    [card] = inbox.cards(act.change.actor.user, [proposal], late)
    if card.awaits_organisation:
        raise Forbidden(_("This challenges an organisation's rule, so the organisation's maintainers decide it."))
    if card.seen.partition(".")[0] != seen.partition(".")[0]:
        raise Stale(_("The rule that this proposal challenges has changed. Look at it again."))
    if card.seen != seen and not edits.keys() >= _TERMS:
        raise Stale(_("This proposal has changed since it was shown. Look at it again."))
    return card


def _embed_edited(person: Person, proposal_id: UUID, edits: Edits) -> EmbeddedText | None:
    """The person's own words, embedded before the lock is taken."""
    proposal = find(person, proposal_id)
    if (content := edits.get("content", proposal.content)) == proposal.content:
        return None
    return clean_and_embed(Claim(content, proposal.key))[1]


def _edited(card: Card, edits: Edits) -> Claim:
    claim = replace(card.claim, **edits)
    return claim if claim == card.claim else claim.cleaned()


def _inherited_key(card: Card) -> str:
    """It takes over the key of the rule it replaces, so that the key stays guarded."""
    proposal = card.proposal
    keys = (rule.key for rule in card.retires if rule.key and (not proposal.key or inbox.has_key_of(rule, proposal)))
    return next(keys, proposal.key)


def _accept(
    act: Ruling,
    card: Card,
    claim: Claim,
    prepared: EmbeddedText | None,
    *,
    lock: bool = False,
    project_only: bool = False,
    lift: bool = False,
    keep_guards: bool | None = None,
) -> Done:
    proposal = card.proposal
    scope, excepted = _destination(act, card, project_only=project_only, lift=lift)
    fact = _draft(act, scope, claim, proposal)
    named = [rule for rule in card.retires if rule not in excepted]
    displaced = [*named, *_unnamed_rivals(fact, [proposal, *named])]
    suspended = suspend_for(fact, displaced)
    retired = [old for old in displaced if old not in suspended]
    # The card showed the guards of a rule in the same words as its own, so the claim has those that stay.
    ended = ended_with(fact, displaced, suspended)
    reworded = [old for old in (*displaced, *ended) if old.fingerprint != proposal.fingerprint]
    fact.guards = guards_after(fact, reworded, suspended, keep_guards)
    fact.tags = list(dict.fromkeys([*fact.tags, *(tag for old in retired if old.is_human for tag in old.tags)]))
    del fact.tags[limits.TAGS :]
    lock = lock or card.keeps_lock

    detail = {"excepted": True} if excepted else {}
    if replace(claim_of(fact), key=proposal.key) == claim_of(proposal):
        fields = retire_and_inherit(act, proposal, displaced, lock=lock, suspending=suspended)
        fields |= {"state": State.ACTIVE, "scope": scope, "key": fact.key, "snoozed_until": None}
        act.change.update(fact := proposal, Event.Kind.ACCEPTED, detail=detail, **fields)
    else:  # A new version, so that the proposal stays as it was for an undo.
        enact(act, fact, displaced, lock=lock, prepared=prepared, suspending=suspended)
        superseded = {"state": State.SUPERSEDED, "superseded_by_id": fact.pk, **act.signed()}
        is_edited = replace(claim, key=proposal.key) != replace(card.claim, key=proposal.key)
        act.change.update(proposal, Event.Kind.ACCEPTED, note="", detail=detail | {"edited": is_edited}, **superseded)
        act.change.cite(fact, citations_of(proposal))
    for rule in excepted:
        act.change.grant_exception(fact, rule.pk)
    return Done(act.change.id, [fact], retired, suspended=suspended)


def _destination(act: Ruling, card: Card, *, project_only: bool, lift: bool) -> tuple[Scope, list[Fact]]:
    """The scope that a proposal goes into, and the wider rules to which it is an exception there."""
    project = card.proposal.scope
    if project_only:
        return project, [*card.organisation_rules, *card.global_rules]
    if lift or card.organisation_rules:
        if not (organisation := project.organisation if lift else card.organisation_rules[0].scope):
            raise Invalid(_("This project is in no organisation."))
        act.check(organisation.pk)
        return organisation, card.global_rules
    if card.global_rules and not card.from_teammate:
        return access.global_scope(act.change.actor.user), []
    return project, card.global_rules


def _draft(act: Ruling, scope: Scope, claim: Claim, proposal: Fact) -> Fact:
    """The agent stays the author unless the person changed the text."""
    if claim.content != proposal.content:
        return act.change.draft(scope, claim)
    author = {name: getattr(proposal, name) for name in ("user", "agent", "batch_id", "observed_at", "seen_count")}
    return act.change.draft(scope, replace(claim, origin=proposal.origin, position=proposal.position), **author)


def _unnamed_rivals(fact: Fact, named: list[Fact]) -> list[Fact]:
    """The other facts that `fact` retires. It is never a person's rule, since the card didn't show that."""
    rivals = [rival for rival in rivals_of(fact) if rival not in named]
    if not (rule := next((rival for rival in rivals if rival.is_human), None)):
        return rivals
    if rule.fingerprint == fact.fingerprint:
        raise Invalid(_("Another rule already has these words. Change them, or reject the proposal."))
    fact.key = fact.normalised_key = ""  # That rule has the key, so it goes without.
    return _unnamed_rivals(fact, named)


def _grant_forget(act: Ruling, card: Card) -> Done:
    for rule in card.retires:
        act.change.update(rule, Event.Kind.DELETED, state=State.DELETED, **act.signed())
    act.change.update(card.proposal, Event.Kind.ACCEPTED, state=State.ARCHIVED, **act.signed())
    return Done(act.change.id, [card.proposal], card.retires)


def _grant_guards(act: Ruling, card: Card, claim: Claim, *, lock: bool, prepared: EmbeddedText | None) -> Done:
    if not card.retires:
        raise Stale(_("The rule that these guards are for is no longer in force."))
    act.change.update(card.proposal, Event.Kind.ACCEPTED, state=State.ARCHIVED, **act.signed())
    rule = card.retires[0]
    guarded = act.change.draft(rule.scope, claim.cleaned())
    retired = [rule, *_unnamed_rivals(guarded, [rule])]
    enact(act, guarded, retired, lock=lock, prepared=prepared)
    act.change.cite(guarded, citations_of(rule))
    return Done(act.change.id, [guarded], retired)
