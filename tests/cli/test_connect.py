import os
import pty
import subprocess

import pytest

from ledger.actions import accounts
from ledger.models import Fact
from tests.cli.support import repository
from tests.support.stack import FLAREMO, clean_environment
from tests.web.support import Visitor, words

STATEMENT = "The orders service stores prices as whole cents in PostgreSQL."


@pytest.mark.parametrize(("typed", "seeds"), [("\n", True), ("n\n", False)])
def test_one_command_logs_in_installs_the_hooks_and_offers_to_seed(flaremo, relay, owner, typed, seeds):
    repository(flaremo.work, "https://example.com/acme/orders.git")
    (flaremo.work / "AGENTS.md").write_text(f"# Notes\n\n- {STATEMENT}\n")
    keyboard, terminal = pty.openpty()
    home = flaremo.home.parent
    command = [*FLAREMO, "connect", "--url", relay.url, "--no-browser", "--harness", "claude-code"]
    env = clean_environment(HOME=home, FLAREMO_HOME=flaremo.home, FLAREMO_LANG="en")
    with subprocess.Popen(command, env=env, cwd=flaremo.work, stdin=terminal, stdout=subprocess.PIPE, text=True) as run:
        assert "/device" in run.stdout.readline()
        accounts.answer_login(owner.person, run.stdout.readline().split()[-1], approve=True)
        os.write(keyboard, typed.encode())
        said = run.stdout.read()
    for end in (keyboard, terminal):
        os.close(end)

    assert run.returncode == 0
    assert "Learn from AGENTS.md? [Y/n]" in said
    assert "pre-tool" in (home / ".claude/settings.json").read_text()
    assert Fact.objects.filter(user=owner.user, content=STATEMENT).exists() == seeds
    page = Visitor(owner).get("/memory")
    assert page.text.count('class="done"') == 2 + seeds
    assert "Hooks are installed in Claude Code" in words(page)


def test_a_second_run_keeps_the_login_and_seeds_nothing_unasked(flaremo, relay, owner):
    repository(flaremo.work)
    (flaremo.work / "AGENTS.md").write_text(f"- {STATEMENT}\n")

    said = flaremo("connect", "--harness", "codex").stdout

    assert "Already logged in" in said
    assert "flaremo seed" in said
    assert "Your teammates in a project see what is learned there" in said
    assert not relay.seen("device")
    assert not relay.seen("seed")
