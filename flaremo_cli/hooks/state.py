"""What one hook call leaves for the next in the same conversation."""

import contextlib
import os
import time
from pathlib import Path

from flaremo_cli.local import config, files

KEPT_SECONDS = 30 * 86400


class State:
    """Each attribute is saved under its own name."""

    def __init__(self, saved: dict) -> None:
        self.started_at = time.time()
        self.prompts = 0
        self.prompted_at = 0.0
        self.working_seconds = 0.0
        self.reminded = False
        self.answering_reminder = False
        self.lens_given = ""  # A digest of the last block.
        self.lens = ""  # Held for one turn, where a harness needs it before every model call.
        self.lens_due = False
        self.compaction = ""
        self.compactions = 0
        self.projects_given: list[str] = []  # Keys of those whose rules the model's context holds.
        self.unsent: list[str] = []  # Masked prompts that wait for their reply.
        self.prompt_folder = ""  # Where the last prompt was typed. The agent may have moved on since.
        self.answering_private = False
        self.transcript_private = False  # The same for the last prompt read from the transcript, which lags.
        self.off_the_record = False  # All of it, from its start to its end.
        self.captured = False  # Something was sent, so the server waits to hear of the end.
        self.seen: list[str] = []  # Digests of the turns dealt with.
        self.transcript_offset = 0
        self.history_until = ""  # Transcript rows up to this time were inherited from an earlier conversation.
        self.project_key = ""  # The project whose guards were last fetched, and its work tree.
        self.project_root = ""
        self.loaded: list[str] = []  # Globs of the instruction files that the harness has read by itself.
        self.in_lens: list[str] = []  # Ids of the facts that the model's context holds: the lens's, and later ones.
        self.given: list[str] = []  # Apart from those, the ones that were given for an error.
        self.touched: list[str] = []  # Files whose facts were looked up.
        self.nudged_at = 0  # The number of the last prompt that was taken for a correction.
        self.told_of_inbox = 0.0
        self.held = ""  # Text that waits for a hook that can give it to the model.
        files.load_attributes(self, saved)


def folder(harness: str) -> Path:
    return config.home() / "conversations" / harness


def path_for(harness: str, session: str) -> Path:
    return folder(harness) / f"{files.digest(session)}.json"


def load(harness: str, session: str) -> State:
    return State(files.read_json(path_for(harness, session)))


def withheld(harness: str, session: str) -> set[str]:
    """The digests of the turns that were kept back because capture was off."""
    digests = files.read_json(path_for(harness, session).with_suffix(".withheld")).get("turns")
    return set(map(str, digests)) if isinstance(digests, list) else set()


def note_withheld(harness: str, session: str, digests: list[str]) -> None:
    """Unlike the state, this is never removed, since `learn` may read the transcript at any later time."""
    with contextlib.suppress(OSError):
        turns = sorted(withheld(harness, session).union(digests))
        files.write_json(path_for(harness, session).with_suffix(".withheld"), {"turns": turns})


def mark(harness: str, session: str, event: str) -> bool | None:
    """Note that something happened in a conversation. True only the first time, even for calls in parallel.

    None if it can't be noted.
    """
    for path in _mark_paths(harness, session, event):
        try:
            if path.parent == folder(harness):
                files.make_private_folder(path.parent)
            path.touch(0o600, exist_ok=False)
            return True
        except OSError:
            if os.path.lexists(path):
                return False
    return None


def is_marked(harness: str, session: str, event: str) -> bool:
    return any(map(os.path.lexists, _mark_paths(harness, session, event)))


def unmark(harness: str, session: str, event: str) -> bool:
    """Whether it was marked."""
    for path in _mark_paths(harness, session, event):
        with contextlib.suppress(OSError):
            path.unlink()
            return True
    return False


def _mark_paths(harness: str, session: str, event: str) -> list[Path]:
    """The second serves when FlareMo's folder is full or read-only. A mark is empty, and its name says nothing."""
    name = f"{files.digest(session, event)}.mark"
    temporary = os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"
    return [folder(harness) / name, Path(temporary, f"flaremo-{files.digest(str(folder(harness)))[:8]}-{name}")]


def remove_old(harness: str) -> None:
    for path in [path for suffix in ("json", "mark", "calls", "turn") for path in folder(harness).glob(f"*.{suffix}")]:
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                path.unlink()
                path.with_suffix(".lock").unlink()
