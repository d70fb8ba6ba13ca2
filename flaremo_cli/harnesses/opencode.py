"""OpenCode has no command hooks, so a small plugin relays its events in the shared protocol."""

import os
from pathlib import Path

from flaremo_cli.harnesses.base import Harness, context
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.hooks import moments
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import as_text
from flaremo_cli.install.edits import Edit, OwnFile


class OpenCode(Harness):
    name = "opencode"
    title = "OpenCode"
    programs = ("opencode",)
    instructions = Instructions("AGENTS.md", "CLAUDE.md")

    @property
    def root(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"

    def edits(self) -> list[Edit]:
        return [OwnFile(self.root / "plugins" / "flaremo.js", self.extension("opencode_plugin.js"))]

    def user_prompt(self, conversation: Conversation, payload: dict) -> dict:
        # A plugin can't continue a turn, so the reminder comes with the next prompt.
        texts = [conversation.reminder(own_turn=False), moments.at_prompt(conversation, as_text(payload.get("prompt")))]
        return context("UserPromptSubmit", "\n".join(filter(None, texts)))

    def stop(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn(as_text(payload.get("last_assistant_message")))
        return {}


HARNESS = OpenCode()
