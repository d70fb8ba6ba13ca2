"""What a person does to facts in force: add, correct, lock, confirm, delete and restore."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal
from uuid import UUID

from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.text import visible
from ledger.actions.change import ON_NO_BRANCH
from ledger.actions.recheck import citations_of
from ledger.actions.replacing import enact, ended_with, guards_after, insert, retire_and_inherit, rivals_of, suspend_for
from ledger.actions.ruling import Done, Ruling, apply_to_facts, ruling
from ledger.actors import Person
from ledger.claims import Claim, Expiry, Guard, claim_of, clean_note
from ledger.errors import KeyTaken, NotFound, Stale
from ledger.gate.screening import EmbeddedText, prepare
from ledger.language.identifiers import differ_in_case
from ledger.models import LIVE_STATES, Event, Fact, Level, Scope, State
from ledger.reads import exceptions, queries, versions
from ledger.vocabulary import RANK

_UNSIGNED = {"decided_by_id": None, "decided_at": None}


def add(person: Person, scope: Scope, claim: Claim, *, lock: bool = False, keep_guards: bool | None = None) -> Done:
    """State a fact. It replaces its key's holder, keeping a lock. The same words, if already there, are promoted.

    Here and below, `keep_guards` answers `GuardsUndecided`, which is raised when a guarded rule's words would change.
    """
    claim, prepared = clean_and_embed(claim)
    with ruling(person) as act:
        act.check(scope.pk)
        fact = act.change.draft(scope, claim)
        rivals = rivals_of(fact)
        same = next((r for r in rivals if r.fingerprint == fact.fingerprint and r.state == State.ACTIVE), None)
        if same and not same.side_branch and _adds_nothing(fact, same):
            level = Level.LOCKED if lock or same.level == Level.LOCKED else Level.CONFIRMED
            if same.level != level:
                _set_level(act, same, level)
            return Done(act.change.id, [same])
        if same:  # The same words keep what was known about them.
            # A branch's key may have another value outside it, which the person didn't ask to replace.
            holders = queries.active([scope.pk]).filter(normalised_key=same.normalised_key, side_branch="")
            if not (fact.normalised_key or holders.exclude(pk=same.pk).exists()):
                fact.key, fact.normalised_key = same.key, same.normalised_key
            if same.is_human and not fact.until:
                fact.until, fact.expires_at = same.until, same.expires_at
            fact.tags, fact.paths = (
                list(dict.fromkeys([*same.tags, *fact.tags]))[: limits.TAGS],
                fact.paths or same.paths,
            )
            fact.error_text = fact.error_text or same.error_text
        suspended = suspend_for(fact, rivals)
        fact.guards = guards_after(fact, [*rivals, *ended_with(fact, rivals, suspended)], suspended, keep_guards)
        enact(act, fact, rivals, lock=lock, prepared=prepared, suspending=suspended)
        act.change.cite(fact, [*claim.evidence, *(citations_of(same) if same else ())])
        return Done(act.change.id, [fact], [old for old in rivals if old not in suspended], suspended=suspended)


def revise(
    person: Person,
    fact_id: UUID,
    *,
    content: str | None = None,
    key: str | None = None,
    error_text: str | None = None,
    tags: Iterable[str] | None = None,
    paths: Iterable[str] | None = None,
    guards: Iterable[Guard] | None = None,
    expiry: Expiry | Literal[False] | None = None,
    scope: Scope | None = None,
    replace_holder: bool = False,
    keep_guards: bool | None = None,
) -> Done:
    """Correct a fact's text, labels, guards or scope, as a new version. Raises `KeyTaken` if its key is taken.

    What is None stays as it is. An `expiry` of False takes its last day away. New words with a first last day are a
    replacement for that long, and so suspend a rule.
    """
    texts = (("content", content), ("key", key), ("error_text", error_text))
    changes: dict[str, Any] = {name: text for name, text in texts if text is not None}
    lists = (("tags", tags), ("paths", paths), ("guards", guards))
    changes |= {name: tuple(items) for name, items in lists if items is not None}
    before = find(person, fact_id)
    # The same day, read again in another zone, would end at another moment, or be over already.
    if expiry is not None and not (expiry and expiry.day == before.until):
        changes["expiry"] = expiry or None
    # What a claim holds of a fact never changes, so the new version can be embedded before the lock is taken.
    claim, prepared = clean_and_embed(replace(claim_of(before), **changes))
    with ruling(person) as act:
        [old] = act.facts([fact_id])
        if old.state != State.ACTIVE:
            raise Stale(_("This fact is no longer in force."))
        scope = scope or old.scope
        act.check(scope.pk)
        if claim == claim_of(old) and scope == old.scope:
            return Done(act.change.id, skipped=[old])
        fact = act.change.draft(scope, claim)
        rivals = [rival for rival in rivals_of(fact) if rival != old]
        if not replace_holder:
            _refuse_taken_key(fact, rivals)
        may_come_back = not old.expires_at and scope == old.scope
        suspended = suspend_for(fact, [old, *rivals] if may_come_back else rivals)
        if guards is None:
            fact.guards = []
            ended = ended_with(fact, [old, *rivals], suspended)
            fact.guards = guards_after(fact, [old, *rivals, *ended], suspended, keep_guards)
        enact(act, fact, [old, *rivals], prepared=prepared, suspending=suspended)
        act.change.cite(fact, citations_of(old))
        return Done(act.change.id, [fact], [one for one in (old, *rivals) if one not in suspended], suspended=suspended)


def move(
    person: Person, ids: Iterable[UUID], scope: Scope, *, replace_holder: bool = False, keep_guards: bool | None = None
) -> Done:
    """Give facts a new version in another scope, at their level and on their branch.

    Raises `KeyTaken` if a key is taken there.
    """
    with ruling(person) as act:
        act.check(scope.pk)
        done = Done(act.change.id)
        for old in act.facts(ids):
            if old.state != State.ACTIVE or old.scope_id == scope.pk or old in done.retired:
                done.skipped.append(old)
                continue
            if old.side_branch and not scope.is_project:
                done.skipped.append(old)
                done.why = _("A branch's fact can move only to a project. Confirm it first to make it hold everywhere.")
                continue
            claim = replace(claim_of(old), origin=old.origin, position=old.position, observed_at=old.observed_at)
            author = {} if old.is_human else {"user": old.user, "agent": old.agent, "seen_count": old.seen_count}
            on_branch = {name: getattr(old, name) for name in ON_NO_BRANCH} if scope.is_project else {}
            fact = act.change.draft(scope, claim, **author, **on_branch)
            rivals = rivals_of(fact)
            if any(RANK[rival.level] > RANK[old.level] for rival in rivals):
                done.skipped.append(old)  # It must not replace a fact of a higher level.
                continue
            if not replace_holder:
                _refuse_taken_key(fact, rivals)
            suspended = suspend_for(fact, rivals)
            fact.guards = guards_after(fact, rivals, suspended, keep_guards)
            fields = retire_and_inherit(act, fact, [old, *rivals], lock=False, suspending=suspended)
            fields |= {"state": State.ACTIVE, "level": old.level}
            insert(act, fact, fields if old.is_human else fields | _UNSIGNED)
            act.change.cite(fact, citations_of(old))
            for span in old.withdrawals.filter(end=None) if scope.is_project else ():
                act.change.withdraw(fact, span.branch)
            done.facts.append(fact)
            done.retired += [old, *(rival for rival in rivals if rival not in suspended)]
            done.suspended += suspended
        return done.settled()


def lock(person: Person, ids: Iterable[UUID]) -> Done:
    return _promote(person, ids, (Level.OBSERVED, Level.CONFIRMED), Level.LOCKED)


def unlock(person: Person, ids: Iterable[UUID]) -> Done:
    return _promote(person, ids, (Level.LOCKED,), Level.CONFIRMED)


def confirm(person: Person, ids: Iterable[UUID]) -> Done:
    return _promote(person, ids, (Level.OBSERVED,), Level.CONFIRMED)


def delete(person: Person, ids: Iterable[UUID], *, note: str = "") -> Done:
    """Take facts out of force. Agents can't write the same text again until it is restored."""
    note = clean_note(note)

    def take_out(act: Ruling, fact: Fact) -> None:
        # Or a project's maintainer could restore an exception that the organisation has taken away.
        for exception in exceptions.held_by([fact]).get(fact.pk, []) if fact.is_human else ():
            if exception.rule.scope.is_organisation and not exceptions.beyond(person.user, [exception.rule_id]):
                act.change.end_exception(exception)
        act.change.update(fact, Event.Kind.DELETED, note=note, state=State.DELETED, verdict_note=note, **act.signed())

    return apply_to_facts(person, ids, lambda fact: fact.state in (State.ACTIVE, State.ARCHIVED), take_out)


