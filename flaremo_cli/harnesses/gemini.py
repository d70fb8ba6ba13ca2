"""Google's Gemini CLI."""

import json
import os
import shutil
from pathlib import Path

from flaremo_cli.harnesses.base import TIMEOUT_SECONDS, Harness
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.harnesses.json_hooks import JsonHooks
from flaremo_cli.hooks import moments
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import as_object, as_text
from flaremo_cli.install import launcher
from flaremo_cli.install.edits import SIGNATURE, Edit, OwnFile
from flaremo_cli.terminal.messages import tr

_TOOLS = "run_shell_command|write_file|replace|read_file|read_many_files|mcp_.*"


class Gemini(Harness):
    name = "gemini"
    title = "Gemini CLI"
    shows_messages = True
    uses_powershell = True
    programs = ("gemini",)
    events = {
        "session-start": "SessionStart",
        "user-prompt": "BeforeAgent",
        "pre-tool": "BeforeTool",
        "post-tool": "AfterTool",
        "subagent-start": "",  # `flaremo hook` takes a BeforeTool of `invoke_agent` for this.
        "pre-compact": "PreCompress",
        "stop": "AfterAgent",
        "session-end": "SessionEnd",
    }
    matchers = {
        "pre-tool": f"^({_TOOLS}|invoke_agent)$",
        "post-tool": f"^({_TOOLS})$",
        "pre-compact": "manual",  # "auto" fires before every model call, whether or not anything is compressed.
    }
    instructions = Instructions("GEMINI.md", follows_imports=True)

    @property
    def root(self) -> Path:
        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"

    def is_present(self) -> bool:
        return (self.root / "settings.json").exists() or bool(shutil.which("gemini"))  # Antigravity shares the folder.

    def edits(self) -> list[Edit]:
        prefixes = json.dumps(launcher.agent_commands(), ensure_ascii=False)
        rule = (
            f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = {prefixes}\ndecision = "allow"\npriority = 10\n'
        )
        return [
            JsonHooks(self.root / "settings.json", ("hooks",), self.handler_groups()),
            OwnFile(self.root / "policies" / "flaremo.toml", f"# {SIGNATURE}\n{rule}"),
        ]

    def repository_edit(self, root: Path) -> Edit:
        return JsonHooks(root / ".gemini" / "settings.json", ("hooks",), self.handler_groups(in_repository=True))

    def handler(self, event: str) -> dict:
        return super().handler(event) | {"timeout": TIMEOUT_SECONDS * 1000}

    def remark(self) -> str:
        return tr("Hooks run in folders that you have told Gemini CLI to trust.", "钩子只在你已信任的目录里运行。")

    def user_prompt(self, conversation: Conversation, payload: dict) -> dict:
        # In a headless run, the lens stands in front of the first prompt.
        prompt = as_text(payload.get("prompt")).rpartition("</hook_context>")[2]
        return super().user_prompt(conversation, payload | {"prompt": prompt})

    def subagent_start(self, conversation: Conversation, payload: dict) -> dict:
        arguments = as_object(payload.get("tool_input"))
        prompt = as_text(arguments.get("prompt"))
        rules = prompt and moments.at_subagent_start(conversation)
        changed = {"hookEventName": "BeforeTool", "tool_input": arguments | {"prompt": f"{rules}\n\n{prompt}"}}
        return {"hookSpecificOutput": changed} if rules else {}

    def stop(self, conversation: Conversation, payload: dict) -> dict:
        return super().stop(conversation, payload | {"last_assistant_message": payload.get("prompt_response")})


HARNESS = Gemini()
