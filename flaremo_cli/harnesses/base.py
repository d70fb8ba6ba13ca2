"""What an adapter provides. The defaults speak the hook protocol that Claude Code, Codex and ZCode share."""

import json
import os
from pathlib import Path

from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.hooks import deadline, guard_notices, moments, tool_hooks
from flaremo_cli.hooks.block import REMINDER_HEADING
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import as_text, place, subagent
from flaremo_cli.hooks.turn import ending, results, wording
from flaremo_cli.install import hook_commands, launcher
from flaremo_cli.install.edits import HOOKS_SIGNATURE, Edit, packaged_text
from flaremo_cli.reader import starting

# Far more than a hook takes; a harness shows an error when it has to kill one.
TIMEOUT_SECONDS = 10


class Harness:
    name: str
    title: str
    programs: tuple[str, ...]
    folder: str  # Under the home folder, unless `folder_variable` is set in the environment.
    folder_variable = ""
    # Our name for each event, and the harness's names, separated by spaces. The method of our name answers it,
    # except that `hooks/pre_tool.py` answers "pre-tool", as the harness's entry in `hooks/tool_hooks.py` says.
    events = {
        "session-start": "SessionStart",
        "user-prompt": "UserPromptSubmit",
        "pre-tool": "PreToolUse",
        "post-tool": "PostToolUse",
        "subagent-start": "SubagentStart",
        "stop": "Stop",
        "session-end": "SessionEnd",
    }
    # For one of our events, or one of the harness's, the tools or triggers for which it runs.
    matchers: dict[str, str] = {}
    opening_event = "session-start"  # The first of a conversation that can add text.
    prompt_event = "user-prompt"
    uses_shell = True  # Whether a shell runs a hook's command.
    uses_powershell = False  # Whether that is PowerShell on Windows.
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

    def repository_edit(self, root: Path) -> Edit | None:
        """What `init --repo` writes in a work tree, if the harness reads hooks from there."""
        return None

    def problems(self) -> list[str]:
        """Why the installed hooks may not all act, as `guard_notices` names it."""
        found = {
            "old hooks": self.edits()[0].has_old_hooks(),
            "makeshift": os.environ.get(launcher.IS_MAKESHIFT),
        }
        return [problem for problem, applies in found.items() if applies]

    def step_left(self) -> str:
        """What the person still has to do before the hooks run, if anything."""
        return ""

    def remark(self) -> str:
        """Something else that `init` should say."""
        return ""

    def command(self, event: str) -> str:
        if not self.uses_shell:
            return hook_commands.plain(self.name, event)
        notice = self.warning(event, hook_commands.MISSING_NOTICE) if event == self.opening_event else {}
        return hook_commands.portable(self.name, event, notice, in_powershell=self.uses_powershell)

    def warning(self, event: str, text: str) -> dict:
        """The reply that tells the person something, through the model where nothing else can."""
        if tool_hooks.of(self.name).shows_messages:
            return {"systemMessage": text}
        return self.give(event, f"The user needs to hear this in the next reply: {text}", {})

    def handler(self, event: str) -> dict:
        return {"type": "command", "command": self.command(event), "timeout": TIMEOUT_SECONDS}

    def repository_handler(self, event: str) -> dict:
        return self.handler(event) | {"command": hook_commands.committed(self.name, event)}

    def native_events(self) -> dict[str, str]:
        """Our event for each of the harness's."""
        return {native: event for event, natives in self.events.items() for native in natives.split()}

    def matcher(self, event: str, native: str = "") -> dict:
        pattern = self.matchers.get(native) or self.matchers.get(event)
        return {"matcher": pattern} if pattern else {}

    def handler_groups(self, *, in_repository: bool = False) -> dict[str, dict]:
        handler = self.repository_handler if in_repository else self.handler
        events = self.native_events().items()
        return {native: self.matcher(event, native) | {"hooks": [handler(event)]} for native, event in events}

    def extension(self, script: str) -> str:
        """The source of a JavaScript extension, for a harness that has no command hooks."""
        constants = {
            "HOOKS": {event: self.command(event) for event in self.events},
            "LAUNCHER_FOLDER": str(launcher.path().parent),
            "AGENT_COMMANDS": launcher.agent_commands(),
        }
        heading = "".join(f"const {name} = {json.dumps(value)};\n" for name, value in constants.items())
        return "\n".join(
            [f"// {HOOKS_SIGNATURE}\n{heading}", *(packaged_text(__package__, name) for name in ("relay.js", script))]
        )

    def answer(self, event: str, payload: dict) -> dict:
        session, cwd = self.identify(payload)
        if event == "post-tool":
            deadline.within(deadline.LENS, lambda: results.note(self.name, payload), None)
        if event == "subagent-start" or (event == "post-tool" and subagent(payload)):
            session = subagent(payload)  # It has a context of its own, and so its own record of what it was given.
        elif self.ignores(payload):
            return {}
        headless = self.is_headless(payload)
        conversation = Conversation(self.name, session, cwd, headless=headless, loads=self.instructions.loaded)
        with conversation.resumed():
            is_opening = event == self.opening_event and not conversation.state.lens_given
            notices = [self._announce_problems(session) if is_opening else ""]
            answer = getattr(self, event.replace("-", "_"))(conversation, payload)
            if event == "stop" and tool_hooks.of(self.name).shows_messages:
                notices += [ending.notice(conversation), conversation.proposal_notice() if self.shows_messages else ""]
            if event == "user-prompt" and self.shows_messages:
                notices.append(conversation.guard_warning)
        if event == self.prompt_event:  # By now the guards are up to date.
            deadline.use_all_the_time()  # Without the baseline, the person's changes would be taken for the agent's.
            deadline.within(deadline.LENS, lambda: ending.note_baseline(conversation), None)
        shown = "\n".join(filter(None, [answer.get("systemMessage"), *notices]))
        return answer | {"systemMessage": shown} if shown else answer

    def _announce_problems(self, session: str) -> str:
        """The words to show now. Where none can be shown, a later hook has the model pass them on."""
        if tool_hooks.of(self.name).shows_messages:
            return guard_notices.tell(self.name, session, self.problems())
        for problem in self.problems():
            guard_notices.note(self.name, session, problem)
        return ""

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
        offer = "" if conversation.headless or conversation.is_off else starting.first_notice()
        notice = "\n".join(filter(None, [lens.warning, offer]))
        return context("SessionStart", lens.text) | ({"systemMessage": notice} if notice else {})

    def user_prompt(self, conversation: Conversation, payload: dict) -> dict:
        texts = [conversation.lens_after_compaction(), at_prompt(conversation, as_text(payload.get("prompt")))]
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
        reason = at_stop(conversation, may_continue=not payload.get("stop_hook_active"))
        return {"decision": "block", "reason": reason} if reason else {}

    def session_end(self, conversation: Conversation, payload: dict) -> dict:
        conversation.finish_turn("", ended=True)
        return {}


def at_prompt(conversation: Conversation, prompt: str) -> str:
    """What to give the model with a prompt. Some harnesses send what we said at a turn's end back as one."""
    if prompt.lstrip().startswith((wording.OPENING, REMINDER_HEADING)):
        return ""
    return "\n".join(filter(None, [ending.begin(conversation), moments.at_prompt(conversation, prompt)]))


def at_stop(conversation: Conversation, *, may_continue: bool) -> str:
    """What to send the agent back with: what its changes owe, or else the reminder if that is due."""
    owed = ending.end(conversation, may_continue=may_continue)
    return owed or (conversation.reminder() if may_continue else "")


def context(event: str, text: str) -> dict:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}} if text else {}
