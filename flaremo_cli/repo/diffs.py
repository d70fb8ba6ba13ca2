"""Reads what git says has changed into the list of file changes that rules are judged on."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

from flaremo_cli.errors import CliError
from flaremo_cli.terminal.messages import tr
from flaremo_common.guards.changes import FileChange, Line, numbered, without_moved
from flaremo_common.text import visible

_BINARY_SAMPLE_BYTES = 8000  # As in git: a file with a zero byte among these is binary.
_COMMITS_A_CALL = 100
_SETTINGS = ("-c", "diff.autoRefreshIndex=true", "-c", "log.showSignature=false", "--literal-pathspecs")
# -l is git's own default. With a lower `diff.renameLimit`, the old lines of a moved file would count as new.
_NAMES = ("--raw", "-z", "--find-renames", "-l1000", "--no-color", "--no-relative", "--ignore-submodules=dirty")
# With --text, a `-diff` attribute in the change itself can't hide its lines.
_LINES = ("--patch", "--unified=0", "--text", "--no-ext-diff", "--no-textconv", "--submodule=short")
_KINDS = {"A": "create", "D": "delete"}
_HUNK_START = re.compile(r"\+(\d+)")

_Lines = tuple[Sequence[Line], Sequence[str]]  # Added and removed.


class GitFailed(CliError):
    def __init__(self, message: str) -> None:
        super().__init__(message, "git")


class Commit:
    """`parents` is empty for a first commit, and for the oldest one of a shallow clone."""

    def __init__(self, id: str, parents: list[str], message: str) -> None:
        self.id = id
        self.parents = parents
        self.message = message

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]


def is_fix_up(message: str) -> bool:
    """Whether the commit is to be squashed into another, whose message it takes."""
    return message.startswith(("fixup! ", "squash! ", "amend! "))


class _Unread(FileChange):
    """Its text is read, and split into lines, only if that is asked for. In most files no guard finds anything."""

    def __init__(self, path: str, kind: str, read: Callable[[], str], split: Callable[[str], _Lines]) -> None:
        self.path = path
        self.kind = kind
        self._read = read
        self._split = split

    def text_to_search(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        return self._read()

    @cached_property
    def added(self) -> Sequence[Line]:  # type: ignore[override]
        return self._lines[0]

    @cached_property
    def removed(self) -> Sequence[str]:  # type: ignore[override]
        return self._lines[1]

    @cached_property
    def _lines(self) -> _Lines:
        return self._split(self._text)


def git(root: Path, *arguments: str, stdin: bytes = b"", timeout: float | None = None, index: str = "") -> bytes:
    """Git's output. `index` is a file to use in place of the repository's. Raises GitFailed with git's own reason."""
    environment = os.environ | {"GIT_INDEX_FILE": index} if index else None
    command = ["git", "-C", str(root), "--no-optional-locks", *_SETTINGS, *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=timeout, env=environment)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitFailed(tr(f"git could not be run: {error}", f"无法运行 git：{error}")) from None
    if done.returncode:
        reason = visible(done.stderr.decode("utf-8", "replace"))[:500]
        raise GitFailed(tr(f"git {arguments[0]} failed: {reason}", f"git {arguments[0]} 失败：{reason}"))
    return done.stdout


def resolve(root: Path, revision: str) -> str | None:
    """The commit's full id, or None if there is no such commit."""
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    except GitFailed:
        git(root, "rev-parse", "--git-dir")  # If git refuses the repository itself, that is the error to report.
        return None


def empty_tree(root: Path) -> str:
    """What a repository with no commit is compared with."""
    return git(root, "hash-object", "-t", "tree", "--stdin").decode().strip()


def diff(root: Path, *revisions: str, lines: bool = True) -> list[FileChange]:
    """As `git diff REVISIONS`: one revision for the work tree, `--cached` for the index, or two revisions.

    Without `lines` only paths and kinds are read, which is quicker.
    """
    return _parse(git(root, "diff", *_NAMES, *(_LINES if lines else ()), *revisions, "--"))


def work_tree(root: Path, revision: str, *, lines: bool = True) -> list[FileChange]:
    """The work tree against a revision, with its untracked files."""
    new = untracked(root)
    new_files = [change.path for change in new if not os.path.isdir(root / change.path)]
    if not (new_files and git(root, "diff-index", "--name-only", "--diff-filter=D", revision, "--")):
        return diff(root, revision, lines=lines) + new
    # A file may have been moved without `git mv`. Git sees that only if both names are in the index, so use a copy.
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        index = shutil.copy2(root / _name(git(root, "rev-parse", "--git-path", "index").rstrip(b"\n")), folder)
        # As `git add --intent-to-add`, which refuses paths outside a sparse checkout.
        empty = git(root, "hash-object", "--stdin").decode().strip()
        entries = "".join(f"100644 {empty}\t{path}\0" for path in new_files).encode("utf-8", "surrogateescape")
        git(root, "update-index", "-z", "--index-info", stdin=entries, index=index)
        changes = _parse(git(root, "diff", *_NAMES, *(_LINES if lines else ()), revision, "--", index=index))
    return changes + [change for change in new if os.path.isdir(root / change.path)]


