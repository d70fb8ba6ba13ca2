"""Looks for stored excerpts in the work tree. The references come from the server, so none is trusted."""

import os
import re
import time
from functools import cache
from pathlib import Path

from flaremo_cli.decoding import decode, read_bytes, read_text
from flaremo_cli.memory.evidence import MAX_EXCERPT, inside, split_reference
from flaremo_cli.memory.searches import Searches
from flaremo_common.text import visible
from flaremo_common.textfile import NotText, decode_text

# A shorter excerpt, such as `return None`, turns up in other files by chance.
DISTINCTIVE_CHARS = 40
DISTINCTIVE_CHARS_IF_FILE_IS_GONE = 10
SEARCH_SECONDS = 20.0
SEARCH_FILE_BYTES = 2 * 1024 * 1024
_CLOCK_TICK = 0.02


class Check:
    """`verdict` is `intact`, `moved` (to the file `found_in`), `changed`, or `skipped` (not ours to read)."""

    def __init__(self, piece: dict) -> None:
        self.piece = piece
        self.verdict = "changed"
        self.found_in: str | None = None
        self.file_is_gone = False
        self.name, self._span = split_reference(piece["ref"])
        self._needle = _squeeze(piece.get("excerpt") or "")

    def is_in(self, text: str) -> bool:
        if self._needle not in text:
            return False
        if len(self.piece.get("excerpt") or "") >= MAX_EXCERPT or not self._needle:  # Cut short, or never stored.
            return True
        # `TIMEOUT = 30` is gone once the line reads `TIMEOUT = 300` or `# TIMEOUT = 30`.
        if self._span:
            return f"\n{self._needle}\n" in f"\n{text}\n"
        return bool(re.search(rf"{re.escape(self._needle)}(?![0-9])", text))

    def may_be_in(self, data: bytes) -> bool:
        """Whether a file whose encoding is unknown has the excerpt's ASCII words."""
        return all(word.encode() in data for word in re.findall("[A-Za-z0-9]+", self.piece.get("excerpt") or ""))

    @property
    def is_distinctive(self) -> bool:
        return len(self._needle) >= (DISTINCTIVE_CHARS_IF_FILE_IS_GONE if self.file_is_gone else DISTINCTIVE_CHARS)


def check_all(pieces: list[dict], searches: Searches) -> list[Check]:
    checks, root = [Check(piece) for piece in pieces], searches.root
    read = cache(_squeezed_file)
    for check in checks:
        path = inside(root, root / check.name)
        if path is not None and not os.path.exists(path):
            check.file_is_gone = True
        elif path is None or (text := read(path)) is None:
            check.verdict = "skipped"
        elif check.is_in(text):
            check.verdict = "intact"
    _search_elsewhere([check for check in checks if check.verdict == "changed" and check.is_distinctive], searches)
    return checks


def _search_elsewhere(missing: list[Check], searches: Searches) -> None:
    """Each file is read once for an excerpt, and again only after it has changed."""
    searched_at: dict[Check, float] = {}
    for check in missing:
        last = searches.last(check.piece["id"])
        moved_to = last["found_in"] if last else ""
        if moved_to and not searches.is_ignored(moved_to) and _look_in(searches.root, moved_to, [check]):
            continue
        if searches.is_due(check.piece["id"]):
            searched_at[check] = last["at"] if last and not moved_to else 0
    give_up_at, waiting = time.monotonic() + SEARCH_SECONDS, list(searched_at)
    for name in searches.files if waiting else ():
        changed_at = _changed_at(os.path.join(searches.root, name))
        if _look_in(searches.root, name, [check for check in waiting if changed_at >= searched_at[check]]):
            waiting = [check for check in waiting if not check.found_in]
        if not waiting or time.monotonic() > give_up_at:
            break
    for check in searched_at:
        searches.note(check.piece["id"], check.found_in or "")


def _look_in(root: Path, name: str, checks: list[Check]) -> bool:
    if not (checks and (path := inside(root, root / name))):
        return False
    text = _searched_text(path, checks)
    found = [check for check in checks if check.is_in(text)]
    for check in found:
        check.verdict, check.found_in = "moved", name
    return bool(found)


def _changed_at(path: str) -> float:
    """Renaming counts too. File times come from a coarser clock than ours, so they are rounded up."""
    try:
        stat = os.stat(path)
    except OSError:
        return -1
    return max(stat.st_ctime, stat.st_mtime) + _CLOCK_TICK


def _searched_text(path: Path, missing: list[Check]) -> str:
    """The server is asked for a file's encoding only if the file may hold an excerpt."""
    try:
        data = read_bytes(path, SEARCH_FILE_BYTES)
        return _squeeze(decode(data) if any(check.may_be_in(data) for check in missing) else decode_text(data))
    except (OSError, NotText):
        return ""


def _squeezed_file(path: Path) -> str | None:
    try:
        return _squeeze(read_text(path))
    except (OSError, NotText):
        return None


def _squeeze(text: str) -> str:
    """Without spacing or blank lines, which formatters change freely."""
    lines = ("".join(line.split()) for line in text.split("\n"))
    return "\n".join(filter(None, (line if line.isascii() and line.isprintable() else visible(line) for line in lines)))
