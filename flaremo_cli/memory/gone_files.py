"""Finds the facts whose named file, or all of whose paths, have left the work tree.

Only what was here can be gone. A statement may also name a library, a teammate's file or one that is yet to be written.
"""

import os
import re
from collections import defaultdict
from datetime import datetime
from functools import cached_property
from pathlib import Path

from flaremo_cli.memory.evidence import inside
from flaremo_cli.memory.searches import Searches
from flaremo_common import file_facts, globs


def note_present(root: Path, statements: list[dict]) -> None:
    """Note the files that new statements name, which git may never get to see."""
    names = [name for one in statements for name in file_facts.named_in(one["content"])]
    patterns = [*_patterns(root, names).values(), *(glob for one in statements for glob in one.get("paths", ()))]
    if present := {pattern: place for pattern in patterns if (place := _at_its_plain_path(root, pattern))}:
        searches = Searches(root)
        for pattern, place in present.items():
            searches.note(pattern, place)
        searches.save()


def gone_by_fact(facts: list[dict], searches: Searches) -> dict[str, list[str]]:
    """For each fact as `/evidence/paths` lists it, the names to mark it with."""
    written = {fact["fact_id"]: datetime.fromisoformat(fact["written_at"]).timestamp() for fact in facts}
    tree = _Tree(searches, since=min(written.values(), default=0))
    gone = {}
    for fact in facts:
        patterns = _patterns(searches.root, fact["files"])
        absent = {name: pattern for name, pattern in patterns.items() if not tree.has(pattern)}
        if not any(map(tree.has, fact["paths"])):
            absent |= {glob: glob for glob in fact["paths"]}
        # A mark from another checkout stays until the file is back.
        gone[fact["fact_id"]] = [
            name
            for name, pattern in absent.items()
            if name in fact["gone"] or tree.had(pattern, written[fact["fact_id"]])
        ] + [name for name in fact["files"] if name in fact["gone"] and name not in patterns]
    return gone


def _patterns(root: Path, names: list[str]) -> dict[str, str]:
    """A glob for each name. An absolute path has one only if it is in this work tree."""
    patterns = {}
    for name in names:
        if not file_facts.is_absolute(name):
            patterns[name] = file_facts.pattern_for(name)
        elif Path(name).is_absolute() and (path := inside(root, Path(name))):
            patterns[name] = path.relative_to(root).as_posix()
    return patterns


class _Tree:
    def __init__(self, searches: Searches, since: float) -> None:
        self._searches = searches
        self._since = since
        self._found: dict[str, str] = {}
        self._searched: set[str] = set()

    def has(self, pattern: str) -> bool:
        if pattern not in self._found:
            self._found[pattern] = self._find(pattern)
        return bool(self._found[pattern])

    def had(self, pattern: str, moment: float) -> bool:
        """Whether a file that is absent now was here at some time since `moment`."""
        last = self._searches.last(pattern)
        if pattern not in self._searched:
            return bool(last and last["was_here"])
        # A build's output or a local setting comes and goes, and that says nothing of the project.
        was_seen = last and last["was_here"] and not self._searches.is_ignored(last["found_in"])
        was_here = bool(was_seen) or any(
            at >= int(moment) and globs.covers(pattern, name) for name, at in self._deletions.items()
        )
        if was_here:
            self._searches.note(pattern, "", was_here=True)
        return was_here

    def _find(self, pattern: str) -> str:
        root, last = self._searches.root, self._searches.last(pattern)
        if last and last["found_in"] and _exists(root, last["found_in"]):
            return last["found_in"]
        place = _at_its_plain_path(root, pattern)
        if not place and self._searches.is_due(pattern):
            self._searched.add(pattern)
            matching = (name for name in self._likely(pattern) if globs.covers(pattern, name))
            place = next((name for name in matching if _exists(root, name)), "")
        if place or pattern in self._searched:
            self._searches.note(pattern, place, was_here=bool(last and last["was_here"] and not last["found_in"]))
        return place

    def _likely(self, pattern: str) -> list[str]:
        """The files that are worth matching against it."""
        if re.fullmatch(r"\*\*/[^*?{]+\.\w+", pattern):
            return self._by_last_part[pattern.rpartition("/")[2]]
        longest = max(re.split(r"\{.*\}|\[.*\]|[*?]", pattern), key=len).strip("/")
        return [name for name in self._searches.files if longest in name]

    @cached_property
    def _by_last_part(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._searches.files:
            names[name.rpartition("/")[2]].append(name)
        return names

    @cached_property
    def _deletions(self) -> dict[str, float]:
        """When each file was last deleted, since the oldest fact was written."""
        listing = ("--diff-filter=D", "--no-renames", "--name-only", "--relative", "-z")
        log = self._searches.git(
            "log", "--first-parent", "-m", f"--since=@{int(self._since)}", "--format=/%ct", *listing
        )
        deleted: dict[str, float] = {}
        at = 0.0
        for entry in (entry.lstrip("\n") for entry in log):
            if entry.startswith("/"):
                at = float(entry[1:])
            else:
                deleted.setdefault(entry, at)
        uncommitted = [*self._searches.git("diff", *listing), *self._searches.git("diff", "--cached", *listing)]
        return deleted | dict.fromkeys(uncommitted, float("inf"))


def _at_its_plain_path(root: Path, pattern: str) -> str:
    """The file or folder that a pattern such as `**/src/a.py` or `web/**` spells out, if it is there."""
    name = pattern.removeprefix("**/").removesuffix("/**")
    return name if _exists(root, name) else ""


def _exists(root: Path, name: str) -> bool:
    """A folder counts while it holds something."""
    if not (os.path.lexists(root / name) and inside(root, (root / name).parent)):
        return False
    return not os.path.isdir(root / name) or any(names for _, _, names in os.walk(root / name))
