"""OpenAI Codex."""

import contextlib
import json
import os
import re
import time
from datetime import datetime
from pathlib import Path

from flaremo_cli.harnesses.base import Harness
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.harnesses.json_hooks import JsonHooks
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import Transcript, as_object, as_text, decoded, parse
from flaremo_cli.hooks.turn import journal
from flaremo_cli.install import launcher
from flaremo_cli.install.edits import SIGNATURE, Edit, OwnFile, notes_on
from flaremo_cli.local import sandbox
from flaremo_cli.terminal.messages import tr

SESSION_END_SECONDS = 3  # The most that Codex accepts.


class Codex(Harness):
    name = "codex"
    title = "Codex"
    shows_messages = True
    programs = ("codex",)
    folder = ".codex"
    folder_variable = "CODEX_HOME"
    matchers = dict.fromkeys(["pre-tool", "post-tool"], "Bash|apply_patch|mcp__.*")
    uses_powershell = True
    instructions = Instructions("AGENTS.override.md", "AGENTS.md", max_total_bytes=32 * 1024)

    def edits(self) -> list[Edit]:
        patterns = (
            json.dumps([name, sandbox.AGENT_COMMANDS], ensure_ascii=False) for name in ("flaremo", str(launcher.path()))
        )
        rules = "".join(f'prefix_rule(pattern={pattern}, decision="allow")\n' for pattern in patterns)
        return [
            self._hooks(),
            OwnFile(self.root / "rules" / "flaremo.rules", f"# {SIGNATURE}\n{rules}"),
        ]

    def repository_edit(self, root: Path) -> Edit:
        return JsonHooks(root / ".codex" / "hooks.json", ("hooks",), self.handler_groups(in_repository=True))

    def handler(self, event: str) -> dict:
        return super().handler(event) | ({"timeout": SESSION_END_SECONDS} if event == "session-end" else {})

    def problems(self) -> list[str]:
        return super().problems() or (["unapproved"] if self._hooks().is_partly_approved() else [])

    def step_left(self) -> str:
        path = self.root / "config.toml"
        if as_object(_settings(path).get("features")).get("hooks") is False:
            return tr(f"Remove `hooks = false` from {path}.", f"请从 {path} 删除 `hooks = false`。")
        if not (waiting := ", ".join(self._hooks().unapproved())):
            return ""
        return tr(
            f"Codex skips hooks until you trust them: start codex, type /hooks and approve FlareMo's for {waiting}.",
            f"Codex 不会运行未经信任的钩子：请启动 codex，输入 /hooks，批准 FlareMo 的这些钩子：{waiting}。",
        )

    def ignores(self, payload: dict) -> bool:
        return super().ignores(payload) or "subagent" in as_object(_source(payload))

    def is_headless(self, payload: dict) -> bool:
        return _source(payload) == "exec"

    def session_start(self, conversation: Conversation, payload: dict) -> dict:
        given = conversation.state.lens_given
        answer = super().session_start(conversation, payload)
        # A resumed conversation still holds its block, and Codex would add a copy each time.
        return {} if payload.get("source") == "resume" and conversation.state.lens_given == given else answer

    def answer(self, event: str, payload: dict) -> dict:
        if event == "post-tool" and isinstance(output := payload.get("tool_response"), str):
            payload = payload | {"tool_response": {"output": output, "exit_code": _exit_code(payload)}}
        return super().answer(event, payload)

    def stop(self, conversation: Conversation, payload: dict) -> dict:
        for began, ended in _stdin_writes(conversation, as_text(payload.get("transcript_path"))):
            journal.note_unseen(self.name, conversation.session, str(conversation.cwd), began, ended)
        return super().stop(conversation, payload)

    def _hooks(self) -> "_ApprovedHooks":
        return _ApprovedHooks(self.root / "hooks.json", ("hooks",), self.handler_groups())


class _ApprovedHooks(JsonHooks):
    """Codex approves a hook by a hash of its entry, and skips it once the entry has changed."""

    keeps_working_commands = True

    def add(self, text: str | None, notes: dict) -> str:
        added = super().add(text, notes)
        old, new = (as_object(decoded(each).get("hooks")) for each in (text, added))
        changed = [event for event in old if old[event] != new.get(event)]
        lapsed = [digest for event, digest in self._approvals().items() if digest and event in changed]
        notes["lapsed"] = [*notes.get("lapsed", []), *lapsed]
        return added

    def unapproved(self) -> list[str]:
        lapsed = notes_on(self.path).get("lapsed", [])
        return [event for event, digest in self._approvals().items() if digest is None or digest in lapsed]

    def is_partly_approved(self) -> bool:
        return any(self._approvals().values()) and bool(self.unapproved())

    def _approvals(self) -> dict[str, object]:
        """Each is filed under the hook's file, its event in snake case, and its position."""
        filed = as_object(as_object(_settings(self.path.with_name("config.toml")).get("hooks")).get("state"))
        positions = self.positions()
        names = {event: re.sub(r"\B(?=[A-Z])", "_", event).lower() for event in self.entries}
        keys = {event: f"{self.path}:{name}:{positions.get(event)}" for event, name in names.items()}
        return {event: as_object(filed.get(key)).get("trusted_hash") for event, key in keys.items()}


def _settings(path: Path) -> dict:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return {}


def _exit_code(payload: dict) -> object:
    """The payload has a command's output alone. The transcript has its status, unless it lags."""
    rows = Transcript(as_text(payload.get("transcript_path")), 0, max_bytes=256 * 1024)
    items = (as_object(as_object(row.get("payload")).get("item")) for row in rows)
    return next(
        (item["exit_code"] for item in items if item.get("id") == payload.get("tool_use_id") and "exit_code" in item),
        None,
    )


def _stdin_writes(conversation: Conversation, transcript_path: str) -> list[tuple[float, float]]:
    """When the agent typed into a running program, which fires no hook."""
    began: dict[str, float] = {}
    ended: dict[str, float] = {}
    for row in conversation.new_rows(transcript_path):
        item = as_object(row.get("payload"))
        call = as_text(item.get("call_id"))
        # With nothing to type it only waits for output, and the command that it waits for is the writer.
        if (item.get("name") == "write_stdin" and decoded(item.get("arguments")).get("chars")) or call in began:
            with contextlib.suppress(ValueError):
                (ended if call in began else began)[call] = datetime.fromisoformat(
                    as_text(row.get("timestamp"))
                ).timestamp()
    return [(moment, ended.get(call) or time.time()) for call, moment in began.items()]


def _source(payload: dict) -> object:
    """What started the conversation. Only the transcript's first row says."""
    path = as_text(payload.get("transcript_path"))
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return as_object(parse(file.readline(1024 * 1024)).get("payload")).get("source")


HARNESS = Codex()
