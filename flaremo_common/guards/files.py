"""The files that a command would plainly change or read."""

import posixpath
from collections.abc import Callable

from flaremo_common.guards.edits import OVERWRITE, WRITE, FileEdit, patch_edits
from flaremo_common.guards.script import Run
from flaremo_common.guards.shell import found_by

_WRITERS = frozenset((">", "tee", "touch", "truncate", "sponge"))
_REMOVERS = frozenset(("rm", "rmdir", "unlink", "shred", "trash", "git rm"))
_COPIERS = frozenset(("cp", "mv", "ln", "install", "rsync", "git mv"))
_PATCHERS = frozenset(("apply_patch", "applypatch", "patch", "git apply"))
_READERS = frozenset(
    (
        *("<", "cat", "head", "tail", "less", "more", "bat", "batcat", "nl", "tac", "wc", "diff", "get-content"),
        *("base64", "cut", "hexdump", "od", "paste", "sort", "strings", "uniq", "xxd"),
    )
)
# Their first operand is a script.
_SEARCHERS = frozenset(("sed", "gsed", "awk", "grep", "egrep", "rg", "jq", "yq"))
_NAME_OPTIONS = {"grep": ("--include",), "egrep": ("--include",), "rg": ("-g", "--glob")}
_GIT_READERS = frozenset(("blame", "cat-file", "diff", "grep", "log", "show"))
_GIT_LISTINGS = frozenset(("--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "--quiet"))
_EDITORS = frozenset(("sed", "gsed", "perl", "yq"))
PROGRAMS = frozenset(name.split()[-1] for name in (*_WRITERS, *_REMOVERS, *_COPIERS, *_PATCHERS, *_EDITORS))
_CHANGERS = PROGRAMS | {"git", "dd", "find", "curl", "wget"}
_GIT_DRY_RUNS = frozenset(("--cached", "--check", "--stat", "--numstat", "--dry-run"))
_MAX_PATCH_FILES = 4


def changes(run: Run, text_of: Callable[[str], str]) -> list[FileEdit]:
    """Each with its path as written. Deleting a folder deletes all that it holds. `text_of` reads a patch file."""
    if run.program not in _CHANGERS:
        return []
    arguments, stdin = run.arguments, run.stdin
    name, operands = run.program, arguments.operands
    if name == "git":
        name, operands = arguments.subcommand, operands[1:]
    if "--help" in arguments.flags or (run.program == "git" and _GIT_DRY_RUNS & arguments.flags):
        return []
    if name in _WRITERS:
        keeps_text = name == "touch" or {"-a", "--append"} & arguments.flags
        return [FileEdit(path, WRITE if keeps_text else OVERWRITE, new=stdin) for path in operands]
    if name in _REMOVERS:
        return [FileEdit(path, "delete") for path in operands]
    if name in _COPIERS:
        return _copied(name, operands, arguments.value("-t", "--target-directory") if name in ("cp", "mv") else None)
    if name in ("git restore", "git checkout"):
        return [FileEdit(path, "modify") for path in restored(run)]
    if name in _PATCHERS and "--dry-run" not in arguments.flags:
        named = map(text_of, [*operands[:_MAX_PATCH_FILES], *run.input_files[:1]])
        return patch_edits(stdin or "\n".join(filter(None, named)) or "\n".join(run.words))
    if name in _EDITORS and {"-i", "--in-place", "--inplace"} & arguments.flags:
        scripts, paths = _scripts_and_files(run)
        old, new = map("\n".join, zip(("", ""), *map(_substitution, scripts), strict=True))
        return [FileEdit(path, "modify", old, new) for path in paths]
    if name == "dd":
        return [FileEdit(word[3:], OVERWRITE, new=stdin) for word in operands if word.startswith("of=")]
    if name == "find" and "-delete" in arguments.flags and operands:
        return [FileEdit(found_by(run.words), "delete")]
    if name in ("curl", "wget") and (path := arguments.value("-o" if name == "curl" else "-O", "--output")):
        return [FileEdit(path, WRITE)]
    return []


def only_changes_files(run: Run) -> bool:
    """Whether the files that it names are all that it acts on, so that its own folder doesn't matter."""
    return run.program in _REMOVERS or run.program in _WRITERS


def copies(run: Run) -> bool:
    return run.program in _COPIERS or run.arguments.subcommand in _COPIERS


def reads(run: Run) -> list[str]:
    """The paths, as written, that it would show or search."""
    if run.program in _READERS:
        return run.arguments.operands
    if run.program in _SEARCHERS:
        return _scripts_and_files(run)[1]
    return _shown_by_git(run) if run.program == "git" else []


def searched_by_name(run: Run) -> list[str]:
    """The names to which a search is narrowed, each as a path in a folder that it searches."""
    flags = _NAME_OPTIONS.get(run.program)
    if not flags or "--files" in run.words:
        return []
    names = [value for flag, value in run.arguments.values if flag in flags and not value.startswith("!")]
    return [f"{folder}/{name}" for name in names for folder in reads(run) or ["."]]


def _shown_by_git(run: Run) -> list[str]:
    """Without `--`, a word may be a branch, so only `REVISION:PATH` and a name with a dot are taken for files."""
    name, *operands = run.arguments.operands or [""]
    flags = run.arguments.flags
    if name not in _GIT_READERS or _GIT_LISTINGS & flags or (name == "log" and not {"-p", "--patch"} & flags):
        return []
    if "--" in run.words:
        return run.words[run.words.index("--") + 1 :]
    words = operands[1:] if name == "grep" else operands
    return [word.rpartition(":")[2] for word in words if ":" in word or ("." in word and ".." not in word)]


def _copied(name: str, operands: list[str], target: str | None) -> list[FileEdit]:
    if target is None and len(operands) < 2:
        return []
    sources, target = (operands, target) if target is not None else (operands[:-1], operands[-1])
    # The target may be a file or a folder, and only an extension hints at which.
    inside = [] if posixpath.splitext(target)[1] else [f"{target}/{posixpath.basename(path)}" for path in sources]
    removed = sources if name.endswith("mv") else []
    return [*(FileEdit(path, WRITE) for path in (target, *inside)), *(FileEdit(path, "delete") for path in removed)]


def restored(run: Run) -> list[str]:
    """The files of the work tree that `git restore` or `git checkout` would put back."""
    flags, paths = run.arguments.flags, run.arguments.operands[1:]
    if run.arguments.subcommand == "git restore":
        return [] if "--staged" in flags and "--worktree" not in flags else paths
    if "--" in run.words:
        return run.words[run.words.index("--") + 1 :]
    return [] if run.switches_to else paths[1:] or paths


def _scripts_and_files(run: Run) -> tuple[list[str], list[str]]:
    flags = ("-e", "-f", "--expression", "--regexp") if run.program not in ("jq", "yq") else ()
    scripts = [value for flag, value in run.arguments.values if flag in flags]
    operands = [word for word in run.arguments.operands if word]  # BSD sed is given `-i ''`.
    return (scripts, operands) if scripts else (operands[:1], operands[1:])


def _substitution(script: str) -> tuple[str, str]:
    """The text that a sed script replaces, and the text that it brings in."""
    if script.startswith("/"):
        script = script[1:].partition("/")[2]
    script = script.lstrip("0123456789,$ ")
    if script.startswith(("a", "i", "c")):
        return "", script[1:]
    if not script.startswith("s") or len(script) < 2:
        return "", ""
    parts = [part.replace("\0", script[1]) for part in script.replace("\\" + script[1], "\0").split(script[1])]
    return "\n".join(parts[1::3]).replace("\\", ""), "\n".join(parts[2::3])
