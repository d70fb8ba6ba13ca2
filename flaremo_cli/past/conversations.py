"""Turns this repository's transcripts into what capture would have sent of them."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from flaremo_cli.hooks import capture, state
from flaremo_cli.local import files
from flaremo_cli.past import files as transcript_files
from flaremo_cli.past import opencode, rows
from flaremo_cli.past.spool import Spool
from flaremo_cli.past.transcript import READ_ERRORS, TOOL, UNREAD, Message, Transcript, UnknownFormat, Unreadable
from flaremo_cli.repo import project
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import tr
from flaremo_common.private import covers_the_conversation
from flaremo_common.project_key import normalise_project_key
from flaremo_common.text import strip_markers

# A conversation is sent in parts, so that each fits in a request and carries the date on which it was held.
PART_CHARS = 100_000
PART_TURNS = 1000
PART_SECONDS = 12 * 3600
_PROMPTS_REMEMBERED = 200_000


class _OffTheRecord(Exception):
    """The person said so of the whole conversation, so what came before goes too."""


class Gathering:
    """`problems` names each file that was skipped. `left_out` counts conversations as "headless" and "private"."""

    def __init__(self, here: Project, since: float, spool: Spool) -> None:
        self.problems: list[str] = []
        self.left_out: Counter[str] = Counter()
        self._here, self._since, self._spool = here, since, spool
        self._roots = _work_trees(here)
        self._keys = {*here.keys, *project.detect(str(here.root)).keys}
        self._is_ours: dict[str, bool] = {}
        self._prompts: set[int] = set()
        self._new_prompts: list[int] = []

    def transcripts(self) -> list[Transcript]:
        """This repository's, oldest first, so that a conversation comes before the forks that copy it."""
        ours = []
        for found in chain(transcript_files.find(self._roots), opencode.find()):
            if _changed_at(found.path) < self._since and found.path.suffix != ".db":
                continue
            if isinstance(found, Unreadable):
                if not found.folder or self._is_here(found.folder):
                    self._complain(found.path, found.error)
            elif self._is_here(found.folder, found.remote):
                ours.append(found)
        return sorted(ours, key=lambda transcript: _changed_at(transcript.path))

    def read(self, transcript: Transcript) -> None:
        """Spool all that it gives, or nothing."""
        if transcript.is_headless and not capture.includes_headless():
            self.left_out["headless"] += 1
            return
        before, self._new_prompts = len(self._spool), []
        try:
            self._add(transcript)
        except _OffTheRecord:
            self._spool.drop_from(before)
            self.left_out["private"] += 1
        except (*READ_ERRORS, sqlite3.Error) as error:
            self._spool.drop_from(before)
            self._prompts.difference_update(self._new_prompts)  # A fork may have an undamaged copy.
            self._complain(transcript.path, error)

    def _add(self, transcript: Transcript) -> None:
        session = files.digest(transcript.agent, transcript.session)
        # Hooks either kept these back because capture was off, or sent them, and then the server has them.
        heard = set(state.load(transcript.agent, transcript.session).seen)
        heard |= state.withheld(transcript.agent, transcript.session)
        for number, part in enumerate(_parts(self._turns(transcript))):
            recent = [turn for turn in part if turn.at >= self._since]
            turns = [turn for turn in recent if not (heard and files.digest(turn.role, turn.text) in heard)]
            if any(turn.role == "user" for turn in turns):
                body = {"turns": [{"role": turn.role, "text": turn.text} for turn in turns]}
                name, chars = f"{session}:{number}:{len(recent)}", sum(len(turn.text) for turn in turns)
                self._spool.add("conversation", name, transcript.agent, turns[-1].at, chars, body)

    def _turns(self, transcript: Transcript) -> Iterator[Message]:
        """Each prompt, and the last reply to it, as they may leave the machine."""
        at, is_withheld, is_answered = 0.0, False, True
        for message in _without_working_notes(self._messages(transcript)):
            at = message.at or at or _changed_at(transcript.path)
            is_kept = not is_withheld
            if message.role == UNREAD:  # It may have been a private prompt.
                is_withheld = True
            elif message.role == "user":
                is_private = capture.is_private(message.text)
                if is_private and covers_the_conversation(message.text):
                    raise _OffTheRecord
                is_kept = self._is_new(message) and self._is_here(
                    message.folder or transcript.folder, transcript.remote
                )
                is_withheld = is_private or not is_kept or (is_withheld and not is_answered)
            is_answered = message.role != "user"
            if is_kept and (text := capture.clean(message.text)):
                yield Message(message.role, text, at)

    def _messages(self, transcript: Transcript) -> Iterator[Message]:
        try:
            yield from transcript.messages()
        except rows.CutShort as cut:
            name = _shown(transcript.path)
            self.problems.append(
                tr(
                    f"{name} breaks off in line {cut.line}. That line was skipped.",
                    f"{name} 在第 {cut.line} 行中断，已跳过该行。",
                )
            )

    def _is_new(self, prompt: Message) -> bool:
        """A fork's transcript begins with a copy of the conversation that it was made from."""
        mark = hash((prompt.at, prompt.text))
        if prompt.at and mark in self._prompts:
            return False
        if len(self._prompts) < _PROMPTS_REMEMBERED:
            self._prompts.add(mark)
            self._new_prompts.append(mark)
        return True

    def _is_here(self, folder: str, remote: str = "") -> bool:
        if not os.path.isabs(folder) or "\0" in folder:
            return False
        if not os.path.isdir(folder) and remote:
            return normalise_project_key(remote) in self._keys
        if folder not in self._is_ours:
            # A folder that is gone, such as a finished work tree, belongs to the repository that it was in.
            path = Path(os.path.realpath(folder))
            there = project.detect(str(next(one for one in (path, *path.parents) if os.path.isdir(one))))
            # Outside git, a folder's subfolders are its own, unless it holds everything.
            is_inside = not there.repository and any(
                path.is_relative_to(root) and not Path.home().is_relative_to(root) for root in self._roots
            )
            self._is_ours[folder] = (is_inside or path in self._roots or there.key in self._keys) and capture.is_on(
                there
            )
        return self._is_ours[folder]

    def _complain(self, path: Path, error: Exception) -> None:
        if isinstance(error, rows.Damaged):
            why = tr(f"line {error.line} is damaged", f"第 {error.line} 行已损坏")
        elif isinstance(error, UnknownFormat):
            why = tr("its format is unknown", "格式未知")
        else:
            why = strip_markers(getattr(error, "strerror", None) or str(error))
        self.problems.append(tr(f"{_shown(path)} was skipped: {why}.", f"已跳过 {_shown(path)}：{why}。"))


