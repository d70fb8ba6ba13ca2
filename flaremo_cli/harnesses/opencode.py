"""OpenCode has no command hooks, so a small plugin relays its events in the shared protocol."""

import os
from pathlib import Path

from flaremo_cli.harnesses.base import Harness, at_prompt, context
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import as_text
from flaremo_cli.hooks.turn import ending
from flaremo_cli.install.edits import Edit, OwnFile


class OpenCode(Harness):
    name = "opencode"
    title = "OpenCode"
    programs = ("opencode", "opencode2")
    instructions = Instructions("AGENTS.md")  # Only version 1 falls back on CLAUDE.md.

    @property
    def root(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"

    def edits(self) -> list[Edit]:
        return [OwnFile(self.root / "plugins" / "flaremo.js", self.extension("opencode_plugin.js"))]

    def user_prompt(self, conversation: Conversation, payload: dict) -> dict:
        reminder = "" if _can_continue(payload) else conversation.reminder(own_turn=False)
        texts = [reminder, at_prompt(conversation, as_text(payload.get("prompt")))]
        return context("UserPromptSubmit", "\n".join(filter(None, texts)))

    def stop(self, conversation: Conversation, payload: dict) -> dict:
        if _can_continue(payload):
            return super().stop(conversation, payload)
        conversation.finish_turn(as_text(payload.get("last_assistant_message")))
        ending.end(conversation, may_continue=False, waits_for_prompt=True)
        return {}


def _can_continue(payload: dict) -> bool:
    """A plugin of version 1 can't continue a turn, so what is left to say comes with the next prompt."""
    return payload.get("version") == 2


HARNESS = OpenCode()
