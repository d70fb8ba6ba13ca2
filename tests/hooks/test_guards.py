"""`pre-tool` in each harness's own payloads, and `flaremo guard`."""

import json
import subprocess

import pytest

from flaremo_common.lens import CLOSING
from ledger.models import Fact, Firing
from tests.hooks.payloads import SPEAKERS, Antigravity, ClaudeCode, Codex, Copilot, Cursor, Pi, ZCode, tool
from tests.support.ledger import Account, fake_token
from tests.support.stack import free_port, wait_for

NOTHING = (None, "")


@pytest.fixture
def rule(machine, person):
    guards = ({"command": "git push --force|-f"}, {"edit": "src/**/*.ts", "adds": "@ts-ignore"})
    return person.locks(f"Never force-push or silence types{CLOSING}", "habits", machine.project, guards=guards)


def git(machine, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=machine.repository, env=machine.environment, check=True)


@pytest.mark.parametrize("harness", SPEAKERS)
def test_a_guarded_call_is_stopped_with_its_rule_and_any_other_is_left_alone(harness, machine, person, rule):
    person.confirms("发布前先问我", project=machine.project, guards=({"command": "npm publish", "action": "ask"},))
    agent, source = harness(machine), machine.repository / "src/cart.ts"
    agent.begin("Hello")

    decision, reason = agent.runs("make test && git push -f origin main")

    assert decision == "deny"
    assert "📌 [habits] Never force-push" in reason
    assert "ask the user" in reason
    assert CLOSING not in reason
    assert agent.runs("git push origin main") == NOTHING
    assert agent.edits(source, "let a", "let a // @ts-ignore")[0] == "deny"
    assert agent.edits(source, "let a", "let b") == NOTHING
    assert agent.runs("npm publish")[0] == (
        "ask" if harness in (ClaudeCode, ZCode, Antigravity, Pi, Copilot, Cursor) else "deny"
    )


def test_a_guarded_command_is_found_after_a_megabyte_of_data(machine, rule):
    agent = Codex(machine)
    agent.start()

    assert agent.runs(f"cat >rows.csv <<END\n{'1,' * 500_000}\nEND\ngit push -f")[0] == "deny"


def test_a_line_that_was_already_there_is_not_an_addition(machine, rule):
    agent, source = ClaudeCode(machine), machine.write("shop app/src/cart.ts", "// @ts-ignore\nlet a\n")
    agent.start()

    assert agent.edits(source, "// @ts-ignore\nlet a", "// @ts-ignore\nlet b") == NOTHING
    assert agent.event("pre-tool", **tool("Write", file_path=str(source), content="// @ts-ignore\nlet b")) == {}
    assert agent.edits(source, "// @ts-ignore", "// @ts-ignore\nlet b\n// @ts-ignore")[0] == "deny"


def test_a_reminding_guard_stops_each_conversation_and_subagent_once(machine, person):
    guard = {"command": "uv run", "unless": "--frozen", "action": "remind"}
    person.confirms("Tools run frozen", project=machine.project, guards=(guard,))
    first, second = Codex(machine), Codex(machine)
    first.start()

    assert first.runs("uv run --frozen pytest") == NOTHING
    assert "repeat the call" in first.runs("uv run pytest")[1]
    assert first.runs("uv run pytest") == NOTHING
    assert first.runs("uv run pytest", agent_id="child")[0] == "deny"
    assert second.runs("uv run pytest")[0] == "deny"


def test_guards_change_with_the_next_prompt_and_hold_offline_for_their_account_only(machine, person, live):
    agent = Codex(machine)
    agent.start()
    person.locks("Never force-push", project=machine.project, guards=({"command": "git push -f"},))
    assert agent.runs("git push -f") == NOTHING

    agent.prompt("Go on.")
    machine.environment["FLAREMO_TIMEOUT"] = "0.000001"

    assert agent.runs("git push -f")[0] == "deny"
    machine.connect(live.url, Account().token)
    assert agent.runs("git push -f") == NOTHING


def test_guards_stay_while_the_server_is_away(machine, person, rule, proxy):
    machine.connect(proxy.url, person.token)
    agent = Codex(machine)
    agent.start()
    proxy.go_down()

    agent.begin("Go on.")

    assert agent.runs("git push -f")[0] == "deny"
    assert "deny" in machine.flaremo("guard", "test", "git push -f").stdout


