"""What agents lately saved to each project from this machine, and in which conversation.

A command doesn't know its conversation. The hook that sees the command end, or else the turn, claims the write.
"""

import contextlib
import math
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from flaremo_cli.local import config, files

_WRITES_KEPT = 200
_WORDS_COMPARED = 6
_LOCK_SECONDS = 0.5
_PIPED_SECONDS = 10


class Write:
    """Each attribute is saved under its own name."""

    def __init__(self, saved: dict) -> None:
        self.at = 0.0
        self.agent = ""
        self.words: list[str] = []  # Digests of its first words, to know it in a command. No text is kept.
        self.conversation = ""  # Empty until one claims it.
        self.proposed_a_rule = False
        self.checkpoint = ""  # The episode's id.
        self.is_typed = False  # It came from a terminal, so probably from the person.
        self.is_request = False  # To forget or to guard a fact, which saves nothing from the conversation's work.
        self.key = ""  # Its idempotency key, by which the outbox and the server know it.
        files.load_attributes(self, saved)


def record_write(
    project_key: str, agent: str, text: str, key: str, *, proposed_a_rule: bool = False, episode: str = ""
) -> None:
    fields = {"agent": agent, "words": _digests(text)[:_WORDS_COMPARED], "key": key}
    _record(project_key, fields | {"proposed_a_rule": proposed_a_rule, "checkpoint": episode})


def record_request(project_key: str, agent: str, subject: str, key: str) -> None:
    """`subject` is the id or key by which the command named its fact."""
    _record(project_key, {"agent": agent, "words": _digests(subject)[:_WORDS_COMPARED], "key": key, "is_request": True})


def _record(project_key: str, fields: dict) -> None:
    write = Write(fields | {"at": time.time(), "is_typed": os.isatty(0)})
    _change(_path(project_key), lambda writes: writes.append(write))


def claim_command(conversation: str, command: str, since: float) -> None:
    """A conversation has run `command`. It takes the writes whose text is in it, to whichever project."""
    typed = set(_digests(command))
    # Text from standard input isn't in the command, so a write that has only just been made is taken for it.
    piped_since = time.time() - _PIPED_SECONDS if re.search(r"\s-(?:\s|$)", command) else math.inf

    def claim(writes: list[Write]) -> None:
        for write in writes:
            is_its_own = (write.words and typed.issuperset(write.words)) or write.at >= piped_since
            if write.at >= since and not write.conversation and is_its_own:
                write.conversation = conversation

    for path in _of_every_project():
        if any(write.at >= since for write in _read(path)):
            _change(path, claim)


def claim_turn(project_key: str, conversation: str, agent: str, since: float) -> None:
    """A conversation's turn is over. It takes what was written meanwhile and that no other has claimed."""

    def is_unclaimed(write: Write) -> bool:
        return write.at >= since and not (write.conversation or write.is_typed)

    def claim(writes: list[Write]) -> None:
        for write in writes:
            if is_unclaimed(write) and write.agent in (agent, config.DEFAULT_AGENT):
                write.conversation = conversation

    if any(map(is_unclaimed, _read(_path(project_key)))):
        _change(_path(project_key), claim)


def writes_of(project_key: str, conversation: str, since: float) -> list[Write]:
    """Those since a moment that are this conversation's or nobody's, oldest first."""
    writes = (write for write in _read(_path(project_key)) if not write.is_request)
    return [write for write in writes if write.at >= since and write.conversation in ("", conversation)]


def keys_of(conversation: str, since: float) -> list[str]:
    """The idempotency keys of the writes that it has claimed, in any project."""
    writes = (write for path in _of_every_project() for write in _read(path) if write.at >= since)
    return [write.key for write in writes if write.conversation == conversation and write.key]


def _of_every_project() -> list[Path]:
    return [path for path in _folder().glob("*") if path.name.isalnum()]


def _digests(text: str) -> list[str]:
    return [files.digest(word)[:8] for word in re.findall(r"\w+", text)]


def _read(path: Path) -> list[Write]:
    saved = files.read_json(path).get("writes")
    return [Write(one) for one in saved if isinstance(one, dict)] if isinstance(saved, list) else []


def _change(path: Path, change: Callable[[list[Write]], None]) -> None:
    with contextlib.suppress(OSError), files.lock(path.with_suffix(".lock"), _LOCK_SECONDS):
        writes = _read(path)
        change(writes)
        files.write_json(path, {"writes": list(map(vars, writes[-_WRITES_KEPT:]))})


def _path(project_key: str) -> Path:
    return _folder() / files.digest(project_key)


def _folder() -> Path:
    return config.home() / "activity"