def restore(
    person: Person, ids: Iterable[UUID], *, replace_holder: bool = False, keep_guards: bool | None = None
) -> Done:
    """Bring facts back: to force, or for proposals to the inbox. An old version returns as a new one.

    Raises `KeyTaken`, changing nothing, if another fact holds one of their keys and `replace_holder` is off.
    """
    with ruling(person) as act:
        done = Done(act.change.id)
        for fact in act.facts(ids):
            fact.refresh_from_db()
            if fact.erased_at or fact.state in LIVE_STATES:
                done.skipped.append(fact)
            elif fact.level == Level.INFERRED:
                reopen = {"state": State.PENDING, "superseded_by_id": None, **_UNSIGNED}
                if fact.state == State.SUPERSEDED:
                    done.skipped.append(fact)
                    continue
                act.change.update(fact, Event.Kind.RESTORED, note="", verdict_note="", **reopen)
                done.facts.append(fact)
            else:
                _restore_to_force(act, fact, done, replace_holder, keep_guards)
        return done.settled()


def clean_and_embed(claim: Claim) -> tuple[Claim, EmbeddedText]:
    claim = claim.cleaned()
    return claim, prepare([claim.content], [claim.key])[0]


def find(person: Person, fact_id: UUID) -> Fact:
    """A fact as it stands before any lock is taken."""
    if not (fact := Fact.objects.filter(pk=fact_id, scope__memberships__user=person.user).first()):
        raise NotFound(_("No fact has this id."))
    return fact


