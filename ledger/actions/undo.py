"""Takes changes back. Undoing is itself a change: the audit log and as-of answers keep what happened in between."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from flaremo_common.text import normalise_key, visible
from ledger.actions.change import STANDING, standing
from ledger.actions.ruling import Done, Ruling, ruling
from ledger.actors import Person
from ledger.errors import NotFound, Stale
from ledger.models import REQUESTS, Event, Fact, RuleException, State
from ledger.reads import versions

# A repeat may change why a proposal is held, and a snooze runs out; neither is a reason to refuse an undo.
_DECISIVE = ("state", "level", "scope_id", "key", "superseded_by_id", "suspended_by_id", "side_branch")
# Events from before there were branches lack it.
_UNRECORDED = {"side_branch": ""}
_COLUMNS = {column.attname: column for column in Fact._meta.fields}


@dataclass(eq=False)
class _Step:
    fact: Fact
    # None for a fact that the change created.
    before: dict[str, Any] | None
    after: dict[str, Any]
    # A person's action is undone whole or not at all. These are the ids of the facts that it tied to this one.
    ties: set[str] = field(default_factory=set)

    @property
    def goal(self) -> dict[str, Any]:
        return self.before or {"state": State.ARCHIVED, "supersedes_id": None, "superseded_by_id": None}

    @property
    def untouched(self) -> bool:
        now = standing(self.fact)
        return not self.fact.erased_at and all(
            now[name] == self.after.get(name, _UNRECORDED.get(name)) for name in _DECISIVE
        )


def undo(person: Person, changes: Iterable[UUID], *, spare: bool = False, keep: Collection[UUID] = ()) -> Done:
    """Put facts back as they were before `changes`; those they created are archived.

    If one has changed since, nothing is undone and `Stale` is raised. With `spare` it is left alone instead, along
    with whatever it replaced, and listed in `skipped`. So are the facts in `keep`.
    """
    with ruling(person) as act:
        steps = _steps(act, changes := list(changes))
        doable = _doable(act, steps, keep)
        blocked = set(steps) - set(doable)
        why = _why_not([step for step in steps if step in blocked])
        if why and not spare:
            raise Stale(why)
        coming_back = {str(step.fact.pk) for step in doable}
        # Those leaving force go first, to free their keys.
        for step in sorted(doable, key=lambda step: step.goal["state"] == State.ACTIVE):
            fields = {name: _COLUMNS[name].to_python(value) for name, value in step.goal.items() if name in STANDING}
            if step.goal["state"] not in (State.REJECTED, State.DELETED):
                fields["verdict_note"] = ""
            if not step.before and (earlier := step.after["supersedes_id"]) in coming_back:
                fields["superseded_by_id"] = UUID(earlier)  # The discarded wording stays in the fact's history.
            act.change.update(step.fact, Event.Kind.UNDONE, **fields)
        done = [step.fact for step in doable]
        skipped = [step.fact for step in steps if step.fact not in done]
        _reverse_exceptions(act, changes, skipped)
        return Done(act.change.id, done, skipped=skipped, why=why)


def _reverse_exceptions(act: Ruling, changes: list[UUID], skipped: list[Fact]) -> None:
    kinds = (Event.Kind.EXCEPTED, Event.Kind.UNEXCEPTED)
    events = Event.objects.filter(change__in=changes, kind__in=kinds, scope_id__in=act.scope_ids)
    for event in events.exclude(fact__in=skipped).order_by("-pk"):
        rows = RuleException.objects.filter(fact=event.fact_id).select_related("fact", "granted_by").order_by("-pk")
        if not (last := next((row for row in rows if str(row.rule_id) == event.detail.get("rule")), None)):
            continue
        if event.kind == Event.Kind.UNEXCEPTED:
            act.change.grant_exception(last.fact, last.rule_id, granted_by=last.granted_by)
        elif not last.end:
            act.change.end_exception(last)


def _steps(act: Ruling, changes: list[UUID]) -> list[_Step]:
    events = Event.objects.filter(change__in=changes, fact__scope_id__in=act.roles, after__isnull=False)
    first: dict[Any, Any] = {}
    last: dict[Any, Any] = {}
    for fact_id, before, after in events.order_by("pk").values_list("fact_id", "before", "after"):
        first.setdefault(fact_id, before)
        last[fact_id] = after
    if not first and not Event.objects.filter(change__in=changes, scope_id__in=act.roles).exists() and changes:
        raise NotFound(_("There is nothing to undo."))
    moved = [pk for pk in first if first[pk] != last[pk]]
    steps = [_Step(fact, first[fact.pk], last[fact.pk]) for fact in act.facts(moved)]
    _tie(steps, set(events.filter(agent="").values_list("fact_id", flat=True)))
    return steps


def _tie(steps: list[_Step], by_person: set[UUID]) -> None:
    """Tie each fact to what replaced or suspended it, and each request to its rule."""
    own = {str(step.fact.pk): step for step in steps if step.fact.pk in by_person}
    links = [
        (pk, other)
        for pk, step in own.items()
        for state in (step.goal, step.after)
        for other in (state.get("superseded_by_id"), state.get("suspended_by_id"))
    ]
    requests = [step.fact for step in own.values() if step.fact.reason in REQUESTS]
    asked = list(Fact.challenges.through.objects.filter(from_fact__in=requests).values_list("from_fact", "to_fact"))
    histories = versions.histories({rule for _request, rule in asked})
    links += [(str(request), str(version)) for request, rule in asked for version in histories[rule]]
    for one, other in links:
        if other in own:
            own[one].ties.add(other)
            own[other].ties.add(one)


def _why_not(blocked: list[_Step]) -> str:
    if not blocked:
        return ""
    if not (changed := next((step.fact for step in blocked if not step.untouched), None)):
        return _("This can't be undone, because another fact has since taken the place of one that would come back.")
    if changed.erased_at:
        return _("This can't be undone, because one of its facts has been erased.")
    if changed.state == State.SUPERSEDED:
        message = _("This can't be undone, because “%(text)s” has changed since. Undo that change first.")
    elif changed.state in (State.ARCHIVED, State.DELETED):
        message = _("This can't be undone, because “%(text)s” has changed since, and is out of force.")
    else:
        message = _("This can't be undone, because “%(text)s” has changed since.")
    return message % {"text": Truncator(visible(changed.content)).chars(70)}


def _doable(act: Ruling, steps: list[_Step], keep: Collection[UUID]) -> list[_Step]:
    """Drop steps whose fact has changed since, then those that depend on a dropped one, until none is left to drop."""
    everyone = {str(step.fact.pk) for step in steps}
    doable = [s for s in steps if s.untouched and s.goal.get("scope_id", s.fact.scope_id) in act.scope_ids]
    doable = [step for step in doable if step.fact.pk not in keep]
    while True:
        ids = {str(step.fact.pk) for step in doable}
        left = everyone - ids
        kept = [
            step
            for step in doable
            if step.after["superseded_by_id"] not in left
            and step.ties.isdisjoint(left)
            and not (_place_is_taken(step, ids) or _would_follow_itself(step, ids))
        ]
        if len(kept) == len(doable):
            return kept
        doable = kept


def _would_follow_itself(step: _Step, undone: set[str]) -> bool:
    """It would go back to being replaced by a fact that it has since replaced."""
    successor = step.goal.get("superseded_by_id")
    if not successor or successor in undone:
        return False
    return step.fact.pk in versions.from_then_on([UUID(successor)])


def _place_is_taken(step: _Step, undone: set[str]) -> bool:
    if step.goal["state"] != State.ACTIVE:
        return False
    normalised_key = normalise_key(step.goal["key"])
    place = (
        Q(normalised_key=normalised_key) if normalised_key else Q(normalised_key="", fingerprint=step.fact.fingerprint)
    )
    holders = Fact.objects.filter(place, scope_id=step.goal["scope_id"], state=State.ACTIVE)
    holders = holders.filter(side_branch=step.goal.get("side_branch", ""))
    return any(str(pk) not in undone for pk in holders.values_list("pk", flat=True))
