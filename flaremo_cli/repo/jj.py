"""Jujutsu workspaces. Each is backed by a git repository, which holds the remotes. None has a branch checked out."""

import os
from pathlib import Path

from flaremo_cli.repo.git import GIT_TIMEOUT, Repository
from flaremo_cli.repo.git_refs import read

# Git's HEAD and index describe at most the first workspace, so it is asked only what doesn't depend on them.
_ABOUT_THE_STORE = ("config", "remote", "for-each-ref")


class Workspace(Repository):
    def __init__(self, root: Path, store: Path) -> None:
        super().__init__(root, Path(os.path.realpath(store / read(store / "git_target"))))
        self._store = store
        self._is_colocated = os.path.exists(root / ".git")

    @property
    def main_root(self) -> Path:
        return self._store.parents[2]

    def branch(self) -> str | None:
        return super().branch() if self._is_colocated else None

    def working_branch(self, work_tree: str | None = None) -> str | None:
        """jj leaves git's HEAD detached for good, which says nothing of where the work will go."""
        return super().working_branch(work_tree) if work_tree else self.branch() or self.default_branch

    def ask(self, *arguments: str, timeout: float = GIT_TIMEOUT) -> str | None:
        if self._is_colocated:
            return super().ask(*arguments, timeout=timeout)
        if arguments[0] not in _ABOUT_THE_STORE:
            return None
        return super().ask(f"--git-dir={self.git_dir}", *arguments, timeout=timeout)


def workspace_at(root: Path) -> Workspace | None:
    """In a further workspace, `.jj/repo` is a file with the path of the first one's."""
    repo = root / ".jj" / "repo"
    store = Path(os.path.realpath(repo.parent / (read(repo) or "repo") / "store"))
    return Workspace(root, store) if os.path.isfile(store / "git_target") else None
