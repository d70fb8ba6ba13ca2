"""One fact's page, and what a person does to facts, singly or in bulk."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext_lazy
from django.views.decorators.http import require_POST, require_safe

from ledger.actions import firings, person, shared_rules
from ledger.actions.ruling import Done
from ledger.errors import Invalid, Stale
from ledger.models import Fact, State, Usage
from ledger.reads import exceptions, queries, twins, versions
from ledger.reads.withheld import SHOWN_NOTE
from review import budget, forms, guards, labels, listing, overriding, replies
from review.requests import Request
from review.views import erasing, memory

_VERSIONS_AROUND = 15
_EVENTS_SHOWN = 60
_FIRINGS_SHOWN = 10
_SIMPLE_ACTIONS = {"lock": person.lock, "unlock": person.unlock, "confirm": person.confirm, "delete": person.delete}
_REPORTS = {
    "lock": ngettext_lazy("Locked %(count)s fact.", "Locked %(count)s facts.", "count"),
    "unlock": ngettext_lazy("Unlocked %(count)s fact.", "Unlocked %(count)s facts.", "count"),
    "confirm": ngettext_lazy("Confirmed %(count)s fact.", "Confirmed %(count)s facts.", "count"),
    "delete": ngettext_lazy("Deleted %(count)s fact.", "Deleted %(count)s facts.", "count"),
    "restore": ngettext_lazy("Restored %(count)s fact.", "Restored %(count)s facts.", "count"),
    "move": ngettext_lazy("Moved %(count)s fact.", "Moved %(count)s facts.", "count"),
    "lift": ngettext_lazy(
        "%(count)s rule is now the organisation's.", "%(count)s rules are now the organisation's.", "count"
    ),
}


@require_safe
def detail(request: Request, pk: UUID) -> HttpResponse:
    fact, ids = request.reach.fact(pk), request.reach.ids
    history = queries.versions(fact, ids)
    steps = [{"fact": new, "previous": old} for old, new in zip([None, *history], history, strict=False)]
    place = history.index(fact)
    shown = steps[max(place - _VERSIONS_AROUND, 0) : place + _VERSIONS_AROUND + 1]
    against = Q(pk__in=queries.against(fact).values("pk")) | (
        Q(normalised_key=fact.normalised_key, scope=fact.scope) & ~Q(normalised_key="")
    )
    proposals = Fact.objects.filter(against, scope_id__in=ids, state=State.PENDING).exclude(pk=pk)
    fired = guards.firings_in(ids).filter(rule__in=history)
    events = fact.events.filter(scope_id__in=ids).annotate(shown_note=SHOWN_NOTE)
    usage = Usage.objects.filter(fact=fact).first()
    latest_firings = list(fired[:_FIRINGS_SHOWN])
    moments = [firing.at for firing in latest_firings] + ([usage.last_used_at] if usage else [])
    excepted = [row.rule_id for row in exceptions.held_by([fact]).get(fact.pk, ())]
    home = request.reach.place(fact.scope_id)
    latest = next((other for other in history if other.state == State.ACTIVE and other != fact), None)
    # A stopped call links to the version that stopped it, and the guards to look at are those that act now.
    current = latest if latest and (fact.guards or latest.guards) else fact
    context = {
        "fact": fact,
        "place": home,
        "is_exception": bool(excepted),
        "sets_aside": Fact.objects.filter(pk__in=versions.latest(excepted).values(), scope_id__in=ids),
        "current": current,
        "is_overridden": bool(overriding.among(request, [current])),
        "suspended": Fact.objects.filter(suspended_by=fact, scope_id__in=ids),
        "may_guard": request.reach.place(current.scope_id).decides
        and current.is_human
        and current.state == State.ACTIVE,
        "guard_actions": labels.GUARD_ACTIONS,
        "firings": latest_firings,
        "firing_count": fired.count(),
        "firing_days": firings.KEPT_FOR.days,
        "versions": shown[::-1],
        "version_count": len(history),
        "latest": latest,
        "forgotten_on": fact.withdrawals.filter(end=None).values_list("branch", flat=True),
        "evidence": fact.evidence.select_related("episode"),
        "events": events.select_related("user").order_by("-pk")[:_EVENTS_SHOWN],
        "usage": usage,
        "last_used_at": max(moments, default=None),
        "proposals": proposals.order_by("created_at")[:10] if fact.state == State.ACTIVE else [],
    }
    return render(request, "review/memory/fact.html", context | _across_projects(request, current))


def _across_projects(request: Request, rule: Fact) -> dict[str, Any]:
    """Its exceptions if it is a wider rule, and its copies if it is a project's that could be lifted."""
    reach = request.reach
    if not rule.is_human or rule.state != State.ACTIVE:
        return {}
    if rule.scope.is_project:
        organisation = reach.organisation_of(rule.scope)
        copies = twins.of(rule, organisation.scope) if organisation and organisation.decides else []
        return {"copies": copies} if rule in copies else {}
    granted = [(row, fact) for row, fact in exceptions.against(rule) if row.scope_id in reach.by_id]
    own = [place for place in reach.projects if place.scope.organisation_id == rule.scope_id]
    excepted = {row.scope_id for row, _fact in granted}
    return {"exceptions": granted, "exceptable": [place for place in own if place.id not in excepted]}