def test_guards_follow_the_agent_into_subfolders_worktrees_and_scratch_folders(machine, person, rule):
    person.locks("不要直接提交到 main", project=machine.project, guards=({"command": "git commit", "branch": "main"},))
    person.locks("Never install packages", project="", guards=({"command": "apt install"},))
    git(machine, "checkout", "-qb", "main")
    git(machine, "commit", "-qm", "Start", "--allow-empty")
    worktree, other = machine.repository / ".worktrees/spike", machine.home / "other"
    git(machine, "worktree", "add", "-q", worktree)
    git(machine, "init", "-q", other)
    agent = ClaudeCode(machine)
    agent.start()

    assert agent.edits(worktree / "src/cart.ts", "", "@ts-ignore")[0] == "deny"
    for folder, command, decision in [
        (machine.write("shop app/docs/a", "").parent, "git commit -m x", "deny"),
        (worktree, "git commit -m x", None),
        (worktree, "git push -f", "deny"),
        (machine.home, "git -C 'shop app' commit -m x", "deny"),
        (other, "git push -f", None),
        (other, "apt install jq", "deny"),
    ]:
        agent.cwd = str(folder)
        assert agent.runs(command)[0] == decision, (folder, command)


def test_a_firing_is_reported_masked(machine, rule):
    agent, token = Codex(machine), fake_token()
    agent.start()

    agent.runs(f"GH_TOKEN={token} git push -f # " + "x " * 2000)

    assert token not in machine.own_files()
    wait_for(lambda: Firing.objects.filter(call__startswith="GH_TOKEN=[REDACTED] git push -f").exists(), "the firing")


@pytest.mark.parametrize(
    ("flags", "meaning", "call"),
    [
        (["--guard-command", "git push --force|-f"], "from running `git push --force`", ["git push -f origin"]),
        (["--guard-edit", "src/generated/**"], "from changing `src/generated/**`", ["--edit", "src/generated/a.ts"]),
    ],
    ids=["command", "edit"],
)
def test_a_statement_with_a_guard_is_a_proposal_that_says_what_it_would_stop(machine, person, flags, meaning, call):
    proposed = machine.flaremo("remember", "History and generated code are shared", *flags)

    assert "审核箱" in proposed.stdout
    assert meaning in proposed.stdout
    assert "would run" in machine.flaremo("guard", "test", *call).stdout
    person.accepts(Fact.objects.get(scope=person.scope(machine.project), state="pending"))
    assert "it would be stopped" in machine.flaremo("guard", "test", *call).stdout


def test_every_field_of_a_guard_has_a_flag(machine, person):
    person.locks("Tools and types are strict", "strict", machine.project)
    guards = [
        {"command": "uv run", "unless": "--frozen", "branch": "main", "action": "remind"},
        {"edit": "**/*.ts", "adds": "@ts-ignore", "action": "ask"},
    ]
    for guard in guards:
        machine.flaremo("guard", "--key", "strict", *(f"--{name}={value}" for name, value in guard.items()))
    person.accepts(Fact.objects.get(scope=person.scope(machine.project), state="pending"))

    def action(*call):
        return json.loads(machine.flaremo("guard", "test", *call, "--json").stdout)["action"]

    assert [action(line, "--branch=main") for line in ("uv run a", "uv run --frozen a")] == ["remind", None]
    assert [action("--edit=a.ts", f"--adds={text}") for text in ("// @ts-ignore", "// fine")] == ["ask", None]


def test_an_agent_proposes_a_guard_and_it_acts_once_the_person_accepts(machine, person):
    person.locks("Never skip the hooks", "git.hooks", machine.project)
    assert "No guard is in force" in machine.flaremo("guard").stdout

    proposed = machine.flaremo("guard", "--key", "git.hooks", "--command", "git commit --no-verify|-n")

    assert "审核箱" in proposed.stdout
    assert "from running `git commit --no-verify`" in proposed.stdout
    assert "would run" in machine.flaremo("guard", "test", "git commit -nm x").stdout
    person.accepts(Fact.objects.get(scope=person.scope(machine.project), state="pending"))
    assert json.loads(machine.flaremo("guard", "test", "git commit -nm x", "--json").stdout)["action"] == "deny"
    assert "📌 [git.hooks] Never skip the hooks" in machine.flaremo("guard").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--key", "a", "--command", "^git .*"], "regular expression"),
        (["--key", "a", "--edit", "web/** api/**"], "takes one pattern"),
        (["--command", "git push"], "Name one rule"),
        (["--key", "a"], "exactly one of `command`"),
        (["test"], "Give a command"),
    ],
)
def test_a_bad_guard_is_refused_with_the_reason(arguments, cause, machine):
    machine.connect(f"http://127.0.0.1:{free_port()}", "a-token")

    done = machine.flaremo("guard", *arguments)

    assert done.returncode == 1
    assert cause in done.stderr