def _adds_nothing(fact: Fact, same: Fact) -> bool:
    return (
        fact.normalised_key in ("", same.normalised_key)
        and set(fact.tags) <= set(same.tags)
        and fact.paths in ([], same.paths)
        # A person's rule doesn't inherit a last day that an agent set.
        and (fact.until == same.until or (not fact.until and same.is_human))
        and all(guard in same.guards for guard in fact.guards)
        and not differ_in_case(fact.content, same.content)
    )


def _promote(person: Person, ids: Iterable[UUID], from_levels: tuple[Level, ...], level: Level) -> Done:
    with ruling(person) as act:
        done = Done(act.change.id)
        for fact in act.facts(ids):
            if fact.state != State.ACTIVE or fact.level not in from_levels or fact in done.retired:
                done.skipped.append(fact)
            elif fact.side_branch:  # A rule is the whole project's, and until now this was one branch's.
                _restate(act, fact, done, lock=level == Level.LOCKED, replace_holder=None)
            else:
                _set_level(act, fact, level)
                done.facts.append(fact)
        return done.settled()


def _set_level(act: Ruling, fact: Fact, level: Level) -> None:
    if level == Level.LOCKED:
        kind = Event.Kind.LOCKED
    else:
        kind = Event.Kind.UNLOCKED if fact.level == Level.LOCKED else Event.Kind.CONFIRMED
    act.change.update(fact, kind, note="", level=level, **act.signed())


def _restore_to_force(act: Ruling, fact: Fact, done: Done, replace_holder: bool, keep_guards: bool | None) -> None:
    is_locked = fact.level == Level.LOCKED
    if fact.state == State.SUPERSEDED:
        return _restate(act, fact, done, lock=is_locked, replace_holder=replace_holder, keep_guards=keep_guards)
    rivals, latest = rivals_of(fact), versions.latest_of(fact)
    if not replace_holder:
        _refuse_taken_key(fact, [rival for rival in rivals if rival != latest])
    if guards_after(fact, [latest, *rivals], keep=keep_guards) != fact.guards:  # A version's guards never change.
        return _restate(act, fact, done, lock=is_locked, replace_holder=True, keep_guards=keep_guards)
    rivals = _with_latest(act, fact, latest, rivals)
    # It comes back at the level it had, unless it takes the place of a person's fact.
    takes_over = any(rival.is_human for rival in rivals)
    fields = retire_and_inherit(act, fact, rivals, lock=is_locked)
    fields["level"] = fields["level"] if takes_over else fact.level
    back = {"state": State.ACTIVE, "superseded_by_id": None, "verdict_note": ""}
    act.change.update(fact, Event.Kind.RESTORED, note="", **back, **fields)
    done.facts.append(fact)
    done.retired.extend(rivals)


def _restate(
    act: Ruling, old: Fact, done: Done, *, lock: bool, replace_holder: bool | None, keep_guards: bool | None = None
) -> None:
    """Put a fact's text in force as its latest version. `replace_holder=None` replaces only an agent's fact."""
    latest = versions.latest_of(old)
    claim = replace(
        claim_of(old),
        key=latest.key or old.key,
        tags=tuple(dict.fromkeys([*latest.tags, *old.tags]))[: limits.TAGS],
        guards=tuple(latest.guards if latest.is_human and latest.fingerprint == old.fingerprint else old.guards),
    )
    fact = act.change.draft(old.scope, claim)
    rivals = rivals_of(fact)
    if replace_holder is None:
        replace_holder = not any(rival.is_human for rival in rivals)
    if not replace_holder:  # Its own later version is what it is meant to replace.
        _refuse_taken_key(fact, [rival for rival in rivals if rival != latest])
    fact.guards = guards_after(fact, [latest, *rivals], keep=keep_guards)
    rivals = _with_latest(act, fact, latest, rivals)
    enact(act, fact, rivals, lock=lock, prepared=None)
    act.change.cite(fact, [*citations_of(old), *citations_of(latest)])
    done.facts.append(fact)
    done.retired.extend(rivals)


def _with_latest(act: Ruling, fact: Fact, latest: Fact, rivals: list[Fact]) -> list[Fact]:
    """What has to be retired for `fact`, which takes over from the `latest` version whether or not that is in force."""
    if latest == fact or latest in rivals:
        return rivals
    act.check(latest.scope_id)
    if latest.state in LIVE_STATES:
        return [latest, *rivals]
    act.change.update(latest, Event.Kind.SUPERSEDED, superseded_by_id=fact.pk, suspended_by_id=None)
    fact.supersedes_id = latest.pk
    return rivals


def _refuse_taken_key(fact: Fact, rivals: list[Fact]) -> None:
    for rival in rivals:
        if rival.fingerprint != fact.fingerprint:
            raise key_taken(rival)


def key_taken(holder: Fact) -> KeyTaken:
    message = _("The key %(key)s is held by another fact: “%(text)s”")
    return KeyTaken(message % {"key": holder.key, "text": visible(holder.content)[:200]})
