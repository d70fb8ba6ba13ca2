"""Reading what a harness sends. Any field may be missing or of the wrong type."""

import json
import os
from collections.abc import Iterator

MAX_INPUT_BYTES = 32 * 1024 * 1024
MAX_TRANSCRIPT_BYTES = 8 * 1024 * 1024
_CHUNK = 65536
_MAX_VALUES = 300_000
_ALWAYS_PARSED_BYTES = 2 * 1024 * 1024


def read_input() -> dict:
    """The JSON object on standard input, as soon as it is whole: some harnesses never close the pipe."""
    data = bytearray()
    attempted_at = 0
    while len(data) <= MAX_INPUT_BYTES and (chunk := os.read(0, _CHUNK)):
        data += chunk
        # Large input is tried only each time it doubles, or parsing would take quadratic time.
        if chunk.rstrip().endswith(b"}") and (len(data) < 16 * _CHUNK or len(data) > 2 * attempted_at):
            attempted_at = len(data)
            if payload := parse(bytes(data)):
                return payload
    return parse(bytes(data))


def parse(data: bytes) -> dict:
    # No deadline can interrupt the parser.
    if len(data) > _ALWAYS_PARSED_BYTES and data.count(b",") + data.count(b"[") > _MAX_VALUES:
        return {}
    try:
        return as_object(json.loads(data.decode(json.detect_encoding(data), "replace")))
    except (ValueError, RecursionError):
        return {}


def as_object(value: object) -> dict:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    """A string, or the text parts of a message's content. Images, thinking and tool parts are left out."""
    if isinstance(value, str):
        return value
    parts = (part.get("text") for part in map(as_object, as_list(value)) if part.get("type") == "text")
    return "\n".join(part for part in parts if isinstance(part, str))


def first_text(fields: dict, names: tuple[str, ...]) -> str:
    return next((fields[name] for name in names if fields.get(name) and isinstance(fields[name], str)), "")


def decoded(value: object) -> dict:
    """An object, which some harnesses send as JSON inside a string."""
    return parse(value.encode("utf-8", "replace")) if isinstance(value, str) else as_object(value)


def place(payload: dict) -> tuple[str, str]:
    """The conversation's id and its working folder, under any harness's names for them."""
    sessions = map(payload.get, ("conversationId", "conversation_id", "session_id", "sessionId"))
    folders = [*as_list(payload.get("workspacePaths")), payload.get("cwd"), *as_list(payload.get("workspace_roots"))]
    cwd = next(filter(None, map(as_text, folders)), "")
    return next(filter(None, map(as_text, sessions)), ""), cwd if os.path.isabs(cwd) and "\0" not in cwd else ""


def roots(payload: dict) -> list[str]:
    """The folders of the workspace, where the harness names them."""
    folders = map(as_text, as_list(payload.get("workspacePaths") or payload.get("workspace_roots")))
    return [folder for folder in folders if os.path.isabs(folder) and "\0" not in folder]


def subagent(payload: dict) -> str:
    """The id of the subagent that the event comes from, if any."""
    return as_text(payload.get("agent_id") or payload.get("agentId") or payload.get("subagent_id"))


class Transcript:
    """The rows that a JSON Lines file has gained since `offset`, which reading moves on."""

    def __init__(self, path: str, offset: int, max_bytes: int = MAX_TRANSCRIPT_BYTES) -> None:
        self.path = os.path.expanduser(path)
        self.offset = offset
        self.max_bytes = max_bytes

    def __iter__(self) -> Iterator[dict]:
        for line in self._new_data().split(b"\n"):
            if row := parse(line):
                yield row

    def _new_data(self) -> bytes:
        try:
            if not os.path.isfile(self.path):  # Opening a pipe would hang.
                return b""
            with open(self.path, "rb") as file:
                size = file.seek(0, os.SEEK_END)
                start = file.seek(max(self.offset if self.offset <= size else 0, size - self.max_bytes))
                data = file.read(size - start)
        except OSError:
            return b""
        # A last row without its newline may be half written, so it is read again next time.
        self.offset = start + data.rfind(b"\n") + 1
        return data
