"""Dreaming: what each run read and did, and a person's control over it."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from ledger.actors import Agent
from ledger.dreaming import control, overview
from ledger.errors import Invalid
from ledger.models import Scope
from review import labels, replies
from review.requests import Request

_RUNS_ON_A_PAGE = 20
_FINDINGS_ON_A_PAGE = 100
_MAX_LISTED = 30


@require_safe
def runs(request: Request) -> HttpResponse:
    place = request.reach.chosen(request.GET.get("project"))
    scope = place.scope if place else None
    page = Paginator(overview.runs(request.user, scope), _RUNS_ON_A_PAGE).get_page(request.GET.get("page"))
    summaries = overview.summarise(page)
    context = {
        "chosen": place,
        "page": page,
        "summaries": summaries,
        "is_working": any(not summary.run.finished_at for summary in summaries),
        "flags": overview.flags(request.user, scope)[:_MAX_LISTED],
        "usage": overview.model_usage(),
        "readers": overview.own_readers(request.user),
        "teammates": overview.teammates_reading(request.user, scope),
        "backlog": overview.backlog(Agent(request.user)),
        "choice": overview.program_choice(request.user),
    }
    return render(request, "review/dreaming/runs.html", context)


@require_safe
def run(request: Request, pk: UUID) -> HttpResponse:
    found = get_object_or_404(overview.runs(request.user), pk=pk)
    [summary] = overview.summarise([found])
    findings = overview.findings(request.user, found)
    if (outcome := request.GET.get("outcome")) in labels.FINDINGS:
        findings = findings.filter(outcome=outcome)
    context = {
        "summary": summary,
        "sources": overview.sources(found)[:_MAX_LISTED],
        "page": Paginator(findings, _FINDINGS_ON_A_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "review/dreaming/run.html", context)


@require_POST
def dream_now(request: Request) -> HttpResponse:
    if control.dream_now(request.user, _posted_scope(request)):
        replies.say(request, _("Dreaming has started. Its results appear here."))
    else:
        replies.warn(request, _("Nothing of yours is waiting to be read, and there is no upkeep that you can start."))
    return replies.done(request)


@require_POST
def use_program(request: Request) -> HttpResponse:
    name = request.POST.get("program", "")
    control.use_program(request.user, name)
    if name:
        replies.say(request, _("%(program)s now reads the conversations.") % {"program": labels.PROGRAMS[name]})
    else:
        replies.say(request, _("The server no longer reads. Each person's own reader does, if they have one."))
    return replies.done(request)


@require_POST
def add_note(request: Request) -> HttpResponse:
    if not request.POST.get("project"):
        raise Invalid(_("Choose the project that this note is about."))
    place = request.reach.place(request.POST["project"])
    control.add_note(request.user, place.scope, request.POST.get("text", ""))
    replies.say(request, _("Dreaming has started. Its results appear here."))
    return replies.done(request)


@require_POST
def undo_run(request: Request, pk: UUID) -> HttpResponse:
    undone = control.undo_run(request.user, get_object_or_404(overview.runs(request.user), pk=pk))
    text = _("The run is undone. Changes taken back: %(reverted)s. Spared because they changed since: %(spared)s.")
    replies.say(request, text % {"reverted": undone.reverted, "spared": undone.spared})
    return replies.done(request)


@require_POST
def dismiss_flag(request: Request, pk: int) -> HttpResponse:
    control.dismiss_flag(request.user, get_object_or_404(overview.flags(request.user), pk=pk))
    replies.say(request, _("Kept both."))
    return replies.done(request)


def _posted_scope(request: Request) -> Scope | None:
    place = request.reach.chosen(request.POST.get("project"))
    return place.scope if place else None
