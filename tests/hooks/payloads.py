"""Each harness's hook payloads for one conversation. `start`, `prompt` and `reply` return what the model is given."""

import json
import uuid

TOOL_OUTPUT = "output of a tool, never to be captured"


class Speaker:
    def __init__(self, machine):
        self.machine = machine
        self.session = str(uuid.uuid4())
        self.cwd = str(machine.repository)
        self.transcript = machine.write(f"transcripts/{self.session}.jsonl", "")
        self.output = ""

    def send(self, event, payload):
        # Hooks don't always run in the project's folder.
        done = self.machine.flaremo("hook", self.name, event, stdin=json.dumps(payload).encode(), cwd=self.machine.home)
        assert (done.returncode, done.stderr) == (0, "")
        self.output = done.stdout
        return json.loads(done.stdout)

    def record(self, *rows):
        with open(self.transcript, "a", encoding="utf-8") as file:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)

    def begin(self, prompt):
        return self.start() + self.prompt(prompt)

    def turn(self, prompt, reply):
        return self.prompt(prompt) + self.reply(reply)

    def start(self):
        return ""


class Codex(Speaker):
    name = "codex"

    def event(self, event, **fields):
        return self.send(
            event, {"session_id": self.session, "cwd": self.cwd, "transcript_path": str(self.transcript)} | fields
        )

    def start(self, source="startup"):
        answer = self.event("session-start", hook_event_name="SessionStart", source=source)
        assert set(answer) <= {"hookSpecificOutput", "systemMessage"}
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    def compact(self):
        return self.start("compact")

    def prompt(self, text):
        assert self.event("user-prompt", hook_event_name="UserPromptSubmit", prompt=text) == {}
        return ""

    def reply(self, text, continued=False):
        answer = self.event("stop", hook_event_name="Stop", stop_hook_active=continued, last_assistant_message=text)
        return self.continuation(answer) if answer else ""

    def continuation(self, answer):
        assert answer["decision"] == "block"
        return answer["reason"]


class ZCode(Codex):
    name = "zcode"

    def event(self, event, **fields):
        return super().event(event, sessionId=self.session, transcript_path="/nowhere/a-deleted-stub", **fields)


class Pi(Codex):
    name = "pi"

    def event(self, event, hook_event_name, **fields):
        if text := fields.get("last_assistant_message"):
            fields["last_assistant_message"] = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": text}]
        return self.send(event, {"session_id": self.session, "cwd": self.cwd} | fields)


class ClaudeCode(Codex):
    name = "claude-code"

    def prompt(self, text):
        super().prompt(text)
        self.record(
            self.row("user", text, origin={"kind": "human"}),
            self.row("assistant", [{"type": "text", "text": "Let me look."}]),
            self.row("assistant", [{"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}]),
            self.row("user", [{"type": "tool_result", "content": [{"type": "text", "text": TOOL_OUTPUT}]}]),
        )
        return ""

    def reply(self, text, continued=False):
        given = super().reply(text, continued)
        self.record(self.row("assistant", [{"type": "text", "text": text}]))  # The file lags behind the hook.
        return given

    def row(self, role, content, **fields):
        return {"type": role, "message": {"role": role, "content": content}} | fields

    def continuation(self, answer):
        assert answer["hookSpecificOutput"]["hookEventName"] == "Stop"
        return answer["hookSpecificOutput"]["additionalContext"]


class Antigravity(Speaker):
    name = "antigravity"

    def event(self, event, **fields):
        place = {"conversationId": self.session, "workspacePaths": [self.cwd], "transcriptPath": str(self.transcript)}
        return self.send(event, place | fields)

    def invoke(self, number):
        return self.event("pre-invocation", invocationNum=number)["injectSteps"][0]["ephemeralMessage"]

    def compact(self):
        self.record({"source": "SYSTEM", "type": "CHECKPOINT", "content": "A summary."})
        return self.invoke(7)

    def prompt(self, text):
        content = f"<USER_REQUEST>\n{text}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>Open: a.py</ADDITIONAL_METADATA>"
        self.record(
            {"source": "USER_EXPLICIT", "type": "USER_INPUT", "content": content},
            {"source": "MODEL", "type": "PLANNER_RESPONSE", "content": "Let me look.", "tool_calls": [{"name": "ls"}]},
            {"source": "MODEL", "type": "RUN_COMMAND", "content": TOOL_OUTPUT},
        )
        return self.invoke(0)

    def reply(self, text, continued=False, **fields):
        self.record({"source": "MODEL", "type": "PLANNER_RESPONSE", "content": text, "thinking": "hm"})
        ending = {"fullyIdle": True, "terminationReason": "NO_TOOL_CALL", "continuationActive": continued}
        answer = self.event("stop", **ending | fields)
        assert answer.get("decision", "continue") == "continue"
        return answer.get("reason", "")


class Hermes(Speaker):
    name = "hermes"
    history = ()

    def event(self, event, **extra):
        extra = {"platform": "cli", "conversation_history": self.history} | extra
        return self.send(event, {"session_id": self.session, "cwd": self.cwd, "tool_name": None, "extra": extra})

    def compact(self):
        self.history = [{"role": "user", "content": "[CONTEXT COMPACTION — REFERENCE ONLY] A summary."}]
        return self.prompt("Go on.")

    def prompt(self, text):
        answer = self.event("pre-llm-call", user_message=text, is_first_turn=not self.history)
        self.history = [*self.history, {"role": "user", "content": text}, {"role": "tool", "content": TOOL_OUTPUT}]
        return answer.get("context", "")

    def reply(self, text, continued=False, edited=True):
        if edited and (answer := self.event("pre-verify", attempt=int(continued), final_response=text)):
            assert answer["action"] == "continue"
            return answer["message"]
        assert self.event("post-llm-call", assistant_response=text) == {}
        return ""


SPEAKERS = [ClaudeCode, Codex, ZCode, Antigravity, Pi, Hermes]
