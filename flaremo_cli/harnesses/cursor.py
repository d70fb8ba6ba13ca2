"""Cursor. Commands have an event that can ask the person, and MCP calls one that names the server."""

from collections.abc import Callable
from pathlib import Path

from flaremo_cli.harnesses.base import TIMEOUT_SECONDS, Harness, at_stop
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.harnesses.json_hooks import JsonHooks
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import as_text, place
from flaremo_cli.install.edits import Edit


class Cursor(Harness):
    name = "cursor"
    title = "Cursor"
    programs = ("cursor", "cursor-agent")
    folder = ".cursor"
    events = {
        "session-start": "sessionStart",
        "user-prompt": "beforeSubmitPrompt",
        "pre-tool": "preToolUse beforeShellExecution beforeMCPExecution",
        "post-tool": "postToolUse postToolUseFailure",
        "subagent-start": "subagentStart",
        "pre-compact": "preCompact",
        "reply": "afterAgentResponse",
        "stop": "stop",
        "session-end": "sessionEnd",
    }
    matchers = {"preToolUse": "^(Write|Delete|Read|Grep)$", "post-tool": "^(Shell|Write|Delete|Read|MCP:.*)$"}
    instructions = Instructions(
        "AGENTS.md",
        also=(".cursorrules",),
        rule_files=(".cursor/rules/**/*.mdc", r"alwaysApply: *true"),
        max_bytes=102_400,
    )

    def edits(self) -> list[Edit]:
        return [self._hooks(self.root, self.handler)]

    def repository_edit(self, root: Path) -> Edit:
        return self._hooks(root / ".cursor", self.repository_handler)

    def _hooks(self, folder: Path, handler: Callable[[str], dict]) -> Edit:
        entries = {name: self.matcher(event, name) | handler(event) for name, event in self.native_events().items()}
        return JsonHooks(folder / "hooks.json", ("hooks",), entries, values={("version",): 1})

    def handler(self, event: str) -> dict:
        return {"command": self.command(event), "timeout": TIMEOUT_SECONDS}

    def identify(self, payload: dict) -> tuple[str, str]:
        session, cwd = place(payload)
        return session, cwd or str(Path.home())  # The hook itself runs in the settings folder, which is no project.

    def give(self, event: str, text: str, payload: dict) -> dict:
        return {"additional_context": text} if text else {}

    def session_start(self, conversation: Conversation, payload: dict) -> dict:
        return self.give("session-start", conversation.lens().text, payload)

    def user_prompt(self, conversation: Conversation, payload: dict) -> dict:
        return {"continue": True} | super().user_prompt(conversation, payload)

    def reply(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn(as_text(payload.get("text")))
        return {}

    def stop(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn("")
        ended_well = payload.get("status") == "completed" and not payload.get("loop_count")
        reason = at_stop(conversation, may_continue=ended_well)
        return {"followup_message": reason} if reason else {}


HARNESS = Cursor()
