"""What a shell call shows: which of the commands that rules ask for it ran, and whether they succeeded."""

import re
from collections.abc import Iterable, Sequence

from flaremo_common.guards import script
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.effects import Call, Effects, relative
from flaremo_common.guards.matching import matches

_MAX_STEPS = 64
_TOKEN = (
    r"""(?sm)\\.|'[^']*'?|"(?:[^"\\]+|\\.)*"?|#(?<!\S#)[^\n]*|<<(?<!<<<)-? *['"]?(\w{1,99}).*?(?:^\t*\1$|\Z)"""
    r"|[<>]&|&>|(?P<joint>&&|\|\||\|&?|[;&\n])"
)
# These change no file in a work tree, short of a redirect.
_HARMLESS = frozenset(
    {"", "<", "cd", "pushd", "popd", "pwd", "export", "set", "echo", "printf", "true", "false", "test", "[", "exit"}
    | {"sleep", "date", "which", "ls", "tree", "stat", "cat", "head", "tail", "nl", "wc", "cut", "tr", "diff", "jq"}
    | {"grep", "egrep", "rg", "sed", "find", "flaremo", "time", "timeout", "bash", "sh"}
)
_HARMLESS_GIT = frozenset(("status", "diff", "log", "show", "grep", "blame", "add", "push", "fetch", "branch", "tag"))
_KEEP_THE_END = ("tail", "tee", "cat")  # Any other filter may drop the lines that name a failure.
# With one of these, a command succeeds without having done its work.
_IDLE_FLAGS = frozenset(
    ("--dry-run", "--collect-only", "--co", "--fixtures", "--setup-plan", "--list", "--listTests", "--list-tests")
) | {"--no-run", "--just-print", "--recon", "--ignore-errors", "-list"}
_OWN_IDLE_FLAGS = {"make": ("-n", "-q", "-t", "-i", "-v", "-h"), "just": ("-n", "-l"), "pytest": ("-V", "-h")}
_NPM_OWN_SCRIPTS = ("test", "start", "stop", "restart")  # For any other, npm needs `run`.


class Step:
    """A part of a command line. `joint` is the operator after it, and `folder` is where it starts."""

    def __init__(self, text: str, joint: str, folder: str) -> None:
        self.text = text
        self.joint = joint
        self.folder = folder
        self._runs = runs_of(text, folder)

    def sets_off(self, guard: dict, root: str, paths: Sequence[str] = ()) -> bool:
        """`paths` are those to which the guard's rule is limited."""
        rule = {"guards": [guard], "paths": paths}
        return bool(matches([rule], Call(self.text, cwd=self.folder, root=root, disk=Disk())))

    def runs(self, command: str, root: str) -> bool:
        return any(relative(run.folder, root) for run in self._runs) and self.sets_off({"command": command}, root)

    def carries_out(self, command: str, root: str) -> bool:
        """Whether its success would meet a guard's `run`."""
        idle = {flag for run in self._runs for flag in _idle_flags(run)}.difference(command.split())
        return not idle and any(self.runs(each, root) for each in _spellings(command))

    @property
    def keeps_the_end(self) -> bool:
        return all(run.program in _KEEP_THE_END for run in self._runs)

    @property
    def applies_stash(self) -> bool:
        return any(
            run.arguments.subcommand == "git stash" and run.arguments.operands[1:2] in (["pop"], ["apply"], ["branch"])
            for run in self._runs
        )

    @property
    def switches(self) -> bool:
        return any(run.arguments.subcommand in ("git checkout", "git switch") for run in self._runs)

    @property
    def may_write(self) -> bool:
        return not all(map(_is_harmless, self._runs))

    @property
    def may_edit(self) -> bool:
        """A commit's hooks may write files, but that is no edit that calls for another run."""
        return not all(_is_harmless(run) or run.arguments.subcommand == "git commit" for run in self._runs)


def runs_of(line: str, folder: str) -> list[script.Run]:
    return Effects(Call(line, cwd=folder), lambda each: each).runs


