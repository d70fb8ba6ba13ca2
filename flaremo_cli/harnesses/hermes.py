"""Nous Research's Hermes Agent. It can add text only to the person's message, and continue only after edits."""

import os
import re
import sys
from pathlib import Path

from flaremo_cli.errors import LeftAlone
from flaremo_cli.harnesses.base import TIMEOUT_SECONDS, Harness, at_prompt
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.harnesses.yaml_hooks import YamlHooks
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import as_list, as_object, as_text
from flaremo_cli.hooks.turn import ending, results
from flaremo_cli.install import launcher
from flaremo_cli.install.edits import SIGNATURE, Edit, OwnFile, packaged_text
from flaremo_cli.local import files
from flaremo_cli.terminal.messages import tr
from flaremo_cli.yaml_outline import outline


class Hermes(Harness):
    name = "hermes"
    title = "Hermes"
    programs = ("hermes",)
    folder = ".hermes"
    folder_variable = "HERMES_HOME"
    events = {
        "pre-llm-call": "pre_llm_call",
        "pre-tool": "pre_tool_call",
        "post-tool": "",  # Sent by our plugin.
        "tool-done": "post_tool_call",  # It can't add text, but needs no plugin.
        "subagent-start": "",  # A subagent's pre_llm_call.
        "pre-verify": "pre_verify",
        "post-llm-call": "post_llm_call",
        "session-end": "on_session_finalize",
    }
    opening_event = prompt_event = "pre-llm-call"
    uses_shell = False
    instructions = Instructions(
        ".hermes.md", "AGENTS.md", "CLAUDE.md", ".cursorrules", reads_parents=False, max_bytes=20_000
    )

    @property
    def root(self) -> Path:
        """The folder of the profile that `hermes profile use` chose, unless HERMES_HOME names one."""
        home = super().root
        if sys.platform == "win32" and not os.environ.get(self.folder_variable):
            home = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "hermes"
        name = _read(home / "active_profile").strip()
        is_chosen = home.parent.name != "profiles" and name != "default" and re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name)
        return home / "profiles" / name if is_chosen and (home / "profiles" / name).is_dir() else home

    @property
    def skills(self) -> Path:
        return self.root / "skills"

    def edits(self) -> list[Edit]:
        commands = {native: self.command(event) for native, event in self.native_events().items()}
        plugin = packaged_text(__package__, "hermes_plugin.py").replace('"flaremo"', repr(str(launcher.path())), 1)
        manifest = "name: flaremo\ndescription: Adds what FlareMo knows of an error or a file to a tool's result.\n"
        return [
            YamlHooks(self.root / "config.yaml", commands, TIMEOUT_SECONDS),
            OwnFile(self.root / "plugins" / "flaremo" / "plugin.yaml", f"# {SIGNATURE}\n{manifest}"),
            OwnFile(self.root / "plugins" / "flaremo" / "__init__.py", f"# {SIGNATURE}\n{plugin}"),
        ]

    def step_left(self) -> str:
        approvals = as_list(files.read_json(self.root / "shell-hooks-allowlist.json").get("approvals"))
        approved = [as_object(approval).get("command") for approval in approvals]
        events = self.native_events().items()
        steps = []
        if waiting := ", ".join(native for native, event in events if self.command(event) not in approved):
            steps.append(
                tr(
                    f"Hermes skips hooks until you consent: start hermes in a terminal and answer yes for {waiting}.",
                    f"Hermes 不会运行未经同意的钩子：请在终端启动 hermes，对这些钩子回答 yes：{waiting}。",
                )
            )
        if not self._is_plugin_named():
            steps.append(
                tr(
                    "Run `hermes plugins enable flaremo`, so that a failing command brings up its pitfall.",
                    "请运行 `hermes plugins enable flaremo`，这样命令失败时才能给出对应的坑。",
                )
            )
        return " ".join(steps)

    def _is_plugin_named(self) -> bool:
        """Whether the settings list it, as enabled or as disabled. Either is the person's decision."""
        lines = _read(self.root / "config.yaml").splitlines(keepends=True)
        try:
            plugins = outline(lines).child("plugins")
        except LeftAlone:
            return False
        return plugins is not None and "flaremo" in "".join(lines[plugins.first : plugins.end])

    def answer(self, event: str, payload: dict) -> dict:
        payload = as_object(payload.get("extra")) | payload
        if event == "tool-done":
            results.note(self.name, payload)
            return {}
        if event == "pre-llm-call" and payload.get("platform") == "subagent":
            return super().answer("subagent-start", payload | {"agent_id": payload.get("session_id")})
        return super().answer(event, payload)

    def give(self, event: str, text: str, payload: dict) -> dict:
        return {"context": text} if text else {}

    def ignores(self, payload: dict) -> bool:
        own_review = as_text(payload.get("user_message")).startswith("Review the conversation above")
        return own_review or payload.get("platform") in ("subagent", "curator")

    def is_headless(self, payload: dict) -> bool:
        return payload.get("platform") == "cron"

    def pre_llm_call(self, conversation: Conversation, payload: dict) -> dict:
        state, compaction, text = conversation.state, _compaction(payload), ""
        if not isinstance(payload.get("user_message"), list):  # Hermes drops the context of a message with images.
            if payload.get("is_first_turn") or not state.lens_given or compaction != state.compaction:
                state.compactions += compaction != state.compaction
                text, state.compaction = conversation.lens(upkeep=not state.lens_given).text, compaction
            else:  # A conversation that edits no file never reaches pre_verify.
                text = conversation.reminder(own_turn=False)
        recalled = at_prompt(conversation, as_text(payload.get("user_message")))
        return self.give("pre-llm-call", "\n".join(filter(None, [text, recalled])), payload)

    def pre_verify(self, conversation: Conversation, payload: dict) -> dict:
        if owed := ending.end(conversation, may_continue=not payload.get("attempt")):
            return {"action": "continue", "message": owed}
        if payload.get("attempt") or not conversation.needs_reminder:
            return {}
        conversation.finish_turn(as_text(payload.get("final_response")))
        reminder = conversation.reminder()
        return {"action": "continue", "message": reminder} if reminder else {}

    def post_llm_call(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn(as_text(payload.get("assistant_response")))
        ending.end(conversation, may_continue=False, waits_for_prompt=True)
        return {}


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def _compaction(payload: dict) -> str:
    """Changes with every compaction, which has no event but leaves a summary in the history."""
    texts = (as_text(as_object(message).get("content")) for message in as_list(payload.get("conversation_history")))
    return files.digest(*(text for text in texts if "[CONTEXT COMPACTION" in text))


HARNESS = Hermes()
