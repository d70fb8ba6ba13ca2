"""Holds what was found, on disk and already masked, until the person has approved it."""

import json
import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import IO, NamedTuple

REQUEST_ITEMS = 200
REQUEST_BYTES = 800_000


class Entry(NamedTuple):
    """`source` is the agent's name, or "git". `offset` and `size` say where its text is."""

    at: float
    kind: str
    name: str
    source: str
    chars: int
    offset: int
    size: int

    def outline(self) -> dict:
        """What the server needs to count it, which is none of its text."""
        observed_at = datetime.fromtimestamp(self.at, UTC).isoformat()
        return {"kind": self.kind, "name": self.name, "observed_at": observed_at, "chars": self.chars}


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self.entries: list[Entry] = []
        self._file = file

    def __len__(self) -> int:
        return len(self.entries)

    def add(self, kind: str, name: str, source: str, at: float, chars: int, body: dict) -> None:
        offset = self._file.seek(0, os.SEEK_END)
        size = self._file.write(json.dumps(body, ensure_ascii=False).encode())
        self.entries.append(Entry(at, kind, name, source, chars, offset, size))

    def drop_from(self, count: int) -> None:
        del self.entries[count:]

    def item(self, entry: Entry) -> dict:
        self._file.seek(entry.offset)
        held_by = {"agent": entry.source} if entry.kind == "conversation" else {}
        return entry.outline() | held_by | json.loads(self._file.read(entry.size))


def in_requests(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    group: list[Entry] = []
    size = 0
    for entry in entries:
        if group and (len(group) == REQUEST_ITEMS or size + entry.size > REQUEST_BYTES):
            yield group
            group, size = [], 0
        group.append(entry)
        size += entry.size
    if group:
        yield group