def steps_of(line: str, folder: str) -> list[Step]:
    line = line.strip()
    joints = [token for token in re.finditer(_TOKEN, line) if token["joint"]][-_MAX_STEPS:]
    steps: list[Step] = []
    start = 0
    for end, joint in [*((token.start(), token["joint"]) for token in joints), (len(line), "")]:
        if line[start:end].strip("() \t\r"):
            before = runs_of(f"{line[:start]} pwd", folder)
            steps.append(Step(line[start:end], joint, before[-1].folder if before else folder))
        start = end + len(joint)
    if steps and steps[-1].joint in (";", "\n"):
        steps[-1].joint = ""
    return steps


def leads_to(steps: list[Step], first: int, last: int) -> bool:
    """Whether step `last` runs only if step `first` succeeded. A `last` past the end means the line's success."""
    earlier = " ".join(step.text for step in steps[:first])
    joints = {"", "&&"}
    if re.search(r"\bset +-\w*e", earlier) and steps[first].joint != "&&":
        joints |= {";", "\n"}
    if "pipefail" in earlier:
        joints |= {"|", "|&"}
    may_be_skipped = (first and steps[first - 1].joint == "||") or re.match(r"\s*(?:!|if|while)\s", steps[first].text)
    return not may_be_skipped and all(step.joint in joints for step in steps[first:last])


def is_on_other_files(steps: list[Step], at: int) -> bool:
    """Whether a step runs while the change is put aside, in a stash or on another branch."""
    writers_before, later = [step for step in steps[:at] if step.may_edit], steps[at + 1 :]
    has_left = any(step.switches for step in writers_before[-1:])
    return any(step.applies_stash or (has_left and step.switches) for step in later)


def runs_in(steps: list[Step], wanted: Iterable[str], root: str, *, succeeded: bool, reads_well: bool) -> list[dict]:
    """An entry for each step that runs a wanted command. `covers_call` says that what the call wrote came before it.

    `succeeded` is about the whole line. In `make test | tail`, that says nothing, so its output must name no failure.
    """
    found = [(at, command) for command in wanted for at, step in enumerate(steps) if step.carries_out(command, root)]
    writers = [at for at, step in enumerate(steps) if step.may_edit and at not in dict(found)]
    entries = []
    for at, command in found:
        shown_at = next((index for index in range(at, len(steps)) if steps[index].joint not in ("|", "|&")), at)
        is_sure = leads_to(steps, at, len(steps))
        is_shown = all(step.keeps_the_end for step in steps[at + 1 : shown_at + 1])
        seems_so = reads_well and is_shown and leads_to(steps, shown_at, len(steps))
        later = [steps[index] for index in writers if index > shown_at]
        edits_later = any(step.sets_off({"edit": "**"}, root) for step in later)
        entries.append(
            {
                "root": root,
                "command": command,
                "succeeded": succeeded and (is_sure or seems_so) and not is_on_other_files(steps, at),
                "covers_call": not later or (writers[0] < at and not edits_later),
                "is_alone": all(at < index <= shown_at for index in writers),
            }
        )
    return entries


def _idle_flags(run: script.Run) -> set[str]:
    flags = {word for word in run.words if word in _IDLE_FLAGS or word in _OWN_IDLE_FLAGS.get(run.program, ())}
    return flags | {"--version"} if "--version" in run.words and not run.arguments.value("--version") else flags


def _spellings(command: str) -> list[str]:
    """`npm test` is `npm run test`, and `pnpm lint` is `pnpm run lint`."""
    program, *words = command.split(" ")
    words = words[1:] if words[:1] in (["run"], ["run-script"]) else words
    if not (words and (program in ("pnpm", "yarn") or (program == "npm" and words[0] in _NPM_OWN_SCRIPTS))):
        return [command]
    return [" ".join([program, *verb, *words]) for verb in ([], ["run|run-script"])]


def _is_harmless(run: script.Run) -> bool:
    flags, operands = run.arguments.flags, run.arguments.operands
    if run.program in (">", ">>"):
        return all(path.startswith(("/dev/", "/tmp/")) for path in run.words)
    if run.program == "git":
        return bool(operands) and operands[0] in _HARMLESS_GIT
    if run.program in ("bash", "sh"):  # The commands after -c are judged one by one.
        return "-c" in flags
    return run.program in _HARMLESS and not {"-i", "--in-place", "-delete", "-exec", "-execdir"} & flags
