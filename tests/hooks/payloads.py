"""Each harness's hook payloads for one conversation. Methods return what the model is given."""

import json
import shlex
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
        return json.loads(done.stdout or "null")

    def record(self, *rows):
        with open(self.transcript, "a", encoding="utf-8") as file:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)

    def begin(self, prompt):
        return self.start() + self.prompt(prompt)

    def turn(self, prompt, reply):
        return self.prompt(prompt) + self.reply(reply)

    def start(self):
        return ""

    def runs(self, command, **fields):
        """The decision on a command, if there is one, and its reason."""
        return self.decision(self.event("pre-tool", **self.shell(command), **fields))

    def edits(self, path, old, new):
        return self.decision(self.event("pre-tool", **self.edit(str(path), old, new)))

    def fails(self, command, output):
        return self.context(self.event("post-tool", **self.shell(command), **self.failure(output)))

    def does(self, command, **fields):
        """Really runs a command between its two hooks, unless it is stopped. Returns the decision."""
        decision = self.runs(command, **fields)
        if decision[0] != "deny":
            done = self.machine.run(command, cwd=self.cwd)
            output = done.stdout + done.stderr
            self.finishes(self.shell(command), (self.failure if done.returncode else self.success)(output))
        return decision

    def finishes(self, call, result):
        self.event("post-tool", **call, **result)

    def success(self, output):
        return {"tool_response": {"stdout": output}}

    def reads(self, path):
        return self.context(self.event("post-tool", **self.read(str(path))))


def tool(name, **arguments):
    return {"tool_name": name, "tool_input": arguments}