@require_POST
def revise(request: Request, pk: UUID) -> HttpResponse:
    fields = forms.valid(forms.FactForm, request.POST)
    sent = [name for name in ("content", "key", "tags", "paths", "error_text") if name in request.POST]
    changes: dict[str, Any] = {name: fields[name] for name in sent}
    if "until" in request.POST:
        changes["expiry"] = fields["until"] or False
    if place := request.reach.chosen(fields["project"]):
        changes["scope"] = place.scope
    changes |= {name: fields[name] for name in ("replace_holder", "keep_guards")}
    done = person.revise(request.person, pk, **changes)
    if not done.facts:
        replies.say(request, _("Nothing was changed."))
        return replies.done(request)
    text = _("Saved as a new version.") + (replies.replacement(done) if done.suspended else "")
    replies.say(request, text, undo=[done.change])
    budget.warn_if_overfull(request, done.facts)
    overriding.warn_if_overridden(request, done.facts)
    return _follow(request, done.facts)


@require_POST
def act(request: Request) -> HttpResponse:
    fields = forms.valid(forms.FactActionForm, _selection(request))
    if fields["action"] == "erase":
        return replies.done(request, to=erasing.address(request, fields["ids"]))
    done = _carry_out(request, **fields)
    if not (facts := done.facts):
        raise Stale(done.why or _("Nothing was changed: this doesn't apply to these facts as they stand now."))
    text = _REPORTS[fields["action"]] % {"count": len(facts)}
    if replaced := len(set(fields["ids"])) - len(facts) - len(done.skipped):
        text += " " + _("Replaced by another of them, with the same key or words: %(count)s.") % {"count": replaced}
    if done.skipped:
        text += " " + _("Left as they were: %(count)s.") % {"count": len(done.skipped)}
    replies.say(request, f"{text} {done.why}".strip(), undo=[done.change])
    budget.warn_if_overfull(request, facts)
    if fields["action"] != "delete":
        overriding.warn_if_overridden(request, facts)
    if fields["action"] in ("restore", "move"):
        overriding.warn_if_no_longer_excepted(request, facts)
    if fields["action"] == "lift":
        overriding.warn_of_guests(request, done)
    if fields["action"] == "lock":
        guards.offer(request, facts)
    return _follow(request, facts)


def _selection(request: Request) -> QueryDict:
    """The form as it was sent, with every match of the list's filters ticked if the person asked for that."""
    sent = request.POST.copy()
    if "matching" in sent:
        ids = listing.matching_ids(memory.filters_of(request, QueryDict(sent.get("filters", ""))))
        if str(len(ids)) != sent.get("size"):
            raise Stale(_("The list has changed since it was shown. Nothing was changed."))
        sent.setlist("ids", [pk.hex for pk in ids])
    return sent


def _carry_out(request: Request, *, action: str, ids: list[UUID], project: str, **answers: Any) -> Done:
    if action in _SIMPLE_ACTIONS:
        return _SIMPLE_ACTIONS[action](request.person, ids)
    if action == "restore":
        return person.restore(request.person, ids, **answers)
    if action == "lift":
        return shared_rules.lift(request.person, ids, **answers)
    if not project:
        raise Invalid(_("Choose where to move them."))
    return person.move(request.person, ids, request.reach.place(project).scope, **answers)


def _follow(request: Request, facts: Sequence[Fact]) -> HttpResponse:
    """From a fact's own page, go on to the version that took its place."""
    shown = request.POST.get("shown")
    if shown and shown != str(facts[0].pk):
        return replies.done(request, to=reverse("review:fact", args=[facts[0].pk]))
    return replies.done(request, focus=facts if len(facts) == 1 else ())
