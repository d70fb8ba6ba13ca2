"""Google Antigravity. Injected text lasts one model call, so the lens is given before each, compaction or not."""

import re
from pathlib import Path

from flaremo_cli.harnesses.base import Harness, at_prompt, at_stop
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.harnesses.json_hooks import JsonHooks
from flaremo_cli.hooks import moments
from flaremo_cli.hooks.conversation import Conversation, Turn
from flaremo_cli.hooks.payload import as_text, place
from flaremo_cli.install.edits import Edit

# Version 1.5 renamed the file tools.
_TOOLS = (
    "run_command|write_file|edit_file|read_file|write_to_file|replace_file_content|multi_replace_file_content"
    "|view_file|call_mcp_tool|mcp_.*"
)
_HELD_BLOCKS = 4


class Antigravity(Harness):
    name = "antigravity"
    title = "Antigravity"
    programs = ("agy", "antigravity")
    folder = ".gemini/config"
    events = {"pre-invocation": "PreInvocation", "pre-tool": "PreToolUse", "post-tool": "PostToolUse", "stop": "Stop"}
    matchers = dict.fromkeys(["pre-tool", "post-tool"], _TOOLS)
    opening_event = prompt_event = "pre-invocation"
    uses_shell = False  # Its documentation doesn't promise a shell.
    instructions = Instructions(
        also=("AGENTS.md", "GEMINI.md"), rule_files=(".agents/rules/*.md", "trigger: *always_on"), max_bytes=24_000
    )

    @property
    def skills(self) -> Path:
        return self.root / "skills"

    def is_present(self) -> bool:
        return super().is_present() or any(self.root.parent.glob("antigravity*"))

    def edits(self) -> list[Edit]:
        # Only tool events take groups.
        handlers = {
            native: group if "matcher" in group else group["hooks"][0]
            for native, group in self.handler_groups().items()
        }
        return [JsonHooks(self.root / "hooks.json", ("flaremo",), handlers)]

    def identify(self, payload: dict) -> tuple[str, str]:
        session, cwd = place(payload)
        return session, cwd or str(Path.home())  # The hook itself runs in the settings folder, which is no project.

    def give(self, event: str, text: str, payload: dict) -> dict:
        return {"injectSteps": [{"ephemeralMessage": text}]}

    def pre_invocation(self, conversation: Conversation, payload: dict) -> dict:
        state, new_turn = conversation.state, not payload.get("invocationNum")
        if new_turn or not state.lens:
            state.lens = conversation.lens(upkeep=not state.lens_given).text
        if new_turn and not state.answering_reminder:
            state.held = at_prompt(conversation, _request(as_text(payload.get("lastUserInput"))))
        return {"injectSteps": [{"ephemeralMessage": text} for text in (state.lens, state.held) if text]}

    def post_tool(self, conversation: Conversation, payload: dict) -> dict:
        """This event can't add text, so the model calls that follow do, until the turn ends."""
        blocks = [*conversation.state.held.split("\n\n"), moments.after_tool(conversation, payload)]
        conversation.state.held = "\n\n".join([*filter(None, blocks)][-_HELD_BLOCKS:])
        return {}

    def stop(self, conversation: Conversation, payload: dict) -> dict:
        conversation.state.lens = conversation.state.held = ""
        conversation.finish_turn(as_text(payload.get("last_assistant_message")), _turns(conversation, payload))
        if payload.get("fullyIdle") is not True:  # It will stop again when its background work is over.
            return {}
        cut_short = re.search("ERROR|MAX_|CANCEL|ABORT|INTERRUPT", as_text(payload.get("terminationReason")).upper())
        reason = at_stop(conversation, may_continue=not (cut_short or payload.get("continuationActive")))
        return {"decision": "continue", "reason": reason} if reason else {}


def _turns(conversation: Conversation, payload: dict) -> list[Turn]:
    turns: list[Turn] = []
    for row in conversation.new_rows(as_text(payload.get("transcriptPath"))):
        kind, text = (row.get("source"), row.get("type")), as_text(row.get("content"))
        if kind == ("USER_EXPLICIT", "USER_INPUT"):
            turns.append(("user", _request(text)))
        elif kind == ("MODEL", "PLANNER_RESPONSE") and not row.get("tool_calls"):
            turns.append(("assistant", text))
    return turns


def _request(text: str) -> str:
    """Antigravity surrounds the person's words with open files, settings and the time."""
    _, wrapped, rest = text.partition("<USER_REQUEST>")
    return rest.partition("</USER_REQUEST>")[0] if wrapped else text


HARNESS = Antigravity()
