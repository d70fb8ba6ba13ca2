"""Which agent reads on this machine, and what it has spent today. Hooks import this, so it imports little."""

import time
from pathlib import Path

from flaremo_cli.local import config, files

DEFAULT_CAP = 30


class Settings:
    """`program` is empty while the reader is off. `folder` is where it was found, for hooks with a shorter PATH."""

    def __init__(self, saved: dict) -> None:
        self.program = str(saved.get("program") or "")
        self.model = str(saved.get("model") or "")
        self.folder = str(saved.get("folder") or "")
        self.was_asked = bool(saved.get("was_asked"))
        self.daily_cap: int = saved["daily_cap"] if isinstance(saved.get("daily_cap"), int) else DEFAULT_CAP

    def save(self) -> None:
        files.write_json(path("settings.json"), vars(self), durable=True)


class Spending:
    """Today's (UTC). `calls` count towards the cap, and `approved` are those of `flaremo learn`."""

    def __init__(self) -> None:
        saved = files.read_json(path("spent.json"))
        self.day = time.strftime("%Y-%m-%d", time.gmtime())
        today = saved if saved.get("day") == self.day else {}
        self.calls: int = today.get("calls", 0)
        self.approved: int = today.get("approved", 0)
        self.tokens: int = today.get("tokens", 0)
        self.called_at: float = saved.get("called_at", 0)
        # Of the last call.
        self.problem: str = saved.get("problem", "")
        self.failures_in_a_row: int = saved.get("failures_in_a_row", 0)

    def save(self) -> None:
        files.write_json(path("spent.json"), vars(self), durable=True)


def path(name: str) -> Path:
    return config.home() / "reader" / name


def load() -> Settings:
    return Settings(files.read_json(path("settings.json")))


def was_offered() -> bool:
    """Whether the person has chosen, or has been told that they can."""
    return path("settings.json").exists()
