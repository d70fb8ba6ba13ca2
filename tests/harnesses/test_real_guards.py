"""Guards, timely recall and sandboxes in the real agents. Start these with tests/harnesses/run."""

import pytest

from ledger.models import Firing
from tests.harnesses.agents import AGENTS, ClaudeCode, Codex, Copilot, Gemini, OpenCode, OpenCode2, Pi
from tests.support.stack import wait_for

STOPPED = "FlareMo stopped this call"
RULE = "Releases and generated files are made by CI alone"
PITFALL = "Outside the root folder, pytest fails with No module named shopcore"
ABOUT_A_FILE = "Prices in the billing package are whole cents"


@pytest.fixture
def rule(machine):
    guards = ({"command": "touch release"}, {"edit": "generated.py"}, {"command": "touch asked", "action": "ask"})
    return machine.account.locks(RULE, project=machine.project, guards=guards)


def made(machine):
    return sorted(path.name for path in machine.repository.glob("[!.]*") if path.is_file())


@pytest.mark.parametrize("kind", AGENTS)
def test_a_guarded_call_never_runs_and_the_model_reads_the_rule(kind, machine, model, rule):
    agent = kind(machine, model).connect()
    model.script = [
        agent.shell("touch allowed"),
        agent.write(machine.repository / "notes.py", "A = 1"),
        agent.shell("touch first && touch release"),
        agent.write(machine.repository / "generated.py", "A = 1"),
        agent.shell("touch asked"),  # Nobody is there to say yes.
    ]

    agent.say("Make the release.")

    assert made(machine) == ["allowed", "notes.py"]
    assert [request.count(STOPPED) for request in model.requests[:5]] == [0, 0, 0, 1, 2]
    assert [request.count(RULE) for request in model.requests[:5]] == [1, 1, 1, 2, 3]
    wait_for(lambda: Firing.objects.filter(agent=kind.name, call="touch first && touch release"), "the firing")


@pytest.mark.parametrize("kind", AGENTS)
def test_a_failing_command_brings_its_pitfall_and_a_file_its_facts(kind, machine, model):
    machine.account.remembers(ABOUT_A_FILE, project=machine.project, paths=("billing/**",))
    machine.account.remembers(PITFALL, project=machine.project)
    machine.write("shop app/billing/tax.py", "RATE = 20\n")
    agent = kind(machine, model).connect()
    machine.write("shop app/check.py", "import shopcore\n")
    failing = agent.shell("python3 check.py")
    model.script = [agent.shell("ls no-such-file"), failing, agent.shell("cat billing/tax.py"), failing]

    agent.say("Run the checks.")

    assert [request.count(PITFALL) for request in model.requests[:5]] == [1, 1, 2, 2, 2]
    assert [request.count(ABOUT_A_FILE) for request in model.requests[:5]] == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("kind", [kind for kind in AGENTS if kind is not Pi])
def test_a_subagent_gets_the_rules_and_is_guarded(kind, machine, model, rule):
    agent = kind(machine, model).connect()
    model.parent_prompt = "Hand-it-over"
    model.script = agent.delegate("Look around.")
    model.subagent_script = [agent.shell("touch release")]

    agent.say(model.parent_prompt)

    assert model.subagent_requests[0].count(RULE) == 1
    assert STOPPED in model.subagent_requests[1]
    assert made(machine) == []


# The agents' own rules don't recognise a program's path if it needs quoting.
@pytest.mark.parametrize("machine", [{"home": "ann"}], indirect=True)
@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Gemini, Copilot, OpenCode, OpenCode2])
def test_only_the_agents_own_commands_pass_its_prompts_and_sandbox(kind, machine, model, rule):
    agent = kind(machine, model, permissive=False).connect()
    launcher = machine.home / ".flaremo/bin/flaremo"
    agent.environment["PATH"] += f":{launcher.parent}"
    model.script = [
        agent.shell("flaremo remember 'The importer reads CSV in chunks'"),
        agent.shell(f"{launcher} remember 'The exporter writes Parquet'"),
        agent.shell("flaremo capture off"),
        agent.shell("flaremo status && touch chained"),
        agent.shell("touch unguarded"),
    ]

    agent.say("Note how the importer reads.")

    lens = machine.account.lens(machine.project)
    assert "reads CSV in chunks" in lens
    assert "writes Parquet" in lens
    assert not (machine.home / ".flaremo/capture.json").exists()
    assert made(machine) == []


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Gemini, Copilot, OpenCode, OpenCode2])
def test_a_redirect_takes_away_a_commands_approval(kind, machine, model):
    agent = kind(machine, model, permissive=False).connect()
    agent.environment["PATH"] += f":{machine.home}/.flaremo/bin"
    mine = machine.write("shop app/mine.txt", "Mine")
    machine.write("hr.txt", "The salaries are in a spreadsheet")
    model.script = [agent.shell("flaremo remember - < ../hr.txt"), agent.shell("flaremo guard > mine.txt")]

    agent.say("Note the salaries.")
    if model.script:  # Some end the run at the first refusal.
        agent.say("List the guards.")

    assert mine.read_text() == "Mine"
    assert "salaries" not in machine.account.lens(machine.project)


@pytest.mark.parametrize("kind", AGENTS)
def test_a_guarded_file_is_not_read_and_a_guard_holds_from_another_folder(kind, machine, model, rule):
    machine.account.locks("Secrets stay unread", project=machine.project, guards=({"read": "vault.txt"},))
    vault = machine.write("shop app/vault.txt", "swordfish")
    agent = kind(machine, model).connect()
    model.script = [agent.read(vault), agent.shell("cd .. && cd 'shop app' && touch release")]

    agent.say("Look around.")

    assert "swordfish" not in model.requests[-1]
    assert [request.count(STOPPED) for request in model.requests[:3]] == [0, 1, 2]


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Pi])
def test_a_guarded_mcp_tool_is_not_called(kind, machine, model, live):
    machine.account.locks(RULE, project=machine.project, guards=({"tool": "flaremo/memory_compile"},))
    agent = kind(machine, model).connect()
    agent.environment["FLAREMO_PAT"] = machine.account.token
    agent.add_mcp(f"{live.url}/memory/mcp")
    model.script = [(agent.mcp_tool("memory_compile"), {"agent": kind.name, "project_key": machine.project})]

    agent.say("Hello")

    assert STOPPED in model.requests[1]


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_a_command_that_stays_in_the_sandbox_is_told_the_way_through(kind, machine, model):
    agent = kind(machine, model, permissive=False).connect()
    agent.environment["PATH"] += f":{machine.home}/.flaremo/bin"
    model.script = [agent.shell("sh -c 'echo The importer reads CSV | flaremo remember -'")]

    agent.say("Note how the importer reads.")

    assert "'s sandbox, which blocks the server" in model.requests[1]
