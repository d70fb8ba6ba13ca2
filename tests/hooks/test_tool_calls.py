"""Tools and payloads of the agents that can't be run here, and the instruction files that each agent loads."""

import json

import pytest

from flaremo_cli import harnesses
from flaremo_cli.hooks.tool_calls import ToolCall
from tests.hooks.payloads import Antigravity, ClaudeCode, Copilot, Cursor, tool


def antigravity(name, **arguments):
    return {"toolCall": {"name": name, "args": arguments}}


@pytest.fixture
def guarded(machine):
    guards = [{"edit": "db/**", "adds": "drop"}, {"command": "git push", "action": "ask"}]
    rules = {"format": 1, "rules": [{"content": "The house rule", "guards": guards}]}
    machine.write("shop app/.flaremo-rules.json", json.dumps(rules))
    return machine


@pytest.mark.parametrize(
    ("speaker", "call"),
    [
        (Antigravity, antigravity("write_file", Path="db/1.sql", Content="drop")),
        (Antigravity, antigravity("edit_file", Path="db/1.sql", Target="a", Replacement="drop")),
        (ClaudeCode, tool("mcp__files__write_file", path="db/1.sql", content="drop")),
        (ClaudeCode, tool("mcp__files__edit_file", path="db/1.sql", edits=[{"oldText": "a", "newText": "drop"}])),
        (ClaudeCode, tool("PowerShell", command=r"Set-Content db\1.sql drop")),
        (ClaudeCode, tool("Bash", command=r"pwsh -NoProfile -Command 'Set-Content db\1.sql drop'")),
        (Copilot, tool("create_file", filePath="db/1.sql", content="drop")),
        (Copilot, tool("multi_replace_string_in_file", replacements=[{"filePath": "db/1.sql", "newString": "drop"}])),
        (Copilot, tool("run_in_terminal", command="echo drop > db/1.sql")),
    ],
)
def test_an_edit_is_stopped(speaker, call, guarded):
    agent = speaker(guarded)

    assert agent.decision(agent.event("pre-tool", **call))[0] == "deny"


def test_vs_code_gets_the_refusal_where_it_looks(guarded):
    answer = Copilot(guarded).event("pre-tool", **tool("run_in_terminal", command="git push"))

    assert answer["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_cursor_asks_the_person_about_a_command(guarded):
    assert Cursor(guarded).runs("git push")[0] == "ask"


@pytest.mark.parametrize(
    ("harness", "payload"),
    [
        ("claude-code", tool("mcp__github__merge_it")),
        ("claude-code", tool("mcp__plugin_work_github__merge_it")),
        ("gemini", tool("mcp_github_merge_it") | {"mcp_context": {"server_name": "github", "tool_name": "merge_it"}}),
        ("hermes", tool("mcp_github_merge_it")),
        ("copilot", {"toolName": "github-mcp-server-merge_it"}),
        ("opencode", tool("github_merge_it")),
        ("cursor", tool("merge_it") | {"hook_event_name": "beforeMCPExecution", "mcp_server_name": "github"}),
        ("antigravity", antigravity("call_mcp_tool", ServerName="github", ToolName="merge_it")),
    ],
)
def test_an_mcp_tool_is_known_by_its_server_and_name(harness, payload):
    assert "github/merge_it" in ToolCall(payload, harness).mcp_tools


def test_a_code_hosts_file_is_not_one_on_this_machine():
    assert ToolCall(tool("mcp__github__delete_file", repo="shop", path="db/1.sql")).changes == []


@pytest.mark.parametrize(
    ("harness", "files", "loaded"),
    [
        ("claude-code", {}, ["AGENTS.md"]),
        ("claude-code", {"shop/CLAUDE.local.md": ""}, ["CLAUDE.local.md"]),
        ("claude-code", {"CLAUDE.md": ""}, []),
        ("codex", {"shop/AGENTS.md": "x" * 40_000}, []),
        (
            "cursor",
            {
                "shop/.cursor/rules/always.mdc": "---\r\nalwaysApply: true\r\n---\r\nA rule",
                "shop/.cursor/rules/manual.mdc": "---\nalwaysApply: false\n---\nA rule",
                "shop/.cursor/rules/plain.md": "---\nalwaysApply: true\n---\nA rule",
            },
            ["AGENTS.md", ".cursor/rules/always.mdc"],
        ),
    ],
)
def test_only_what_an_agent_loads_counts_as_loaded(harness, files, loaded, tmp_path):
    for name, text in ({"shop/AGENTS.md": "A rule"} | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    found = harnesses.load(harness).instructions.loaded(tmp_path / "shop", tmp_path / "shop")

    assert [name for name in found if "*" not in name] == loaded


@pytest.mark.parametrize(
    ("arguments", "folder", "why"),
    [
        (["--project", "~/Documents", "--evidence", "hr.txt"], "shop app", "run this inside"),
        (["--evidence", ".env"], "shop app", "git ignores it"),
        (["--evidence", "link.txt"], "shop app", "git ignores it"),
        (["--evidence", "Documents/hr.txt"], ".", "not a project's folder"),
    ],
)
def test_a_preapproved_command_uploads_no_private_file(arguments, folder, why, machine):
    for name in ("Documents/hr.txt", "shop app/.env"):
        machine.write(name, "Salaries\n")
    machine.write("shop app/.gitignore", ".env\n")
    (machine.repository / "link.txt").symlink_to(".env")

    done = machine.flaremo("remember", "Pay is monthly", *arguments, cwd=machine.home / folder)

    assert done.returncode == 1
    assert why in done.stderr
