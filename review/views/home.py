"""The home page, the first-use page, and the poll that keeps every page up to date."""

from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from ledger.actions import projects
from ledger.actions.undo import undo as undo_changes
from ledger.errors import Stale
from ledger.models import State
from review import budget, demo, first_steps, forms, replies, triage
from review.requests import Request


@require_safe
def home(request: Request) -> HttpResponse:
    return redirect("review:inbox" if triage.waiting_count(request.user) else "review:memory")


@require_safe
def pulse(request: Request) -> HttpResponse:
    return JsonResponse({"waiting": triage.waiting_count(request.user), "revision": request.reach.revision})


@require_safe
def connect(request: Request) -> HttpResponse:
    return render(request, "review/settings/connect.html", {"steps": first_steps.of(request)})


@require_POST
def undo(request: Request) -> HttpResponse:
    done = undo_changes(request.person, forms.valid(forms.SelectionForm, request.POST)["ids"], spare=True)
    if done.skipped and not done.facts:
        raise Stale(done.why)
    text = _("Undone.")
    if done.skipped:
        text += " " + _("Left as they are, having changed since: %(count)s.") % {"count": len(done.skipped)}
    replies.say(request, text)
    budget.warn_if_overfull(request, done.facts)
    in_force = [fact for fact in done.facts if fact.state == State.ACTIVE]
    discarded = [fact for fact in done.facts if fact.state == State.ARCHIVED]
    to = replies.next_version(request, in_force[0], instead_of=discarded) if in_force else ""
    return replies.done(request, to=to, focus=done.facts)


@require_POST
def load_demo(request: Request) -> HttpResponse:
    if not request.reach.demo:
        demo.load(request.person)
    replies.say(request, _("The sample project is loaded. You can remove it under Projects."))
    return replies.done(request, to=reverse("review:inbox"))


@require_POST
def remove_demo(request: Request) -> HttpResponse:
    if place := request.reach.demo:
        if not demo.is_only_a_sample(place.scope):
            replies.warn(
                request, _("The sample project now holds more than the sample. Type its name to erase it all.")
            )
            return replies.done(request, to=reverse("review:manage_project", args=[place.id]))
        projects.remove(request.person, place.scope)
    replies.say(request, _("The sample project is removed."))
    return replies.done(request, to=reverse("review:projects"))
