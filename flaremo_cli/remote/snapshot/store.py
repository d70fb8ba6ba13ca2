"""A snapshot on disk: a header line, then one fact a line in lens order, so a lens reads only the top of it.

The file's modification time is when the server last said it was current.
"""

import contextlib
import json
import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from flaremo_cli.local import config, files

FORMAT = 2
READABLE = (1, 2)
# A line lists these in order. In format 2 an object with the fact's other fields follows, if it has any.
FIELDS = ("id", "content", "key", "level", "project", "tags", "weight")
_HEADER = {"project": str, "in_force": int, "shadowed": int, "bytes": int}


class Damaged(Exception):
    """The snapshot can't be trusted. It has been deleted, so the next lens fetches a whole one."""


class Snapshot:
    """`header` is empty unless a whole snapshot in our format is there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.header, self.checked_at = _read_header(path)
        # The last lens served, which stands in while a large snapshot is still downloading.
        self.lens_path = path.with_suffix(".lens")
        # The parameters that name its project, for a refresh that runs elsewhere.
        self.names_path = path.with_suffix(".names")
        self.lock_path = path.with_suffix(".lock")

    @property
    def revision(self) -> object:
        """What to fetch changes since. An older format lacks some fields of its facts, so it is fetched whole."""
        return self.header["revision"] if self.header.get("format") == FORMAT else None

    def count(self, lineage: Sequence[str] = ()) -> int:
        hidden, shown = self._changes(self.header, lineage)
        return self.header["in_force"] - len(hidden) + len(shown)

    def facts(self, lineage: Sequence[str] = ()) -> Iterator[dict]:
        """The facts seen on the side branch that begins `lineage`, or else on the default branch, in lens order."""
        with self._opened() as (header, file):
            hidden, shown = self._changes(header, lineage)
            lines = islice(file, header["in_force"])
            if not hidden and not shown:
                yield from map(_fact, lines)
                return
            import heapq

            from flaremo_common.lens import order

            seen = (fact for fact in map(_fact, list(lines)) if fact["id"] not in hidden)
            yield from heapq.merge(seen, (fact for fact in map(_fact, file) if fact["id"] in shown), key=order)

    def all_facts(self) -> Iterator[dict]:
        """With those that are overridden, or in force only on some branch."""
        with self._opened() as (_, file):
            yield from map(_fact, file)

    def _changes(self, header: dict, lineage: Sequence[str]) -> tuple[set[str], set[str]]:
        """The ids to drop from those in force and to add to them, for a branch and for last days that are over."""
        hidden, shown = self._stacked_differences(header, lineage)
        if (header.get("first_end") or math.inf) > (now := time.time()):
            return hidden, shown
        from flaremo_common.text import normalise_key

        facts = list(self.all_facts())
        in_force = {fact["id"] for fact in facts[: header["in_force"]]}
        on_branches = {pk for name in header.get("branches", ()) for pk in _differences(header, name)[1]}
        ended = {fact["id"] for fact in facts if fact.get("ends", math.inf) <= now}
        seen = in_force - hidden | shown
        starts = header.get("returning", {})
        back = {pk for pk, start in starts.items() if start <= now} - ended
        gone, out = seen & ended, seen | ended | on_branches | starts.keys()
        freed = {normalise_key(fact["key"]) for fact in facts if fact["id"] in gone and fact["key"]}
        freed -= {normalise_key(fact["key"]) for fact in facts if fact["id"] in back and fact["key"]}
        seen |= back
        # The best fact that one of them hid under its key takes its place.
        for fact in facts:
            if fact["id"] not in out and (key := normalise_key(fact["key"] or "")) in freed:
                seen.add(fact["id"])
                freed.remove(key)
        return in_force - (seen - ended), seen - ended - in_force

    def _stacked_differences(self, header: dict, lineage: Sequence[str]) -> tuple[set[str], set[str]]:
        """The server gives each branch's differences alone. Under one key, the nearest branch's value is seen."""
        names = [name for name in lineage if name in header.get("branches", ())]
        if len(names) < 2:
            return _differences(header, names[0] if names else "")
        from flaremo_common.text import normalise_key

        facts = list(self.all_facts())
        in_force = {fact["id"] for fact in facts[: header["in_force"]]}
        seen = set(in_force)
        for name in reversed(names):
            hidden, shown = _differences(header, name)
            alone = in_force - hidden | shown
            own = {fact["id"]: fact["key"] for fact in facts if fact.get("branch") == name and fact["id"] in alone}
            keys = {normalise_key(key) for key in own.values() if key}
            rivals = {fact["id"] for fact in facts if fact["key"] and normalise_key(fact["key"]) in keys}
            seen = (seen - hidden | shown) - rivals | own.keys()
        return in_force - seen, seen - in_force

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[dict, Iterator[bytes]]]:
        try:
            with open(self.path, "rb") as file:
                yield json.loads(file.readline()), file  # Read again: the file may have been replaced since.
        except (OSError, ValueError, TypeError, KeyError) as error:
            with contextlib.suppress(OSError):
                self.path.unlink()
            raise Damaged from error

    def write(
        self, *, server: str, project: str, revision: object, facts: Iterable[dict], hidden: set[str], extras: dict
    ) -> None:
        """`extras` has the `checkpoints` and `waiting` count that end a lens, and how `hidden` differs on `branches`
        and for `returning` rules.
        """
        from flaremo_common.lens import order

        ordered = sorted(facts, key=lambda fact: (fact["id"] in hidden, order(fact)))
        encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
        lines = "".join(encode(_row(fact)) + "\n" for fact in ordered)
        body = lines.encode("utf-8", "backslashreplace")
        shadowed = sum(fact["id"] in hidden for fact in ordered)
        header = {"format": FORMAT, "server": server, "project": project, "revision": revision, **extras}
        header |= {"in_force": len(ordered) - shadowed, "shadowed": shadowed, "bytes": len(body)}
        header["first_end"] = min((fact["ends"] for fact in ordered if "ends" in fact), default=None)
        files.write_atomically(self.path, json.dumps(header).encode() + b"\n" + body)
        self.header, self.checked_at = header, time.time()

    def mark_current(self) -> None:
        os.utime(self.path)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self.lens_path.unlink(missing_ok=True)
        self.names_path.unlink(missing_ok=True)


def root() -> Path:
    return config.home() / "snapshots"


def locate(settings: config.Config, project_key: str) -> Snapshot:
    """Where this project's snapshot is or would be. A token that the server never accepted has none."""
    account = files.digest(settings.url, settings.known_account() or settings.token_digest)
    return Snapshot(root() / account / f"{files.digest(project_key)}.jsonl")


