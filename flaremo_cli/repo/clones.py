"""What this machine remembers of a work tree: its earlier remotes, its first commit, and a link made by hand."""

import contextlib
import os
import time

from flaremo_cli.local import config, files
from flaremo_cli.repo.git import Repository
from flaremo_common.project_key import is_path, project_name

KEYS_KEPT = 5
ROOT_SECONDS = 0.5
# An empty or a huge repository gives no first commit, and shouldn't cost a git process on every command.
ROOT_RETRY_SECONDS = 3600


class Clone:
    """`path` is the main work tree, or a folder without git. `key` is the one that it has by itself today."""

    def __init__(self, path: str, key: str, repository: Repository | None) -> None:
        self.path = path
        self.key = key
        self.repository = repository
        self._file = config.home() / "clones" / f"{files.digest(path)}.json"
        birth, saved = _created_at(repository), files.read_json(self._file)
        # Another repository may have been put at the same path.
        self._saved: dict = saved if saved.get("birth") == birth else {"birth": birth}

    @property
    def link(self) -> str:
        return self._saved.get("link", "")

    def earlier_keys(self, remotes: list[str]) -> tuple[list[str], list[str]]:
        """The remotes that it had before: those that are surely this repository, and those that may be a template."""
        sure, unsure, last = self._saved.get("sure", []), self._saved.get("unsure", []), self._saved.get("key", "")
        if last and last != self.key and not is_path(last):
            if self._began_from(last, remotes):
                sure, unsure = [], [last, *sure, *unsure]
            else:
                sure = [last, *sure]
        return [key for key in sure if key != self.key][:KEYS_KEPT], unsure[:KEYS_KEPT]

    def note(self, remotes: list[str]) -> str:
        """Remember today's key. Returns the repository's first commit, if that is known."""
        if not self.repository:
            return ""
        sure, unsure = self.earlier_keys(remotes)
        with contextlib.suppress(OSError):  # A sandbox may forbid the write, and then git isn't asked either.
            # Between removing one remote and adding the next, it is known by its path.
            if not is_path(self.key):
                self._save(key=self.key, sure=sure, unsure=unsure)
            if not self._saved.get("root") and time.time() - self._saved.get("asked_at", 0) > ROOT_RETRY_SECONDS:
                self._save(asked_at=time.time())
                self._save(root=_root_commit(self.repository))
        return self._saved.get("root", "")

    def set_link(self, key: str) -> None:
        self._save(link=key)

    def forget_names(self) -> None:
        self._save(link="", key=self.key, sure=[], unsure=[])

    def _began_from(self, earlier: str, remotes: list[str]) -> bool:
        """A template is cloned under the new project's name, or kept as another remote. A renamed repository isn't."""
        old, new, folder = (project_name(key).lower() for key in (earlier, self.key, self.path))
        return old != new and (folder == new or earlier in remotes)

    def _save(self, **changes: object) -> None:
        if (changed := self._saved | changes) != self._saved:
            files.write_json(self._file, changed)
            self._saved = changed


def _created_at(repository: Repository | None) -> int:
    """Tells one clone from the next: git writes this file once, when it makes the repository."""
    if repository is None:
        return 0
    try:
        return os.stat(repository.common_dir / "description").st_mtime_ns
    except OSError:  # Its template had none.
        return repository.common_dir.stat().st_ino if repository.common_dir.exists() else 0


def _root_commit(repository: Repository) -> str:
    if (repository.common_dir / "shallow").exists():  # Its history only seems to start where it was cut.
        return ""
    return repository.ask("rev-list", "--max-parents=0", "--first-parent", "HEAD", timeout=ROOT_SECONDS) or ""
