"""OpenAI Codex."""

import json
import os
import re

from flaremo_cli.harnesses.base import Harness
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.harnesses.json_hooks import JsonHooks
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import Transcript, as_object, as_text, parse
from flaremo_cli.install import launcher
from flaremo_cli.install.edits import SIGNATURE, Edit, OwnFile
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
    matchers = dict.fromkeys(["pre-tool", "post-tool"], "Bash|apply_patch")
    instructions = Instructions("AGENTS.override.md", "AGENTS.md", most_bytes=32 * 1024)

    def edits(self) -> list[Edit]:
        patterns = (
            json.dumps([name, sandbox.AGENT_COMMANDS], ensure_ascii=False) for name in ("flaremo", str(launcher.path()))
        )
        rules = "".join(f'prefix_rule(pattern={pattern}, decision="allow")\n' for pattern in patterns)
        return [
            self._hooks(),
            OwnFile(self.root / "rules" / "flaremo.rules", f"# {SIGNATURE}\n{rules}"),
        ]

    def handler(self, event: str) -> dict:
        return super().handler(event) | ({"timeout": SESSION_END_SECONDS} if event == "session-end" else {})

    def step_left(self) -> str:
        import tomllib

        path = self.root / "config.toml"
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError):
            settings = {}
        if as_object(settings.get("features")).get("hooks") is False:
            return tr(f"Remove `hooks = false` from {path}.", f"请从 {path} 删除 `hooks = false`。")
        approvals = as_object(as_object(settings.get("hooks")).get("state"))
        if not (waiting := ", ".join(event for event, name in self._approval_names().items() if name not in approvals)):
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

    def post_tool(self, conversation: Conversation, payload: dict) -> dict:
        output = payload.get("tool_response")
        result = {"output": output, "exit_code": _exit_code(payload)} if isinstance(output, str) else output
        return super().post_tool(conversation, payload | {"tool_response": result})

    def _hooks(self) -> JsonHooks:
        return JsonHooks(self.root / "hooks.json", ("hooks",), self.handler_groups())

    def _approval_names(self) -> dict[str, str]:
        """Codex files an approval under the hook's file, its event in snake case, and its position."""
        hooks = self._hooks()
        positions = hooks.positions()
        names = {event: re.sub(r"\B(?=[A-Z])", "_", event).lower() for event in self.events.values()}
        return {event: f"{hooks.path}:{name}:{positions.get(event)}" for event, name in names.items()}


def _exit_code(payload: dict) -> object:
    """The payload has a command's output alone. The transcript has its status, unless it lags."""
    rows = Transcript(as_text(payload.get("transcript_path")), 0, most_bytes=256 * 1024)
    items = (as_object(as_object(row.get("payload")).get("item")) for row in rows)
    return next(
        (item["exit_code"] for item in items if item.get("id") == payload.get("tool_use_id") and "exit_code" in item),
        None,
    )


def _source(payload: dict) -> object:
    """What started the conversation. Only the transcript's first row says."""
    path = as_text(payload.get("transcript_path"))
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return as_object(parse(file.readline(1024 * 1024)).get("payload")).get("source")


HARNESS = Codex()
