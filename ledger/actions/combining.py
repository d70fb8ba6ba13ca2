"""Moves one project's rows into another, so that no key or statement is in force twice."""

from collections import defaultdict
from typing import Any

from django.db.models import Q

from ledger.actions.replacing import guards_after, retire_and_inherit
from ledger.actions.ruling import Ruling
from ledger.language.identifiers import differ_in_case
from ledger.models import (
    ActiveDay,
    Batch,
    Episode,
    Event,
    Fact,
    Firing,
    LensRecord,
    Level,
    Miss,
    Reason,
    RuleException,
    Scope,
    State,
)
from ledger.runtime import signals
from ledger.vocabulary import HUMAN_LEVELS, RANK


def combine(act: Ruling, source: Scope, target: Scope) -> list[Fact]:
    """Returns the facts that now wait in the inbox.

    Of two facts under one key the higher level stays in force, and the target's on a tie. A member who doesn't
    adjudicate `target` changes none of its facts, and their own rules become proposals.
    """
    decides = target.pk in act.scope_ids
    held = []
    for proposal in source.facts.filter(state=State.PENDING):  # So that the target's inbox and digest count it as new.
        act.change.log(target.pk, Event.Kind.PROPOSED, fact=proposal, detail={"why": "merge"})
    for incoming, standing in _colliding_pairs(source, target):
        if incoming.state != State.ACTIVE or standing.state != State.ACTIVE:
            continue
        if incoming.side_branch:
            older, newer = sorted([incoming, standing], key=lambda fact: fact.observed_at)
            act.change.retire(older, newer)
        elif incoming.fingerprint != standing.fingerprint:
            loser = standing if decides and RANK[incoming.level] > RANK[standing.level] else incoming
            held.append(_hold(act, loser, Reason.KEY_CONFLICT))
        elif decides:
            _keep_once(act, incoming, standing)
        elif standing.is_human or not incoming.is_human:
            act.change.retire(incoming, standing)
    if not decides:
        held += _withdraw_decisions(act, source)
    for model in (Fact, Episode, Batch, LensRecord, Firing, Miss, RuleException):
        model.objects.filter(scope=source).update(scope=target)
    source.branch_copies.all().delete()  # Each clone reports its branches again.
    _add_activity(source, target)
    signals.merging.send(sender=Scope, source=source, target=target)
    return held


def _colliding_pairs(source: Scope, target: Scope) -> list[tuple[Fact, Fact]]:
    """Pairs on one branch of the two projects that share a key, then those with the same words and at most one key."""
    active = Fact.objects.filter(state=State.ACTIVE)

    def shared(own: Scope, other: Scope) -> list[Fact]:
        others = active.filter(scope=other)
        same_key = Q(normalised_key__in=others.exclude(normalised_key="").values("normalised_key"))
        return list(active.filter(same_key | Q(fingerprint__in=others.values("fingerprint")), scope=own))

    arriving, holders, same_text = shared(source, target), {}, defaultdict(list)
    for fact in shared(target, source):
        holders[fact.side_branch, fact.normalised_key] = fact
        same_text[fact.side_branch, fact.fingerprint].append(fact)
    keyed = [
        (fact, holder)
        for fact in arriving
        if fact.normalised_key and (holder := holders.get((fact.side_branch, fact.normalised_key)))
    ]
    return keyed + [
        (fact, twin)
        for fact in arriving
        for twin in same_text[fact.side_branch, fact.fingerprint]
        if not (fact.normalised_key and twin.normalised_key)
        and fact.paths == twin.paths
        and not differ_in_case(fact.content, twin.content)
    ]


def _keep_once(act: Ruling, incoming: Fact, standing: Fact) -> None:
    """The one that stays takes on the other's lock, guards and exceptions."""
    kept, twin = sorted([standing, incoming], key=lambda fact: (not fact.normalised_key, -RANK[fact.level]))
    if not twin.is_human:
        act.change.retire(twin, kept)
        return
    guards = guards_after(kept, [twin])
    fields: dict[str, Any] = retire_and_inherit(act, kept, [twin], lock=kept.level == Level.LOCKED)
    fields |= {"guards": guards, "supersedes_id": kept.supersedes_id or twin.pk}
    if not kept.is_human or not twin.until or (kept.until and twin.until > kept.until):
        fields |= {"until": twin.until, "expires_at": twin.expires_at}
    act.change.update(kept, Event.Kind.LOCKED if fields["level"] == Level.LOCKED else Event.Kind.CONFIRMED, **fields)


def _hold(act: Ruling, fact: Fact, reason: Reason) -> Fact:
    held = {"state": State.PENDING, "level": Level.INFERRED, "reason": reason}
    was_locked = fact.level == Level.LOCKED
    act.change.update(fact, Event.Kind.PROPOSED, note="", detail={"why": "merge"}, was_locked=was_locked, **held)
    return fact


def _withdraw_decisions(act: Ruling, source: Scope) -> list[Fact]:
    # What they turned down would otherwise be refused to the whole team's agents.
    for fact in source.facts.filter(state__in=(State.REJECTED, State.DELETED), erased_at=None):
        act.change.update(fact, Event.Kind.ARCHIVED, state=State.ARCHIVED)
    rules = source.facts.filter(state=State.ACTIVE, level__in=HUMAN_LEVELS)
    return [_hold(act, rule, Reason.DIRECTIVE) for rule in rules]


def _add_activity(source: Scope, target: Scope) -> None:
    days = {day.day: day for day in ActiveDay.objects.filter(scope=target)}
    for old in ActiveDay.objects.filter(scope=source):
        day = days.get(old.day) or ActiveDay(scope=target, day=old.day, pitfalls=0)
        day.pitfalls += old.pitfalls
        day.save()
    ActiveDay.objects.filter(scope=source).delete()
