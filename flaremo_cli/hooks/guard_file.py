"""The guards in force, kept on disk for each account and project so that no tool call waits for the server."""

import math
import os
import time
from collections.abc import Iterator
from pathlib import Path

from flaremo_cli.errors import AuthError, Refused
from flaremo_cli.hooks.state import State
from flaremo_cli.local import config, files
from flaremo_cli.repo import project
from flaremo_cli.repo.git import find_repository
from flaremo_cli.repo.project import Project
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.matching import ACTIONS, Call, matches

FORMAT = 1


class Damaged(Exception):
    """The file can't be read, so nothing is guarded until the next refresh."""


class Guards:
    """`rules` have their guards. `paths` are the globs and files that some fact covers or cites."""

    def __init__(self, here: Project, saved: dict) -> None:
        self.project = here
        self.rules: list[dict] = [rule for rule in saved["rules"] if (rule.get("ends") or math.inf) > time.time()]
        self.paths: list[str] = saved["paths"]

    def call(self, command: str, edits: list[tuple[str, str]], cwd: str) -> Call:
        return Call(command, edits, cwd, str(self.project.root), _branch, disk=Disk())

    def fired(
        self, command: str, edits: list[tuple[str, str]], cwd: str, branch: str | None = None
    ) -> list[tuple[dict, dict]]:
        """As `matches` gives them. An enclosing project's globs count from its own root."""
        by_root: dict[Path, list[dict]] = {}
        for rule in self.rules:
            outer = rule.get("within") and self.project.within.get(rule["within"])
            by_root.setdefault(outer or self.project.root, []).append(rule)
        branch_at = (lambda _folder: branch) if branch else _branch
        calls = (
            (rules, Call(command, edits, cwd, str(root), branch_at, disk=Disk())) for root, rules in by_root.items()
        )
        found = [pair for rules, call in calls for pair in matches(rules, call)]
        return sorted(found, key=lambda pair: ACTIONS.index(pair[1].get("action", "deny")))


def load(here: Project) -> Guards | None:
    """Those fetched under any of its keys, else an enclosing project's. None if there are none."""
    settings = config.load()
    for key, owner in _places(here):
        if os.path.exists(path := _path(settings, key)):
            if (saved := files.read_json(path)).get("format") != FORMAT:
                raise Damaged
            return Guards(owner, saved)
    return None


def _places(here: Project) -> Iterator[tuple[str, Project]]:
    yield here.key, here  # Ahead of working out the others, which every tool call would pay for.
    yield from ((key, here) for key in here.keys[1:])
    yield from ((key, Project(key, root)) for key, root in here.within.items())


def covering(folder: str, state: State) -> Guards | None:
    """The guards of a folder's project or, where none were fetched, as in /tmp, those of the conversation's."""
    here = project.detect(cwd=folder)
    if guards := load(here):
        return guards
    if not state.project_key or not (guards := load(Project(state.project_key, Path(state.project_root)))):
        return None
    if find_repository(here.root) and not here.root.is_relative_to(state.project_root):
        # Another repository is bound only by the rules that hold everywhere.
        return Guards(here, {"rules": [rule for rule in guards.rules if rule.get("everywhere")], "paths": []})
    return guards


def refresh(here: Project, timeout: float | None = None) -> Guards:
    """Fetch and keep them. The old ones stay if the server is away, and go if it turns the token down."""
    from flaremo_cli.remote.client import Client

    client = Client()
    try:
        reply = client.get("/api/v1/guards", here.read_params(), expect=("rules", "paths"), timeout=timeout)
    except (AuthError, Refused):
        _path(client.config, here.key).unlink(missing_ok=True)
        raise
    return keep(client.config, here, reply["rules"], reply["paths"])


def keep(settings: config.Config, here: Project, rules: list[dict], paths: list[str]) -> Guards:
    path, saved = _path(settings, here.key), {"format": FORMAT, "rules": rules, "paths": paths}
    if files.read_json(path) != saved:
        files.write_json(path, saved)
    return Guards(here, saved)


def _path(settings: config.Config, project_key: str) -> Path:
    account = files.digest(settings.url, settings.known_account() or settings.token_digest)
    return config.home() / "guards" / account / f"{files.digest(project_key)}.json"


def _branch(folder: str) -> str | None:
    repository = find_repository(Path(os.path.realpath(folder.replace("\0", ""))))
    return repository.branch() if repository else None
