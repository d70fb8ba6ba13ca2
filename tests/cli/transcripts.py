"""Writes a conversation as each agent stores it. tests/harnesses checks the readers on what the real ones write."""

import json
import re
import sqlite3
import uuid
from contextlib import closing
from datetime import datetime

WHEN = "2026-03-02T10:00:00.000Z"
TOOL_OUTPUT = "output of a tool, never to be learned from"
WORKING_NOTE = "Let me run something first"


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    return path


def text(words, kind="text"):
    return [{"type": kind, "text": words}]


def claude_rows(folder, exchanges, when=WHEN, **fields):
    def row(role, content):
        return {"type": role, "message": {"role": role, "content": content}, "cwd": str(folder), "timestamp": when}

    for prompt, reply in exchanges:
        yield row("user", prompt) | fields
        yield row("assistant", text(WORKING_NOTE))
        yield row("assistant", [{"type": "tool_use", "name": "Bash", "input": {}}])
        yield row("user", [{"type": "tool_result", "content": TOOL_OUTPUT}])
        yield row("assistant", text(reply))


def claude_code(home, folder, exchanges, session=None, **fields):
    place = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(folder))
    return write_rows(place / f"{session or uuid.uuid4()}.jsonl", claude_rows(folder, exchanges, **fields))


def codex(home, folder, exchanges):
    def item(kind, **fields):
        payload = {"type": "item_completed", "item": {"type": kind, **fields}}
        return {"timestamp": WHEN, "type": "event_msg", "payload": payload}

    session = str(uuid.uuid4())
    rows = [
        {"timestamp": WHEN, "type": "session_meta", "payload": {"id": session, "cwd": str(folder), "source": "cli"}}
    ]
    for prompt, reply in exchanges:
        injected = {"type": "message", "role": "user", "content": text(TOOL_OUTPUT, "input_text")}
        rows += [{"type": "response_item", "payload": injected}, item("UserMessage", content=text(prompt))]
        rows += [item("AgentMessage", content=text(WORKING_NOTE, "Text")), item("CommandExecution", stdout=TOOL_OUTPUT)]
        rows.append(item("AgentMessage", content=text(reply, "Text")))
    return write_rows(home / f".codex/sessions/2026/03/02/rollout-2026-03-02T10-00-00-{session}.jsonl", rows)


def gemini(home, folder, exchanges):
    def row(kind, content, **fields):
        return {"id": str(uuid.uuid4()), "timestamp": WHEN, "type": kind, "content": content, **fields}

    index, slug = home / ".gemini/projects.json", f"{folder.name}-{uuid.uuid4().hex[:4]}"
    known = json.loads(index.read_text())["projects"] if index.exists() else {}
    write_rows(index, [{"projects": known | {str(folder): slug}}])
    rows = [{"sessionId": str(uuid.uuid4()), "kind": "main"}, row("user", [{"text": "<session_context>\nA tree"}])]
    for prompt, reply in exchanges:
        note = row("gemini", WORKING_NOTE)
        rows += [row("user", [{"text": f"<hook_context>A lens</hook_context>\n\n{prompt}"}]), note, {"$set": {}}]
        rows += [note | {"toolCalls": [{}]}, row("user", [{"functionResponse": TOOL_OUTPUT}]), row("gemini", reply)]
    return write_rows(home / f".gemini/tmp/{slug}/chats/session-2026-03-02T10-00-abcd1234.jsonl", rows)


def pi(home, folder, exchanges):
    """With a branch that was given up before each prompt."""
    rows = [{"type": "session", "version": 3, "id": str(uuid.uuid4()), "cwd": str(folder)}]

    def add(role, content, parent):
        message = {"role": role, "content": content}
        rows.append(
            {"type": "message", "id": f"r{len(rows)}", "parentId": parent, "timestamp": WHEN, "message": message}
        )
        return rows[-1]["id"]

    last = add("system", "", None)
    for prompt, reply in exchanges:
        add("assistant", text("A reply that was given up"), add("user", text("A prompt that was given up"), last))
        last = add("assistant", [*text(WORKING_NOTE), {"type": "toolCall"}], add("user", text(prompt), last))
        last = add("assistant", text(reply), add("toolResult", text(TOOL_OUTPUT), last))
    return write_rows(home / f".pi/agent/sessions/--{folder.name}--/2026-03-02_{rows[0]['id']}.jsonl", rows)


def opencode_1(home, folder, exchanges):
    session, rows = str(uuid.uuid4()), []
    for role, parts in _opencode_messages(exchanges):
        message = f"{session}-{len(rows):04}"
        rows.append(("message", message, session, _milliseconds(), json.dumps({"role": role})))
        parts = [*parts, {"type": "text", "text": TOOL_OUTPUT, "synthetic": True}]
        rows += [("part", f"{message}-{n}", message, json.dumps(part)) for n, part in enumerate(parts)]
    tables = ["session (id, parent_id, directory)", "message (id, session_id, time_created, data)"]
    return _insert(home, [*tables, "part (id, message_id, data)"], [("session", session, None, str(folder)), *rows])


def opencode_2(home, folder, exchanges):
    session = str(uuid.uuid4())
    rows = [("session_v2", session, None, str(folder))]
    for number, (role, parts) in enumerate(_opencode_messages(exchanges)):
        data = {"text": parts[0]["text"], "files": []} if role == "user" else {"content": parts}
        rows.append(
            ("session_message", f"{session}-{number}", session, role, number, _milliseconds(), json.dumps(data))
        )
    tables = [
        "session_v2 (id, parent_id, directory)",
        "session_message (id, session_id, type, seq, time_created, data)",
    ]
    return _insert(home, tables, rows)


def _opencode_messages(exchanges):
    for prompt, reply in exchanges:
        yield "user", text(prompt)
        yield "assistant", [*text(WORKING_NOTE), {"type": "tool", "state": {"output": TOOL_OUTPUT}}]
        yield "assistant", [*text("A thought", "reasoning"), *text(reply)]


def _milliseconds():
    return int(datetime.fromisoformat(WHEN).timestamp() * 1000)


def _insert(home, tables, rows):
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        for table in tables:
            database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        for table, *values in rows:
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)
    return path


WRITERS = [claude_code, codex, gemini, pi, opencode_1, opencode_2]
