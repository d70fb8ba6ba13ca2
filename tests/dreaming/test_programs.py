"""An installed agent as the model. tests/harnesses/test_agent_as_model.py runs the real ones."""

import json
import secrets
import sys
from pathlib import Path

import psutil
import pytest

from ledger.dreaming import conf, control, health, overview
from ledger.models import Fact
from ledger.runtime.environment import StartupError
from tests.dreaming.support import PITFALL, converse, dream, texts
from tests.support.ledger import Account
from tests.support.stack import wait_for
from tests.web.support import Visitor, words

SAID = "The logo is in @assets/logo.svg, 是矢量图。"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Both programs are installed and logged in."""
    for name in ("claude", "codex"):
        (tmp_path / name).write_text(f"#!{sys.executable} -IS\n{Path(__file__).with_name('fake_agent.py').read_text()}")
        (tmp_path / name).chmod(0o755)
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/auth.json").write_text("{}")
    (tmp_path / "mood").touch()
    (tmp_path / "calls").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CODEX_HOME", raising=False)
    return tmp_path


@pytest.fixture(params=["claude-code", "codex"])
def program(request, home, monkeypatch):
    monkeypatch.setenv("FLAREMO_LLM", request.param)
    return request.param


def calls(home):
    return [json.loads(line) for line in (home / "calls").read_text().splitlines()]


def test_it_gets_the_conversation_and_no_secret_and_its_quotes_are_checked(account, home, program, monkeypatch):
    secret = secrets.token_hex(8)
    for name in ("DATABASE_URL", "FLAREMO_PAT", "FLAREMO_SECRET_KEY", "OPENAI_API_KEY", "PGPASSWORD"):
        monkeypatch.setenv(name, secret)

    run = converse(account, ("assistant", SAID))

    [call] = calls(home)
    assert list(Fact.objects.values_list("content", "origin")) == [(SAID, "model")]
    assert run.findings.get(outcome="skipped").reason == "unquoted"
    assert "logo" in call["prompt"]
    assert "@" not in call["prompt"]
    assert "logo" not in str(call["argv"])
    assert secret not in json.dumps(call)
    assert call["files"] == []
    assert call["env"]["FLAREMO_CAPTURE"] == "off"
    usage = overview.model_usage()
    assert (usage.model, usage.calls, usage.tokens) == (program, 1, 77)


def test_it_obeys_the_daily_cap(account, home, program, monkeypatch):
    monkeypatch.setenv("FLAREMO_LLM_DAILY_CALLS", "1")
    converse(account, ("assistant", SAID))
    converse(account, ("assistant", PITFALL))
    assert (len(calls(home)), health.backlog(), overview.model_usage().problem) == (1, 1, "cap_reached")


@pytest.mark.parametrize(
    ("complaint", "shown"),
    [
        ("Not logged in · Please run /login", "isn't logged in"),
        ("You've hit your usage limit. Try again at 9 PM.", "reached its usage limit"),
        ("unknown option", "ended with an error"),
    ],
)
def test_a_failure_leaves_the_source_waiting_and_is_shown(account, home, program, complaint, shown):
    (home / "mood").write_text(complaint)
    converse(account, ("assistant", SAID))
    assert (texts(account), health.backlog()) == ([], 1)
    assert shown in Visitor(account).read("/dreaming")

    (home / "mood").write_text("")
    control.dream_now(account.user)
    dream()
    assert texts(account) == [SAID]


def test_a_hang_is_stopped_with_all_that_it_started(account, home, monkeypatch):
    monkeypatch.setenv("FLAREMO_LLM", "claude-code")
    monkeypatch.setenv("FLAREMO_LLM_TIMEOUT", "2")
    (home / "mood").write_text("hang")
    converse(account, ("assistant", SAID))

    def child_is_gone():
        try:
            return psutil.Process(int((home / "child").read_text())).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(child_is_gone, "the program's child to end")
    assert (health.backlog(), overview.model_usage().problem) == (1, "hung")


def test_a_program_that_is_missing_is_named(account, home, program, monkeypatch):
    monkeypatch.setenv("PATH", str(home / "nowhere"))
    converse(account, ("assistant", SAID))
    assert (health.backlog(), overview.model_usage().problem) == (1, "not_installed")


def test_it_is_off_until_an_admin_turns_it_on(account, home):
    admin, member = Visitor(Account("boss", is_staff=True, is_superuser=True)), Visitor(account)
    converse(account, ("assistant", PITFALL))
    offer = admin.read("/dreaming")
    assert "Use Claude Code" in offer
    assert "Use Codex" in offer
    assert account.username in offer
    assert "Use Codex" not in member.read("/dreaming")
    assert member.send("/dreaming/program", program="codex").status_code == 403
    assert admin.send("/dreaming/program", program="vim").status_code == 400
    assert calls(home) == []

    admin.send("/dreaming/program", program="codex")
    converse(account, ("assistant", SAID))
    assert len(calls(home)) == 1
    assert "Codex reads the conversations" in member.read("/dreaming")
    assert "Turn it off" in admin.read("/dreaming")
    assert "Turn it off" not in member.read("/dreaming")

    (home / "mood").write_text("usage limit")
    converse(account, ("user", "The queue lives in Redis."))
    admin.send("/dreaming/program", program="")
    dream()
    assert (len(calls(home)), health.backlog()) == (2, 0)


def test_the_variable_outranks_the_switch(db, home, monkeypatch):
    admin = Visitor(Account(is_superuser=True))
    admin.send("/dreaming/program", program="codex")
    monkeypatch.setenv("FLAREMO_LLM", "off")
    assert overview.model_usage().model == ""
    assert "Use Codex" not in admin.read("/dreaming")
    assert "FLAREMO_LLM" in words(admin.send("/dreaming/program", program="codex"))


@pytest.mark.parametrize(
    "variables",
    [{"FLAREMO_LLM": "claude"}, {"FLAREMO_LLM": "codex", "FLAREMO_LLM_URL": "http://127.0.0.1/v1"}],
)
def test_a_mistaken_choice_stops_the_start(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(StartupError, match="FLAREMO_LLM"):
        conf.check()
