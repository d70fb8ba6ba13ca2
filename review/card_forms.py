"""What a card sends back: the verdict, the rule as it was shown, and the person's edits to it."""

import json
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any
from uuid import UUID

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from pydantic import AwareDatetime, BaseModel, ValidationError

from flaremo_common import globs
from ledger.actions.verdicts import Edits
from ledger.claims import Claim, Expiry, Guard
from review import guard_forms
from review.forms import ExpiryField, IdsField, MomentField, PathsField, one_of

_BROKEN = _("This form is damaged. Reload the page.")


class Shown(BaseModel):
    """A card's rule as it was drawn. Accepting gives this, whatever has been done to the proposal since."""

    paths: tuple[str, ...]
    tags: tuple[str, ...]
    guards: tuple[Guard, ...]
    last_day: tuple[date, AwareDatetime] | None


class Offer(BaseModel):
    """Guards that a card suggests for a proposal, as they were drawn."""

    id: UUID
    guards: tuple[Guard, ...]


def shown(claim: Claim) -> str:
    last_day: tuple[date, datetime] | None = (claim.expiry.day, claim.expiry.at) if claim.expiry else None
    return Shown(paths=claim.paths, tags=claim.tags, guards=claim.guards, last_day=last_day).model_dump_json()


def offer(pk: UUID, guards: Sequence[Guard]) -> str:
    return json.dumps({"id": str(pk), "guards": guards})


class ShownField(forms.Field):
    def to_python(self, value: str | None) -> Shown | None:
        try:
            return Shown.model_validate_json(value) if value else None
        except ValidationError:
            raise forms.ValidationError(_BROKEN) from None


class OffersField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: list[str] | None) -> dict[UUID, tuple[Guard, ...]]:
        try:
            return {one.id: one.guards for one in map(Offer.model_validate_json, value or ())}
        except ValidationError:
            raise forms.ValidationError(_BROKEN) from None


class TermsField(forms.Field):
    """Words of the form ID:DIGEST, with the `inbox.terms` of each proposal on the page."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: list[str] | None) -> dict[UUID, str]:
        pairs = (word.partition(":") for word in " ".join(value or ()).split())
        return {forms.UUIDField().clean(pk): digest for pk, _colon, digest in pairs}


class _AnyVerdictForm(forms.Form):
    note = forms.CharField(label=_("Reason"), required=False)
    days = forms.IntegerField(label=_("Days"), required=False, min_value=1, max_value=365)
    until = MomentField(label=_("Until"), end_of_day=False)
    # The suggested guards that the person ticked.
    offers = OffersField(label=_("Guards"), required=False)


class VerdictForm(_AnyVerdictForm):
    verdict = one_of(
        "accept", "lock", "replace", "project", "lift", "both", "reject", "snooze", "wake", label=_("Verdict")
    )
    seen = forms.CharField(required=False)
    shown = ShownField(label=_("Proposal"), required=False)
    content = forms.CharField(label=_("Text"), required=False)
    paths = PathsField(label=_("Paths"), required=False)
    last_day = ExpiryField(label=_("Last day"), required=False)
    key = forms.CharField(label=_("Key"), required=False)
    keep_guards = forms.NullBooleanField()
    replace_suspects = forms.NullBooleanField()


class JointVerdictForm(_AnyVerdictForm):
    """A verdict on a selection, or on a batch that had `size` proposals when it was drawn."""

    verdict = one_of("accept", "reject", "snooze", "wake", label=_("Verdict"))
    ids = IdsField(label=_("Selection"), required=False)
    terms = TermsField(label=_("Selection"), required=False)
    batch = forms.UUIDField(label=_("Batch"), required=False)
    size = forms.IntegerField(required=False)
    # The batch's lines that the card showed, and those of them that are still ticked.
    listed = IdsField(required=False)
    ticked = IdsField(required=False)


def edits(data: QueryDict, fields: dict[str, Any], pk: UUID) -> Edits:
    """The rule that the person accepts: what the card showed, with what they changed on it."""
    found = Edits(content=fields["content"]) if "content" in data else Edits()
    if not (drawn := fields["shown"]):
        return found
    expiry = Expiry(*drawn.last_day) if drawn.last_day else None
    guards = tuple(_edited_guards(data, (*drawn.guards, *fields["offers"].get(pk, ()))))
    found |= Edits(paths=drawn.paths, tags=drawn.tags, expiry=expiry, guards=guards)
    # Reading an untouched field again could change it: a path may hold a quote, and a day may end in another zone.
    if data.get("paths", untouched := globs.as_typed(drawn.paths)) != untouched:
        found["paths"] = fields["paths"]
    if data.get("last_day", untouched := expiry.day.isoformat() if expiry else "") != untouched:
        found["expiry"] = fields["last_day"]
    return found


def _edited_guards(data: QueryDict, drawn: Sequence[Guard]) -> list[Guard]:
    guards = [
        guard_forms.read(data, f"guard{number}", was=guard) if f"guard{number}-pattern" in data else guard
        for number, guard in enumerate(drawn)
        if f"guard{number}-remove" not in data
    ]
    return guards if guard_forms.is_blank(data, "new") else [*guards, guard_forms.read(data, "new")]
