"""拦截: the rules that have guards or could have, a person's changes to them, and trying a call."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from ledger.actions import person
from ledger.claims import Guard
from ledger.errors import Invalid
from ledger.models import Fact
from review import forms, guards, labels, replies
from review.requests import Request

_RULES_ON_A_PAGE = 30
_FIRINGS_SHOWN = 20
_REPORTS = {
    "add": gettext_lazy("The guard is in force from each agent's next prompt."),
    "suggested": gettext_lazy("The guard is in force from each agent's next prompt."),
    "resume": gettext_lazy("The guard is in force from each agent's next prompt."),
    "pause": gettext_lazy("Paused the guard."),
    "remove": gettext_lazy("Removed the guard."),
}


@require_safe
def index(request: Request, *, guarded: bool = False) -> HttpResponse:
    place = request.reach.chosen(request.GET.get("project"))
    scope_ids = [place.id] if place else request.reach.ids
    rules = guards.rules_in(scope_ids)
    unguarded = list(rules.filter(guards=[])[: guards.MAX_RULES_READ])
    candidates = [rule for rule in unguarded if guards.suggested(rule)]
    in_force = list(rules.exclude(guards=[]))
    context = {
        "guarded": guarded,
        "chosen": place,
        "page": Paginator(in_force if guarded else candidates, _RULES_ON_A_PAGE).get_page(request.GET.get("page")),
        "guarded_count": len(in_force),
        "candidate_count": len(candidates),
        "rules_read": len(unguarded) if len(unguarded) == guards.MAX_RULES_READ else None,
        "firings": guards.firings_in(request.reach.ids).filter(scope_id__in=scope_ids)[:_FIRINGS_SHOWN],
    }
    return render(request, "review/guards/index.html", context)


@require_POST
def change(request: Request, pk: UUID) -> HttpResponse:
    rule, fields = request.reach.fact(pk), forms.valid(forms.GuardForm, request.POST)
    done = person.revise(request.person, pk, guards=_changed(rule, fields))
    if not done.facts:
        replies.say(request, _("Nothing was changed."))
        return replies.done(request)
    replies.say(request, str(_REPORTS.get(fields["change"], _("Changed the guard."))), undo=[done.change])
    return replies.done(request, to=replies.next_version(request, done.facts[0], instead_of=[rule]))


@require_POST
def try_call(request: Request, pk: UUID) -> HttpResponse:
    """It changes nothing. It is a POST because a command may hold a secret, and addresses are logged."""
    fact = request.reach.fact(pk)
    fields = forms.valid(forms.TrialForm, request.POST)
    if not fields["call"]:
        return HttpResponse() if request.htmx else replies.done(request)
    trial = guards.try_call(fact.guards or guards.suggested(fact), **fields)
    if request.htmx:
        return render(request, "review/guards/answer.html", {"trial": trial})
    replies.say(request, f"{labels.TRIALS[trial.outcome]} {guards.as_text(trial.guard) if trial.guard else ''}")
    return replies.done(request)


def _changed(rule: Fact, fields: dict[str, Any]) -> list[Guard]:
    """A version's guards never change, so a guard's number is enough to name it."""
    change, number = fields["change"], fields["number"]
    if change == "suggested":
        return rule.guards or guards.suggested(rule)
    typed = {name: fields[name] for name in ("adds", "unless", "branch", "action")}
    typed[fields["kind"] or "command"] = fields["pattern"]
    if change == "add":
        return [*rule.guards, typed]
    if number is None or number >= len(rule.guards):
        raise Invalid(_("This rule has no such guard."))
    changed = list(rule.guards)
    if change == "remove":
        del changed[number]
    elif change == "edit":
        changed[number] = typed | {"paused": changed[number].get("paused")}
    elif change in ("pause", "resume"):
        changed[number] = changed[number] | {"paused": change == "pause"}
    else:
        changed[number] = changed[number] | {"action": change}
    return changed
