"""One repository's rules, and judging the share of a call that falls under them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress

from flaremo_common import globs
from flaremo_common.guards import patterns
from flaremo_common.guards.arguments import Arguments
from flaremo_common.guards.edits import FileEdit
from flaremo_common.guards.effects import Effects, relative
from flaremo_common.guards.kinds import kind
from flaremo_common.guards.script import HOSTED, Run, locate
from flaremo_common.guards.shell import UNKNOWN

Fired = tuple[dict, dict]  # A rule, and its guard.


class RuleSet:
    """Rules whose globs count from `root`. A rule has `guards`, and `paths` if it is limited to some."""

    def __init__(self, root: str, rules: Sequence[dict], *, is_repository: bool = True) -> None:
        self.root = root
        self.rules = rules
        self.is_repository = is_repository


class Share:
    """The part of a call that falls under one set of rules.

    `folders` has the folder in which each run acts. Each edit comes with the branch that was switched to, if any.
    """

    def __init__(self, rule_set: RuleSet, effects: Effects) -> None:
        self.runs: list[Run] = []
        self.folders: dict[Run, str] = {}
        self.edits: list[tuple[FileEdit, str | None]] = []
        self.reads: list[str] = []
        self.tools: Sequence[str] = ()
        self.timed_out: list[dict] = []  # The guards that `fired` gave only because their search took too long.
        self._root = rule_set.root
        self._rules = rule_set.rules
        self._effects = effects
        self._argument_texts: dict[str, list[str]] = {}
        self._joined_texts: dict[str, str] = {}

    def fired(self) -> Iterator[Fired]:
        about_files = []
        for rule in self._rules:
            for guard in rule.get("guards") or ():
                if guard.get("paused"):
                    continue
                if "edit" in guard:
                    about_files.append((rule, guard))
                elif self._fires(rule, guard) and kind(guard):
                    yield rule, guard
        if self.edits and about_files:
            yield from self._broken_by_edits(about_files)

    def _fires(self, rule: dict, guard: dict) -> bool:
        if "command" in guard:
            return self._may_match(guard["command"]) and any(
                self._is_on_branch(guard, run) and self._is_in_paths(rule, run) for run in self._matching_runs(guard)
            )
        if "message" in guard:
            return any(self._breaks_message(rule, guard, run) for run in self._runs_by_program.get("git", ()))
        if "read" in guard:
            is_about = any(self._is_guarded_read(rule, guard, path) for path in self.reads)
        else:
            is_about = "tool" in guard and any(_is_tool(guard["tool"], name) for name in self.tools)
        return is_about and ("branch" not in guard or _fits(guard, self._effects.branch(self._root)))

    @cached_property
    def _runs_by_program(self) -> dict[str, list[Run]]:
        found: dict[str, list[Run]] = {}
        for run in self.runs:
            names = {run.program}
            if run.program.startswith(("pip", "python")):  # Also under `python3` and `python`, for `python3.12`.
                names |= {run.program.partition(".")[0], run.program.rstrip("0123456789.")}
            for name in names:
                found.setdefault(name, []).append(run)
        return found

    def _may_match(self, pattern: str) -> bool:
        """Rules out most guards by their program and subcommand, without reading the pattern."""
        program, subcommand, *_ = [*pattern.split(" ", 2), ""]
        if not (program.isalpha() and program.islower()):
            return bool(self.runs)
        if program not in self._runs_by_program:
            return False
        is_plain = subcommand[:1].isalpha() and subcommand.replace("-", "").isalpha()
        return not is_plain or subcommand in self._words(program)

    def _words(self, program: str) -> str:
        if program not in self._joined_texts:
            self._joined_texts[program] = " ".join(run.arguments.text for run in self._runs_by_program[program])
        return self._joined_texts[program]

    def _matching_runs(self, guard: dict) -> Iterator[Run]:
        pattern = patterns.CommandPattern(guard["command"])
        programs = [program for name in pattern.programs for program in self._programs_named(name)]
        runs = self._likely_runs(pattern, programs) if programs else []
        if pattern.programs == ["python"] and not pattern.terms:  # The rule is "python3, not python".
            runs = [run for run in runs if run.program == "python"]
        tried = [(run, run.arguments) for run in runs]
        if "git" in programs and any(term[0][:1] != "-" for term in pattern.terms[1:]) and "push" in pattern.terms[0]:
            tried += self._pushes_spelled_out
        for run, arguments in tried:
            is_lifted = "unless" in guard and patterns.lifts(guard["unless"], arguments, run.line)
            if not is_lifted and pattern.matches(arguments, run.line):
                yield run

    def _likely_runs(self, pattern: patterns.CommandPattern, programs: list[str]) -> list[Run]:
        runs = [run for program in programs for run in self._runs_by_program[program]]
        for clues in pattern.clues():
            having = set().union(*(self._runs_with(program, clue) for program in programs for clue in clues))
            if not having:
                return []
            runs = min(runs, list(having), key=len)
        return runs

    def _programs_named(self, name: str) -> list[str]:
        if "*" not in name:
            return [name] if name in self._runs_by_program else []
        clue = patterns.longest_piece(name)
        return [program for program in self._runs_by_program if clue in program and patterns.fits(name, program)]

    def _runs_with(self, program: str, clue: str) -> list[Run]:
        if program not in self._argument_texts:
            self._argument_texts[program] = [run.arguments.text for run in self._runs_by_program[program]]
        texts = self._argument_texts[program]
        return list(compress(self._runs_by_program[program], [clue in text for text in texts]))

    @cached_property
    def _pushes_spelled_out(self) -> list[tuple[Run, Arguments]]:
        """Pushes as if they named where they go, so that `git push origin main` also stops `git push`."""
        found = []
        for run in self._runs_by_program["git"]:
            if run.arguments.subcommand == "git push":
                remote = ["origin"] if len(run.arguments.operands) == 1 else []
                names = (self._branch_of(run) if name == "*" else name for name in self._pushed_to(run))
                found.append((run, Arguments("git", [*run.words, *remote, *filter(None, names)])))
        return found

    def _branch_of(self, run: Run) -> str | None:
        place = self.folders[run]
        is_pushed_to = run.program == "git" and place.startswith(HOSTED)  # The branch is then that of its own folder.
        return run.branch or self._effects.branch(run.folder if is_pushed_to else place)

    def _pushed_to(self, run: Run) -> list[str]:
        """The branches, with `*` for all of them."""
        from flaremo_common.guards import pushes

        return pushes.destinations(run, lambda: self._branch_of(run), self._effects.call.disk)

    def _is_on_branch(self, guard: dict, run: Run) -> bool:
        if "branch" not in guard:
            return True
        if run.arguments.subcommand != "git push":
            return _fits(guard, self._branch_of(run))
        return any(name == "*" or _fits(guard, name) for name in self._pushed_to(run))

    def _is_in_paths(self, rule: dict, run: Run) -> bool:
        """Git acts on the whole repository, and a pattern such as `*.py` is about no folder in particular."""
        limits = rule.get("paths")
        if not limits or run.program == "git" or not all(map(_names_a_folder, limits)):
            return True
        operands = [locate(word, run.folder) for word in run.arguments.operands]
        for path in (self.folders[run], run.folder, *operands):
            inside = relative(path, self._root)
            if inside and any(globs.is_inside(inside, glob) or globs.covers(glob, inside) for glob in limits):
                return True
        named = [relative(path, self._root) for path in operands]
        return any(folder in named for glob in limits for folder in _folders_above(glob))

    def _breaks_message(self, rule: dict, guard: dict, run: Run) -> bool:
        arguments = run.arguments
        if arguments.subcommand != "git commit" or {"--fixup", "--squash", "--help", "--dry-run"} & arguments.flags:
            return False
        message = run.stdin if arguments.value("-F", "--file") == "-" else arguments.value("-m", "--message")
        if not message or UNKNOWN in message.strip().partition("\n")[0]:
            return False
        from flaremo_common.guards.judge import judge

        branch = self._branch_of(run) if "branch" in guard else None
        found = judge([rule | {"guards": [guard]}], [], branch=branch, message=message)
        self.timed_out += [violation.guard for violation in found if violation.gave_up]
        return bool(found) and not self._ends_a_merge(run)

    def _ends_a_merge(self, commit: Run) -> bool:
        merges = (run for run in self.runs[: self.runs.index(commit)] if run.arguments.subcommand == "git merge")
        return any("--no-commit" in run.words and "--squash" not in run.words for run in merges) or bool(
            self._effects.call.disk.git(commit.folder, "rev-parse", "--verify", "MERGE_HEAD")
        )

    def _is_guarded_read(self, rule: dict, guard: dict, path: str) -> bool:
        # A rule that holds everywhere also covers files that are in no repository, such as keys in the home folder.
        inside = relative(path, self._root) or (path.lstrip("/") if rule.get("everywhere") else "")
        lifting = guard.get("unless", "").replace("|", " ").split()
        return (
            bool(inside)
            and globs.covers(guard["read"], inside)
            and any(globs.covers(glob, inside) for glob in rule.get("paths") or ["**"])
            and not any(globs.covers(glob, inside) or glob == inside.rpartition("/")[2] for glob in lifting)
        )

    def _broken_by_edits(self, guards: list[Fired]) -> Iterator[Fired]:
        from flaremo_common.guards.changes import FileChange  # Most calls change no file.
        from flaremo_common.guards.judge import judge

        by_branch: dict[str | None, list[FileChange]] = {}
        compared: dict[tuple[str, str], FileChange] = {}  # Many files may be given one long text.
        for edit, branch in self.edits:
            paths = (relative(each, self._root) for each in (edit.path, *self._effects.found_as(edit.path)))
            for path in filter(None, paths):
                if (texts := (edit.old, edit.new)) not in compared:
                    compared[texts] = FileChange.between(path, edit.kind, *texts)
                change = FileChange(path, edit.kind)
                change.added, change.removed = compared[texts].added, compared[texts].removed
                by_branch.setdefault(branch, []).append(change)
        rules: list[dict] = [rule | {"guards": [guard], "whole": rule} for rule, guard in guards]
        needs_branch = any("branch" in guard for _, guard in guards)
        for branch, changes in by_branch.items():
            branch = branch or (self._effects.branch(self._root) if needs_branch else None)
            found = judge(rules, changes, branch=branch, is_whole=False)
            removed = {
                change.path.removesuffix("*").rstrip("/") or "." for change in changes if change.kind == "delete"
            }
            for rule in rules if removed else ():
                # Deleting a folder deletes the guarded files in it. The glob's text stands in for their paths.
                if not removed.isdisjoint(_folders_above(glob := rule["guards"][0]["edit"])):
                    held = [FileChange("/".join(parts), "delete") for parts in globs.spellings(glob)]
                    found += judge([rule], held, branch=branch, is_whole=False)
            self.timed_out += [violation.guard for violation in found if violation.gave_up]
            yield from ((violation.rule["whole"], violation.guard) for violation in found)


def _fits(guard: dict, branch: str | None) -> bool:
    return branch is not None and patterns.fits_any(guard["branch"], branch)


def _is_tool(pattern: str, name: str) -> bool:
    """Where the harness doesn't name the server, the tool's own name decides, unless the guard is on a whole server."""
    (servers, _, tools), (server, _, tool) = pattern.lower().partition("/"), name.lower().partition("/")
    is_its_server = patterns.fits_any(servers, server) or (not server and bool(tools.strip("*")))
    # Harnesses write a server's dashes and dots as underscores.
    is_its_server = is_its_server or patterns.fits_any(servers.replace("-", "_").replace(".", "_"), server)
    return is_its_server and patterns.fits_any(tools, tool)


def _names_a_folder(glob: str) -> bool:
    return all(parts[0] != "**" and (len(parts) > 1 or "." not in parts[0]) for parts in globs.spellings(glob))


def _folders_above(glob: str) -> list[str]:
    return [".", *("/".join(parts[:depth]) for parts in globs.spellings(glob) for depth in range(1, len(parts)))]
