"""Claude Code. Its prompt hook also fires for messages that no person wrote, so the transcript decides who spoke."""

import contextlib
import os
import re
import shlex
from datetime import UTC, datetime
from pathlib import Path

from flaremo_cli.harnesses.base import Harness, at_stop, context
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.harnesses.json_hooks import JsonHooks
from flaremo_cli.harnesses.json_text import Steps
from flaremo_cli.hooks.conversation import Conversation, Turn
from flaremo_cli.hooks.payload import as_list, as_object, as_text
from flaremo_cli.hooks.turn import ending
from flaremo_cli.install import launcher
from flaremo_cli.install.edits import Edit
from flaremo_cli.local import files
from flaremo_cli.terminal.messages import tr

HEADLESS_ENTRYPOINT = "sdk-cli"
_TOOLS = "^(Bash|PowerShell|Monitor|Write|Edit|MultiEdit|NotebookEdit|Read|Grep|mcp__.*)$"
_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")


class ClaudeCode(Harness):
    name = "claude-code"
    title = "Claude Code"
    shows_messages = True
    programs = ("claude",)
    folder = ".claude"
    folder_variable = "CLAUDE_CONFIG_DIR"
    events = Harness.events | {"post-tool": "PostToolUse PostToolUseFailure"}
    matchers = dict.fromkeys(["pre-tool", "post-tool"], _TOOLS)
    instructions = Instructions(
        also=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
        last_resort="AGENTS.md",
        globs=(".claude/rules/**/*.md",),
        follows_imports=True,
    )

    @property
    def skills(self) -> Path:
        return self.root / "skills"

    def edits(self) -> list[Edit]:
        patterns = [f"{command}:*" for command in launcher.agent_commands()]
        values: dict[Steps, object] = {
            ("permissions", "allow"): [f"Bash({pattern})" for pattern in patterns],
            ("sandbox", "excludedCommands"): patterns,
        }
        return [JsonHooks(self.root / "settings.json", ("hooks",), self.handler_groups(), values=values)]

    def repository_edit(self, root: Path) -> Edit:
        return JsonHooks(root / ".claude" / "settings.json", ("hooks",), self.handler_groups(in_repository=True))

    def step_left(self) -> str:
        path = self.root / "settings.json"
        if files.read_json(path).get("disableAllHooks"):
            return tr(f'Remove "disableAllHooks" from {path}.', f'请从 {path} 删除 "disableAllHooks"。')
        return ""

    def remark(self) -> str:
        return tr("Hooks run in folders that you have told Claude Code to trust.", "钩子只在你已信任的目录里运行。")

    def answer(self, event: str, payload: dict) -> dict:
        # Cursor runs Claude Code's hooks as well as its own.
        return {} if "cursor_version" in payload else super().answer(event, payload)

    def is_headless(self, payload: dict) -> bool:
        # Editors and apps built on the SDK have other values, and a person in front of them.
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == HEADLESS_ENTRYPOINT

    def session_start(self, conversation: Conversation, payload: dict) -> dict:
        if payload.get("source") in ("resume", "fork") and not conversation.state.lens_given:
            conversation.state.history_until = datetime.now(UTC).isoformat()
        self._prepare_shell()
        return super().session_start(conversation, payload)

    def user_prompt(self, conversation: Conversation, payload: dict) -> dict:
        prompt = as_text(payload.get("prompt"))
        if re.match(r"/[\w:-]+(?:\s|$)|<task-notification>", prompt):
            conversation.refresh_guards()
            return self.give("user-prompt", ending.begin(conversation), payload)
        return super().user_prompt(conversation, payload)

    def stop(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn(as_text(payload.get("last_assistant_message")), _turns(conversation, payload))
        may_continue = not payload.get("stop_hook_active")
        if payload.get("background_tasks"):  # The work isn't over, so the reminder can wait.
            reason = ending.end(conversation, may_continue=may_continue)
        else:
            reason = at_stop(conversation, may_continue=may_continue)
        # A "block" decision would work too, but is shown to the person as an error.
        return context("Stop", reason)

    def session_end(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn("", _turns(conversation, payload), ended=True)
        return {}

    def _prepare_shell(self) -> None:
        """Claude Code sources this file before each command, so `flaremo` is found and knows who is calling."""
        with contextlib.suppress(KeyError, OSError), open(os.environ["CLAUDE_ENV_FILE"], "a", encoding="utf-8") as file:
            file.write(f'export FLAREMO_AGENT="${{FLAREMO_AGENT:-{self.name}}}"\n')
            file.write(f'export PATH="$PATH":{shlex.quote(str(launcher.path().parent))}\n')


def _turns(conversation: Conversation, payload: dict) -> list[Turn]:
    """What the person typed, and each reply that no tool call followed."""
    turns: list[Turn] = []
    for row in conversation.new_rows(as_text(payload.get("transcript_path"))):
        if "" < as_text(row.get("timestamp")) < conversation.state.history_until:
            continue
        role, text = spoken(row)
        if role in ("user", "assistant"):
            turns.append((role, text))
        elif role == "program":
            conversation.disown(text)
        elif role == "tool" and turns and turns[-1][0] == "assistant":
            turns.pop()
    return turns


def spoken(row: dict) -> Turn:
    """Whose a transcript's row is, and its text: "user", "assistant", "program" for a prompt that nobody typed, "tool"
    for a call, or "" for any other row.
    """
    attachment, content = as_object(row.get("attachment")), as_object(row.get("message")).get("content")
    kinds = [as_object(part).get("type") for part in as_list(content)]
    if attachment.get("type") == "queued_command":
        typed = attachment.get("commandMode") == "prompt" and _is_typed(row | attachment)
        return "user" if typed else "program", as_text(attachment.get("prompt"))
    if row.get("type") == "user" and "tool_result" not in kinds:
        return "user" if _is_typed(row) else "program", as_text(content)
    if row.get("type") != "assistant" or any(map(row.get, _NOT_TYPED)):
        return "", ""
    if "tool_use" in kinds:
        return "tool", ""
    return "assistant" if as_text(content) else "", as_text(content)


def _is_typed(row: dict) -> bool:
    return as_object(row.get("origin")).get("kind", "human") == "human" and not any(map(row.get, _NOT_TYPED))


HARNESS = ClaudeCode()
