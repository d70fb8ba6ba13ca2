"""The end of a turn in the real agents. Start these with tests/harnesses/run."""

import json
import re

import pytest

from flaremo_cli.hooks.turn.wording import OPENING
from tests.harnesses.agents import AGENTS, ClaudeCode, Codex, Copilot, Gemini, Hermes, OpenCode

TESTS = "Run the tests after changing the code"
FROZEN = "Released migrations are never edited"
GUARDS = {TESTS: {"edit": "src/**", "run": "sh test.sh"}, FROZEN: {"edit": "migrations/**", "change": "modify"}}
SCRIPT = "python3 migrate.py"


@pytest.fixture
def repository(machine):
    for name, text in {"src/a.py": "A = 1\n", "migrations/1.sql": "create\n", "test.sh": "grep -q 2 src/*\n"}.items():
        machine.write(f"shop app/{name}", text)
    machine.write("shop app/migrate.py", "open('migrations/1.sql', 'a').write('drop')\n")
    machine.run("git add . && git -c user.name=Ann -c user.email=ann@example.org commit -qm Start")
    return machine.repository


@pytest.fixture
def rules(machine, repository):
    for rule, guard in GUARDS.items():
        machine.account.locks(rule, project=machine.project, guards=(guard,))


def sent_back(model):
    """What the model was told at the ends of turns. Hermes drops it from later requests."""
    told = (re.findall(r"doesn.{1,6}t meet the user.*?before you finish", request) for request in model.requests)
    return max(told, key=len)


@pytest.mark.parametrize("kind", AGENTS)
def test_it_is_sent_back_once_for_a_test_that_it_did_not_run(kind, machine, model, rules):
    agent = kind(machine, model).connect()
    model.script = [
        agent.write(machine.repository / "src/b.md", "B = 2"),  # After an edit of code, Hermes asks for tests itself.
        "Done.",
        agent.shell("sh test.sh"),
        "Passed.",
    ]

    agent.say("Add b.")
    agent.say("Go on.")
    agent.say("Thanks.")

    [told] = sent_back(model)
    assert TESTS in told
    assert "src/b.md" in told
    assert "rules unmet" not in model.requests[-1] + agent.printed


@pytest.mark.parametrize("kind", AGENTS)
def test_it_is_sent_back_for_a_guarded_file_written_by_a_script(kind, machine, model, rules):
    agent = kind(machine, model).connect()
    model.script = [agent.shell(SCRIPT), "Done."]

    agent.say("Change the table.")
    if kind in (Hermes, OpenCode):
        agent.say("Go on.")

    [told] = sent_back(model)
    assert FROZEN in told
    assert "migrations/1.sql" in told
    assert len(model.requests) == 3


@pytest.mark.parametrize("kind", AGENTS)
def test_a_passing_test_settles_it_and_a_silently_failing_one_does_not(kind, machine, model, rules):
    agent = kind(machine, model).connect()
    machine.write("shop app/migrations/1.sql", "the person's own change\n")
    model.script = [agent.shell("echo B = 2 > src/b.py"), agent.shell("sh test.sh"), "Done."]
    agent.say("Add b.")
    assert OPENING not in model.requests[-1]

    model.script = [agent.shell("echo B = 3 > src/b.py"), agent.shell("sh test.sh"), "Done."]
    agent.say("Change b.")
    agent.say("Go on.")

    assert len(sent_back(model)) == 1


def test_what_codex_types_into_a_running_program_is_caught(machine, model, rules):
    def type_in():
        session = int(re.search(r"session ID (\d+)", model.requests[-1])[1])
        return "write_stdin", {"session_id": session, "chars": "echo drop >> migrations/1.sql\n", "yield_time_ms": 2000}

    agent = Codex(machine, model).connect()
    model.script = [
        ("exec_command", {"cmd": "sh", "tty": True, "login": False, "yield_time_ms": 300}),
        type_in,
        "Done.",
    ]

    agent.say("Change the table.")

    assert FROZEN in sent_back(model)[0]


@pytest.mark.parametrize("kind", [ClaudeCode, Copilot, Gemini])
@pytest.mark.parametrize("machine_has", ["nothing", "the command", "its own hooks"])
def test_committed_hooks_act_once_or_do_no_harm(kind, machine_has, machine, model, repository):
    listed = [{"content": rule, "guards": [guard]} for rule, guard in GUARDS.items()]
    machine.write("shop app/.flaremo-rules.json", json.dumps({"format": 1, "rules": listed}))
    machine.flaremo("init", "--repo")
    agent = kind(machine, model)
    if machine_has == "the command":
        machine.flaremo("init", "--harness", "pi")
        (machine.home / ".flaremo/credentials").unlink()
    elif machine_has == "its own hooks":
        agent.connect()
    model.script = [agent.shell(SCRIPT), "Done."]

    agent.say("Change the table.")

    assert "drop" in (repository / "migrations/1.sql").read_text()
    assert len(sent_back(model)) == (machine_has != "nothing")
    assert model.requests[0].count("【FlareMo 记忆】") == (machine_has == "its own hooks")


@pytest.mark.parametrize("lines", [1, 50_000])
@pytest.mark.parametrize(("output", "status"), [("Would reformat: a.py", 1), ("ERROR:root:card declined", 0)])
def test_codex_is_judged_by_a_commands_status_and_not_its_words(output, status, lines, machine, model, rules):
    agent = Codex(machine, model).connect()
    machine.write("shop app/test.sh", f"yes '{output}' | head -{lines}; exit {status}\n")
    model.script = [agent.shell("echo B = 2 > src/b.py"), agent.shell("sh test.sh"), "Done."]

    agent.say("Add b.")

    assert len(sent_back(model)) == status
