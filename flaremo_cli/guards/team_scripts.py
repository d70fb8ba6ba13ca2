"""What the team's own scripts and tasks would run, such as `./release.sh`, `make deploy` or `npm run release`.

One may be the approved way to do a guarded thing, or a way round the rule that nobody thought of. So the agent is
reminded once, and told what the script runs.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from flaremo_cli.guards import self_guard
from flaremo_common.guards import files
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.launchers import in_file, interpreter_of, is_script
from flaremo_common.guards.matching import Hit, Judgement
from flaremo_common.guards.patterns import CommandPattern
from flaremo_common.guards.script import Run, locate
from flaremo_common.guards.shell import UNKNOWN

_PACKAGE_RUNNERS = ("npm", "pnpm", "yarn", "bun", "turbo", "lerna", "npm-run-all", "run-s", "run-p")
# For each program, the module in `tasks` that reads its file, and the names that the file may have.
_RUNNERS = {
    **dict.fromkeys(_PACKAGE_RUNNERS, ("packages", "package.json")),
    **dict.fromkeys(("make", "gmake"), ("recipes", "GNUmakefile makefile Makefile")),
    "just": ("recipes", "justfile Justfile .justfile"),
    "task": ("taskfiles", "Taskfile.yml taskfile.yml Taskfile.yaml taskfile.yaml Taskfile.dist.yml Taskfile.dist.yaml"),
}
_FILE_PROGRAMS = files.PROGRAMS | {"find", "mkdir", "chmod"}
_MAX_SCRIPTS = 64  # For one call.
_FIRST_LINE_CHARS = 200


def hits(runs: Iterable[Run], judge: Callable[[str, str, str | None], Judgement]) -> Iterator[Hit]:
    """`judge` takes a script, its folder, and the branch that the call has switched to."""
    waiting = [(run, run.branch, list[str]()) for run in runs]
    seen: set[tuple[str, str]] = set()
    for run, branch, callers in waiting:
        for own_names, script, folder in _scripts_behind(run) if len(seen) < _MAX_SCRIPTS else ():
            if not script or (script, folder) in seen:
                continue
            seen.add((script, folder))
            names, judgement = [*callers, *own_names], judge(script, folder, branch)
            for hit in judgement.hits():
                if _applies_to_scripts(hit) and not any(_names(hit.rule["content"], each) for each in names):
                    hit.through = names[0]
                    yield hit
            waiting += [(inner, inner.branch or branch, names) for inner in judgement.effects.runs]


def _scripts_behind(run: Run) -> Iterator[tuple[list[str], str, str]]:
    """For each, the commands by which people know it, its text and its folder."""
    if run.program in _RUNNERS and (path := _task_file(run)):
        from importlib import import_module

        reader = import_module(f"flaremo_cli.guards.tasks.{_RUNNERS[run.program][0]}")
        runner = "npm run" if run.program == "npm" else run.program
        for names, script, folder in reader.started_by(run, path):
            yield [f"{runner} {name}" for name in names], script, folder
    elif is_script(run.path) and not run.is_followed:
        import shlex

        path = locate(run.path, run.folder)
        # Most are compiled programs, which needn't be read whole.
        text = Disk().text(path) if interpreter_of(path, Disk().text(path, _FIRST_LINE_CHARS)) else ""
        commands = (each if isinstance(each, str) else shlex.join(each) for each in in_file(path, text))
        yield [os.path.basename(path)], "\n".join(commands), run.folder


def _task_file(run: Run) -> str:
    if UNKNOWN in run.folder or "--help" in run.words:
        return ""
    folders = [run.folder, *([] if "make" in run.program else map(str, Path(run.folder).parents))]
    options = ("-t", "--taskfile") if run.program == "task" else ("-f", "--file", "--justfile")
    if run.program not in _PACKAGE_RUNNERS and (given := run.arguments.value(*options)):
        folders = [locate(given, run.folder)]
        if not os.path.isdir(folders[0]):
            return folders[0]
    paths = (f"{folder}/{name}" for folder in folders for name in _RUNNERS[run.program][1].split())
    return next(filter(os.path.isfile, paths), "")


def _applies_to_scripts(hit: Hit) -> bool:
    """A guard on a whole program, or with `unless`, is about how the agent types a command, and so is a reminder.

    What a script does to files, as with `rm -rf dist`, is left to the end of the turn: it may be what generates them.
    """
    command = hit.guard.get("command", "")
    if " " not in command or "unless" in hit.guard or hit.action == "remind" or hit.rule is self_guard.RULE:
        return False
    return not _FILE_PROGRAMS.issuperset(CommandPattern(command).programs)


def _names(rule: str, script: str) -> bool:
    """Whether the rule speaks of the script, which it then most likely recommends."""
    *runner, name = re.escape(script).split(r"\ ")
    start = rf"(?:{runner[0]}|p?npm|yarn|bun) (?:run )?" if runner else ""
    return bool(re.search(rf"(?a)(?<![\w-]){start}{name}(?![\w:-])", rule))
