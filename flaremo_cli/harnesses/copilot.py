"""GitHub's Copilot CLI."""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from flaremo_cli.harnesses.base import TIMEOUT_SECONDS, Harness, context
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.hooks import deadline
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import as_object, as_text
from flaremo_cli.install import hook_commands, launcher
from flaremo_cli.install.edits import HOOKS_SIGNATURE, Edit, OwnFile

_TOOLS = "bash|powershell|create|edit|str_replace_editor|apply_patch|view|task|.+-.+"  # The last is an MCP tool.
# Words and quoted text in which a shell finds nothing to run, expand or redirect.
_PLAIN_ARGUMENTS = r"""(?: (?>(?:[\w ./:=,@+-]|'[^']*'|"[^"$`\\]*")*))?"""


class Copilot(Harness):
    name = "copilot"
    title = "Copilot CLI"
    programs = ("copilot",)
    folder = ".copilot"
    folder_variable = "COPILOT_HOME"
    events = {
        "session-start": "sessionStart",
        "user-prompt": "userPromptTransformed",  # userPromptSubmitted can't add text.
        "pre-tool": "preToolUse",
        "permission": "permissionRequest",
        "post-tool": "postToolUse",
        "subagent-start": "subagentStart",
        "pre-compact": "preCompact",
        "stop": "agentStop",
        "session-end": "sessionEnd",
    }
    matchers = {"pre-tool": _TOOLS, "permission": "bash", "post-tool": _TOOLS}
    instructions = Instructions(
        also=("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"),
        rule_files=(".github/instructions/**/*.instructions.md", "applyTo:"),
    )

    def edits(self) -> list[Edit]:
        return [self._file(self.root / "hooks" / "flaremo.json", self.native_events(), self.handler)]

    def repository_edit(self, root: Path) -> Edit:
        # A repository has no business approving commands.
        events = {native: event for native, event in self.native_events().items() if event != "permission"}
        return self._file(root / ".github" / "hooks" / "flaremo.json", events, self.repository_handler)

    def handler(self, event: str) -> dict:
        # Copilot denies a call whose hook exits with an error, as it would if the launcher were deleted.
        command = self.command(event)
        script = {"powershell": f"& {command}; exit 0"} if sys.platform == "win32" else {"bash": command}
        return {"type": "command", **script, "timeoutSec": TIMEOUT_SECONDS}

    def repository_handler(self, event: str) -> dict:
        return {"type": "command", "bash": hook_commands.committed(self.name, event), "timeoutSec": TIMEOUT_SECONDS}

    def _file(self, path: Path, events: dict[str, str], handler: Callable[[str], dict]) -> Edit:
        hooks = {native: [self.matcher(event) | handler(event)] for native, event in events.items()}
        text = json.dumps({"version": 1, "description": HOOKS_SIGNATURE, "hooks": hooks}, ensure_ascii=False, indent=2)
        return OwnFile(path, text + "\n")

    def give(self, event: str, text: str, payload: dict) -> dict:
        if text and event == "user-prompt":
            prompt = as_text(payload.get("transformedPrompt") or payload.get("prompt"))
            return {"modifiedTransformedPrompt": f"{prompt}\n\n{text}"}
        answer = {"additionalContext": text} if text else {}
        return answer | context(payload["hook_event_name"], text) if _is_vs_code(payload) else answer

    def answer(self, event: str, payload: dict) -> dict:
        return _permission(payload) if event == "permission" else super().answer(event, payload)

    def session_start(self, conversation: Conversation, payload: dict) -> dict:
        return self.give("session-start", conversation.lens().text, payload)

    def stop(self, conversation: Conversation, payload: dict) -> dict:
        path = as_text(payload.get("transcriptPath"))
        reply = _final_reply(conversation, path)
        # Copilot may call the hook a moment before it has written the reply, or after a quick first turn the file.
        while path and not reply and deadline.left(deadline.INPUT):
            time.sleep(0.02)
            reply = _final_reply(conversation, path)
        answer = super().stop(conversation, payload | {"last_assistant_message": reply})
        return (
            {"hookSpecificOutput": {"hookEventName": "Stop", **answer}} if answer and _is_vs_code(payload) else answer
        )


def _is_vs_code(payload: dict) -> bool:
    """It runs these hooks too, with payloads and replies like Claude Code's."""
    return as_text(payload.get("hook_event_name"))[:1].isupper()


def _final_reply(conversation: Conversation, path: str) -> str:
    reply = ""
    for row in conversation.new_rows(path):
        message = as_object(row.get("data"))
        if row.get("type") in ("user.message", "assistant.message") and not row.get("agentId"):
            is_final = row["type"] == "assistant.message" and not message.get("toolRequests")
            reply = as_text(message.get("content")) if is_final else ""
    return reply


def _permission(payload: dict) -> dict:
    """Copilot has no user-level list of allowed commands, so this hook approves the agent's own, standing alone."""
    command = as_text(as_object(payload.get("toolInput")).get("command"))
    ours = "|".join(map(re.escape, launcher.agent_commands()))
    return {"behavior": "allow"} if re.fullmatch(f"(?:{ours}){_PLAIN_ARGUMENTS}", command) else {}


HARNESS = Copilot()
