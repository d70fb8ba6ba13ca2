"""Ways in: logging in, creating the owner, accepting an invitation, and approving a command line."""

from datetime import timedelta
from typing import Any, cast

from django.contrib import auth
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from ledger.actions import accounts, teams
from ledger.actors import Person
from ledger.errors import NotFound
from review import labels, replies
from review.requests import Request

_PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"
_RESENT_WITHIN = timedelta(minutes=5)
get_or_post = require_http_methods(["GET", "HEAD", "POST"])


class LoginView(auth_views.LoginView):
    template_name = "review/accounts/login.html"
    redirect_authenticated_user = True

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, needs_owner=not User.objects.exists())


@login_not_required
@get_or_post
@sensitive_post_parameters()
def setup(request: Request, secret: str) -> HttpResponse:
    if not accounts.is_setup_secret(secret):
        raise NotFound(_("This set-up link is wrong, or the server already has an owner. Log in instead."))
    form = _sign_up_form(request)
    if not form.is_valid():
        return render(request, "review/accounts/setup.html", {"form": form})
    owner = accounts.create_owner(form.cleaned_data["username"], form.cleaned_data["password1"])
    auth.login(request, owner, _PASSWORD_BACKEND)
    return redirect("review:memory")


@login_not_required
@get_or_post
@sensitive_post_parameters()
def join(request: Request, secret: str) -> HttpResponse:
    form, is_known = _sign_up_form(request), request.user.is_authenticated
    try:
        # Submissions of the form take turns. If the link was used up meanwhile, no account is left behind.
        with transaction.atomic():
            invitation = teams.invitation_for(secret, hold=request.method == "POST")
            if request.method != "POST" or not (is_known or form.is_valid()):
                return render(request, "review/accounts/join.html", {"invitation": invitation, "form": form})
            user = request.user if is_known else form.save()
            scope = teams.join(Person(user), secret)
    except NotFound:
        if request.method == "POST" and not is_known and (again := _signed_up_just_now(request)):
            auth.login(request, again, _PASSWORD_BACKEND)
            replies.say(request, _("Your account was already created, and you are logged in."))
            return redirect("review:connect")
        raise
    if not is_known:
        auth.login(request, user, _PASSWORD_BACKEND)
    role = labels.ROLES[scope.memberships.get(user=user).role]
    replies.say(
        request, _("You are in “%(project)s”, with the role: %(role)s.") % {"project": scope.name, "role": role}
    )
    return redirect("review:connect")


def _signed_up_just_now(request: Request) -> User | None:
    """A browser that sends a form twice drops the first answer, and the log-in that came with it."""
    name, password = request.POST.get("username", ""), request.POST.get("password1", "")
    if not User.objects.filter(
        username=name.replace("\0", ""), date_joined__gt=timezone.now() - _RESENT_WITHIN
    ).exists():
        return None
    return cast(User | None, auth.authenticate(request, username=name, password=password))


@get_or_post
def device(request: Request) -> HttpResponse:
    context: dict[str, Any] = {"code": (request.POST or request.GET).get("code", "")[:40]}
    try:
        if request.method == "POST":
            approve = request.POST.get("answer") == "approve"
            accounts.answer_login(request.person, context["code"], approve=approve)
            context["answer"] = "approved" if approve else "denied"
        elif context["code"]:
            context["login"] = accounts.waiting_login(context["code"])
    except NotFound as error:
        context["problem"] = error.message
    return render(request, "review/accounts/device.html", context, status=404 if "problem" in context else 200)


def _sign_up_form(request: Request) -> UserCreationForm:
    return UserCreationForm(request.POST if request.method == "POST" else None)
