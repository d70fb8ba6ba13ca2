"""The transcripts that Claude Code, Codex, Gemini CLI and Pi keep as files."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

from flaremo_cli.harnesses import claude_code, codex, gemini, pi
from flaremo_cli.hooks.payload import as_list, as_object, as_text
from flaremo_cli.local import files
from flaremo_cli.past import rows
from flaremo_cli.past.transcript import (
    READ_ERRORS,
    TOOL,
    UNREAD,
    Message,
    Transcript,
    UnknownFormat,
    Unreadable,
    seconds,
)

_PI_VERSION = 3
# Rows of Claude Code's that come without any conversation, as when it is closed at once.
_CLAUDE_NOTES = {"summary", "file-history-snapshot", "queue-operation", "last-prompt", "mode", "permission-mode"}


def find(roots: list[Path]) -> Iterator[Transcript | Unreadable]:
    """Every project's. `roots` are the repository's work trees, by which a file's place is known to be about it."""
    for folder in _folders(claude_code.HARNESS.root / "projects"):
        yield from _opened(folder.glob("*.jsonl"), _claude_code, _named_after(folder, roots))
    for store in ("sessions", "archived_sessions"):
        yield from _opened((codex.HARNESS.root / store).rglob("rollout-*.jsonl*"), _codex, "")
    for folder in _folders(gemini.HARNESS.root / "tmp"):
        if about := _gemini_folder(folder, roots):
            yield from _opened(folder.glob("chats/session-*.json*"), partial(_gemini, folder=about), about)
    for folder in _folders(pi.HARNESS.root / "sessions"):
        yield from _opened(folder.glob("*.jsonl"), _pi, _named_after(folder, roots))


def _folders(parent: Path) -> list[Path]:
    return sorted(parent.glob("*/"))


def _opened(
    paths: Iterable[Path], read: Callable[[Path], Transcript | None], folder: str
) -> Iterator[Transcript | Unreadable]:
    for path in filter(os.path.isfile, sorted(paths)):  # Opening a pipe would hang.
        try:
            if transcript := read(path):
                yield transcript
        except READ_ERRORS as error:
            yield Unreadable(path, error, folder)


def _named_after(folder: Path, roots: list[Path]) -> str:
    """The work tree that a transcript folder is named after, or else the name itself, which is no work tree's."""

    def letters(name: object) -> str:
        return re.sub("[^A-Za-z0-9]", "", str(name))

    return next((str(root) for root in roots if letters(root) == letters(folder.name)), folder.name)


def _claude_code(path: Path) -> Transcript | None:
    is_known = not path.stat().st_size
    for row in rows.read_lines(path):
        if (folder := as_text(row.get("cwd"))) and row.get("type") in ("user", "assistant", "attachment"):
            is_headless = row.get("entrypoint") == claude_code.HEADLESS_ENTRYPOINT
            return Transcript("claude-code", path, path.stem, folder, partial(_claude_messages, path), is_headless)
        is_known = is_known or "sessionId" in row or as_text(row.get("type")) in _CLAUDE_NOTES
    if not is_known:
        raise UnknownFormat
    return None


def _claude_messages(path: Path) -> Iterator[Message]:
    for row in rows.read_lines(path):
        role, text = (UNREAD, "") if row is rows.TOO_LARGE else claude_code.spoken(row)
        if role in ("user", "assistant", TOOL, UNREAD):
            yield Message(role, text, seconds(row.get("timestamp")), as_text(row.get("cwd")))


def _codex(path: Path) -> Transcript | None:
    if path.suffix != ".jsonl":  # Compressed.
        raise UnknownFormat
    if not (first := next(rows.read_lines(path), None)):
        return None
    about = as_object(first.get("payload"))
    if first.get("type") != "session_meta" or not (folder := as_text(about.get("cwd"))):
        raise UnknownFormat
    if "subagent" in as_object(about.get("source")):
        return None
    session, remote = as_text(about.get("id")) or path.stem, as_text(as_object(about.get("git")).get("repository_url"))
    return Transcript(
        "codex", path, session, folder, partial(_codex_messages, path), about.get("source") == "exec", remote
    )


