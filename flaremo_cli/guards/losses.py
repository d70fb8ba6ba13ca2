"""The projects and organisations whose guards went with the person's access to them, until the person is told.

Any command may be the first to learn of it. An empty file stands for each name that hasn't been told yet.
"""

import contextlib
import os
from pathlib import Path

from flaremo_cli.local import config, files
from flaremo_cli.repo.project import Project
from flaremo_common.project_key import covers

_PROBLEM = "lost"

Lost = dict[str, list[int]]  # For each name, the ids of the scopes that had it.


def record(earlier: Lost, before: list[dict], guards: dict) -> Lost:
    """What is lost and untold, given the projects of the last copy and the server's new `guards`."""
    scopes = {pk for entry in guards["projects"] for pk in entry.get("scopes", ())}
    # A project that was merged into another is gone too, but its rules are still known.
    rules = {rule["id"] for entry in guards["projects"] for rule in entry["rules"]}
    rules.update(pk for entry in guards["projects"] for pk in entry.get("retired", ()))
    lost = {name: ids for name, ids in earlier.items() if not scopes.issuperset(ids) and _untold(name).exists()}
    for entry in before:
        if (ids := sorted({*entry.get("scopes", ())} - scopes)) and {rule["id"] for rule in entry["rules"]} - rules:
            for name in (*entry["keys"], *entry["aliases"]):
                files.write_atomically(_untold(name), b"")
                lost[name] = ids
    return lost


def problem_at(here: Project, lost: Lost) -> str:
    """For `guard_notices`. Empty if nothing is left to tell of this project."""
    keys = [key.lower() for key in (*here.keys, *here.within)]
    names = [name for name in lost if any(covers(name, key) if name.endswith("/*") else name == key for key in keys)]
    untold = [name for name in names if os.path.exists(_untold(name))]
    return "\n".join([_PROBLEM, *untold]) if untold else ""


def names_in(problem: str) -> list[str]:
    kind, *names = problem.split("\n")
    return names if kind == _PROBLEM else []


def mark_told(names: list[str]) -> bool:
    """Whether any was still untold."""
    untold = [path for path in map(_untold, names) if os.path.exists(path)]
    for path in untold:
        with contextlib.suppress(OSError):
            path.unlink()
    return bool(untold)


def _untold(name: str) -> Path:
    return config.home() / "guards" / f"{files.digest(name)}.lost"
