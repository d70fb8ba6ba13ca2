"""What git knows of a work tree's files. A version of a file is its blob's id, or "" where there is no file."""

import glob
import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from flaremo_cli.hooks import deadline
from flaremo_cli.repo import branch_work, diffs
from flaremo_cli.repo.git import Repository
from flaremo_common import globs

_MAX_FILE_BYTES = 4 * 1024 * 1024
_PATHS_A_CALL = 200
_NOT_A_BLOB = "stat"
# Not REBASE_HEAD, which git can leave behind when a rebase is over.
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply")

Revision = tuple[list[str], str]  # A file's parent versions (two in a merge), and its new version.


class Committed:
    """A file that commits changed: what each did, its version before the first and after the last, and that commit."""

    def __init__(self, revisions: list[Revision], commit: str) -> None:
        self.revisions = revisions
        self.old = revisions[0][0][0]
        self.new = revisions[-1][1]
        self.commit = commit


class WorkTree:
    """A file that git ignores is seen only if one of the globs in `guarded` gives its name."""

    def __init__(self, repository: Repository, guarded: Sequence[str]) -> None:
        self.repository = repository
        self._names = [parts for each in guarded for parts in globs.spellings(each) if not parts[-1].startswith("*")]
        self.root = repository.root
        deadline.use_all_the_time()  # Git can take seconds in a large repository.

    @cached_property
    def _status(self) -> list[list[str]]:
        """For each entry: its two status letters, its submodule state, its versions in HEAD and the index, its path."""
        ignored = "--ignored=matching" if self._names else "--ignored=no"
        listing = self._git("status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", ignored)
        entries = []
        for entry in os.fsdecode(listing).split("\0"):
            if entry.startswith("? ") and not entry.endswith("/"):  # With a slash, it is a repository of its own.
                entries.append(["??", "N", "", "", entry[2:]])
            elif entry.startswith("! "):
                entries += [["!!", "N", "", "", path] for path in self._named_in(entry[2:])]
            elif entry.startswith("1 "):
                fields = entry.split(" ", 8)
                entries.append([fields[1], fields[2], _version(fields[6]), _version(fields[7]), fields[8]])
        return entries

    def _named_in(self, ignored: str) -> list[str]:
        """An ignored folder may be huge, so only a path that leads into it is followed."""
        if not ignored.endswith("/"):
            name = ignored.rpartition("/")[2]
            fitting = (parts for parts in self._names if fnmatchcase(name, parts[-1]))
            return [ignored] if any(globs.covers("/".join(parts), ignored) for parts in fitting) else []
        paths = ["/".join(parts) for parts in self._names if "**" not in parts]
        found = (glob.glob(path, root_dir=self.root, include_hidden=True) for path in paths if path.startswith(ignored))
        return [file.replace(os.sep, "/") for files in found for file in files if os.path.isfile(self.root / file)]

    @cached_property
    def dirty(self) -> dict[str, str]:
        """The version in HEAD of each file that differs from it. What an unfinished merge staged is others' work."""
        is_merging = any(os.path.exists(self.repository.git_dir / name) for name in _UNFINISHED)
        found: dict[str, str] = {}
        for letters, submodule, in_head, in_index, path in self._status:
            if submodule.startswith("N") and not (is_merging and letters.endswith(".")):
                found.setdefault(path, in_index if is_merging else in_head)  # `git rm --cached` lists it twice.
        return found

    @cached_property
    def written_on_branch(self) -> list[str]:
        return branch_work.files_written(self.repository, deadline.left(deadline.LENS))

    @property
    def ignored(self) -> set[str]:
        return {path for letters, *_, path in self._status if letters == "!!"}

    @property
    def changed_submodules(self) -> list[str]:
        return [str(self.root / path) for _, submodule, *_, path in self._status if submodule.startswith("S")]

    def versions(self, paths: Iterable[str], *, keep: bool = False) -> dict[str, str]:
        """Each file's current version. With `keep`, git stores its text, as a stash does, until the next gc."""
        found, regular = {}, []
        for path in paths:
            full = self.root / path
            if not os.path.lexists(full):
                found[path] = ""
            elif full.is_symlink() or not full.is_file() or full.stat().st_size > _MAX_FILE_BYTES:
                found[path] = f"{_NOT_A_BLOB} {full.lstat().st_ino} {full.lstat().st_size} {full.lstat().st_mtime_ns}"
            else:
                regular.append(path)
        for start in range(0, len(regular), _PATHS_A_CALL):
            some = regular[start : start + _PATHS_A_CALL]
            found.update(zip(some, self._git("hash-object", *["-w"] * keep, "--", *some).decode().split(), strict=True))
        return found

    def version_of(self, path: str, data: bytes) -> str:
        """The version that a file would have with this content."""
        return self._git("hash-object", "--stdin", f"--path={path}", stdin=data).decode().strip()

    def differing(self, path: str, commit: str | None) -> dict[str, str]:
        """The versions in a commit, or else the index, of the files at or below a path that now differ from them."""
        source = ["--end-of-options", commit] if commit else []
        listing = self._git("diff", "--raw", "-z", "--no-abbrev", "--no-renames", *source, "--", path)
        fields = os.fsdecode(listing).split("\0")
        return {name: _version(entry.split()[2]) for entry, name in zip(fields[::2], fields[1::2], strict=False)}

    def texts(self, versions: Iterable[str]) -> dict[str, str]:
        """The text of each version that git has stored. A binary file's is empty."""
        wanted = [each for each in dict.fromkeys(versions) if each and not each.startswith(_NOT_A_BLOB)]
        output = self._git("cat-file", "--batch", stdin="\n".join(wanted).encode()) if wanted else b""
        found, at = {"": ""}, 0
        for version in wanted:
            end = output.index(b"\n", at)
            size, at = output[at:end].split()[-1], end + 1
            if size.isdigit():
                data, at = output[at : at + int(size)], at + int(size) + 1
                found[version] = "" if b"\0" in data else data.decode("utf-8-sig", "replace")
        return found

    def commits_made(self, since: float, after_move: int) -> list[tuple[str, str, int]]:
        """Each commit made here, with what HEAD was before it and its time. Pulls and merges bring others' work.

        So a merge that was finished by hand has "" before it, and its own work is what differs from both sides.
        """
        log = self.repository.head_log()
        made = []
        for at, move in enumerate(log):
            if move.time < int(since) or at < after_move <= len(log):
                continue
            if move.message.startswith("commit (merge)"):
                made.append((move.commit, "", move.time))
            elif move.message.startswith(("commit:", "commit (amend)", "commit (initial)", "revert:")):
                made.append((move.commit, log[at - 1].commit if at else diffs.empty_tree(self.root), move.time))
        return made

    def committed(self, commits: list[tuple[str, str, int]]) -> dict[str, Committed]:
        found: dict[str, Committed] = {}
        for commit, previous, _ in commits:
            options = ("-r", "-z", "--no-commit-id", "--no-renames", "--ignore-submodules")
            listing = self._git("diff-tree", *options, previous or "-c", commit)
            fields = os.fsdecode(listing).split("\0")
            for entry, path in zip(fields[::2], fields[1::2], strict=False):
                *old, new = map(_version, entry.split()[entry.count(":") + 1 : -1])
                found[path] = Committed([*(found[path].revisions if path in found else ()), (old, new)], commit)
        return found

    def stashed(self, stash: str) -> dict[str, str]:
        """The versions of the files that a stash holds. Its third parent, if it has one, holds the untracked."""
        base, _index, *untracked = self._git("rev-parse", f"{stash}^@").decode().split()
        parts = [(stash, base, 0), *((commit, diffs.empty_tree(self.root), 0) for commit in untracked)]
        return {path: file.new for path, file in self.committed(parts).items()}

    def commits_kept(self, since: float, *selection: str) -> dict[str, str]:
        """The messages of recent commits that a branch still holds."""
        recent = diffs.commits(self.root, f"--since=@{int(since) - 1}", "--branches", *selection)
        return {commit.id: commit.message for commit in recent}

    def amended_with_same_subject(self, made: dict[str, str]) -> set[str]:
        """Of commits, each given with what HEAD was before it, those that replaced it and kept its first line."""
        known = {each.id: each for each in diffs.commits(self.root, "--no-walk", *made, *made.values())} if made else {}
        pairs = ((known[commit], known[previous]) for commit, previous in made.items() if previous in known)
        return {new.id for new, old in pairs if old.id not in new.parents and new.subject == old.subject}

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return diffs.git(self.root, *arguments, stdin=stdin, timeout=deadline.left(deadline.LENS))


def _version(blob: str) -> str:
    return blob if blob.strip("0") else ""
