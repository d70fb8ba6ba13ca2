"""Follows a shell script: which programs it would start, in which folder and on which branch."""

import os
import posixpath
import re
from collections.abc import Iterable

from flaremo_common.guards import shell
from flaremo_common.guards.arguments import Arguments
from flaremo_common.guards.launchers import is_assignment, launched, program_name
from flaremo_common.guards.shell import UNKNOWN

# These bound the time that any script takes. A script that an agent writes is far below them.
MAX_STEPS = 20_000
MAX_LAUNCHERS = 16
MAX_PATH_CHARS = 1024
_SKIMMED_COMMANDS = 1000
_SKIMMED_WORDS = 24
# Quoted text, a comment or a here-document. Each may run to the end, so that no attempt fails after a long search.
_DATA = r"""(?sm)\\.|'[^']*'?|"(?:[^"\\]+|\\.)*"?|#(?<!\S#)[^\n]*|<<(?<!<<<)-? *['"]?(\w{1,99}).*?(?:^\t*\1$|\Z)"""


class Run:
    """One program that a script would start. `sudo git push` is two, and a redirect is the program `>` or `<`."""

    def __init__(self, words: list[str], line: list[str], stdin: str, folder: str) -> None:
        self.program = program_name(words[0]) if words else ""
        self.words = words[1:]
        self.line = line  # With the launchers and variables before it.
        self.stdin = stdin
        self.folder = folder
        self.branch: str | None = None  # The one that the script switched to earlier.
        self._arguments: Arguments | None = None

    @property
    def arguments(self) -> Arguments:
        self._arguments = self._arguments or Arguments(self.program, self.words)
        return self._arguments


def locate(path: str, folder: str) -> str:
    """A path from a folder, with forward slashes. It starts with UNKNOWN when the script doesn't show where it is."""
    path = path.replace("\\", "/")
    if path.startswith(UNKNOWN) or len(path) + len(folder) > MAX_PATH_CHARS:
        return UNKNOWN
    if path[1:3] == ":/":
        return path[0].upper() + posixpath.normpath(path[1:])
    if path == "~" or path.startswith("~/"):
        path = os.path.expanduser("~") + path[1:]
    return posixpath.normpath(posixpath.join(folder, path))


def runs(script: str, folder: str, root: str, programs: Iterable[str]) -> list[Run]:
    """What a script would start, in order. Past MAX_STEPS, only commands that name one of `programs` are read."""
    follower = _Follower(folder, root)
    follower.follow_script(script.replace("\r\n", "\n").replace("\0", ""), [], 0)
    if unread := "\n".join(follower.context.unread):
        follower.context.steps = MAX_STEPS // 2
        for words in _skim(unread, programs):
            follower.follow_command(shell.Command(words), [], shell.MAX_NESTING - 1)
    return follower.runs


def _skim(script: str, programs: Iterable[str]) -> list[list[str]]:
    """Commands found quickly, by dropping all quoted text and cutting at every operator."""
    script = re.sub(_DATA, UNKNOWN, script).replace(">>", ">").replace(">", "\n> ")
    for operator in ";&|()`":
        script = script.replace(operator, "\n")
    names_one = re.compile("|".join({re.escape(program.partition("*")[0]) for program in programs})).search
    lines = _ends(list(filter(names_one, dict.fromkeys(script.split("\n")))), _SKIMMED_COMMANDS)
    return [[word for word in _ends(line.split(), _SKIMMED_WORDS) if word not in shell.KEYWORDS] for line in lines]


