"""Installed hooks after an upgrade, in a container, and committed to a repository."""

import json
import shutil
import sys

import pytest

from flaremo_cli import harnesses
from flaremo_cli.install import launcher
from flaremo_cli.install.hook_commands import is_our_command
from tests.hooks.payloads import ClaudeCode, Codex, tool
from tests.support.stack import ROOT

RULES = json.dumps({"format": 1, "rules": [{"content": "No force", "guards": [{"command": "git push --force"}]}]})


@pytest.fixture
def guarded(machine):
    machine.write("shop app/.flaremo-rules.json", RULES)
    return machine


def fire(machine, settings, event, **variables):
    """The reply of the command in a settings file, run as Claude Code would."""
    command = json.loads((machine.home / settings).read_text())["hooks"][event][0]["hooks"][0]["command"]
    payload = {"session_id": "one", "cwd": str(machine.repository)} | tool("Bash", command="git push --force")
    done = machine.run(command, json.dumps(payload).encode(), **variables)
    assert done.returncode == 0
    return json.dumps(json.loads(done.stdout), ensure_ascii=False)


@pytest.mark.parametrize("gone", [sys.executable, str(ROOT)], ids=["python", "package"])
def test_guards_act_when_what_init_named_is_upgraded_away(gone, guarded):
    guarded.flaremo("init", "--harness", "claude-code")
    script = guarded.home / ".flaremo/bin/flaremo"
    script.write_text(script.read_text().replace(f"={gone}\n", "=/upgraded/away\n"))
    (guarded.home / "bin").mkdir()
    (guarded.home / "bin/python3").symlink_to(sys.executable)
    guarded.environment["PATH"] = f"{guarded.home}/bin:/usr/bin:/bin"

    assert "No force" in fire(guarded, ".claude/settings.json", "PreToolUse")
    assert "flaremo init" in fire(guarded, ".claude/settings.json", "SessionStart")


@pytest.mark.parametrize("event", ["cursor session-start", "hermes pre-llm-call", "antigravity pre-invocation"])
def test_a_launcher_that_can_start_nothing_has_the_model_say_so(event, machine):
    machine.flaremo("init", "--harness", "cursor")
    script = machine.home / ".flaremo/bin/flaremo"
    script.write_text(script.read_text().replace(f"={ROOT}\n", "=/upgraded/away\n"))
    script.with_name("flaremo.pyz").unlink()

    reply = machine.run([script, "hook", *event.split()]).stdout

    assert "systemMessage" not in json.loads(reply)
    assert "no guard acts" in reply


def test_settings_shared_with_a_container_act_there_or_say_that_they_cannot(guarded, tmp_path):
    guarded.flaremo("init", "--harness", "claude-code")
    shutil.rmtree(guarded.home / ".flaremo")  # The container has only the agent's settings.
    hooks = json.loads((guarded.home / ".claude/settings.json").read_text())["hooks"]
    container = {"HOME": str(tmp_path / "container"), "CLAUDE_CONFIG_DIR": str(guarded.home / ".claude")}

    assert "no guard acts" in fire(guarded, ".claude/settings.json", "SessionStart", **container)
    guarded.flaremo("init", "--harness", "claude-code", **container)

    assert "No force" in fire(guarded, ".claude/settings.json", "PreToolUse", **container)
    assert json.loads((guarded.home / ".claude/settings.json").read_text())["hooks"] == hooks


def test_hooks_of_an_earlier_release_are_reported_in_each_conversation_until_init_is_run(machine):
    machine.flaremo("init", "--harness", "claude-code")
    settings = json.loads((machine.home / ".claude/settings.json").read_text())
    settings["hooks"]["PreToolUse"][0]["matcher"] = "Bash|Write|Edit"
    machine.write(".claude/settings.json", json.dumps(settings))

    for agent in (ClaudeCode(machine), ClaudeCode(machine)):
        agent.start()
        assert "earlier release" in json.loads(agent.output)["systemMessage"]
    machine.flaremo("init", "--harness", "claude-code")
    agent = ClaudeCode(machine)
    agent.start()

    assert "earlier release" not in agent.output


def test_a_codex_hook_that_init_changed_needs_approving_again(machine):
    machine.flaremo("init", "--harness", "codex")
    hooks = json.loads((machine.home / ".codex/hooks.json").read_text())
    hooks["hooks"]["PreToolUse"][0]["matcher"] = "Bash|apply_patch"
    plain = hooks["hooks"]["Stop"][0]["hooks"][0]
    plain["command"] = plain["command"].partition(" || ")[0]
    path = machine.write(".codex/hooks.json", json.dumps(hooks))
    names = "session_start user_prompt_submit pre_tool_use post_tool_use subagent_start stop session_end"
    approvals = "".join(f'[hooks.state."{path}:{name}:0:0"]\ntrusted_hash = "{name}"\n' for name in names.split())
    machine.write(".codex/config.toml", approvals)

    assert "approve FlareMo's for PreToolUse." in machine.flaremo("init").stdout
    agent = Codex(machine)
    agent.start()
    assert "/hooks" in json.loads(agent.output)["systemMessage"]
    machine.write(".codex/config.toml", approvals.replace('"pre_tool_use"', '"new"'))
    assert "/hooks" not in machine.flaremo("init").stdout


@pytest.mark.parametrize(("name", "start"), [("codex", '& "'), ("gemini", '& "'), ("claude-code", '"')])
def test_on_windows_a_quoted_launcher_is_called_as_the_agents_shell_needs(name, start, monkeypatch, tmp_path):
    harness = harnesses.load(name)
    monkeypatch.setenv("FLAREMO_HOME", str(tmp_path / "Ann Lee"))
    monkeypatch.setattr(launcher, "_WINDOWS", True)
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", "win32")
        command = harness.command("stop")

    assert command == f'{start}{tmp_path}/Ann Lee/bin/flaremo.cmd" hook {name} stop'
    assert is_our_command(command)


def test_committed_hooks_are_silent_without_flaremo_act_without_a_login_and_give_way_to_ones_own(guarded):
    committed = "shop app/.claude/settings.json"
    assert guarded.flaremo("init", "--repo").returncode == 0
    assert guarded.files() == {}
    assert str(guarded.home.name) not in (guarded.home / committed).read_text()
    assert fire(guarded, committed, "PreToolUse") == "{}"

    guarded.flaremo("init", "--harness", "pi")
    assert "No force" in fire(guarded, committed, "PreToolUse")
    assert fire(guarded, committed, "SessionStart") == "{}"

    guarded.flaremo("init", "--harness", "claude-code")
    assert fire(guarded, committed, "PreToolUse") == "{}"


def test_committed_hooks_are_added_once_and_removed_without_a_trace(machine):
    theirs = machine.write("shop app/.claude/settings.json", '{\r\n  "model": "opus"\r\n}\r\n')
    before = theirs.read_bytes()
    machine.flaremo("init", "--repo")

    assert machine.flaremo("init", "--repo").stdout.count("already set up") == 5
    machine.flaremo("uninstall", "--repo")
    assert theirs.read_bytes() == before
    assert sorted(path.name for path in machine.repository.iterdir()) == [".claude", ".git"]


def test_committed_hooks_are_not_written_through_a_link_or_for_an_agent_that_reads_none(machine):
    (machine.home / "elsewhere").mkdir()
    (machine.repository / ".claude").symlink_to(machine.home / "elsewhere")

    assert "isn't this repository's own" in machine.flaremo("init", "--repo").stderr
    assert machine.files() == {"elsewhere": False}
    assert "claude-code, codex" in machine.flaremo("init", "--repo", "--harness", "hermes").stderr