class Codex(Speaker):
    name = "codex"

    def event(self, event, **fields):
        return self.send(
            event, {"session_id": self.session, "cwd": self.cwd, "transcript_path": str(self.transcript)} | fields
        )

    def start(self, source="startup"):
        answer = self.event("session-start", hook_event_name="SessionStart", source=source)
        assert set(answer) <= {"hookSpecificOutput", "systemMessage"}
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def compact(self):
        return self.start("compact")

    def prompt(self, text):
        return self.context(self.event("user-prompt", hook_event_name="UserPromptSubmit", prompt=text))

    def context(self, answer):
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    def decision(self, answer):
        given = answer["hookSpecificOutput"] if answer != {} else {}
        return given.get("permissionDecision"), given.get("permissionDecisionReason", "")

    def shell(self, command):
        return tool("Bash", command=command)

    def edit(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        return tool("apply_patch", command=patch)

    def read(self, path):
        return self.shell(f"sed -n 1,80p {shlex.quote(path)}")

    def failure(self, output):
        return {"tool_response": output}

    def subagent(self):
        return self.context(self.event("subagent-start", agent_id=str(uuid.uuid4())))

    def reply(self, text, continued=False):
        answer = self.event("stop", hook_event_name="Stop", stop_hook_active=continued, last_assistant_message=text)
        return self.continuation(answer) if answer.keys() - {"systemMessage"} else ""

    def continuation(self, answer):
        assert answer["decision"] == "block"
        return answer["reason"]


class WithClaudeTools(Codex):
    def edit(self, path, old, new):
        return tool("Edit", file_path=path, old_string=old, new_string=new)

    def read(self, path):
        return tool("Read", file_path=path)

    def failure(self, output):
        return {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{output}"}


class ZCode(WithClaudeTools):
    name = "zcode"

    def event(self, event, **fields):
        return super().event(event, sessionId=self.session, transcript_path="/nowhere/a-deleted-stub", **fields)


class Pi(Codex):
    name = "pi"

    def event(self, event, hook_event_name="", **fields):
        if text := fields.get("last_assistant_message"):
            fields["last_assistant_message"] = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": text}]
        return self.send(event, {"session_id": self.session, "cwd": self.cwd} | fields)

    def edit(self, path, old, new):
        return tool("edit", path=path, edits=[{"oldText": old, "newText": new}])

    def read(self, path):
        return tool("read", path=path)

    def failure(self, output):
        return {"tool_response": {"output": [{"type": "text", "text": output}], "exit_code": 1}}


class OpenCode(Pi):
    name = "opencode"

    def edit(self, path, old, new):
        return tool("edit", filePath=path, oldString=old, newString=new)


class Gemini(WithClaudeTools):
    name = "gemini"

    def event(self, event, last_assistant_message=None, **fields):
        return super().event(event, prompt_response=last_assistant_message, **fields)

    def compact(self):
        self.event("pre-compact", trigger="manual")
        return self.prompt("Go on.")

    def decision(self, answer):
        return answer.get("decision"), answer.get("reason", "")

    def shell(self, command):
        return tool("run_shell_command", command=command)

    def failure(self, output):
        return {"tool_response": {"llmContent": f"Output: {output}\nExit Code: 1\nProcess Group PGID: 7"}}

    def subagent(self):
        answer = self.event("pre-tool", **tool("invoke_agent", agent_name="generalist", prompt="Look."))
        if not answer:
            return ""
        arguments = answer["hookSpecificOutput"]["tool_input"]
        assert arguments["agent_name"] == "generalist"  # The reply replaces all of them.
        return arguments["prompt"].removesuffix("\n\nLook.")


class Copilot(Codex):
    name = "copilot"

    def event(self, event, **fields):
        place = {"sessionId": self.session, "cwd": self.cwd, "transcriptPath": str(self.transcript)}
        return self.send(event, place | fields)

    def start(self):
        return self.context(self.event("session-start", source="new"))

    compact = Gemini.compact

    def prompt(self, text):
        self.record({"type": "user.message", "data": {"content": text}})
        answer = self.event("user-prompt", prompt=text, transformedPrompt=text)
        return answer.get("modifiedTransformedPrompt", "").removeprefix(f"{text}\n\n")

    def reply(self, text, continued=False):
        self.record(
            {"type": "assistant.message", "data": {"content": text, "toolRequests": []}},
            {"type": "assistant.message", "data": {"content": "A subagent's words"}, "agentId": "a"},
        )
        return self.event("stop", stop_hook_active=continued).get("reason", "")

    def context(self, answer):
        return answer.get("additionalContext", "")

    def decision(self, answer):
        return answer.get("permissionDecision"), answer.get("permissionDecisionReason", "")

    def shell(self, command):
        return {"toolName": "bash", "toolArgs": json.dumps({"command": command})}

    def edit(self, path, old, new):
        return {"toolName": "edit", "toolArgs": {"path": path, "old_str": old, "new_str": new}}

    def failure(self, output):
        return {"toolResult": {"textResultForLlm": f"{output}\n<shellId: 0 completed with exit code 1>"}}


class Cursor(WithClaudeTools):
    name = "cursor"

    def event(self, event, **fields):
        return self.send(event, {"conversation_id": self.session, "workspace_roots": [self.cwd]} | fields)

    def start(self):
        return self.context(self.event("session-start"))

    def compact(self):
        self.event("pre-compact")
        return self.reads("README.md")

    def prompt(self, text):
        answer = self.event("user-prompt", prompt=text)
        assert answer["continue"] is True
        return self.context(answer)

    def reply(self, text, continued=False):
        self.event("reply", text=text)
        return self.event("stop", status="completed", loop_count=int(continued)).get("followup_message", "")

    def context(self, answer):
        return answer.get("additional_context", "")

    def decision(self, answer):
        return answer.get("permission"), answer.get("agent_message", "")

    def shell(self, command):
        return tool("Shell", command=command, cwd=self.cwd)

    def runs(self, command, **fields):
        event = {"hook_event_name": "beforeShellExecution", "command": command, "cwd": self.cwd}
        return self.decision(self.event("pre-tool", **event, **fields))

    def subagent(self):
        return self.context(self.event("subagent-start", subagent_id=str(uuid.uuid4())))

    def edit(self, path, old, new):
        return tool("Write", file_path=path, content=new)

    def failure(self, output):
        return {"tool_output": json.dumps({"exitCode": 1, "stdout": output})}


class ClaudeCode(WithClaudeTools):
    name = "claude-code"

    def prompt(self, text):
        given = super().prompt(text)
        self.record(
            self.row("user", text, origin={"kind": "human"}),
            self.row("assistant", [{"type": "text", "text": "Let me look."}]),
            self.row("assistant", [{"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}]),
            self.row("user", [{"type": "tool_result", "content": [{"type": "text", "text": TOOL_OUTPUT}]}]),
        )
        return given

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
        steps = self.event("pre-invocation", invocationNum=number)["injectSteps"]
        return "\n".join(step["ephemeralMessage"] for step in steps)

    def context(self, answer):
        assert answer == {}
        return "".join(
            step["ephemeralMessage"] for step in self.event("pre-invocation", invocationNum=1)["injectSteps"][1:]
        )

    def decision(self, answer):
        # Any reply without a decision would deny the call.
        return (None, "") if answer is None else (answer["decision"].removeprefix("force_"), answer["reason"])

    def shell(self, command):
        return {"toolCall": {"name": "run_command", "args": {"CommandLine": command, "Cwd": self.cwd}}}

    def edit(self, path, old, new):
        arguments = {"TargetFile": path, "ReplacementChunks": [{"TargetContent": old, "ReplacementContent": new}]}
        return {"toolCall": {"name": "multi_replace_file_content", "args": arguments}}

    def read(self, path):
        return {"toolCall": {"name": "view_file", "args": {"AbsolutePath": path}}}

    def failure(self, output):
        return {"error": output}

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

    def event(self, event, tool_name=None, tool_input=None, **extra):
        extra = {"platform": "cli", "conversation_history": self.history} | extra
        call = {"tool_name": tool_name, "tool_input": tool_input}
        return self.send(event, {"session_id": self.session, "cwd": self.cwd, "extra": extra} | call)

    def context(self, answer):
        return answer.get("context", "")

    def decision(self, answer):
        return {"block": "deny", None: None}[answer.get("action")], answer.get("message", "")

    def shell(self, command):
        return tool("terminal", command=command)

    def finishes(self, call, result):
        self.event("tool-done", **call, **result)

    def success(self, output):
        return {"result": json.dumps({"output": output, "exit_code": 0, "error": None})}

    def edit(self, path, old, new):
        return tool("patch", path=path, old_string=old, new_string=new)

    def read(self, path):
        return tool("read_file", path=path)

    def failure(self, output):
        return {"result": json.dumps({"output": output, "exit_code": 1, "error": None})}

    def subagent(self):
        payload = {"session_id": str(uuid.uuid4()), "cwd": self.cwd, "extra": {"platform": "subagent"}}
        return self.context(self.send("pre-llm-call", payload))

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


SPEAKERS = [ClaudeCode, Codex, ZCode, Antigravity, Pi, Hermes, Cursor, Gemini, Copilot, OpenCode]