def _ends(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else items[: most // 2] + items[-most // 2 :]


class _Follower:
    def __init__(self, folder: str, root: str) -> None:
        self.root = root
        self.runs: list[Run] = []
        self.context = shell.Context(MAX_STEPS)
        self.context.variables.update({"HOME": "~", "$(git rev-parse --show-toplevel)": root})
        self.branches: dict[str, str] = {}
        self.new_tree = root  # The latest that `git worktree add` would make.
        self.pushed: list[str] = []
        self.folder = folder
        self._move(folder)

    def follow_script(self, script: str, before: list[str], nesting: int) -> None:
        outer: list[str] = []
        for command in shell.read(script, self.context, nesting):
            if command is shell.ENTER:
                outer.append(self.folder)
            elif command is shell.LEAVE:
                self._move(outer.pop())
            else:
                self.follow_command(command, before, nesting)

    def follow_command(self, command: shell.Command, before: list[str], nesting: int) -> None:
        line = before + command.words
        if command.writes:
            self._record(Run([">", *command.writes], [], command.output(), self.folder), [])
        if command.reads:
            self._record(Run(["<", *command.reads], [], "", self.folder), [])
        waiting = [(command.words, self.folder)]
        for _ in range(MAX_LAUNCHERS):
            if not waiting:
                break
            words, folder = waiting.pop()
            start = next((n for n, word in enumerate(words) if not is_assignment(word)), len(words))
            run = Run(words[start:], line, command.stdin, folder)
            self._record(run, words)
            for inner in launched(run.program, run.words, command.stdin):
                self.context.steps -= 5 + len(inner) // (100 if isinstance(inner, str) else 4)
                if not isinstance(inner, str):
                    waiting.append((inner, run.folder))
                elif nesting < shell.MAX_NESTING:
                    self.follow_script(inner, _ends(line, _SKIMMED_WORDS), nesting + 1)
                    if run.program != "eval":
                        self._move(folder)

    def _record(self, run: Run, words: list[str]) -> None:
        self.runs.append(run)
        if run.program in ("", "export", "local", "declare", "readonly"):
            self.context.variables.update(word.partition("=")[::2] for word in words if is_assignment(word))
        elif run.program == "for" and run.words[1:2] == ["in"]:
            self.context.variables[run.words[0]] = shell.BREAK.join(run.words[2:])
        elif run.program in ("cd", "pushd", "popd"):
            self._change_folder(run)
        elif run.program == "git" and "-C" in run.words:
            for flag, value in run.arguments.values[: run.arguments.global_values]:
                run.folder = locate(value, run.folder) if flag == "-C" else run.folder
        self._follow_branch(run)

    def _follow_branch(self, run: Run) -> None:
        # Folders in a work tree share a branch. Any other folder is taken for a repository of its own.
        trees = (tree for tree in (self.new_tree, self.root) if f"{run.folder}/".startswith(f"{tree}/"))
        tree = next(trees, run.folder)
        run.branch = self.branches.get(tree)
        if run.program != "git" or {"checkout", "switch", "worktree"}.isdisjoint(run.words):
            return
        operands = run.arguments.operands
        if operands[:2] == ["worktree", "add"] and len(operands) > 2:
            self.new_tree = locate(operands[2], run.folder)
            self.branches[self.new_tree] = run.arguments.value("-b", "-B") or posixpath.basename(operands[-1])
        elif branch := _switched_to(run.arguments):
            self.branches[tree] = branch

    def _change_folder(self, run: Run) -> None:
        target = next(iter(run.arguments.operands), "~")
        if run.program == "popd":
            self._move(self.pushed.pop() if self.pushed else self.folder)
            return
        if run.program == "pushd":
            self.pushed.append(self.folder)
        previous = self.context.variables.get("OLDPWD", UNKNOWN)
        self.context.variables["OLDPWD"] = self.folder
        self._move(previous if target == "-" else locate(target, self.folder))

    def _move(self, folder: str) -> None:
        self.folder = self.context.variables["PWD"] = self.context.variables["$(pwd)"] = folder


def _switched_to(arguments: Arguments) -> str | None:
    if arguments.subcommand not in ("git checkout", "git switch"):
        return None
    creating = ("-b", "-B") if arguments.operands[0] == "checkout" else ("-c", "-C", "--create")
    if new := [value for flag, value in arguments.values[arguments.global_values :] if flag in creating]:
        return new[0]
    if len(arguments.operands) != 2 or "--" in arguments.flags:
        return None
    name = arguments.operands[1]
    if arguments.operands[0] == "checkout" and (name == "." or re.search(r"\.[a-z]{1,4}$|/$", name[-5:])):
        return None  # It restores files.
    return UNKNOWN if "--detach" in arguments.flags else name
