"""The off switch, the line about the inbox, and the user service."""

import json
import plistlib
import sys

import pytest

from flaremo_cli.install import service
from tests.hooks.payloads import ClaudeCode


@pytest.mark.parametrize("how", [["off"], ["off", "--project"], None])
def test_off_stops_the_lens_recall_and_capture_but_no_guard(machine, person, how):
    person.locks("Never force-push", project=machine.project, guards=({"command": "git push --force"},))
    person.remembers("`ELIFECYCLE wasm-pack not found` means that cargo is not on PATH", project=machine.project)
    if how:
        assert "Guards still act" in machine.flaremo(*how).stdout
    else:
        machine.environment["FLAREMO_OFF"] = "1"
    agent = ClaudeCode(machine)

    assert agent.start() == ""
    assert "flaremo on" in agent.output
    assert agent.turn("No, don't do that. Why ELIFECYCLE wasm-pack?", "Sorry.") == agent.subagent() == ""
    assert agent.fails("npm run build", "ELIFECYCLE wasm-pack not found") == ""
    assert agent.runs("git push --force")[0] == "deny"
    assert machine.captured() == []

    machine.environment.pop("FLAREMO_OFF", None)
    machine.flaremo("on", *(how or [])[1:])
    assert "Never force-push" in ClaudeCode(machine).start()


def test_the_person_hears_once_what_waits_and_again_when_a_rule_is_proposed(machine, person, live):
    person.remembers("Perhaps tabs", project=machine.project, guess=True)
    agent = ClaudeCode(machine)

    def shown():
        return json.loads(agent.output).get("systemMessage", "")

    agent.start()
    assert "1 proposal" in shown()
    assert f"{live.url}/review" in shown()
    agent.compact()
    assert shown() == ""
    machine.flaremo("remember", "Never push to main")
    for expected in (True, False):
        agent.event("stop", hook_event_name="Stop", last_assistant_message="Done.")
        assert ("proposed a rule" in shown()) == expected


def test_the_inbox_command_lists_the_cards_and_opens_their_page(machine, person, live):
    person.remembers("Never push to main", project=machine.project)
    browser = machine.home.parent / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > "$HOME/opened"\n')
    browser.chmod(0o700)

    done = machine.flaremo("inbox", "--open", BROWSER=str(browser))

    assert "Never push to main" in done.stdout
    assert (machine.home / "opened").read_text() == f"{live.url}/review\n"


def test_the_inbox_command_tells_a_request_about_a_rule_from_a_new_rule(machine, person):
    person.locks("Never force-push", "git.force", machine.project)
    machine.flaremo("forget", "--key", "git.force", "--reason", "the history is private now")
    machine.flaremo("guard", "--key", "git.force", "--command", "git push -f")

    listed = machine.flaremo("inbox").stdout

    assert "- Retire this rule? 💡 Never force-push\n  id " in listed
    assert "- Guard this rule? 💡 Never force-push\n  Stops the agent from running `git push -f`." in listed


def test_a_dry_run_shows_the_service_without_its_secrets_and_writes_nothing(machine):
    done = machine.flaremo("service", "install", "--dry-run", "--port", "9000", FLAREMO_LLM_API_KEY="hush")

    assert "--port=9000" in done.stdout
    assert "FLAREMO_LLM_API_KEY" in done.stdout
    assert "hush" not in done.stdout
    assert machine.files() == {}
    assert machine.flaremo("service", "status").returncode == 1


def test_without_a_service_manager_installing_says_why_and_leaves_no_file(machine):
    done = machine.flaremo("service", "install", PATH=str(machine.home / "nothing"))

    assert done.returncode == 1
    assert "didn't start" in done.stderr
    assert not any(machine.files().values())


def test_a_variable_stays_one_value_in_either_kind_of_file(monkeypatch):
    variables = {"FLAREMO_DATA_DIR": '/data/50% "off"\nExecStart=/bin/false'}

    monkeypatch.setattr(sys, "platform", "linux")
    unit = service.definition([], variables).decode()
    monkeypatch.setattr(sys, "platform", "darwin")
    job = plistlib.loads(service.definition([], variables))

    assert 'Environment="FLAREMO_DATA_DIR=/data/50%% \\"off\\"\\nExecStart=/bin/false"' in unit.splitlines()
    assert job["EnvironmentVariables"].items() >= variables.items()
    assert job["ProgramArguments"][-1] == "serve"
