"""The shapes of what people send. What the text may say is for the ledger to judge."""

import re
from datetime import datetime
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from flaremo_common import limits
from flaremo_common.when import parse_moment
from ledger.claims import Expiry, typed_paths
from ledger.errors import Invalid
from ledger.reads.cursors import Cursor
from review import labels, listing
from review.middleware import known_zones

MAX_AT_ONCE = listing.MAX_MATCHING


def valid(form_class: type[forms.Form], data: QueryDict, *, prefix: str = "") -> dict[str, Any]:
    """The cleaned fields. Raises `Invalid`, naming the first field that is wrong."""
    form = form_class(data, prefix=prefix)
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise Invalid(_("%(field)s: %(problem)s") % {"field": form[name].label, "problem": errors[0]})
    return form.cleaned_data


def one_of(*values: str, **options: Any) -> forms.ChoiceField:
    messages = {"invalid_choice": gettext_lazy("This is not one of the choices.")}
    return forms.ChoiceField(choices=[(value, value) for value in values], error_messages=messages, **options)


class CursorField(forms.Field):
    def to_python(self, value: str | None) -> Cursor | None:
        if not value:
            return None
        try:
            return Cursor.parse(value)
        except ValueError:
            raise forms.ValidationError(_("This link to a page is broken.")) from None


class MomentField(forms.Field):
    """A date in the person's zone. A bare one means the end of that day, unless `end_of_day` is off."""

    def __init__(self, *, end_of_day: bool = True, **options: Any) -> None:
        super().__init__(required=False, **options)
        self.end_of_day = end_of_day

    def to_python(self, value: str | None) -> datetime | None:
        if not value or not value.strip():
            return None
        try:
            return parse_moment(value, timezone.get_current_timezone(), end_of_day=self.end_of_day)
        except ValueError:
            raise forms.ValidationError(_("Write a real date with the year first, as in 2026-09-01.")) from None


class ExpiryField(forms.Field):
    def to_python(self, value: str | None) -> Expiry | None:
        try:
            return Expiry.read(value, timezone.get_current_timezone())
        except Invalid:
            raise forms.ValidationError(_("Write a real date with the year first, as in 2026-09-01.")) from None


class IdsField(forms.Field):
    widget = forms.MultipleHiddenInput
    default_error_messages = {"required": gettext_lazy("Select at least one.")}

    def to_python(self, value: list[str] | None) -> list[UUID]:
        if len(value or ()) > MAX_AT_ONCE:
            raise forms.ValidationError(_("Select at most %(limit)s at once.") % {"limit": MAX_AT_ONCE})
        return [forms.UUIDField().clean(item) for item in value or ()]


class TagsField(forms.CharField):
    def clean(self, value: str | None) -> tuple[str, ...]:
        return tuple(tag for part in re.split("[,，、]", super().clean(value)) if (tag := part.strip().lstrip("#")))


class PathsField(forms.CharField):
    def clean(self, value: str | None) -> tuple[str, ...]:
        return tuple(typed_paths(super().clean(value)))


class FilterForm(forms.Form):
    q = forms.CharField(label=gettext_lazy("Search"), required=False, max_length=limits.QUERY_CHARS)
    level = one_of(*labels.LEVELS, label=gettext_lazy("Level"), required=False)
    state = one_of(*labels.STATES, listing.ANY_STATE, label=gettext_lazy("State"), required=False)
    origin = one_of(*labels.ORIGINS, label=gettext_lazy("Origin"), required=False)
    tag = forms.CharField(label=gettext_lazy("Tag"), required=False, max_length=limits.TAG_CHARS)
    agent = forms.CharField(label=gettext_lazy("Agent"), required=False, max_length=limits.NAME_CHARS)
    branch = forms.CharField(label=gettext_lazy("Branch"), required=False, max_length=limits.KEY_CHARS)
    changed = forms.BooleanField(required=False)
    new = forms.BooleanField(required=False)
    as_of = MomentField(label=gettext_lazy("As of"))
    at = forms.TimeField(label=gettext_lazy("Time"), required=False)
    after = CursorField(label=gettext_lazy("Page"), required=False)
    page = forms.IntegerField(label=gettext_lazy("Page"), required=False, min_value=1, max_value=1000)


class FactForm(forms.Form):
    content = forms.CharField(label=gettext_lazy("Text"), required=False)
    key = forms.CharField(label=gettext_lazy("Key"), required=False)
    tags = TagsField(label=gettext_lazy("Tags"), required=False)
    paths = PathsField(label=gettext_lazy("Paths"), required=False)
    error_text = forms.CharField(label=gettext_lazy("Comes back at"), required=False)
    until = ExpiryField(label=gettext_lazy("Last day"), required=False)
    project = forms.CharField(label=gettext_lazy("Project"), required=False)
    lock = forms.BooleanField(required=False)
    replace_holder = forms.BooleanField(required=False)
    keep_guards = forms.NullBooleanField()


class SelectionForm(forms.Form):
    ids = IdsField(label=gettext_lazy("Selection"))


class ErasureForm(SelectionForm):
    """`listed` are the earlier versions that the page showed, and `versions` those of them that are still ticked."""

    listed = IdsField(required=False)
    versions = IdsField(required=False)
    everywhere = forms.BooleanField(required=False)
    in_force = IdsField(required=False)
    whole = IdsField(required=False)
    shown = forms.CharField(required=False)


class BranchForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Branch"), max_length=limits.KEY_CHARS)
    action = one_of("merge", "drop", label=gettext_lazy("Action"))


class FactActionForm(SelectionForm):
    action = one_of(
        "lock", "unlock", "confirm", "delete", "restore", "move", "lift", "erase", label=gettext_lazy("Action")
    )
    project = forms.CharField(label=gettext_lazy("Project"), required=False)
    replace_holder = forms.BooleanField(required=False)
    keep_guards = forms.NullBooleanField()


class InboxForm(forms.Form):
    # A batch's proposals as a card each.
    each = forms.BooleanField(required=False)
    batch = forms.UUIDField(label=gettext_lazy("Batch"), required=False)
    card = forms.UUIDField(label=gettext_lazy("Proposal"), required=False)
    before = forms.IntegerField(label=gettext_lazy("Page"), required=False, min_value=1)


class TokenForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), required=False)
    read_only = forms.BooleanField(required=False)
    days = forms.IntegerField(label=gettext_lazy("Expires"), required=False, min_value=1, max_value=3650)


class LanguageForm(forms.Form):
    language = one_of(*dict(settings.LANGUAGES), label=gettext_lazy("Language"), required=False)


class PreferencesForm(LanguageForm):
    time_zone = forms.CharField(label=gettext_lazy("Time zone"), required=False)
    theme = one_of("light", "dark", label=gettext_lazy("Theme"), required=False)
    shortcuts = forms.BooleanField(required=False)

    def clean_time_zone(self) -> str:
        zone = self.cleaned_data["time_zone"]
        if zone and zone not in known_zones():
            raise forms.ValidationError(_("This is not one of the choices."))
        return zone
