"""The kinds of guard, and the fields that each takes."""

ACTIONS = ("deny", "ask", "remind")  # Strictest first.
CHANGES = ("create", "modify", "delete")

_ABOUT_EDITS = ("edit", "change", "adds", "matches", "unless", "branch")
# Every kind also takes `action` and `paused`. `run` and `also` come before `edit`, which they have too.
FIELDS = {
    "command": ("command", "unless", "branch"),
    "run": (*_ABOUT_EDITS, "run", "before"),
    "also": (*_ABOUT_EDITS, "also", "before"),
    "edit": _ABOUT_EDITS,
    "message": ("message", "unless", "branch"),
    "read": ("read", "unless", "branch"),
    "tool": ("tool", "branch"),
}
TEXT_FIELDS = (
    *("command", "edit", "message", "read", "tool"),
    *("change", "adds", "matches", "run", "also", "before", "unless", "branch"),
)
_FIRST_FIELDS = frozenset(("command", "edit", "adds", "unless", "branch", "action", "paused"))


def kind(guard: dict) -> str:
    """A key of FIELDS, or "" for a guard with a field that this release doesn't know, which must not be judged."""
    name = next((name for name in FIELDS if name in guard), "")
    return name if name and all(field in (*FIELDS[name], "action", "paused") for field in guard) else ""


def is_first_language(guard: dict) -> bool:
    """Whether release 0.2 reads it rightly. It ignores other fields, and so takes such a guard for a wider one."""
    return _FIRST_FIELDS.issuperset(guard)
