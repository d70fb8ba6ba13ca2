"""What the readers of each agent's transcripts give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from flaremo_cli.past import rows

# Beside "user" and "assistant": a call of a tool, and a row that was too large to read.
TOOL, UNREAD = "tool", "unread"


class Message(NamedTuple):
    """`at` is in seconds since 1970, or 0. `folder` is set where a prompt says where it was typed."""

    role: str
    text: str = ""
    at: float = 0.0
    folder: str = ""


@dataclass
class Transcript:
    """`session` is the id that the agent's hooks give. `remote` is the repository's address, if it was noted."""

    agent: str
    path: Path
    session: str
    folder: str
    messages: Callable[[], Iterator[Message]]
    is_headless: bool = False
    remote: str = ""


class UnknownFormat(Exception):
    """It is JSON, but no transcript of a kind that we know."""


@dataclass
class Unreadable:
    """A file that gave no transcript. `folder` is empty if not even its place says which folder it is about."""

    path: Path
    error: Exception
    folder: str = ""


READ_ERRORS = (OSError, rows.Damaged, UnknownFormat)


def seconds(moment: object) -> float:
    """From ISO text or milliseconds. 0 for anything else, and for a time that can't be right."""
    try:
        if isinstance(moment, str):
            parsed = datetime.fromisoformat(moment)
            moment = 1000 * parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    except ValueError:
        return 0.0
    return moment / 1000 if isinstance(moment, int | float) and 0 < moment < 1e13 else 0.0
