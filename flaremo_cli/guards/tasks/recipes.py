"""Targets in a Makefile, and recipes in a justfile."""

import os
import re

from flaremo_cli.guards.tasks import ONLY_SHOWING, Task
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.script import Run, locate
from flaremo_common.guards.shell import UNKNOWN

_INCLUDE = r"(?m)^ *(?:[-s]?include|import\??) +(.*)"
_ASSIGNMENT = r"(?m)^(?:export )?([\w-]+) *[:?]*= *(.*)"
_MAKE_RULE = r"(?m)^([^\s:=#][^:=#\n]*)::?(?!:?=)(.*)((?:\n(?:\t.*|#.*|if.*|else.*|endif.*)?$)*)"
_JUST_RECIPE = r"(?m)^@?([\w-]++)[^:\n]*:(?!=)(.*)((?:\n(?:[ \t].*)?$)*)"
_MAX_EXPANSIONS = 200
_MAX_TASKS = 64
_MAX_FILES = 32


def started_by(run: Run, path: str) -> list[Task]:
    if ONLY_SHOWING & run.arguments.flags:
        return []
    is_just = run.program == "just"
    folder = os.path.dirname(path) if is_just else run.folder
    text = _with_included(path, folder, [])
    recipes: dict[str, list[tuple[list[str], str]]] = {}
    for names, rest, body in re.findall(_JUST_RECIPE if is_just else _MAKE_RULE, text):
        needs, _, first_line = rest.partition("#")[0].partition(";")
        recipe = (list(dict.fromkeys(re.findall(r"[\w./-]+", needs))), f"{first_line}{body}")
        for name in dict.fromkeys(names.split()):
            recipes.setdefault(name, []).append(recipe)
    values = {name: value.strip("\"' ") if is_just else value for name, value in re.findall(_ASSIGNMENT, text)}
    values |= {"MAKE": "make"} | dict(word.split("=", 1) for word in run.arguments.operands if "=" in word)
    goals = [word for word in run.arguments.operands if "=" not in word and not word.isdigit()]
    goals = goals or [values.get(".DEFAULT_GOAL") or next((name for name in recipes if name[0] not in ".%"), "")]
    reached, tasks = set(goals), list[Task]()
    for names in (waiting := [[goal] for goal in goals]):
        for needs, body in recipes.get(names[-1], ()) if len(tasks) < _MAX_TASKS else ():
            waiting += [[*names, each] for each in needs if each not in reached]
            reached.update(needs)
            lines = filter(None, (line.lstrip(" \t@+-") for line in body.split("\n")))
            # Each line has a shell of its own.
            script = "".join(f"({line}\n)\n" for line in lines)
            tasks.append((names, _filled_in(script, values, is_just), folder))
    return tasks


def _with_included(path: str, folder: str, read: list[str]) -> str:
    """A variable at the start of an included path nearly always stands for the top folder."""
    if path in read or len(read) >= _MAX_FILES:
        return ""
    read.append(path)

    def included(line: re.Match[str]) -> str:
        names = re.findall(r"[\w./*-]+", re.sub(r"\$[({]\w+[)}]", ".", line[1].partition("#")[0]))
        paths = (locate(name, folder) for name in names[:_MAX_FILES])
        return "\n".join(_with_included(each, folder, read) for one in paths for each in Disk().expand(one) or [one])

    return re.sub(_INCLUDE, included, re.sub(r"\\\n[ \t]*", " ", Disk().text(path)))


def _filled_in(script: str, values: dict[str, str], is_just: bool) -> str:
    variable = r"\{\{([^{}]*)\}\}" if is_just else r"(?<!\$)\$[({]([^(){}$]*)[)}]"
    for _ in range(3):  # A variable may be made of others.
        script = re.sub(
            variable, lambda found: values.get(found[1].strip(), UNKNOWN)[:500], script, count=_MAX_EXPANSIONS
        )
    return script if is_just else script.replace("$$", "$")
