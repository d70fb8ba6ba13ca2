"""Timely recall: what hooks bring up after the first message, and when they stay silent."""

import pytest

from flaremo_common.lens import CLOSING, OPENING
from tests.hooks.payloads import SPEAKERS, ClaudeCode, Codex, Copilot, Gemini, Hermes, OpenCode, tool
from tests.support.ledger import fake_token

PITFALL = "Outside the root folder, pytest fails with No module named shopcore"
ERROR = "tests/test_cart.py:3: in <module>\nE   ModuleNotFoundError: No module named 'shopcore'"
ABOUT_A_FILE = "Prices in the billing package are whole cents"
NUDGE = "【FlareMo 提示】"


@pytest.mark.parametrize("harness", SPEAKERS)
def test_a_failure_brings_its_pitfall_and_a_file_its_facts(harness, machine, person):
    person.remembers(ABOUT_A_FILE, project=machine.project, paths=("billing/**",))
    agent = harness(machine)
    assert ABOUT_A_FILE not in agent.begin("Hello")
    person.remembers(PITFALL, project=machine.project)

    assert agent.fails("npm ci", "npm error code ENOTFOUND registry unreachable") == ""
    given = agent.fails("pytest", ERROR)

    assert given.startswith(OPENING)
    assert given.endswith(CLOSING)
    assert PITFALL in given
    assert ABOUT_A_FILE in agent.reads(machine.repository / "billing/tax.py")


def test_only_the_first_prompt_gets_a_fact_that_merely_stands_out(machine, person):
    decision = "Uploaded images are stripped of EXIF data on purpose, for privacy"
    report = "Portrait photos from a phone appear sideways once they are uploaded as an avatar image"
    person.remembers(decision, project=machine.project, paths=("media/**",))
    later = ClaudeCode(machine)
    later.begin("Hello")

    assert decision in ClaudeCode(machine).begin(report)
    assert decision not in later.prompt(report)


def test_a_fact_is_given_once_until_the_context_is_compacted(machine, person):
    person.remembers(PITFALL, project=machine.project)
    person.remembers(ABOUT_A_FILE, project=machine.project, paths=("billing/**",))
    agent = ClaudeCode(machine)
    assert PITFALL in agent.start()

    assert [PITFALL in agent.fails("pytest", ERROR) for _ in range(2)] == [True, False]
    assert [bool(agent.reads(name)) for name in ("a.py", "billing/tax.py", "billing/vat.py")] == [False, True, False]
    assert ABOUT_A_FILE in agent.context(agent.event("post-tool", agent_id="child", **agent.read("billing/tax.py")))
    agent.start("resume")
    assert agent.reads("billing/tax.py") == ""
    agent.compact()
    assert ABOUT_A_FILE in agent.reads("billing/tax.py")


def test_only_a_failure_counts_and_its_text_is_not_kept(machine, person):
    claude, codex, token = ClaudeCode(machine), Codex(machine), fake_token()
    claude.start()
    person.remembers(PITFALL, project=machine.project)

    def succeeds(command):
        return claude.context(
            claude.event("post-tool", **tool("Bash", command=command), tool_response={"stdout": ERROR})
        )

    def ends_in_codex(status):
        codex.record({"payload": {"item": {"id": f"call {status}", "exit_code": status}}})
        answer = codex.event("post-tool", **codex.shell("pytest"), tool_response=ERROR, tool_use_id=f"call {status}")
        return codex.context(answer)

    assert succeeds("pytest") == succeeds("cat ci.log | tail") == codex.fails("cat ci.log", ERROR) == ""
    assert PITFALL in succeeds("pytest 2>&1 | tail")
    assert ends_in_codex(0) == ""
    assert PITFALL in ends_in_codex(1)
    assert PITFALL in ClaudeCode(machine).fails("pytest", f"token={token}\n{ERROR}")
    assert "test_cart" not in machine.own_files()
    assert token not in machine.own_files()


def test_a_prompt_brings_what_it_names_unless_it_is_private(machine, person):
    agent = Codex(machine)
    agent.start()
    person.remembers(PITFALL, project=machine.project)
    question = "Last time, why did pytest fail with No module named 'shopcore'?"

    assert agent.prompt("Add a dark theme to the settings page") == ""
    assert agent.prompt(f"Off the record: {question}") == ""
    assert agent.prompt(f"<private>{question}</private> Go on.") == ""
    assert PITFALL in agent.prompt(question)


def test_with_capture_off_no_prompt_or_error_reaches_the_server(machine, person, proxy):
    machine.connect(proxy.url, person.token)
    machine.flaremo("capture", "off")
    agent = Codex(machine)
    agent.start()
    proxy.requests.clear()

    agent.prompt("Last time, why did pytest fail with No module named 'shopcore'?")
    agent.fails("pytest", ERROR)

    # The upkeep that the start began may come at any time.
    upkeep = ("/api/v1/evidence", "/api/v1/seed", "/api/v1/guards/trials")
    asked = {request.path.partition("?")[0] for request in proxy.requests}
    assert {path for path in asked if not path.startswith(upkeep)} == {"/api/v1/guards/all"}


def test_a_set_phrase_that_forbids_nothing_gets_no_nudge(machine):
    agent = Codex(machine)
    prompts = [
        "Never mind, carry on",
        "别的都挺好，继续",
        "Don't worry about it",
        "No, thanks",
        "No, go ahead",
        "nope, all good",
        "不要了，就这样吧",
        "Don't stop, keep going",
        "不要紧，接着做",
        "别停，继续",
        "别改接口",
    ]

    assert [NUDGE in agent.prompt(text) for text in prompts] == [False] * 10 + [True]


def test_a_correction_gets_a_nudge_at_most_once_in_five_prompts(machine):
    agent = Codex(machine)
    prompts = ["Fix the cart, no hurry", "No, use pnpm here", *["不对，以后都用 pnpm"] * 5]

    assert [NUDGE in agent.prompt(text) for text in prompts] == [False, True, False, False, False, False, True]


@pytest.mark.parametrize("harness", [ClaudeCode, Codex, Hermes, OpenCode, Gemini, Copilot])
def test_a_subagent_gets_the_persons_rules_and_nothing_else(harness, machine, person):
    person.remembers(PITFALL, project=machine.project)
    agent = harness(machine)
    assert agent.subagent() == ""
    person.confirms("Deploys go through CI", project=machine.project)

    given = agent.subagent()

    assert "✅ Deploys go through CI" in given
    assert PITFALL not in given


def test_each_moment_has_a_switch(machine, person):
    person.locks("Deploys go through CI", project=machine.project)
    person.remembers(ABOUT_A_FILE, project=machine.project, paths=("billing/**",))
    agent = ClaudeCode(machine)
    agent.start()
    person.remembers(PITFALL, project=machine.project)

    machine.flaremo("timely", "off")
    assert agent.prompt("No, last time pytest failed with No module named 'shopcore'") == ""
    assert agent.fails("pytest", ERROR) == agent.reads("billing/tax.py") == agent.subagent() == ""

    assert "on   error" in machine.flaremo("timely", "on", "error").stdout
    assert PITFALL in agent.fails("pytest", ERROR)
    assert agent.reads("billing/tax.py") == ""
    assert "They are: error, file" in machine.flaremo("timely", "on", "files").stderr
