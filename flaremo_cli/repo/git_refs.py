"""A repository's refs and reflogs, read from their files. Only the reftable format needs git itself."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

HEADS = "refs/heads/"
REMOTES = "refs/remotes/"
REBASED = r"\(finish\): refs/heads/\S+ onto (\w+)"  # Compiled on first use, since every hook loads this module.


class Move:
    """One line of a reflog: where the ref went, when, and git's words for why."""

    def __init__(self, commit: str, time: int, message: str) -> None:
        self.commit = commit
        self.time = time
        self.message = message


class Refs:
    """Listings are read once, so take a new one to see later changes."""

    def __init__(self, common_dir: Path, ask: Callable[..., str | None]) -> None:
        self._dir = str(common_dir)
        self._ask = ask
        self._in_table = os.path.isdir(f"{self._dir}/reftable")

    def value(self, ref: str) -> str:
        """A commit, or `ref: OTHER` for a symbolic ref. Empty if there is no such ref."""
        if not self._in_table and (loose := read(f"{self._dir}/{ref}")):
            return loose
        end = self._packed.find(f" {ref}\n")
        return self._packed[self._packed.rfind("\n", 0, end) + 1 : end] if end >= 0 else ""

    def tips(self, branch: str) -> list[str]:
        """Its distinct commits, here and then on each remote as last fetched."""
        refs = [HEADS + branch, *(f"{REMOTES}{remote}/{branch}" for remote in self.remotes)]
        return list(dict.fromkeys(value for ref in refs if is_commit(value := self.value(ref))))

    @cached_property
    def remotes(self) -> list[str]:
        """Those with something fetched, `origin` first."""
        names = {*re.findall(f" {REMOTES}([^/\n]+)/", self._packed), *_listing(f"{self._dir}/{REMOTES}")}
        return sorted(names, key=lambda name: (name != "origin", name != "upstream", name))

    def branches(self) -> list[str]:
        """The local ones."""
        top = Path(self._dir, HEADS)
        loose = (Path(folder, name).relative_to(top).as_posix() for folder, _, names in os.walk(top) for name in names)
        return sorted({*re.findall(f" {HEADS}(.+)", self._packed), *loose})

    def work_trees(self) -> list[str]:
        """For each, what stands before `HEAD` in the name of its HEAD."""
        return ["", *(f"worktrees/{name}/" for name in _listing(f"{self._dir}/worktrees"))]

    def head(self, work_tree: str) -> str:
        if not self._in_table:
            return read(f"{self._dir}/{work_tree}HEAD")
        name = self._ask("rev-parse", "--symbolic-full-name", _table_name(work_tree))
        if name is None:  # A branch with no commit yet.
            return f"ref: {self._ask('symbolic-ref', _table_name(work_tree))}"
        return f"ref: {name}" if name.startswith(HEADS) else self._ask("rev-parse", _table_name(work_tree)) or ""

    def head_log(self, work_tree: str) -> list[Move]:
        return self._log(_table_name(work_tree), f"{work_tree}logs/HEAD")

    def branch_log(self, branch: str) -> list[Move]:
        return self._log(HEADS + branch, f"logs/{HEADS}{branch}")

    def stashes(self) -> list[str]:
        """Oldest first."""
        return [move.commit for move in self._log("refs/stash", "logs/refs/stash")]

    def _log(self, ref: str, file: str) -> list[Move]:
        """Oldest first."""
        if self._in_table:
            text = self._ask("log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", ref, "--") or ""
            found = re.findall(r"(?m)^([0-9a-f]+) \S+@\{(\d+)\} ?(.*)", text)[::-1]
        else:
            found = re.findall(r"(?m)^\w+ ([0-9a-f]+) [^>\n]*> (\d+) \S+\t?(.*)", read(f"{self._dir}/{file}"))
        return [Move(commit, int(time), message) for commit, time, message in found]

    @cached_property
    def _packed(self) -> str:
        if not self._in_table:
            return read(f"{self._dir}/packed-refs") + "\n"
        line = "%(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end) %(refname)"
        return (self._ask("for-each-ref", f"--format={line}", HEADS, REMOTES) or "") + "\n"


def is_commit(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch("[0-9a-f]{40,64}", text) is not None


def read(path: str | Path) -> str:
    try:
        with open(path, "rb") as file:
            return file.read().decode("utf-8", "replace").lstrip("\ufeff").strip()
    except OSError:
        return ""


def _table_name(work_tree: str) -> str:
    return f"{work_tree or 'main-worktree/'}HEAD"


def _listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
