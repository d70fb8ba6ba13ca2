"""Founding an organisation, choosing its projects, and lifting and excepting rules."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from flaremo_common.project_key import organisation_key_for
from ledger.actions import organisations, shared_rules
from ledger.claims import Claim
from ledger.errors import NotFound
from ledger.models import Scope
from review import forms, overriding, overview, replies
from review.requests import Request
from review.views.accounts import get_or_post


@get_or_post
def found(request: Request, pk: int) -> HttpResponse:
    place = request.reach.place(pk)
    if request.method == "POST":
        organisation = organisations.create(request.person, request.POST.get("key", ""), _ticked(request))
        replies.say(request, _("The organisation is ready. Share one link with your team."))
        return replies.done(request, to=reverse("review:team", args=[organisation.pk]))
    key = organisation_key_for(place.scope.key)
    context = {"place": place, "key": key, "candidates": request.reach.could_join(key) if key else []}
    return render(request, "review/projects/found.html", context)


@get_or_post
def projects(request: Request, pk: int) -> HttpResponse:
    place = request.reach.place(pk)
    if not place.scope.is_organisation:
        raise NotFound(_("There is no such project."))
    if request.method == "POST":
        organisations.add_projects(request.person, place.scope, ticked := _ticked(request))
        text = ngettext("%(count)s project has joined.", "%(count)s projects have joined.", len(ticked))
        replies.say(request, text % {"count": len(ticked)})
        overriding.warn_on_joining(request, ticked)
        return replies.done(request)
    own = [one for one in request.reach.projects if one.scope.organisation_id == pk]
    context = {
        "place": place,
        "projects": overview.figures(own),
        "candidates": request.reach.could_join(place.scope.key),
    }
    return render(request, "review/projects/of_organisation.html", context)


@require_POST
def take_out(request: Request, pk: int) -> HttpResponse:
    organisations.take_out(request.person, request.reach.place(pk).scope)
    replies.say(request, _("The project has left the organisation."))
    return replies.done(request)


@require_POST
def grant_exception(request: Request, pk: UUID) -> HttpResponse:
    fields = forms.valid(forms.FactForm, request.POST)
    place = request.reach.place(fields["project"])
    done = shared_rules.grant_exception(
        request.person, pk, place.scope, Claim(fields["content"], expiry=fields["until"])
    )
    replies.say(request, _("“%(project)s” has an exception.") % {"project": place.label}, undo=[done.change])
    return replies.done(request)


@require_POST
def end_exception(request: Request, pk: UUID, exception: int) -> HttpResponse:
    done = shared_rules.end_exception(request.person, pk, exception)
    replies.say(request, _("The exception has ended, and the rule holds there again."), undo=[done.change])
    return replies.done(request)


def _ticked(request: Request) -> list[Scope]:
    return [request.reach.place(pk).scope for pk in dict.fromkeys(request.POST.getlist("projects"))]
