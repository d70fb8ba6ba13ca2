"""The outbox on disk: one file a write, named so that sorting gives the order of writing."""

import contextlib
import os
import time
from pathlib import Path

from flaremo_cli.local import config, files

FORMAT = 1
ROUTES = {
    "fact": "/api/v1/facts",
    "checkpoint": "/api/v1/checkpoints",
    "source": "/api/v1/sources",
    "firing": "/api/v1/guards/firings",
}
_FIELDS = {"server": str, "token_digest": str, "kind": str, "idempotency_key": str, "queued_at": float, "body": dict}


class Entry:
    def __init__(self, path: Path, record: dict) -> None:
        self.path = path
        self.record = record

    @property
    def id(self) -> str:
        return self.path.stem.rpartition("-")[2]

    @property
    def is_from_newer_version(self) -> bool:
        version = self.record.get("format")
        return isinstance(version, int) and version > FORMAT

    @property
    def is_readable(self) -> bool:
        complete = all(isinstance(self.record.get(name), kind) for name, kind in _FIELDS.items())
        return complete and self.record.get("format") == FORMAT and self.record["kind"] in ROUTES

    @property
    def account(self) -> str | None:
        """None if the server has never accepted the token that queued it."""
        return self.record.get("account") or config.account_of(self.record["token_digest"])

    def is_for(self, settings: config.Config) -> bool:
        """Whether this server and token may carry it: the token that queued it, or another of the same account."""
        if not self.is_readable or self.record["server"] != settings.url:
            return False
        if self.account is None:
            return self.record["token_digest"] == settings.token_digest
        return self.account == settings.known_account()

    def update(self, **changes: object) -> None:
        self.record.update(changes)
        files.write_json(self.path, self.record, durable=True)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def put_aside(self, code: str, message: str) -> None:
        if self.is_readable:
            self.update(error={"code": code, "message": message})
        files.write_atomically(_unreported_marker(), b"")
        self._move(folder() / "set-aside")

    def put_back(self) -> None:
        if self.is_readable:
            self.update(error=None, failures=0)
        self._move(folder() / "pending")

    def _move(self, destination: Path) -> None:
        files.make_private_folder(destination)
        self.path = self.path.replace(destination / self.path.name)


def folder() -> Path:
    return config.home() / "outbox"


def lock_path() -> Path:
    """Held by whoever sends or rearranges entries. Adding one needs no lock."""
    return folder() / "lock"


def addressee(settings: config.Config) -> dict:
    return {"server": settings.url, "account": settings.known_account(), "token_digest": settings.token_digest}


def add(settings: config.Config, kind: str, body: dict, idempotency_key: str, queued_at: float) -> Entry:
    record = {"format": FORMAT, **addressee(settings), "kind": kind, "idempotency_key": idempotency_key}
    entry = Entry(folder() / "pending" / f"{_next_number():020d}-{os.urandom(4).hex()}.json", record)
    entry.update(queued_at=queued_at, body=body)
    return entry


def has_pending() -> bool:
    return bool(_names("pending"))


def pending() -> list[Entry]:
    """Waiting writes for every server and account, oldest first."""
    return _entries("pending")


def set_aside() -> list[Entry]:
    """Writes that the server refused, and files that couldn't be read."""
    return _entries("set-aside")


def take_unreported() -> bool:
    """Whether something was set aside that nobody has been told about. True only once."""
    with contextlib.suppress(OSError):
        _unreported_marker().unlink()
        return True
    return False


def _unreported_marker() -> Path:
    return folder() / "unreported"


def _next_number() -> int:
    """The time, unless the clock was put back behind a waiting write."""
    numbers = (name.partition("-")[0] for name in _names("pending"))
    return max([time.time_ns(), *(int(number) + 1 for number in numbers if number.isdecimal())])


def _names(shelf: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder() / shelf) if name.endswith(".json"))
    except OSError:
        return []


def _entries(shelf: str) -> list[Entry]:
    paths = (folder() / shelf / name for name in _names(shelf))
    entries = (Entry(path, files.read_json(path)) for path in paths)
    # Another command may have delivered one since the listing.
    return [entry for entry in entries if entry.record or entry.path.exists()]
