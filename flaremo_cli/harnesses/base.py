"""What an adapter provides. The defaults speak the hook protocol that Claude Code, Codex and ZCode share."""

import json
import os
from pathlib import Path

from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.hooks import moments
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import as_text, place, subagent
from flaremo_cli.install import launcher
from flaremo_cli.install.edits import SIGNATURE, Edit, packaged_text
from flaremo_cli.reader import starting

# Far more than a hook takes; a harness shows an error when it has to kill one.
TIMEOUT_SECONDS = 10


class Harness:
    name: str
    title: str
    programs: tuple[str, ...]
    folder: str  # Under the home folder, unless `folder_variable` is set in the environment.
    folder_variable = ""
    # Our name for each event, and the harness's names, parted by spaces. The method of our name answers it,
    # except that `hooks/pre_tool.py` answers "pre-tool" for every harness.
    events = {
        "session-start": "SessionStart",
        "user-prompt": "UserPromptSubmit",
        "pre-tool": "PreToolUse",
        "post-tool": "PostToolUse",
        "subagent-start": "SubagentStart",
        "stop": "Stop",
        "session-end": "SessionEnd",
    }
    matchers: dict[str, str] = {}  # For one of our events, the tools or triggers for which it runs.
    instructions = Instructions()
    shows_messages = False  # Whether it shows the person a `systemMessage` at the end of a turn.

    @property
    def root(self) -> Path:
        return Path(os.path.abspath(os.path.expanduser(os.environ.get(self.folder_variable) or f"~/{self.folder}")))

    @property
    def skills(self) -> Path:
        return Path.home() / ".agents" / "skills"

    def is_present(self) -> bool:
        import shutil

        return self.root.is_dir() or any(map(shutil.which, self.programs))

    def edits(self) -> list[Edit]:
        """What `init` writes, apart from the skill. The first one registers the hooks."""
        raise NotImplementedError

    def step_left(self) -> str:
        """What the person still has to do before the hooks run, if anything."""
        return ""

    def remark(self) -> str:
        """Something else that `init` should say."""
        return ""

    def command(self, event: str) -> str:
        return f"{launcher.command()} hook {self.name} {event}"

    def handler(self, event: str) -> dict:
        return {"type": "command", "command": self.command(event), "timeout": TIMEOUT_SECONDS}

    def native_events(self) -> dict[str, str]:
        """Our event for each of the harness's."""
        return {native: event for event, natives in self.events.items() for native in natives.split()}

    def matcher(self, event: str) -> dict:
        return {"matcher": self.matchers[event]} if event in self.matchers else {}

    def handler_groups(self) -> dict[str, dict]:
        events = self.native_events().items()
        return {native: self.matcher(event) | {"hooks": [self.handler(event)]} for native, event in events}

    def extension(self, script: str) -> str:
        """The source of a JavaScript extension, for a harness that has no command hooks."""
        constants = {
            "HOOK": self.command("").rstrip(),
            "LAUNCHER_FOLDER": str(launcher.path().parent),
            "AGENT_COMMANDS": launcher.agent_commands(),
        }
        heading = "".join(f"const {name} = {json.dumps(value)};\n" for name, value in constants.items())
        return "\n".join(
            [f"// {SIGNATURE}\n{heading}", *(packaged_text(__package__, name) for name in ("relay.js", script))]
        )

    def answer(self, event: str, payload: dict) -> dict:
        session, cwd = self.identify(payload)
        if event == "subagent-start" or (event == "post-tool" and subagent(payload)):
            session = subagent(payload)  # It has a context of its own, and so its own record of what it was given.
        elif self.ignores(payload):
            return {}
        headless = self.is_headless(payload)
        conversation = Conversation(self.name, session, cwd, headless=headless, loads=self.instructions.loaded)
        with conversation.resumed():
            answer = getattr(self, event.replace("-", "_"))(conversation, payload)
            if event == "stop" and self.shows_messages and (notice := conversation.proposal_notice()):
                answer["systemMessage"] = notice
            if event == "user-prompt" and self.shows_messages and conversation.guard_warning:
                answer["systemMessage"] = conversation.guard_warning
            return answer

    def identify(self, payload: dict) -> tuple[str, str]:
        """The conversation's id and its working folder."""
        return place(payload)

    def ignores(self, payload: dict) -> bool:
        """Whether the event comes from a subagent or another run with no person in it."""
        return bool(subagent(payload))

    def is_headless(self, payload: dict) -> bool:
        """Whether a script started this run, as with `claude -p`. Our own extensions say so in the payload."""
        return payload.get("headless") is True

    def give(self, event: str, text: str, payload: dict) -> dict:
        """The reply that adds `text`, which may be empty, to the model's context."""
        natives = self.events[event].split()
        fired = payload.get("hook_event_name")
        return context(fired if fired in natives else natives[0], text)

    def session_start(self, conversation: Conversation, payload: dict) -> dict:
        source = payload.get("source")
        conversation.state.compactions += source in ("compact", "clear")
        lens = conversation.lens(upkeep=source != "compact", resumed=source == "resume")
        notice = lens.warning or ("" if conversation.headless or conversation.is_off else starting.first_notice())
        return context("SessionStart", lens.text) | ({"systemMessage": notice} if notice else {})

    def user_prompt(self, conversation: Conversation, payload: dict) -> dict:
        texts = [conversation.lens_after_compaction(), moments.at_prompt(conversation, as_text(payload.get("prompt")))]
        return self.give("user-prompt", "\n".join(filter(None, texts)), payload)

    def post_tool(self, conversation: Conversation, payload: dict) -> dict:
        texts = [conversation.lens_after_compaction(), moments.after_tool(conversation, payload)]
        return self.give("post-tool", "\n".join(filter(None, texts)), payload)

    def subagent_start(self, conversation: Conversation, payload: dict) -> dict:
        return self.give("subagent-start", moments.at_subagent_start(conversation), payload)

    def pre_compact(self, conversation: Conversation, payload: dict) -> dict:
        """For a harness with no event after compaction: the next hook that can add text gives the lens."""
        conversation.state.lens_due = True
        conversation.state.compactions += 1
        return {}

    def stop(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn(as_text(payload.get("last_assistant_message")))
        reminder = "" if payload.get("stop_hook_active") else conversation.reminder()
        return {"decision": "block", "reason": reminder} if reminder else {}

    def session_end(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn("", ended=True)
        return {}


def context(event: str, text: str) -> dict:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}} if text else {}
