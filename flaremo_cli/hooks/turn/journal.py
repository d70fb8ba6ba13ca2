"""When each of a conversation's tool calls ran. A file that was written at such a time was written by that call.

Hooks run in parallel, so each only appends a line. No command's text is kept.
"""

import contextlib
import json
import math
import os
import time
from pathlib import Path

from flaremo_cli.hooks import state
from flaremo_cli.hooks.payload import Transcript
from flaremo_cli.hooks.tool_calls import ToolCall
from flaremo_cli.local import config, files

MAX_FILES = 100  # Named for one command.
_MAX_TESTED_FILES = 500
_LONGEST_CALL_SECONDS = 3600
_CLOCK_TICK = 0.01  # File times come from a clock that lags by up to this much.


class Span:
    """One call. `files` are those that it names, each with the time at which it had last been written, or 0."""

    def __init__(self, row: dict, began: float, is_prompted: bool) -> None:
        self.began = began
        self.ended = math.inf
        self.is_prompted = is_prompted  # Whether its conversation had had a prompt, which a subagent's never has.
        self.id = row.get("id")  # Not every harness gives one.
        self.digest = row.get("digest")
        self.folders: list[str] = []
        self.files: dict[str, float] = {}
        self.is_shell = False
        self.delegates = bool(row.get("delegates"))
        self.writes_unnamed = False  # Whether it may write files that it doesn't name, as a script does.
        self.applies_stash = False
        self.runs: list[dict] = []  # As `commands.runs_in` gives them.
        self.tested: dict[str, str] = {}  # The versions of the conversation's files that those passed on.
        self.update(row)

    def update(self, row: dict) -> None:
        self.folders += row["folders"]
        self.files = row["files"] | self.files
        self.is_shell, self.writes_unnamed = row["is_shell"], row["writes_unnamed"]
        self.runs, self.applies_stash = row.get("runs", []), bool(row.get("applies_stash"))

    def had_begun(self, moment: float) -> bool:
        """By a file's time, which some file systems keep in whole seconds."""
        return self.began - (_CLOCK_TICK if moment % 1 else 1) <= moment

    def holds(self, moment: float) -> bool:
        # The hook that noted the end took longer than a tick to start, so no write of the call's is lost.
        return self.had_begun(moment) and moment < self.ended - _CLOCK_TICK

    def may_write(self, path: str, root: str) -> bool:
        is_near = any(f"{a}/".startswith(f"{b}/") for each in self.folders for a, b in ((each, root), (root, each)))
        return path in self.files or (self.writes_unnamed and is_near)


def note_start(harness: str, call: ToolCall, edited: list[str]) -> None:
    """`edited` are the files that it plainly changes. Their times show whether somebody else wrote them first."""
    if call.may_write:
        row = _row(call)
        row["files"] |= {path: at for path in edited[:MAX_FILES] if call.command and (at := written_at(path))}
        _append(harness, call.session, row | {"event": "start"})


def note_end(harness: str, call: ToolCall, learnt: dict) -> float:
    """`learnt` is what there was no time to work out before the call. Returns the time that was noted."""
    now = time.time()
    _append(harness, call.session, _row(call) | learnt | {"event": "end", "at": now})
    return now


def note_tested(harness: str, session: str, span: Span, versions: dict[str, str]) -> None:
    if 0 < len(versions) <= _MAX_TESTED_FILES:
        _append(harness, session, {"event": "tested", "at": span.ended, "versions": versions})


def note_unseen(harness: str, session: str, folder: str, began: float, ended: float) -> None:
    """A call that fired no hook."""
    row = {"folders": [os.path.realpath(folder)], "files": {}, "is_shell": True, "writes_unnamed": True}
    _append(harness, session, row | {"event": "end", "began": began, "at": ended})


def note_prompt(harness: str, session: str) -> None:
    _append(harness, session, {"event": "prompt"})


def note_stop(harness: str, session: str) -> None:
    _append(harness, session, {"event": "stop"})


def spans(harness: str, session: str, since: float) -> tuple[list[Span], list[Span]]:
    """This conversation's calls, and those that the machine's other conversations have made since a time."""
    ours, theirs = _read(_path(harness, session)), []
    delegations = [span for span in ours if span.delegates]
    for path in (config.home() / "conversations").glob("*/*.calls"):
        if path != _path(harness, session) and written_at(str(path)) >= since - _LONGEST_CALL_SECONDS:
            for span in _read(path):
                # Some harnesses give a subagent an id of its own.
                is_child = path.parent.name == harness and not span.is_prompted
                if is_child and any(each.holds(span.began) for each in delegations):
                    ours.append(span)
                elif span.ended >= since:
                    theirs.append(span)
    return ours, theirs


def written_at(path: str) -> float:
    """When a file was last written, renamed or replaced. 0 if there is none."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return 0.0
    return status.st_mtime if os.name == "nt" else status.st_ctime


def _row(call: ToolCall) -> dict:
    paths = [os.path.realpath(edit.path.replace("\0", "")) for edit in call.changes]
    return {
        "id": call.id,
        "digest": files.digest(call.command, str(call.delegates), *paths),
        "folders": [os.path.realpath(call.cwd.replace("\0", "")), *map(os.path.dirname, paths)],
        "files": {path: written_at(path) for path in paths},
        "is_shell": bool(call.command),
        "delegates": call.delegates,
        "writes_unnamed": call.is_opaque,
    }


def _path(harness: str, session: str) -> Path:
    return state.path_for(harness, session).with_suffix(".calls")


def _append(harness: str, session: str, row: dict) -> None:
    if session:
        with contextlib.suppress(OSError):  # The person is told of a home folder that can't be written.
            files.make_private_folder(state.folder(harness))
            with open(_path(harness, session), "ab", 0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(json.dumps({"at": time.time()} | row).encode() + b"\n")


def _read(path: Path) -> list[Span]:
    found: list[Span] = []
    running: list[Span] = []
    previous, is_prompted = 0.0, False
    for row in Transcript(str(path), 0):
        if row["event"] == "tested":
            for span in found:
                span.tested = row["versions"] if span.ended == row["at"] else span.tested
            continue
        if row["event"] in ("prompt", "stop"):
            # Before a prompt, a call with no end was refused or cut short, and the person has been at work since.
            for span in found:
                if span.ended == math.inf:
                    span.ended = row["at"] if row["event"] == "stop" else previous
            running, is_prompted = running if row["event"] == "prompt" else [], True
        elif row["event"] == "start":
            found.append(Span(row, row["at"], is_prompted))
            running.append(found[-1])
        else:
            ended = [span for span in running if span.id and span.id == row.get("id")]
            ended = ended or [span for span in running if span.digest == row.get("digest")]
            running = [span for span in running if span not in ended]
            if not ended:
                found.append(Span(row, row.get("began", previous), is_prompted))
            for span in ended or found[-1:]:
                span.update(row)
                span.ended = math.inf if row.get("lingers") else row["at"]
        previous = row["at"]
    return found
