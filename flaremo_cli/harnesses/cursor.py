"""Cursor. Its prompt hook can't add text, so what a prompt brings up waits for the next tool's result."""

from pathlib import Path

from flaremo_cli.harnesses.base import TIMEOUT_SECONDS, Harness
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.harnesses.json_hooks import JsonHooks
from flaremo_cli.hooks import moments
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
        "pre-tool": "preToolUse",
        "post-tool": "postToolUse postToolUseFailure",
        "pre-compact": "preCompact",
        "reply": "afterAgentResponse",
        "stop": "stop",
        "session-end": "sessionEnd",
    }
    matchers = {"pre-tool": "Shell|Write|Delete", "post-tool": "Shell|Write|Read"}
    instructions = Instructions("AGENTS.md", also=(".cursorrules",), globs=(".cursor/rules/**",))

    def edits(self) -> list[Edit]:
        handlers = {native: self.matcher(event) | self.handler(event) for native, event in self.native_events().items()}
        return [JsonHooks(self.root / "hooks.json", ("hooks",), handlers, values={("version",): 1})]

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
        conversation.state.held = moments.at_prompt(conversation, as_text(payload.get("prompt")))
        return {"continue": True}

    def post_tool(self, conversation: Conversation, payload: dict) -> dict:
        held, conversation.state.held = conversation.state.held, ""
        texts = [conversation.lens_after_compaction(), held, moments.after_tool(conversation, payload)]
        return self.give("post-tool", "\n".join(filter(None, texts)), payload)

    def reply(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn(as_text(payload.get("text")))
        return {}

    def stop(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn("")
        conversation.state.held = ""
        ended_well = payload.get("status") == "completed" and not payload.get("loop_count")
        reminder = conversation.reminder() if ended_well else ""
        return {"followup_message": reminder} if reminder else {}


HARNESS = Cursor()