def _without_working_notes(messages: Iterable[Message]) -> Iterator[Message]:
    """Without the replies that a tool call followed."""
    reply = None
    for message in messages:
        if reply and message.role != TOOL and message[:2] != reply[:2]:
            yield reply
        reply = message if message.role == "assistant" else None
        if message.role in ("user", UNREAD):
            yield message
    if reply:
        yield reply


def _parts(turns: Iterable[Message]) -> Iterator[list[Message]]:
    part: list[Message] = []
    chars = 0
    for turn in turns:
        is_due = part and (chars > PART_CHARS / 2 or turn.at - part[0].at > PART_SECONDS)
        if (is_due and turn.role == "user") or chars > PART_CHARS or len(part) >= PART_TURNS:
            yield part
            part, chars = [], 0
        part.append(turn)
        chars += len(turn.text)
    if part:
        yield part


def _work_trees(here: Project) -> list[Path]:
    listing = (here.repository and here.repository.ask("worktree", "list", "--porcelain")) or ""
    others = (Path(line.removeprefix("worktree ")) for line in listing.splitlines() if line.startswith("worktree "))
    return list(dict.fromkeys([here.root, *others]))


def _changed_at(path: Path) -> float:
    try:
        return max(path.stat().st_mtime, 1)
    except OSError:
        return 1


def _shown(path: Path) -> str:
    return strip_markers(os.fsencode(path).decode("utf-8", "backslashreplace"))
