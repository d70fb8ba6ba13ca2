"""Who belongs to a project: invitations, roles and removal."""

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ledger.actions import teams
from ledger.errors import NotFound
from ledger.models import Role, Scope, Webhook
from review import replies
from review.requests import Request, site_url
from review.views.accounts import get_or_post


@get_or_post
def team(request: Request, pk: int) -> HttpResponse:
    place, link = request.reach.place(pk), ""
    if request.method == "POST":
        with transaction.atomic():
            if replies.is_sent_again(request):
                return replies.done(request, to=request.path)
            secret = teams.invite(request.person, place.scope, request.POST.get("role", ""))
        link = site_url(request, reverse("review:join", args=[secret]))
    context = {
        "place": place,
        "link": link,
        "webhook": Webhook.objects.filter(scope=place.scope).first(),
        "may_hand_over": place.is_own_project or teams.may_pass_on(request.user, place.scope),
        "memberships": place.scope.memberships.select_related("user").order_by("created_at"),
        "colleagues": set(User.objects.filter(memberships__scope__projects=place.scope).values_list("pk", flat=True)),
        "invitations": place.scope.invitations.filter(expires_at__gt=timezone.now()).order_by("created_at"),
    }
    return render(request, "review/projects/team.html", context)


@require_POST
def withdraw(request: Request, pk: int, invitation: int) -> HttpResponse:
    teams.withdraw(request.person, request.reach.place(pk).scope, invitation)
    replies.say(request, _("The invitation is withdrawn."))
    return replies.done(request)


@require_POST
def set_role(request: Request, pk: int, user: int) -> HttpResponse:
    scope = request.reach.place(pk).scope
    if (role := request.POST.get("role", "")) == Role.OWNER:
        teams.hand_over(request.person, scope, _teammate(scope, user))
    else:
        teams.set_role(request.person, scope, _teammate(scope, user), role)
    replies.say(request, _("Saved."))
    return replies.done(request)


@require_POST
def remove(request: Request, pk: int, user: int) -> HttpResponse:
    scope = request.reach.place(pk).scope
    teammate = _teammate(scope, user)
    teams.remove(request.person, scope, teammate)
    if teammate == request.user:
        replies.say(request, _("You have left “%(project)s”.") % {"project": scope.name})
        return replies.done(request, to=reverse("review:projects"))
    text = _("Removed %(name)s. Their tokens no longer reach this project.")
    if scope.is_organisation:
        text = _("Removed %(name)s from the organisation and all its projects. Its open links are withdrawn.")
    replies.say(request, text % {"name": teammate})
    return replies.done(request)


def _teammate(scope: Scope, pk: int) -> User:
    if not (user := User.objects.filter(pk=pk, memberships__scope=scope).first()):
        raise NotFound(_("This person is not a maintainer or member of the project."))
    return user
