"""What `verify` has looked for in a work tree before. It runs at every start, and a large tree takes seconds."""

import contextlib
import time
from functools import cached_property
from pathlib import Path
from typing import TypedDict

from flaremo_cli.documents.finding import work_tree_files
from flaremo_cli.local import config, files
from flaremo_cli.repo.git import find_repository

_KEPT_SECONDS = 90 * 86400
_GIT_SECONDS = 20


class Search(TypedDict):
    at: float
    commit: str
    found_in: str  # Empty if it was not found.
    was_here: bool


class Searches:
    """Unless it is `thorough`, a search that found nothing is made again only at another commit."""

    def __init__(self, root: Path, *, thorough: bool = False) -> None:
        self.root = root
        self.repository = find_repository(root)
        self._thorough = thorough
        self._commit = (self.repository and self.repository.commit()) or ""
        self._began = time.time()
        self._path = config.home() / "verified" / f"{files.digest(str(root))}.json"
        self._before = self._read()
        self._made: dict[str, Search] = {}

    @cached_property
    def files(self) -> list[str]:
        """An old copy in a build folder proves nothing, so what git ignores is left out."""
        return work_tree_files(self.root)

    def is_ignored(self, name: str) -> bool:
        return bool(name and self.git("check-ignore", "--", name, f"{name}/"))

    def git(self, *arguments: str) -> list[str]:
        """The entries of its answer, which `-z` sets apart."""
        answer = self.repository and self.repository.ask(*arguments, timeout=_GIT_SECONDS)
        return list(filter(None, (answer or "").split("\0")))

    def last(self, wanted: str) -> Search | None:
        return self._before.get(files.digest(wanted))

    def is_due(self, wanted: str) -> bool:
        last = self.last(wanted)
        return not last or bool(last["found_in"]) or self._thorough or last["commit"] != self._commit

    def note(self, wanted: str, found_in: str, *, was_here: bool = False) -> None:
        search = Search(at=self._began, commit=self._commit, found_in=found_in, was_here=was_here or bool(found_in))
        self._made[files.digest(wanted)] = search

    def save(self) -> None:
        if self._made:
            with contextlib.suppress(OSError), files.lock(self._path.with_suffix(".lock"), wait=1):
                recent = {key: one for key, one in self._read().items() if one["at"] > self._began - _KEPT_SECONDS}
                files.write_json(self._path, recent | self._made)

    def _read(self) -> dict[str, Search]:
        return {key: one for key, one in files.read_json(self._path).items() if _is_whole(one)}


def _is_whole(saved: object) -> bool:
    return isinstance(saved, dict) and saved.keys() == Search.__annotations__.keys()
