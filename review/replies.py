"""How an action answers. HTMX gets a toast and then redraws the page; a plain form is sent back with the same toast."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlencode, urlsplit
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from flaremo_common.credentials import find_credential
from flaremo_common.text import visible
from ledger.actions.receipts import is_first_sending
from ledger.actions.ruling import Done
from ledger.errors import ClashUndecided, GuardsUndecided, KeyTaken, LedgerError, Stale
from ledger.models import Fact
from review.requests import Request

_TYPED_FIELDS = ("content", "note", "key", "tags", "paths", "pattern", "text", "name")
# A toast that has to outlast a redirect travels in a cookie.
_UNDOS_IN_A_COOKIE = 30


class Answer(NamedTuple):
    field: str
    value: str
    label: str


@dataclass(frozen=True)
class Toast:
    text: str
    tone: str = "success"
    undo: Sequence[str] = ()
    link: str = ""
    # The id of a rule whose suggested guards it offers.
    guard: str = ""
    # The fields to send again, with one of `answers`.
    retry: Sequence[tuple[str, str]] = ()
    answers: Sequence[Answer] = ()
    log_in: bool = False


def say(request: Request, text: str, *, undo: Sequence[UUID] = ()) -> None:
    fits = request.htmx or len(undo) <= _UNDOS_IN_A_COOKIE
    messages.success(request, text, urlencode({"undo": [change.hex for change in undo if fits]}, doseq=True))


def warn(request: Request, text: str, *, link: str = "") -> None:
    messages.warning(request, text, urlencode({"link": link}))


def offer(request: Request, text: str, *, link: str = "", guard: UUID | str = "") -> None:
    messages.info(request, text, urlencode({"link": link, "guard": guard}))


def toasts(request: HttpRequest) -> list[Toast]:
    """What was said since the last page."""
    said = []
    for message in messages.get_messages(request):
        extras = parse_qs(message.extra_tags or "")
        link, guard = (extras.get(name, [""])[0] for name in ("link", "guard"))
        said.append(Toast(str(message), message.level_tag, extras.get("undo", ()), link, guard))
    return said


def quote(fact: Fact) -> str:
    return Truncator(visible(fact.content).rstrip(".。")).chars(70, truncate="…")


def done(request: Request, *, to: str = "", focus: Sequence[Fact] = ()) -> HttpResponse:
    """End an action on the page it came from, with the focus on the first of `focus`, or go `to` another."""
    if not request.htmx:
        return HttpResponseRedirect(to or way_back(request), status=303)
    if to:
        return HttpResponseClientRedirect(to)
    response = _toast_response(request, toasts(request), 200)
    return trigger_client_event(response, "ledger:changed", {"focus": [f"item-{fact.pk}" for fact in focus[:5]]})


def next_version(request: Request, fact: Fact, *, instead_of: Sequence[Fact]) -> str:
    """The address of `fact` if the request came from the page of a version that it replaces, and else nothing."""
    pages = [reverse("review:fact", args=[old.pk]) for old in instead_of]
    return reverse("review:fact", args=[fact.pk]) if urlsplit(way_back(request)).path in pages else ""


def refuse(request: Request, error: LedgerError) -> HttpResponse:
    answers = _answers_to(request, error)
    retry = [(name, value) for name in request.POST for value in request.POST.getlist(name)] if answers else []
    response = explain(request, Toast(error.message, "error", retry=retry, answers=answers), error.status)
    return trigger_client_event(response, "ledger:changed") if isinstance(error, Stale) else response


def _answers_to(request: Request, error: LedgerError) -> list[Answer]:
    if isinstance(error, GuardsUndecided):
        field, yes, no = "keep_guards", _("Keep its guards"), _("Drop its guards")
    elif isinstance(error, ClashUndecided):
        field, yes, no = "replace_suspects", _("Replace the rule"), _("Keep both")
    elif isinstance(error, KeyTaken) and "may_replace" in request.POST:
        return [Answer("replace_holder", "1", _("Replace it"))]
    else:
        return []
    return [Answer(field, "true", yes), Answer(field, "false", no)]


def replacement(done: Done) -> str:
    """What a new fact did to those before it, as sentences that each follow a space."""
    text = " " + _("It replaces “%(text)s”.") % {"text": quote(done.retired[0])} if done.retired else ""
    for rule in done.suspended:
        text += " " + _("“%(text)s” comes back after %(day)s.") % {"text": quote(rule), "day": done.facts[0].until}
    return text


def log_in_again(request: Request) -> HttpResponse:
    text = _("Your log-in has expired, so nothing was changed. Log in again in a new tab, then try once more here.")
    return explain(request, Toast(text, "error", log_in=True), 401)


def explain(request: Request, toast: Toast, status: int) -> HttpResponse:
    """Say what went wrong. With HTMX the form stays as it is; without, a page hands back what was typed."""
    if request.headers.get("HX-Request"):
        return _toast_response(request, [toast], status)
    typed = [text for name in _TYPED_FIELDS if (text := request.POST.get(name, "")) and not find_credential(text)]
    context: dict[str, Any] = {"toast": toast, "typed": typed, "back": way_back(request)}
    return render(request, "review/problem.html", context, status=status)


def way_back(request: HttpRequest) -> str:
    for address in (request.POST.get("next", ""), request.headers.get("Referer", "")):
        if address.isprintable() and url_has_allowed_host_and_scheme(address, {request.get_host()}):
            return address[:2000]
    return reverse("review:home")


def _toast_response(request: Request, said: list[Toast], status: int) -> HttpResponse:
    response = render(request, "review/parts/toasts.html", {"toasts": said}, status=status)
    for name, value in (("Retarget", "#toasts"), ("Reswap", "beforeend"), ("Reselect", ".toast")):
        response[f"HX-{name}"] = value
    response["HX-Replace-Url"] = "false"
    return response


def is_sent_again(request: Request) -> bool:
    """For a form with `{% once %}` that makes a secret. Call it in the transaction that makes it."""
    if is_first_sending(request.user, request.POST.get("form_id", "")):
        return False
    warn(request, _("This form was already sent, so nothing new was made. Its secret can't be shown again."))
    return True
