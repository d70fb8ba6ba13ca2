"""拦截: the rules that have guards or could have, a person's changes to them, and trying a call."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from ledger import inbox
from ledger.actions import person
from ledger.claims import Claim, Guard, claim_of
from ledger.errors import Invalid, LedgerError, Stale
from ledger.models import Fact, State
from ledger.reads import versions
from ledger.reads.pauses import pauses_of
from review import forms, guard_forms, guards, overriding, replies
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
    scope_ids = request.reach.ids_in(place)
    rules = guards.rules_in(scope_ids)
    unguarded = list(rules.filter(guards=[])[: guards.MAX_RULES_READ])
    guards.load_offers(unguarded)
    candidates = [rule for rule in unguarded if guards.suggested(rule)]
    in_force = list(rules.exclude(guards=[]))
    page = Paginator(in_force if guarded else candidates, _RULES_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "guarded": guarded,
        "chosen": place,
        "page": page,
        "overridden": overriding.among(request, page),
        "organisation": place and request.reach.organisation_of(place.scope),
        "pauses": pauses_of(request.user),
        "guarded_count": len(in_force),
        "candidate_count": len(candidates),
        "rules_read": len(unguarded) if len(unguarded) == guards.MAX_RULES_READ else None,
        "firings": guards.firings_in(request.reach.ids).filter(scope_id__in=scope_ids)[:_FIRINGS_SHOWN],
    }
    return render(request, "review/guards/index.html", context)


@require_POST
def change(request: Request, pk: UUID) -> HttpResponse:
    shown, fields = request.reach.fact(pk), forms.valid(guard_forms.ChangeForm, request.POST)
    rule = request.reach.fact(versions.latest_of(shown).pk)
    is_other_offer = rule != shown or fields["offer"] != guards.offer_mark(rule)
    if rule.guards != shown.guards or (fields["change"] == "suggested" and is_other_offer):
        raise Stale(_("This rule has changed since it was shown. Look at it again."))
    done = person.revise(request.person, rule.pk, guards=_changed(rule, fields, request.POST))
    if not done.facts:
        replies.say(request, _("Nothing was changed."))
        return replies.done(request)
    replies.say(request, str(_REPORTS.get(fields["change"], _("Changed the guard."))), undo=[done.change])
    guards.warn_if_paused(request, done.facts[0])
    return replies.done(request, to=replies.next_version(request, done.facts[0], instead_of=[rule, shown]))


@require_POST
def try_call(request: Request, pk: UUID) -> HttpResponse:
    """It changes nothing. It is a POST because a command may hold a secret, and addresses are logged."""
    fact = request.reach.fact(pk)
    if "draft" in request.POST:
        return _try_draft(request, fact, request.POST["draft"])
    fields = forms.valid(guard_forms.TrialForm, request.POST)
    if not fields["call"]:
        return HttpResponse() if request.htmx else replies.done(request)
    rule = _as_it_will_be(request, fact)
    tried = rule.guards or guards.suggested(fact)
    if fact.pk in pauses_of(request.user):
        tried = [guard | {"paused": True} for guard in tried]
    trial = guards.try_call(fact, tried, rule.paths, **fields)
    if trial.guard and overriding.among(request, [fact]):
        trial = guards.Trial("overridden")
    if request.htmx:
        return render(request, "review/guards/answer.html", {"trial": trial, "guard": trial.guard})
    replies.say(request, f"{trial.sentence} {guards.as_text(trial.guard) if trial.guard else ''}")
    return replies.done(request)


def _as_it_will_be(request: Request, fact: Fact) -> Claim:
    """A request to guard a rule has neither that rule's paths nor its other guards."""
    return inbox.cards(request.user, [fact], late={})[0].claim if fact.state == State.PENDING else claim_of(fact)


def _try_draft(request: Request, fact: Fact, prefix: str) -> HttpResponse:
    """Put a guard into words while it is being written, or say what is wrong with it."""
    if guard_forms.is_blank(request.POST, prefix):
        return HttpResponse()
    try:
        guard = guard_forms.read(request.POST, prefix)
        fields = forms.valid(guard_forms.TrialForm, request.POST, prefix=f"{prefix}-try" if prefix else "try")
        edited = forms.valid(guard_forms.PathsForm, request.POST)["paths"]
    except LedgerError as error:
        return render(request, "review/guards/answer.html", {"problem": error.message})
    fields["branch"] = guards.first_branch([guard])
    paths = edited if "paths" in request.POST else fact.paths
    trial = guards.try_call(fact, [guard], paths, **fields) if fields["call"] else None
    return render(request, "review/guards/answer.html", {"trial": trial, "guard": guard})


def _changed(rule: Fact, fields: dict[str, Any], sent: QueryDict) -> list[Guard]:
    """A version's guards never change, so a guard's number is enough to name it."""
    change, number = fields["change"], fields["number"]
    if change == "suggested":
        return rule.guards or guards.suggested(rule)
    if change == "add":
        return [*rule.guards, guard_forms.read(sent)]
    if number is None or number >= len(rule.guards):
        raise Invalid(_("This rule has no such guard."))
    changed = list(rule.guards)
    if change == "remove":
        del changed[number]
    elif change == "edit":
        changed[number] = guard_forms.read(sent, was=changed[number])
    elif change in ("pause", "resume"):
        changed[number] = changed[number] | {"paused": change == "pause"}
    else:
        changed[number] = changed[number] | {"action": change}
    return changed
