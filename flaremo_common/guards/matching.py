"""Decides which guards a tool call sets off."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import compress

from flaremo_common import globs
from flaremo_common.guards import files, patterns, script
from flaremo_common.guards.patches import patch_edits
from flaremo_common.guards.shell import UNKNOWN

__all__ = ["ACTIONS", "Call", "matches", "patch_edits", "touched_files"]

ACTIONS = ("deny", "ask", "remind")  # Strictest first.
_MAX_BRANCHES = 64  # Folders whose branch is asked for.
_MAX_LINKS = 64  # Folders outside the work tree that are checked for being a link into it.


class Call:
    """A tool call: a shell command, edits, or both.

    An edit is a path, absolute or from `cwd`, and the text that it would add. `root` is the work tree.
    `branch` gives a folder's branch, and is called only when a guard needs it.
    """

    def __init__(
        self,
        command: str = "",
        edits: Sequence[tuple[str, str]] = (),
        cwd: str = "",
        root: str = "",
        branch: Callable[[str], str | None] | None = None,
    ) -> None:
        self.command = command
        self.edits = edits
        self.cwd = cwd
        self.root = root
        self.branch = branch


def matches(rules: Iterable[dict], call: Call) -> list[tuple[dict, dict]]:
    """Each guard that fires, with its rule, strictest action first."""
    guards = [(rule, guard) for rule in rules for guard in rule.get("guards") or () if not guard.get("paused")]
    effects = _Effects(call, [guard for _, guard in guards])
    fired = [(rule, guard) for rule, guard in guards if effects.set_off(guard)]
    return sorted(fired, key=lambda pair: ACTIONS.index(pair[1].get("action", "deny")))


def touched_files(call: Call) -> list[str]:
    """The files, counted from the repository's root, that a call would edit or plainly read."""
    effects = _Effects(call, [])
    paths = list(effects.changes)
    for run in effects.runs:
        paths += [path for each in files.reads(run) if (path := effects.in_repository(each, run.folder))]
    return [path for path in dict.fromkeys(paths) if path not in (".", "-") and {UNKNOWN, "*", "?"}.isdisjoint(path)]


