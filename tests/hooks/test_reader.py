"""`flaremo reader` against the real server, with a stand-in for the agent."""

import json
import os
import pty
import subprocess
import sys

import pytest

from flaremo_cli.local import files
from ledger.dreaming.models import Question, Reader, Source
from ledger.models import Fact
from tests.dreaming.support import PITFALL
from tests.hooks.payloads import ClaudeCode
from tests.support.stack import FLAREMO, ROOT, wait_for
from tests.web.support import Visitor

STAGING = "The staging database is reset on Sundays."


@pytest.fixture
def installed(machine, person):
    """The machine has Claude Code."""
    program = machine.write(
        "bin/claude", f"#!{sys.executable} -IS\n{(ROOT / 'tests/dreaming/fake_agent.py').read_text()}"
    )
    program.chmod(0o755)
    machine.write("mood", "")
    machine.write("calls", "")
    machine.environment["PATH"] += f":{program.parent}"
    return machine


@pytest.fixture
def reading(installed):
    assert installed.flaremo("reader", "claude-code").returncode == 0
    return installed


def send(machine, text):
    body = {"project": machine.project, "kind": "conversation", "turns": [{"role": "assistant", "text": text}]}
    assert machine.account.post("/api/v1/sources", body).status_code == 202


def passages_read(machine):
    return (machine.home / "calls").read_text().count('\\"conversation\\"')


def learned(machine):
    return list(Fact.objects.filter(user=machine.account.user).values_list("content", "seen_count"))


def reader_check(machine):
    return next(
        one for one in json.loads(machine.flaremo("doctor", "--json").stdout)["checks"] if one["check"] == "reader"
    )


def test_hooks_have_a_conversation_read_as_soon_as_it_ends(reading):
    agent = ClaudeCode(reading)
    agent.prompt(STAGING)
    agent.event("session-end")

    wait_for(lambda: learned(reading), "the conversation to be read")

    assert learned(reading) == [(STAGING, 1)]
    assert Source.objects.get(run__user=reading.account.user).extractor == "claude-code"


def test_the_cap_is_never_passed_and_the_page_and_doctor_say_so(reading):
    reading.flaremo("reader", "--cap", "1", "--model", "small")
    send(reading, PITFALL)
    send(reading, STAGING)

    said = [reading.flaremo("reader", "run") for _ in range(2)]

    assert (reading.home / "calls").read_text().count("\n") == 1
    assert "--model=small" in (reading.home / "calls").read_text()
    assert "cap is reached" in said[1].stderr
    assert "1 of 1 calls, 77 tokens" in reader_check(reading)["detail"]
    page = Visitor(reading.account).read("/dreaming")
    for expected in (
        "Claude Code",
        "1 calls, 77 tokens",
        "cap on the model is reached",
        "Waiting for its author's reader",
    ):
        assert expected in page


@pytest.mark.parametrize(
    ("file", "text", "problem"),
    [
        ("mood", "Not logged in", "logged_out"),
        ("mood", "You've hit your usage limit", "usage_limit"),
        ("mood", "hang", "hung"),
        ("reply", "Happy to help!", "bad_reply"),
        ("reply", "x" * 5_000_000, "bad_reply"),
    ],
    ids=["logged out", "usage limit", "hang", "malformed", "oversized"],
)
def test_a_failure_is_named_and_loses_nothing(reading, file, text, problem):
    send(reading, PITFALL)
    reading.write(file, text)

    failed = reading.flaremo("reader", "run", "--json", FLAREMO_LLM_TIMEOUT="1" if problem == "hung" else "")

    assert (failed.returncode, json.loads(failed.stdout)) == (1, {"answered": 0, "problem": problem})
    assert Reader.objects.get(token__user=reading.account.user).problem == problem
    (reading.home / file).unlink()
    reading.write("mood", "")
    assert reading.flaremo("reader", "run").returncode == 0
    assert learned(reading) == [(PITFALL, 1)]


def test_the_question_of_a_reader_that_was_killed_does_not_wait_for_its_lease_to_run_out(reading):
    send(reading, PITFALL)
    reading.write("mood", "kill")
    assert reading.flaremo("reader", "run").returncode != 0

    reading.write("mood", "")
    reading.flaremo("reader", "run")

    assert learned(reading) == [(PITFALL, 1)]


def test_a_reply_that_could_not_be_sent_is_not_paid_for_again(reading):
    send(reading, PITFALL)
    question = reading.account.post("/api/v1/questions/claim", {}).json()
    credentials = json.loads((reading.home / ".flaremo/credentials").read_text())
    body = {"text": json.dumps({"facts": [{"content": PITFALL, "quote": PITFALL}]})}
    kept = {"to": files.digest(*credentials.values()), "at": f"/api/v1/questions/{question['id']}", "body": body}
    reading.write(".flaremo/reader/answer.json", json.dumps(kept))

    reading.flaremo("reader", "run")

    assert (learned(reading), passages_read(reading)) == ([(PITFALL, 1)], 0)


def test_one_reader_at_a_time_runs_on_a_machine(reading):
    send(reading, PITFALL)
    with files.lock(reading.home / ".flaremo/reader/lock"):
        assert "already running" in reading.flaremo("reader", "run").stderr
    assert not Question.objects.filter(user=reading.account.user).exists()


def test_turned_off_it_runs_nothing_and_nothing_waits_for_it(reading):
    reading.flaremo("reader", "off")
    assert reading.flaremo("reader", "run").returncode == 1
    assert not Reader.objects.filter(token__user=reading.account.user).exists()
    assert "`flaremo reader claude-code`" in reader_check(reading)["remedy"]


def test_an_agent_that_is_not_installed_is_refused(machine, person):
    refused = machine.flaremo("reader", "pi")
    assert (refused.returncode, refused.stderr) == (1, "Error: `pi` is not on the PATH.\n")


def chosen(machine):
    return json.loads(machine.flaremo("reader", "--json").stdout)["reader"]


def connect_in_a_terminal(machine, typed):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    command = [*FLAREMO, "connect", "--no-seed", "--harness", "claude-code"]
    env = machine.environment | {"PYTHONPATH": str(ROOT)}
    try:
        return subprocess.check_output(command, env=env, cwd=machine.repository, stdin=terminal, text=True, timeout=120)
    finally:
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize(("typed", "reader"), [("\n", "claude-code"), ("n\n", None)])
def test_connect_says_what_it_spends_and_asks_once(installed, typed, reader):
    assert "your own quota" in connect_in_a_terminal(installed, typed)
    assert "read? [Y/n]" not in connect_in_a_terminal(installed, "\n")
    assert chosen(installed) == reader


@pytest.mark.parametrize(("flags", "reader"), [([], None), (["--reader", "claude-code"], "claude-code")])
def test_without_a_terminal_connect_turns_it_on_only_if_told_to(installed, flags, reader):
    installed.flaremo("connect", "--no-seed", "--harness", "claude-code", *flags)
    assert chosen(installed) == reader


def test_an_install_that_was_never_asked_is_told_once(installed):
    told = []
    for agent in (ClaudeCode(installed), ClaudeCode(installed)):
        agent.start()
        told.append("flaremo reader claude-code" in agent.output)
    assert told == [True, False]
    assert chosen(installed) is None


def test_it_is_told_even_while_proposals_wait(installed):
    installed.account.remembers("Never force-push.", project=installed.project)
    agent = ClaudeCode(installed)

    agent.start()

    assert "1 proposal to decide" in agent.output
    assert "flaremo reader claude-code" in agent.output
