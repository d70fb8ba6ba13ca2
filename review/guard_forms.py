"""One guard as a small form, the same on a rule's page and on a card."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from flaremo_common import limits
from flaremo_common.guards import kinds, spec
from ledger.claims import Guard, refuse_credentials
from ledger.errors import Invalid
from review import labels
from review.forms import PathsField, one_of, valid

_TRIED_CHARS = 10_000
# Each completes "When the agent".
KINDS = {
    "command": _("Runs a command"),
    "edit": _("Changes a file"),
    "run": _("Changes a file, and doesn't run a command afterwards"),
    "also": _("Changes a file without changing another"),
    "message": _("Commits with a message in another form"),
    "read": _("Reads a file"),
    "tool": _("Calls an MCP tool"),
}
CHANGES = {
    "": _("Any change"),
    "create": _("Creating"),
    "modify": _("Modifying"),
    "delete": _("Deleting"),
    "create|modify": _("Creating or modifying"),
    "create|delete": _("Creating or deleting"),
    "modify|delete": _("Modifying or deleting"),
}


@dataclass(frozen=True)
class Row:
    """A field of a guard, as the form calls it for some kinds."""

    field: str
    kinds: str
    label: Any
    example: str = ""

    @property
    def name(self) -> str:
        """Its input's name. An input called `matches` or `before` would hide that method of its form from scripts."""
        return {"matches": "line_matches", "before": "due_before", "change": "only"}.get(self.field, self.field)


_FILES = "edit run also"
# The input called `pattern` holds whichever of these the kind needs.
SUBJECTS = (
    Row("command", "command", _("Command"), "git push --force|-f"),
    Row("edit", _FILES, _("Files"), "src/generated/**"),
    Row("message", "message", _("Its first line must match"), r"^(feat|fix|docs)(\(.+\))?: "),
    Row("read", "read", _("Files"), ".env*"),
    Row("tool", "tool", _("Tool, as server/name"), "github/merge_pull_request"),
)
DUTIES = (
    Row("run", "run", _("Command that must succeed"), "make test"),
    Row("also", "also", _("Files that must change too"), ".changeset/*.md"),
    Row("before", "run also", _("Also due before this command"), "git commit"),
)
LIMITS = (
    Row("adds", _FILES, _("Only if the file gains"), "# noqa"),
    Row("matches", _FILES, _("Only if a new line matches"), r"(:|as) any\b"),
    Row("unless", f"command message read {_FILES}", _("Except for")),
    Row("branch", " ".join(KINDS), _("Only on branch"), "main|master"),
)
# Its input is called `only`, since `change` says what to do with a guard.
_CHANGE = Row("change", _FILES, _("Kind of change"))


class GuardFields(forms.Form):
    kind = one_of(*KINDS, label=_("When the agent"), required=False)
    action = one_of(*labels.GUARD_ACTIONS, label=_("Then"), required=False)
    # In a regular expression every space counts.
    pattern = forms.CharField(label=_("Command or path pattern"), required=False, strip=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for row in (*DUTIES, _CHANGE, *LIMITS):
            self.fields[row.name] = forms.CharField(label=row.label, required=False, strip=False)


class ChangeForm(forms.Form):
    """A change to a rule's guards. `number` says which guard, counted from 0."""

    change = one_of("add", "suggested", "edit", "remove", "pause", "resume", *kinds.ACTIONS, label=_("Action"))
    number = forms.IntegerField(required=False, min_value=0)
    offer = forms.CharField(required=False)


class TrialForm(forms.Form):
    call = forms.CharField(label=_("Try a command or a path"), required=False, max_length=_TRIED_CHARS)
    added = forms.CharField(label=_("Text that it adds"), required=False, max_length=_TRIED_CHARS)
    branch = forms.CharField(label=_("Branch"), required=False, max_length=limits.KEY_CHARS)


class PathsForm(forms.Form):
    """A card's editor sends the rule's paths with a guard that is tried in it."""

    paths = PathsField(label=_("Paths"), required=False)


def is_blank(data: QueryDict, prefix: str) -> bool:
    names = ("pattern", *(row.name for row in (*DUTIES, *LIMITS)))
    return not any(data.get(f"{prefix}-{name}" if prefix else name, "").strip() for name in names)


def read(data: QueryDict, prefix: str = "", *, was: Guard | None = None) -> Guard:
    """The guard that a form describes, paused if it `was`. Raises `Invalid` in the words of the form."""
    fields = valid(GuardFields, data, prefix=prefix)
    kind = fields["kind"] or "command"
    # The fields of other kinds are out of sight, and may hold what was typed before the kind was changed.
    subject, *others = (row for row in (*SUBJECTS, *DUTIES, _CHANGE, *LIMITS) if kind in row.kinds.split())
    typed = {subject.field: fields["pattern"]} | {row.field: fields[row.name] for row in others}
    guard = {name: text for name, text in typed.items() if text.strip()}
    names = {row.field: str(row.label) for row in (*SUBJECTS, *DUTIES, *LIMITS, _CHANGE)}
    if missing := next((name for name in (subject.field, kind) if name not in guard), None):
        raise Invalid(_("Fill in “%(field)s”.") % {"field": names[missing]}, code="bad_guard")
    refuse_credentials(guard)
    try:
        return spec.clean_new(guard | {"action": fields["action"], "paused": (was or {}).get("paused")})
    except spec.BadGuard as error:
        raise Invalid(error.worded(get_language() or "", names), code="bad_guard") from None


def layout(guard: Guard | None, prefix: str) -> dict[str, Any]:
    """What the template draws. The style sheet hides the rows that the chosen kind lacks."""
    guard = guard or {}
    limits_set = any(row.field in guard for row in (*LIMITS, _CHANGE))
    return {
        "prefix": prefix,
        "start": f"{prefix}-" if prefix else "",
        "kinds": KINDS,
        "kind": kinds.kind(guard) or "command",
        "actions": labels.GUARD_ACTIONS,
        "action": guard.get("action"),
        "subjects": SUBJECTS,
        "pattern": next((guard[row.field] for row in SUBJECTS if row.field in guard), ""),
        "duties": [(row, guard.get(row.field, "")) for row in DUTIES],
        "limits": [(row, guard.get(row.field, "")) for row in LIMITS],
        "is_limited": limits_set,
        "change_row": _CHANGE,
        "changes": CHANGES,
        "change": "|".join(name for name in kinds.CHANGES if name in guard.get("change", "").split("|")),
    }