class _Effects:
    """What one call would do. Each part is worked out when a guard first needs it."""

    def __init__(self, call: Call, guards: list[dict]) -> None:
        self.call = call
        self.guards = guards
        self.cwd = script.locate(call.cwd or call.root or ".", "")
        self.root = script.locate(call.root, "") if call.root else self.cwd
        self._branches: dict[str, str | None] = {}
        self._argument_texts: dict[str, list[str]] = {}
        self._real_folders: dict[str, str] = {}

    @cached_property
    def runs(self) -> list[script.Run]:
        named = (name for guard in self.guards for name in patterns.CommandPattern(guard.get("command", "")).programs)
        programs = (name for names in (named, files.PROGRAMS) for name in names)
        return script.runs(self.call.command, self.cwd, self.root, programs) if self.call.command else []

    @cached_property
    def runs_by_program(self) -> dict[str, list[script.Run]]:
        found: dict[str, list[script.Run]] = {}
        for run in self.runs:
            names = {run.program}
            if run.program.startswith(("pip", "python")):  # Also under `python3` and `python`, for `python3.12`.
                names |= {run.program.partition(".")[0], run.program.rstrip("0123456789.")}
            for name in names:
                found.setdefault(name, []).append(run)
        return found

    @cached_property
    def changes(self) -> dict[str, list[tuple[str | None, str | None]]]:
        """For each file, the text added (None if it is removed) and the branch that the script had switched to."""
        written: list[tuple[str, str | None, str, str | None]]
        written = [(path, text, self.cwd, None) for path, text in self.call.edits]
        for run in self.runs:
            written += [(path, text, run.folder, run.branch) for path, text in files.changes(run)]
        found: dict[str, list[tuple[str | None, str | None]]] = {}
        for path, text, folder, branch in written:
            if relative := self.in_repository(path, folder):
                found.setdefault(relative, []).append((text, branch))
        return found

    def in_repository(self, path: str, folder: str) -> str | None:
        """The path from the repository's root, or None for one outside it."""
        if not path:  # `rm -f "$name"` with an empty name, which must not be taken for the folder.
            return None
        path = script.locate(path, folder)
        if self.root == ".":
            return None if path.startswith(("/", "..", UNKNOWN)) else path
        if (inside := _from(self.root, path)) or not path.startswith("/") or path == "/dev/null":
            return inside
        parent, _, name = path.rpartition("/")
        if parent not in self._real_folders and len(self._real_folders) < _MAX_LINKS and parent.isprintable():
            self._real_folders[parent] = os.path.realpath(parent or "/")
        return _from(self._real_root, f"{self._real_folders.get(parent, parent)}/{name}")

    @cached_property
    def _real_root(self) -> str:
        return os.path.realpath(self.root)

    def set_off(self, guard: dict) -> bool:
        if "command" in guard:
            return bool(self.call.command) and self._runs_command(guard)
        return "edit" in guard and bool(self.changes) and self._edits_file(guard)

    def _runs_command(self, guard: dict) -> bool:
        pattern = patterns.CommandPattern(guard["command"])
        programs = [program for name in pattern.programs for program in self._programs_named(name)]
        if not programs:
            return False
        runs = [run for program in programs for run in self.runs_by_program[program]]
        for clues in pattern.clues():
            having = set().union(*(self._runs_with(program, clue) for program in programs for clue in clues))
            if not having:
                return False
            runs = min(runs, list(having), key=len)
        if pattern.programs == ["python"] and not pattern.terms:  # The rule is "python3, not python".
            runs = [run for run in runs if run.program == "python"]
        return any(
            pattern.matches(run.arguments, run.line)
            and not ("unless" in guard and patterns.lifts(guard["unless"], run.arguments, run.line))
            and self._is_on_branch(guard, run.branch, run.folder)
            for run in runs
        )

    def _programs_named(self, name: str) -> list[str]:
        if "*" not in name:
            return [name] if name in self.runs_by_program else []
        clue = patterns.longest_piece(name)
        return [program for program in self.runs_by_program if clue in program and patterns.fits(name, program)]

    def _runs_with(self, program: str, clue: str) -> list[script.Run]:
        if program not in self._argument_texts:
            self._argument_texts[program] = [run.arguments.text for run in self.runs_by_program[program]]
        texts = self._argument_texts[program]
        return list(compress(self.runs_by_program[program], [clue in text for text in texts]))

    def _edits_file(self, guard: dict) -> bool:
        @cache  # Many files may be given one long text.
        def has(text: str, added: str) -> bool:
            return text in added

        for path in self._covered(guard["edit"]):
            for text, branch in self.changes[path]:
                added = text or ""
                if (
                    ("adds" not in guard or any(has(each, added) for each in patterns.texts(guard["adds"])))
                    and not ("unless" in guard and _lifts_edit(guard["unless"], path, added, has))
                    and self._is_on_branch(guard, branch, self.root)
                ):
                    return True
        return False

    def _covered(self, glob: str) -> Iterator[str]:
        """The changed paths that a glob covers, and the removed folders that hold what it covers."""
        for parts in globs.spellings(glob):
            paths: Iterable[str] = self.changes
            for part in parts:
                if clue := "" if "[" in part else max(part.replace("?", "*").split("*"), key=len):
                    paths = [path for path in paths if clue in path]
            yield from (path for path in paths if globs.covers(glob, path))
            above = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
            for folder in (".", *above):
                removals = (folder, f"{folder}/*".removeprefix("./"))
                yield from (path for path in removals if any(text is None for text, _ in self.changes.get(path, ())))

    def _is_on_branch(self, guard: dict, switched_to: str | None, folder: str) -> bool:
        if "branch" not in guard:
            return True
        if not switched_to and folder not in self._branches and len(self._branches) < _MAX_BRANCHES:
            self._branches[folder] = self.call.branch(folder) if self.call.branch and UNKNOWN not in folder else None
        branch = switched_to or self._branches.get(folder)
        return branch is not None and patterns.fits_any(guard["branch"], branch)


def _from(root: str, path: str) -> str | None:
    start = root.rstrip("/") + "/"
    return "." if path == root else path[len(start) :] if path.startswith(start) else None


def _lifts_edit(unless: str, path: str, added: str, has: Callable[[str, str], bool]) -> bool:
    return all(
        any(has(choice, added) or globs.covers(choice, path) for choice in word.split("|"))
        for word in patterns.split(unless)
    )
