"""The real agents, the real server and a mock model. Start these with tests/harnesses/run."""

import json
import os
import shlex

import pytest

from flaremo_cli import harnesses
from flaremo_common.lens import CLOSING
from tests.harnesses.agents import AGENTS, ClaudeCode, Codex, Hermes, Pi

REMINDER = "【FlareMo 收尾前检查】"
RULE = "📌 [db.engine] 数据库用 PostgreSQL"


def confirm_many(machine):
    for number in range(120):
        statement = f"第 {number} 号服务的配置放在仓库根目录，由发布流水线统一读取"
        machine.account.confirms(statement, project=machine.project)


@pytest.mark.parametrize("kind", AGENTS)
def test_the_model_gets_the_block_and_one_reminder_and_the_server_gets_the_conversation(kind, machine, model):
    agent, password = kind(machine, model).connect(), os.urandom(8).hex()
    prompts = [f"The staging password is {password}", "第二个问题", "Third", "Fourth", "Fifth", "Sixth"]
    requests_after = []

    for number, prompt in enumerate(prompts):
        model.script = [agent.shell("echo tool-$((6 * 7))"), f"Reply {number}"]
        agent.say(prompt)
        requests_after.append(len(model.requests))

    assert all(request.count(RULE) == request.count(CLOSING) == 1 for request in model.requests)
    assert "flaremo/SKILL.md" in model.requests[0] or "Recall and save project rules" in model.requests[0]
    assert "tool-42" in model.requests[-1]
    assert REMINDER not in model.requests[requests_after[2] - 1]
    assert model.requests[-1].count(REMINDER) == 1
    prompts[0] = "The staging password is [REDACTED]"
    assert machine.captured() == [[("user", text), ("assistant", f"Reply {n}")] for n, text in enumerate(prompts)]
    checks = json.loads(machine.flaremo("doctor", "--json").stdout)["checks"]
    assert [check["result"] for check in checks if check["check"] == "hooks"] == ["ok"]


@pytest.mark.parametrize("kind", AGENTS)
def test_a_full_block_arrives_whole_and_the_agent_can_remember(kind, machine, model):
    confirm_many(machine)
    agent = kind(machine, model).connect()
    # The full path, as the skill gives it for a shell that can't find the command.
    launcher = shlex.quote(str(machine.home / ".flaremo/bin/flaremo"))
    fact = "The importer reads CSV in chunks"
    model.script = [agent.shell(f"{launcher} remember {shlex.quote(fact)}"), "Saved."]

    agent.say("Note how the importer reads.")

    block = model.requests[0].partition(RULE)[2].partition(CLOSING)[0]
    shown = block.count("号服务的配置")
    assert shown > 80
    assert f" {120 - shown} more left out" in block
    assert fact in machine.flaremo("recall", "importer").stdout


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Pi])
def test_through_the_documented_mcp_set_up_the_model_gets_the_block_within_its_budget(kind, machine, model, live):
    confirm_many(machine)
    agent = kind(machine, model)
    agent.environment["FLAREMO_PAT"] = machine.account.token
    agent.add_mcp(f"{live.url}/memory/mcp")
    model.script = [(agent.mcp_tool("memory_compile"), {"agent": kind.name, "project_key": machine.project})]

    agent.say("Hello")

    assert "memory_recall" in model.requests[0]
    assert RULE in model.requests[1]
    assert model.requests[1].partition(RULE)[2].partition(CLOSING)[0].count("号服务的配置") > 80
    assert len(model.requests[1]) - len(model.requests[0]) < 8000


@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.parametrize(
    "others",
    [
        ["shop app/CLAUDE.local.md", "shop app/GEMINI.md", "shop app/.github/copilot-instructions.md"],
        ["CLAUDE.md"],
        [],
    ],
    ids=["beside", "above", "alone"],
)
def test_an_instruction_file_that_counts_as_loaded_is(kind, others, machine, model):
    for name in ["shop app/AGENTS.md", *others]:
        machine.write(name, f"Words from {name}.\n")
    agent = kind(machine, model)

    agent.say("Hello")

    assumed = harnesses.load(kind.name).instructions.loaded(machine.repository, machine.repository)
    assert [name for name in assumed if "*" not in name and f"from shop app/{name}." not in model.requests[0]] == []


def test_claude_code_is_given_the_block_again_after_compaction(machine, model):
    agent = ClaudeCode(machine, model).connect()
    agent.say("First")
    agent.say("/compact")
    agent.say("Second")

    assert "being continued from a previous conversation" in model.requests[-1]
    assert RULE in model.requests[-1]
    assert [text for turns in machine.captured() for role, text in turns if role == "user"] == ["First", "Second"]


def test_hermes_continues_with_the_reminder_after_a_turn_that_edited_a_file(machine, model):
    agent = Hermes(machine, model).connect()
    for number in range(3):
        agent.say(f"Prompt {number}")
    model.script = [("write_file", {"path": "notes.md", "content": "Notes"}), "Written.", "Nothing to save."]

    agent.say("Write the notes.")

    assert [request.count(REMINDER) for request in model.requests[-2:]] == [0, 1]
    assert machine.captured()[-1] == [("user", "Write the notes."), ("assistant", "Written.")]
