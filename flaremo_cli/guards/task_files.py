"""The shell commands that a task stands for in package.json, a Makefile or a justfile. Nothing is run."""

import json
import re

from flaremo_common.guards.script import Run
from flaremo_common.guards.shell import UNKNOWN

_NPM_SHORTHANDS = ("test", "start", "stop", "restart")
_OTHER_PACKAGES = frozenset(("-F", "--filter", "-r", "--recursive", "--workspace", "--workspaces"))
_ONLY_SHOWING = frozenset(("-n", "--dry-run", "--just-print", "-l", "--list", "--show", "--summary"))
_ASSIGNMENT = r"(?m)^(?:export )?([\w-]+) *[:?]*= *(.*)"
_MAKE_RULE = r"(?m)^([^\s:=#][^:=#\n]*)::?(?!:?=)(.*)((?:\n(?:\t.*|#.*|if.*|else.*|endif.*)?$)*)"
_JUST_RECIPE = r"(?m)^@?([\w-]++)[^:\n]*:(?!=)(.*)((?:\n(?:[ \t].*)?$)*)"
_MAX_EXPANSIONS = 200
_MAX_TASKS = 64

Task = tuple[list[str], str]  # Its name after those of the tasks that need it, and its script.


def started_by(run: Run, text: str) -> list[Task]:
    """`text` is that of the file with the tasks."""
    if run.program in ("make", "gmake", "just"):
        return [] if _ONLY_SHOWING & run.arguments.flags else _recipes(run, text)
    return _package_script(run, text)


def _package_script(run: Run, text: str) -> list[Task]:
    arguments = run.arguments
    folders = [value for flag, value in arguments.values if flag in ("-C", "--prefix", "--dir", "--cwd")]
    first, second, *_ = [*(word for word in arguments.operands if word not in folders), "", ""]
    is_run = first in ("run", "run-script")
    if _OTHER_PACKAGES & arguments.flags or (run.program == "npm" and not is_run and first not in _NPM_SHORTHANDS):
        return []
    try:
        scripts = dict(json.loads(text)["scripts"])
    except (ValueError, TypeError, KeyError, RecursionError):  # It has none, and the package manager will say so.
        return []
    if (name := second if is_run else first) not in scripts:
        return []
    return [([name], str(scripts[each])) for each in (f"pre{name}", name, f"post{name}") if each in scripts]


def _recipes(run: Run, text: str) -> list[Task]:
    is_just = run.program == "just"
    text = re.sub(r"\\\n[ \t]*", " ", text)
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
            tasks.append((names, _filled_in("".join(f"({line}\n)\n" for line in lines), values, is_just)))
    return tasks


def _filled_in(script: str, values: dict[str, str], is_just: bool) -> str:
    variable = r"\{\{([^{}]*)\}\}" if is_just else r"(?<!\$)\$[({]([^(){}$]*)[)}]"
    for _ in range(3):  # A variable may be made of others.
        script = re.sub(
            variable, lambda found: values.get(found[1].strip(), UNKNOWN)[:500], script, count=_MAX_EXPANSIONS
        )
    return script if is_just else script.replace("$$", "$")
