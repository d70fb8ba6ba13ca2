"""Reads files, sends them to be learned from, and waits for the outcome."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from flaremo_cli.decoding import read_text
from flaremo_cli.remote.client import Client, default_timeout
from flaremo_cli.terminal.messages import tr
from flaremo_common.credentials import mask_credentials
from flaremo_common.text import strip_markers
from flaremo_common.textfile import NotText

LARGEST_FILE = 1024 * 1024
REQUEST_BYTES = 3 * 1024 * 1024
REQUEST_FILES = 500
# How long a run may show no progress before the command stops watching it.
PATIENCE = 45


@dataclass
class Document:
    name: str
    text: str
    observed_at: str


class DocumentReader:
    """Reads text with its credentials masked. A file that can't be read is noted in `problems`, not raised."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = root
        self.problems: list[str] = []

    def read(self, path: Path) -> Document | None:
        try:
            text = read_text(path, LARGEST_FILE)
            changed = datetime.fromtimestamp(max(path.stat().st_mtime, 0), UTC)
        except (OSError, NotText) as error:
            self.complain(path, error.strerror or "" if isinstance(error, OSError) else str(error))
            return None
        return Document(self.name_of(path), mask_credentials(text), changed.isoformat())

    def read_if_present(self, path: Path) -> Document | None:
        return self.read(path) if os.path.lexists(path) else None

    def complain(self, path: Path, why: str) -> None:
        name = strip_markers(self.name_of(path))
        self.problems.append(tr(f"{name} was not read: {why}.", f"未读取 {name}：{why}。"))

    def name_of(self, path: Path) -> str:
        """The same wherever the command is run from, since the server knows a document by its name."""
        path = Path(os.path.realpath(path.parent)) / path.name
        name = path.as_posix()
        for base, prefix in ((Path(os.path.realpath(Path.home())), "~/"), (self.root, "")):
            if base and path.is_relative_to(base):
                name = prefix + path.relative_to(base).as_posix()
        return mask_credentials(os.fsencode(name).decode("utf-8", "backslashreplace"))


def send(client: Client, fields: dict, documents: list[Document], *, wait: bool = True) -> list[dict]:
    """The server's report on each run: one, unless the documents don't fit in one request."""
    reports = [
        client.post(
            "/api/v1/seed", fields | {"documents": part}, expect=("counts",), timeout=max(default_timeout(), 30)
        )
        for part in _requests(documents)
    ]
    return [_outcome(client, report) if wait else report for report in reports]


def _requests(documents: list[Document]) -> Iterator[list[dict]]:
    part: list[dict] = []
    size = 0
    for document in map(asdict, documents):
        length = len(json.dumps(document, ensure_ascii=False).encode("utf-8", "backslashreplace"))
        if part and (size + length > REQUEST_BYTES or len(part) == REQUEST_FILES):
            yield part
            part, size = [], 0
        part.append(document)
        size += length
    yield part


def _outcome(client: Client, report: dict) -> dict:
    last_progress, pause = time.monotonic(), 0.1
    while not report["finished"] and time.monotonic() - last_progress < PATIENCE:
        time.sleep(pause := min(pause * 1.5, 1))
        latest = client.get(f"/api/v1/runs/{report['id']}", expect=("counts",))
        if latest["counts"] != report["counts"]:
            last_progress = time.monotonic()
        report = latest
    return report
