"""Follows a shell script: which programs it would start, in which folder and on which branch."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable

from flaremo_common.guards import shell
from flaremo_common.guards.arguments import Arguments
from flaremo_common.guards.disk import NoDisk
from flaremo_common.guards.launchers import in_file, is_assignment, is_script, launched, program_name
from flaremo_common.guards.shell import UNKNOWN

# With a project's key or `owner/name` after it, the place of a repository on a code host. It has no folder or branch.
HOSTED = f"hosted{UNKNOWN}"
# These bound the time that any script takes. A script that an agent writes is far below them.
MAX_STEPS = 20_000
MAX_LAUNCHERS = 16
MAX_PATH_CHARS = 1024
MAX_LOOP_TURNS = 32
# The options by which a program is told to work in another folder.
_FOLDER_OPTIONS = {
    **dict.fromkeys(("make", "gmake", "ninja", "go", "env", "poetry"), ("-C", "--directory", "--chdir")),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("-C", "--prefix", "--dir", "--cwd")),
    **dict.fromkeys(("terraform", "tofu"), ("-chdir",)),
    "uv": ("--directory", "--project"),
    "sudo": ("-D", "--chdir"),
    "mise": ("-C", "--cd"),
    "composer": ("-d", "--working-dir"),
    "gradle": ("-p", "--project-dir"),
    "jj": ("-R", "--repository"),
    "cargo": ("-C", "--manifest-path"),
    "just": ("-d", "--working-directory"),
    "task": ("-d", "--dir"),
}
_GIT_FOLDER_OPTIONS = ("-C", "--work-tree", "--git-dir")
# No alias can take these names, so git needn't be asked about them.
_GIT_OWN = frozenset(
    (
        *("add", "apply", "blame", "branch", "checkout", "cherry-pick", "clean", "clone", "commit", "config", "diff"),
        *("fetch", "grep", "init", "log", "ls-files", "merge", "merge-base", "mv", "pull", "push", "rebase", "reflog"),
        *("remote", "reset", "restore", "rev-list", "rev-parse", "revert", "rm", "show", "stash", "status", "switch"),
        *("submodule", "tag", "worktree"),
    )
)
_SWITCHING = frozenset(("checkout", "switch", "worktree", "branch", "rebase"))
_SKIMMED_COMMANDS = 1000
_SKIMMED_WORDS = 24
# Quoted text, a comment or a here-document. Each may run to the end, so that no attempt fails after a long search.
_DATA = r"""(?sm)\\.|'[^']*'?|"(?:[^"\\]+|\\.)*"?|#(?<!\S#)[^\n]*|<<(?<!<<<)-? *['"]?(\w{1,99}).*?(?:^\t*\1$|\Z)"""


class Run:
    """One program that a script would start. `sudo git push` is two, and a redirect is the program `>` or `<`."""

    def __init__(self, words: list[str], line: list[str], stdin: str, folder: str) -> None:
        self.program = program_name(words[0]) if words else ""
        self.path = words[0] if words else ""  # The program as it was written.
        self.words = words[1:]
        self.line = line  # With the launchers and variables before it.
        self.stdin = stdin
        self.input_files: list[str] = []  # Given with `<`.
        self.folder = folder
        self.branch: str | None = None  # The one that the script switched to earlier.
        self.switches_to: str | None = None
        self.is_followed = False  # Whether what it starts in its turn is among the runs too.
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


