"""记忆: the list of facts, with its search, filters and quick add."""

import re
from datetime import datetime
from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from ledger.actions import person
from ledger.claims import Claim
from ledger.errors import LedgerError
from ledger.models import Level, State, Token
from ledger.reads import exceptions, queries
from review import budget, first_steps, forms, guards, labels, listing, overriding, replies
from review.models import Visit
from review.requests import Place, Request


@require_safe
def browse(request: Request) -> HttpResponse:
    since = Visit.note(request.user)
    context: dict[str, Any] = {
        "since": since,
        "levels": labels.LEVELS,
        "states": labels.STATES,
        "origins": labels.ORIGINS,
        # A date picker can't show the other forms that the address may hold.
        "as_of_is_a_day": re.fullmatch(r"([0-9]{4}-[0-9]{2}-[0-9]{2})?", request.GET.get("as_of", "")),
        "is_empty": not any(queries.tally(request.reach.ids).values()),
    }
    if context["is_empty"] or (not request.GET and first_steps.await_a_conversation(request.user)):
        context["steps"] = first_steps.of(request)
    if not request.htmx:
        context["suggestions"] = listing.suggestions(request.reach.ids)
    try:
        context |= _results(request, since)
    except LedgerError as error:
        context["problem"] = error.message
    return render(request, "review/memory/list.html", context)


@require_POST
def add(request: Request) -> HttpResponse:
    add_to(request, request.reach.place(request.POST.get("project", "").strip()))
    return replies.done(request)


def add_to(request: Request, place: Place) -> None:
    """Add the fact in the request's form, and say so."""
    fields = forms.valid(forms.FactForm, request.POST)
    claim = Claim(fields["content"], fields["key"], fields["tags"], paths=fields["paths"], expiry=fields["until"])
    done = person.add(request.person, place.scope, claim, lock=fields["lock"], keep_guards=fields["keep_guards"])
    is_locked = done.facts[0].level == Level.LOCKED
    text = _("Added to “%(project)s” and locked.") if is_locked else _("Added to “%(project)s”.")
    text %= {"project": place.label}
    replies.say(request, text + replies.replacement(done), undo=[done.change])
    budget.warn_if_overfull(request, done.facts)
    overriding.warn_if_overridden(request, done.facts)
    guards.offer(request, done.facts)


@require_POST
def catch_up(request: Request) -> HttpResponse:
    Visit.catch_up(request.user)
    return replies.done(request)


def filters_of(request: Request, query: QueryDict) -> listing.Filters:
    fields = forms.valid(forms.FilterForm, query)
    place = request.reach.chosen(query.get("project"))
    # No guess is ever in force, so asking for guesses means those that wait.
    usual = State.PENDING if fields["level"] == Level.INFERRED else State.ACTIVE
    # What was in force at some time may be in any state now.
    fields["state"] = fields["state"] or (listing.ANY_STATE if fields["as_of"] else usual)
    fields["new_since"] = Visit.note(request.user) if fields.pop("new") else None
    fields["page"] = fields["page"] or 1
    if (at := fields.pop("at")) and fields["as_of"]:
        fields["as_of"] = timezone.make_aware(datetime.combine(timezone.localdate(fields["as_of"]), at))
    # An organisation's count of what awaits review takes in its projects.
    is_alone = fields["state"] != State.PENDING
    return listing.Filters([place.id] if place and is_alone else request.reach.ids_in(place), **fields)


def _results(request: Request, since: datetime) -> dict[str, Any]:
    filters = filters_of(request, request.GET)
    page = listing.page(filters)
    return {
        "filters": filters,
        "chosen": request.reach.chosen(request.GET.get("project")),
        "rows": page.rows,
        "exceptions": exceptions.held_by(row.fact for row in page.rows),
        "matching": page,
        "strong_rows": sum(not row.weak for row in page.rows),
        "next": str(page.next or ""),
        "next_page": filters.page + 1 if filters.q and filters.page * listing.PAGE_SIZE < page.count else None,
        "total": listing.total(filters),
        "new_count": 0 if filters.as_of else listing.count_new(filters.scope_ids, since),
        "is_connected": Token.objects.filter(user=request.user, last_used_at__isnull=False).exists(),
    }