def untracked(root: Path) -> list[FileChange]:
    """The files that git neither tracks nor ignores, as created."""
    names = git(root, "ls-files", "-z", "--others", "--exclude-standard").split(b"\0")[:-1]
    paths = [_name(name).rstrip("/") for name in names]
    return [_Unread(path, "create", partial(file_text, root / path), lambda new: (numbered(new), ())) for path in paths]


def file_text(path: Path) -> str:
    """Empty for a binary file, a link, a folder and a file that is gone."""
    if os.path.islink(path) or not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        start = file.read(_BINARY_SAMPLE_BYTES)
        return "" if b"\0" in start else (start + file.read()).decode("utf-8-sig", "replace")


def commits(root: Path, *selection: str) -> list[Commit]:
    """Those that `git log SELECTION` lists, newest first."""
    listing = git(root, "log", "-z", "--no-color", "--encoding=UTF-8", "--format=%H %P%n%B", *selection, "--")
    entries = (entry.partition("\n") for entry in listing.decode("utf-8", "replace").split("\0")[:-1])
    return [Commit(ids.split()[0], ids.split()[1:], message) for ids, _, message in entries]


def changes_of(
    root: Path, some: Sequence[Commit], *, lines: bool = True, timeout: float | None = None
) -> Iterator[list[FileChange]]:
    """What each commit changed. None may be a merge."""
    options = ("--stdin", "-r", "--root", "--always", *_NAMES, *(_LINES if lines else ()))
    for start in range(0, len(some), _COMMITS_A_CALL):
        ids = [commit.id.encode() for commit in some[start : start + _COMMITS_A_CALL]]
        output, at = git(root, "diff-tree", *options, stdin=b"\n".join(ids) + b"\n", timeout=timeout), 0
        for this, following in zip(ids, [*ids[1:], b""], strict=True):
            entries, at = _entries(output, at + len(this) + 1)
            has_patch = output.startswith(b"\0", at)
            # Every line of a patch starts with a sign or a keyword, so none can be taken for the next commit's id.
            end = at if not has_patch else output.index(b"\n%s\0" % following, at) + 1 if following else len(output)
            yield _changes(entries, output[at + 1 : end])
            at = end


def _parse(output: bytes) -> list[FileChange]:
    entries, at = _entries(output, 0)
    return _changes(entries, output[at + 1 :])


def _entries(output: bytes, at: int) -> tuple[list[tuple[str, str, list[str]]], int]:
    """The new mode, status and paths of each raw entry from `at` on, and where they end. Names are never quoted."""
    entries = []
    while output.startswith(b":", at):
        end = output.index(b"\0", at)
        _, mode, _, _, status = output[at:end].decode().split()
        paths = []
        for _ in range(2 if status[0] in "RC" else 1):
            at, end = end + 1, output.index(b"\0", end + 1)
            paths.append(_name(output[at:end]))
        entries.append((mode, status[0], paths))
        at = end + 1
    return entries, at


def _changes(entries: list[tuple[str, str, list[str]]], patch: bytes) -> list[FileChange]:
    """The patch has a section for each entry, in their order: none if it is unmerged, two if its type changed."""
    sections = iter((b"\n" + patch).split(b"\ndiff --git ")[1:])
    changes = []
    for mode, status, paths in entries:
        section = b"" if status == "U" else next(sections, b"")
        if status == "T":
            section = next(sections, b"")
        if status == "R":
            changes.append(FileChange(paths[0], "delete"))
        is_text = mode.startswith("100") and b"\0" not in section[:_BINARY_SAMPLE_BYTES]
        kind = "create" if len(paths) > 1 else _KINDS.get(status, "modify")
        changes.append(_Unread(paths[-1], kind, partial(str, section if is_text else b"", "utf-8", "replace"), _hunks))
    return changes


def _hunks(patch: str) -> _Lines:
    text = f"{patch}\n".replace("\r\n", "\n").replace("+\ufeff", "+").replace("-\ufeff", "-")
    added: list[Line] = []
    removed: list[str] = []
    for hunk in text.split("\n@@ ")[1:]:
        header, *rows = hunk.split("\n")
        number = int(_HUNK_START.findall(header)[0])
        for row in rows:
            sign = row[:1]
            if sign == "+":
                added.append((number, row[1:]))
                number += 1
            elif sign == "-":
                removed.append(row[1:])
            elif sign != "\\":
                number += 1
    return without_moved(added, removed)


def _name(path: bytes) -> str:
    return path.decode("utf-8", "surrogateescape")