def of_account(settings: config.Config) -> list[Snapshot]:
    folder = locate(settings, "").path.parent
    snapshots = (Snapshot(path) for path in sorted(folder.glob("*.jsonl")))
    return [snapshot for snapshot in snapshots if snapshot.header]


def _row(fact: dict) -> list:
    others = {name: value for name, value in fact.items() if name not in FIELDS}
    return [*map(fact.get, FIELDS), *([others] if others else [])]


def _differences(header: dict, branch: str) -> tuple[set[str], set[str]]:
    """The ids that a branch hides, and those that only it shows."""
    changes = header.get("branches", {}).get(branch, {})
    return set(changes.get("hidden", ())), set(changes.get("shown", ()))


def _fact(line: bytes) -> dict:
    row = json.loads(line)
    others = row[len(FIELDS)] if len(row) > len(FIELDS) else {}
    return dict(zip(FIELDS, row[: len(FIELDS)], strict=True)) | others


def _read_header(path: Path) -> tuple[dict, float]:
    try:
        with open(path, "rb") as file:
            line, stat = file.readline(), os.fstat(file.fileno())
        header = json.loads(line)
    except (OSError, ValueError):
        return {}, 0.0
    ours = isinstance(header, dict) and header.get("format") in READABLE and "revision" in header
    if not ours or not all(isinstance(header.get(name), kind) for name, kind in _HEADER.items()):
        return {}, 0.0
    return (header, stat.st_mtime) if header["bytes"] == stat.st_size - len(line) else ({}, 0.0)
