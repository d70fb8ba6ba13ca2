"""Scripts in package.json, of one package or of a workspace's."""

import fnmatch
import json
import os
from collections.abc import Iterator

from flaremo_cli.guards.tasks import Task
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.script import Run, locate
from flaremo_common.guards.shell import UNKNOWN

_NPM_SHORTHANDS = ("test", "start", "stop", "restart")
_FOLDER_OPTIONS = ("-C", "--prefix", "--dir", "--cwd")
_SELECTING_OPTIONS = ("-F", "--filter", "--workspace", "--scope")
_EVERY_PACKAGE = frozenset(("-r", "--recursive", "-ws", "--workspaces"))
_MAX_PACKAGES = 1000


def started_by(run: Run, path: str) -> Iterator[Task]:
    names, selectors = _asked_for(run)
    for file in _workspace(path) if selectors and names else [path]:
        try:
            package = json.loads(Disk().text(file))
            scripts, folder = dict(package["scripts"]), os.path.dirname(file)
        except (ValueError, TypeError, KeyError, RecursionError):  # It has none, and the package manager will say so.
            continue
        if selectors and not any(_selects(each, str(package.get("name")), folder, run) for each in selectors):
            continue
        for name in (name for pattern in names for name in fnmatch.filter(scripts, pattern)):
            steps = (each for each in (f"pre{name}", name, f"post{name}") if each in scripts)
            yield from (([name], str(scripts[each]), folder) for each in steps)


def _asked_for(run: Run) -> tuple[list[str], list[str]]:
    """The scripts' names, and what selects their packages. Without the latter, it is the nearest package."""
    flags, values = run.arguments.flags, run.arguments.values
    selecting = (*_SELECTING_OPTIONS, "-w") if run.program == "npm" else _SELECTING_OPTIONS
    selectors = [value for flag, value in values if flag in selecting]
    not_names = [*selectors, *(value for flag, value in values if flag in _FOLDER_OPTIONS)]
    words = [word for word in run.arguments.operands if word not in not_names]
    if run.program == "yarn" and words[:1] in (["workspace"], ["workspaces"]):
        selectors, words = words[1:2] if words[0] == "workspace" else ["*"], words[2:]
    elif _EVERY_PACKAGE & flags or run.program in ("turbo", "lerna"):
        selectors = selectors or ["*"]
    if words[:1] in (["run"], ["run-script"]):
        words = words[1:]
    elif run.program == "lerna" or (run.program == "npm" and "".join(words[:1]) not in _NPM_SHORTHANDS):
        words = []
    return words[:1] if run.program in ("npm", "pnpm", "yarn", "bun", "lerna") else words, selectors


def _workspace(nearest: str) -> list[str]:
    """Every package in the repository stands in for the workspace, which each tool lists in its own way."""
    folder = os.path.dirname(nearest)
    not_ignored = ("--cached", "--others", "--exclude-standard")
    listed = Disk().git(folder, "ls-files", "-z", *not_ignored, "--", ":(top,glob)**/package.json").split("\0")
    return [locate(path, folder) for path in listed[:_MAX_PACKAGES] if path] or [nearest]


def _selects(selector: str, name: str, folder: str, run: Run) -> bool:
    """One that takes a dependency graph or git history to work out may select any package."""
    if any(sign in selector for sign in ("...", "[", "!", UNKNOWN)):
        return True
    by_name = fnmatch.filter([name, name.rpartition("/")[2]], selector)
    return bool(by_name) or fnmatch.fnmatch(f"{folder}/", locate(selector.strip("{}"), run.folder) + "/*")