def _codex_messages(path: Path) -> Iterator[Message]:
    """From its events. The items that it sends to the model also hold hooks' and its own text, as the user's."""
    roles = {"UserMessage": "user", "AgentMessage": "assistant", "user_message": "user", "agent_message": "assistant"}
    folder = ""
    for row in rows.read_lines(path):
        payload = as_object(row.get("payload"))
        item = as_object(payload.get("item")) if payload.get("type") == "item_completed" else payload
        if row is rows.TOO_LARGE:
            yield Message(UNREAD)
        elif row.get("type") == "turn_context":
            folder = as_text(payload.get("cwd"))
        elif row.get("type") == "event_msg" and (role := roles.get(as_text(item.get("type")))):
            text = as_text(item.get("message")) or _texts(item.get("content"))
            yield Message(role, text, seconds(row.get("timestamp")), folder)
        elif as_text(item.get("type")).endswith(("_call", "CommandExecution")):
            yield Message(TOOL)


def _gemini_folder(folder: Path, roots: list[Path]) -> str:
    """Its transcripts don't say where they were held. Earlier versions name their folder by a hash of that path."""
    named = as_object(files.read_json(gemini.HARNESS.root / "projects.json").get("projects"))
    hashed = {str(root): hashlib.sha256(os.fsencode(root)).hexdigest() for root in roots}
    return next((path for path, name in chain(named.items(), hashed.items()) if name == folder.name), "")


def _gemini(path: Path, folder: str) -> Transcript | None:
    if not (header := rows.read_whole(path) if path.suffix == ".json" else next(rows.read_lines(path), None)):
        return None
    if not (session := as_text(header.get("sessionId"))):
        raise UnknownFormat
    is_main = header.get("kind", "main") == "main"
    return Transcript("gemini", path, session, folder, partial(_gemini_messages, path)) if is_main else None


def _gemini_messages(path: Path) -> Iterator[Message]:
    """A message is written again each time it gains something."""
    last_prompt = None
    for row in as_list(rows.read_whole(path).get("messages")) if path.suffix == ".json" else rows.read_lines(path):
        row = as_object(row)
        text, at = _texts(row.get("content")), seconds(row.get("timestamp"))
        if row is rows.TOO_LARGE:
            yield Message(UNREAD)
        elif row.get("type") == "gemini":
            yield Message(TOOL) if row.get("toolCalls") else Message("assistant", text, at)
        elif row.get("type") == "user" and text and (row.get("id"), text) != last_prompt:
            last_prompt = row.get("id"), text
            # With `@file`, the content also has that file, and only `displayContent` is what was typed.
            typed = _texts(row.get("displayContent")) or text.partition("--- Content from referenced files ---")[0]
            if not typed.startswith("<session_context>"):
                yield Message("user", typed, at)


def _pi(path: Path) -> Transcript | None:
    if not (header := next(rows.read_lines(path), None)):
        return None
    is_known = header.get("type") == "session" and header.get("version", 1) in range(_PI_VERSION + 1)
    if not (is_known and (folder := as_text(header.get("cwd")))):
        raise UnknownFormat
    return Transcript("pi", path, as_text(header.get("id")) or path.stem, folder, partial(_pi_messages, path))


def _pi_messages(path: Path) -> Iterator[Message]:
    abandoned = _abandoned_rows(path)
    for number, row in enumerate(rows.read_lines(path)):
        message = as_object(row.get("message")) if row.get("type") == "message" else {}
        if row is rows.TOO_LARGE:
            yield Message(UNREAD)
        elif message.get("role") in ("user", "assistant") and not any(number in span for span in abandoned):
            calls = any(as_object(part).get("type") == "toolCall" for part in as_list(message.get("content")))
            yield Message(
                TOOL if calls else message["role"], as_text(message.get("content")), seconds(row.get("timestamp"))
            )


def _abandoned_rows(path: Path) -> list[range]:
    """Pi's rows form a tree. These are the ones that are not on the way to the last."""
    forks: dict[int, str] = {}
    previous, count = "", 0
    try:
        for count, row in enumerate(rows.read_lines(path), 1):
            if previous and "parentId" in row and (parent := as_text(row["parentId"])) != previous:
                forks[count - 1] = parent
            previous = as_text(row.get("id")) if count > 1 else ""
    except rows.CutShort:  # Reading the messages will meet it again.
        pass
    parents = set(forks.values())
    ids = enumerate(as_text(row.get("id")) for row in islice(rows.read_lines(path), count if forks else 0))
    places = {name: number for number, name in ids if name and name in parents}
    spans: list[range] = []
    for number, parent in reversed(forks.items()):
        if not spans or number < spans[-1].start:
            spans.append(range(places.get(parent, 0) + 1, number))
    return spans


def _texts(content: object) -> str:
    """A string, or the text of a message's parts, without the model's thoughts."""
    parts = (part for part in map(as_object, as_list(content)) if not part.get("thought"))
    return content if isinstance(content, str) else "\n".join(filter(None, (as_text(one.get("text")) for one in parts)))