def runs(
    script: str, folder: str, root_of: Callable[[str], str], programs: Iterable[str], disk: NoDisk
) -> tuple[list[Run], bool]:
    """What a script would start, in order, and whether all of it was read.

    Past MAX_STEPS, only commands that name one of `programs` are. `root_of` gives the work tree that a folder is in.
    """
    script = script.replace("\r\n", "\n").replace("\0", "")
    follower = _Follower(folder, root_of, disk)
    follower.follow_script(script, [], 0)
    # A loop's variable stands for all its words at once, which doesn't do for a folder. So each gets a turn.
    if follower.longest_loop > 1 and any(word in script for word in ("cd ", "pushd ", " -C ")):
        for turn in range(min(follower.longest_loop, MAX_LOOP_TURNS)):
            if follower.context.steps > len(script):
                follower.start_again(folder, turn)
                follower.follow_script(script, [], 0)
    if unread := "\n".join(follower.context.unread):
        follower.context.steps = MAX_STEPS // 2
        for words in _skim(unread, programs):
            follower.follow_command(shell.Command(words), [], shell.MAX_NESTING - 1)
    return follower.runs, not unread and follower.is_whole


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
    def __init__(self, folder: str, root_of: Callable[[str], str], disk: NoDisk) -> None:
        self.root_of = root_of
        self.disk = disk
        self.written: dict[str, str] = {}  # The text of the files that the script itself writes.
        self.runs: list[Run] = []
        self.context = shell.Context(MAX_STEPS)
        self.longest_loop = 0
        self.is_whole = True
        self.start_again(folder, None)

    def start_again(self, folder: str, turn: int | None) -> None:
        self.turn = turn
        self.context.variables = self.disk.variables() | {"HOME": "~"}
        self.branches: dict[str, str | None] = {}
        self.earlier_branches: dict[str, str | None] = {}
        self.new_tree = UNKNOWN  # The latest that `git worktree add` would make.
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
            words = [">", *(["-a"] if command.appends else []), "--", *command.writes]
            self._record(Run(words, [], command.output(), self.folder), [])
        if command.reads:
            self._record(Run(["<", *command.reads], [], "", self.folder), [])
        waiting = [(command.words, self.folder)]
        for _ in range(MAX_LAUNCHERS):
            if not waiting:
                break
            words, folder = waiting.pop()
            start = next((n for n, word in enumerate(words) if not is_assignment(word)), len(words))
            run = Run(words[start:], line, command.stdin, folder)
            run.input_files = command.reads
            self._record(run, words)
            for inner in launched(run.program, run.words, command.stdin) or self._stands_for(run):
                run.is_followed = True
                self.context.steps -= 5 + len(inner) // (100 if isinstance(inner, str) else 4)
                if not isinstance(inner, str):
                    waiting.append((inner, run.folder))
                elif nesting < shell.MAX_NESTING:
                    outside = self.folder
                    self._move(run.folder)
                    self.follow_script(inner, _ends(line, _SKIMMED_WORDS), nesting + 1)
                    if run.program != "eval":
                        self._move(outside)
                else:
                    self.is_whole = False
        self.is_whole &= not waiting

    def _stands_for(self, run: Run) -> list[list[str] | str]:
        """The text of a git alias or of a script's file."""
        if run.program == "git" and (name := "".join(run.arguments.operands[:1])) and name not in _GIT_OWN:
            alias = self.disk.git(run.folder, "config", "--get", f"alias.{name}")
            rest = run.words[run.words.index(name) + 1 :]
            if alias.startswith("!"):
                return [" ".join([alias[1:], *(word for word in rest if word.startswith("-"))])]
            return [["git", *alias.split(), *rest]] if alias else []
        if not is_script(run.path):
            return []
        path = locate(run.path, run.folder)
        return in_file(path, self.written.get(path) or self.disk.script(path))

    def _record(self, run: Run, words: list[str]) -> None:
        self.runs.append(run)
        if run.program in (">", "tee") and run.stdin:
            self.written |= {locate(path, run.folder): run.stdin for path in run.arguments.operands}
        if run.program in ("", "export", "local", "declare", "readonly"):
            self.context.variables.update(word.partition("=")[::2] for word in words if is_assignment(word))
        elif run.program == "for" and run.words[1:2] == ["in"]:
            values = run.words[2:]
            self.longest_loop = max(self.longest_loop, len(values))
            chosen = values if self.turn is None else values[: self.turn + 1][-1:]
            self.context.variables[run.words[0]] = shell.BREAK.join(chosen)
        elif run.program in ("cd", "pushd", "popd"):
            self._change_folder(run)
        else:
            for folder in _folders_given(run, self.context.variables.get("GIT_DIR")):
                run.folder = locate(folder, run.folder)
        self._follow_branch(run)

    def _follow_branch(self, run: Run) -> None:
        tree = self.new_tree if f"{run.folder}/".startswith(f"{self.new_tree}/") else self.root_of(run.folder)
        run.branch = self.branches.get(tree)
        if run.program not in ("git", "gh") or _SWITCHING.isdisjoint(run.words):
            return
        from flaremo_common.guards.switching import PREVIOUS, switched_to

        operands = run.arguments.operands
        if operands[:2] == ["worktree", "add"] and len(operands) > 2:
            self.new_tree = locate(operands[2], run.folder)
            self.branches[self.new_tree] = run.arguments.value("-b", "-B") or posixpath.basename(operands[-1])
        elif branch := switched_to(run.arguments, run.folder, self.disk):
            run.switches_to = branch
            if branch == PREVIOUS and tree in self.earlier_branches:
                branch = self.earlier_branches[tree]
            elif branch == PREVIOUS:
                branch = self.disk.git(run.folder, "rev-parse", "--abbrev-ref", "@{-1}") or UNKNOWN
            self.earlier_branches[tree], self.branches[tree] = run.branch, branch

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
        self.context.variables["$(git rev-parse --show-toplevel)"] = self.root_of(folder)


def _folders_given(run: Run, git_dir: str | None) -> list[str]:
    """Those that its options or variables send it to, each counted from the one before."""
    if run.program != "git":
        options = _FOLDER_OPTIONS.get(run.program, ())
        # A launcher's later options belong to the command that it runs, which is followed by itself.
        words = run.words[:4] if run.program in ("env", "sudo") else run.words
        if not options or not any(word.startswith(options) for word in words):
            return []
        return [value for flag, value in Arguments(run.program, words).values if flag in options][:1]
    if not git_dir and not any(word.startswith((*_GIT_FOLDER_OPTIONS, "GIT_DIR=")) for word in run.line):
        return []
    given = run.arguments.values[: run.arguments.global_values]
    git_dirs = [value for flag, value in given if flag == "--git-dir"]
    git_dirs += [word.removeprefix("GIT_DIR=") for word in run.line if word.startswith("GIT_DIR=")]
    trees = [path.rstrip("/").removesuffix(".git") or "." for path in (*git_dirs, git_dir) if path]
    trees += [value for flag, value in given if flag == "--work-tree"]
    return [value for flag, value in given if flag == "-C"] + trees[:1]
