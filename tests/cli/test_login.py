import json
import stat

import pytest

from ledger.actions import accounts
from tests.cli.support import finish

LOGGED_OUT = {"FLAREMO_URL": None, "FLAREMO_PAT": None}


def answer_in_browser(flaremo, relay, owner, *, approve):
    process = flaremo.start("login", "--url", relay.url, "--no-browser", "--name", "laptop", **LOGGED_OUT)
    process.stdin.close()
    process.stdin = None
    assert "/device" in process.stdout.readline()
    accounts.answer_login(owner.person, process.stdout.readline().split()[-1], approve=approve)
    return finish(process, exits=0 if approve else 1, input=None)


def test_an_approved_code_saves_a_private_token_that_later_commands_use(flaremo, relay, owner):
    done = answer_in_browser(flaremo, relay, owner, approve=True)

    saved = flaremo.home / "credentials"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert stat.S_IMODE(flaremo.home.stat().st_mode) == 0o700
    assert json.loads(saved.read_text())["pat"] not in done.stdout + done.stderr
    status = flaremo.json("status", **LOGGED_OUT)
    assert (status["account"]["name"], status["token"]["name"]) == (owner.username, "laptop")


def test_a_denied_code_saves_nothing(flaremo, relay, owner):
    assert "denied" in answer_in_browser(flaremo, relay, owner, approve=False).stderr
    assert not (flaremo.home / "credentials").exists()


@pytest.mark.parametrize("flags", [["--paste"], []])
def test_a_token_can_be_piped_in(flaremo, relay, owner, flags):
    done = flaremo("login", "--url", relay.url, *flags, input=f"Your new token:\r\n{owner.token}\r\n", **LOGGED_OUT)

    assert owner.username in done.stdout
    assert owner.token not in done.stdout + done.stderr
    flaremo("lens", **LOGGED_OUT)


def test_a_wrong_token_leaves_the_earlier_login_in_place(flaremo):
    flaremo("login", "--from-env")

    flaremo("login", "--paste", input="flaremo_pat_wrong", exits=1, **LOGGED_OUT)

    flaremo("lens", **LOGGED_OUT)


def test_login_warns_when_the_environment_will_override_it(flaremo, owner):
    assert "FLAREMO_PAT is set" in flaremo("login", "--paste", input=owner.token, FLAREMO_PAT="old").stderr
