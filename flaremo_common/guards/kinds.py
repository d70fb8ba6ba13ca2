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
# What the API's and MCP's schemas say of each.
TEXT_FIELDS = {
    "command": "A command that breaks the rule, such as `git push --force|-f`. Not a regular expression.",
    "edit": "A glob of files that must not change, or that the fields below are about.",
    "message": "A regular expression that a commit's first line must match.",
    "read": "A glob of files that must not be read.",
    "tool": "An MCP tool as server/name, with *.",
    "change": "With edit: only create, modify or delete. a|b is either.",
    "adds": "With edit: only when these words are added.",
    "matches": "With edit: only when an added line matches this regular expression.",
    "run": "With edit: a command that must succeed after such an edit.",
    "also": "With edit: a glob of files of which one must change too.",
    "before": "With run or also: a command at which it falls due, besides the end of the turn.",
    "unless": "Words or paths that lift it.",
    "branch": "Only on this branch.",
}
_FIRST_FIELDS = frozenset(("command", "edit", "adds", "unless", "branch", "action", "paused"))


def kind(guard: dict) -> str:
    """A key of FIELDS, or "" for a guard with a field that this release doesn't know, which must not be judged."""
    name = next((name for name in FIELDS if name in guard), "")
    return name if name and all(field in (*FIELDS[name], "action", "paused") for field in guard) else ""


def is_understood_by_0_2(guard: dict) -> bool:
    """Whether release 0.2 reads it rightly. It ignores other fields, and so takes such a guard for a wider one."""
    return _FIRST_FIELDS.issuperset(guard)
