"""Tries a line that a person typed against one rule, with the hook's own matching."""

import re
from posixpath import splitext

from flaremo_common.guards import patterns
from flaremo_common.guards.effects import relative
from flaremo_common.guards.matching import Call, Judgement, RuleSet
from flaremo_common.guards.script import locate

_ROOT = "/repository"


def try_call(rule: dict, typed: str, *, added: str = "", branch: str = "", project_name: str = "") -> list[dict]:
    """The guards that fire, strictest first. The line may be a command, a path, an MCP tool or a commit's message."""
    typed = typed.strip()
    paths = [typed.strip("\"'")] if _may_be_path(typed, rule["guards"]) else []
    tools = [patterns.tool_name(path) for path in paths]
    commands = [typed]
    if any("message" in guard for guard in rule["guards"]) and not re.search(r"(^|[;&|])\s*git ", typed):
        commands.append("git commit -m '{}'".format(typed.replace("'", "'\\''")))
    roots = {_ROOT: RuleSet(_ROOT, [rule])}

    def rules_at(path: str) -> list[RuleSet]:
        return [roots.setdefault(root, RuleSet(root, [rule])) for root in _possible_roots(path, project_name)]

    fired: list[dict] = []
    for command in commands:
        edits = [(path, added) for path in paths]
        call = Call(command, edits, _ROOT, _ROOT, lambda _folder: branch or None, reads=paths, tools=tools)
        fired += [hit.guard for hit in Judgement(call, rules_at).hits() if hit.guard not in fired]
    return fired


def files_meant(typed: str, project_name: str) -> list[str]:
    """What a typed path may be, counted from the repository's root."""
    path = locate(typed.strip().strip("\"'"), _ROOT)
    return [name for root in _possible_roots(path, project_name) if (name := relative(path, root)) and name != "."]


def _may_be_path(typed: str, guards: list[dict]) -> bool:
    """Several words are a command, unless they start as no program does, or as one of the guarded folders does."""
    first, space, _ = typed.partition(" ")
    if not space or re.fullmatch(r"""(["'])[^"']*\1""", typed):
        return True
    is_script = first.startswith("./") and (splitext(first)[1] or not splitext(typed)[1])
    if re.search(r" -|[;&|<>]", typed) or is_script or "/bin/" in first:
        return False
    globs = [guard.get("edit") or guard.get("read") or "" for guard in guards]
    return not re.fullmatch(r"[a-z][a-z0-9_.+-]*", first) or any(f"{first} " in glob for glob in globs)


def _possible_roots(path: str, project_name: str) -> list[str]:
    """Only the person's machine knows where the repository is. It is the folder of its name, or else any above."""
    if f"{path}/".startswith(f"{_ROOT}/"):
        return [_ROOT]
    parts = path.split("/")
    folders = ["/".join(parts[:depth]) or "/" for depth in range(len(parts), 0, -1)]
    return [folder for folder in folders if folder.lower().endswith(f"/{project_name.lower()}")] or folders
