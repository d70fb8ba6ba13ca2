"""Taking the ledger out, and bringing one in after a preview."""

from uuid import UUID

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from ledger.errors import Invalid, LedgerError
from ledger.scopes import access
from ledger.transfer import downloads, uploads
from review import replies
from review.requests import Request
from review.views.accounts import get_or_post


@require_safe
def index(request: Request) -> HttpResponse:
    return _page(request)


@require_safe
def export(request: Request) -> HttpResponseBase:
    place = request.reach.chosen(request.GET.get("project"))
    if request.GET.get("format") != "rules":
        return downloads.whole_ledger(request.person, place.scope if place else None)
    stack = access.stack_from(request.person, place.scope) if place else None
    return downloads.rules_in_force(request.person, stack, observed="observed" in request.GET)


@get_or_post
def receive(request: Request) -> HttpResponse:
    if request.method == "POST":
        try:
            if not (file := request.FILES.get("file")):
                raise Invalid(_("Choose a file."))
            uploads.receive(request.person, file.name or "", file.read())
        except LedgerError as error:
            return _page(request, problem=error.message, status=error.status)
    return redirect("review:data")


@require_POST
def confirm(request: Request, pk: UUID) -> HttpResponse:
    uploads.confirm(request.person, pk)
    return replies.done(request)


@require_POST
def discard(request: Request, pk: UUID) -> HttpResponse:
    if "seen" in request.POST:
        uploads.discard(request.person, pk)
    elif uploads.cancel(request.person, pk):
        replies.say(request, _("Cancelled. Nothing was stored."))
    else:
        replies.warn(request, _("It was too late to cancel: the import has been stored."))
    return replies.done(request)


def _page(request: Request, *, problem: str = "", status: int = 200) -> HttpResponse:
    upload = None if problem else uploads.latest(request.person)
    context = {"upload": upload, "report": uploads.report_of(upload) if upload else None, "problem": problem}
    return render(request, "review/settings/data.html", context, status=status)
