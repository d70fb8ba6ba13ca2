"""Erasure has no undo, so it alone asks first, and shows all that it would change."""

from collections.abc import Sequence
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from ledger.actions import erasure
from ledger.errors import NotFound
from ledger.models import Fact
from ledger.reads import versions
from review import forms, replies
from review.requests import Request
from review.views.accounts import get_or_post

_VERSIONS_LISTED = 200
_MAX_IN_AN_ADDRESS = 60
_SELECTION = "erasing"


@get_or_post
def erase(request: Request) -> HttpResponse:
    sent = request.POST if request.method == "POST" else request.GET.copy()
    if "selection" in request.GET:
        sent.setlist("ids", request.session.get(_SELECTION, []))
    fields = forms.valid(forms.ErasureForm, sent)
    scope_ids = [place.id for place in request.reach.decided]
    facts = list(
        Fact.objects.filter(pk__in=fields["ids"], scope_id__in=scope_ids, erased_at=None).select_related("scope")
    )
    earlier = versions.earlier_than(facts, scope_ids)
    if request.method != "POST":
        return _preview(request, facts, earlier)
    spared = set(fields["listed"]) - set(fields["versions"])
    ids = [*fields["ids"], *(old.pk for old in earlier if old.pk not in spared)]
    choices = erasure.Choices(fields["everywhere"], fields["in_force"], fields["whole"], fields["shown"])
    erased = erasure.erase(request.person, ids, choices)
    count = len(erased.facts)
    text = ngettext("Erased %(count)s fact for good.", "Erased %(count)s facts for good.", count)
    replies.say(request, text % {"count": count})
    if erased.still_quoted_by:
        quoting = list(dict.fromkeys(fact.pk for fact in erased.still_quoted_by))[: forms.MAX_AT_ONCE]
        return replies.done(request, to=address(request, quoting) + "&quoting=1")
    return replies.done(request, to=reverse("review:memory"))


def address(request: Request, ids: Sequence[UUID]) -> str:
    chosen = [pk.hex for pk in ids]
    if len(chosen) <= _MAX_IN_AN_ADDRESS:
        return f"{reverse('review:erase')}?{urlencode({'ids': chosen}, doseq=True)}"
    request.session[_SELECTION] = chosen
    return f"{reverse('review:erase')}?selection=1"


def _preview(request: Request, facts: list[Fact], earlier: list[Fact]) -> HttpResponse:
    if not facts:
        raise NotFound(_("There is nothing here that you can erase."))
    preview = erasure.preview(request.person, [fact.pk for fact in (*facts, *earlier)])
    listed = {*facts, *earlier[:_VERSIONS_LISTED]}
    context = {
        "facts": facts,
        "quoting": "quoting" in request.GET,
        "earlier": earlier[:_VERSIONS_LISTED],
        "copies": [fact for fact in preview.facts if fact not in listed],
        "preview": preview,
    }
    return render(request, "review/memory/erase.html", context)
