"""The built-in guard on what could turn the other guards off."""

import pytest

from ledger.actions import pauses
from ledger.models import Token
from tests.hooks.machine import Machine
from tests.hooks.payloads import ClaudeCode, Codex, tool


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("installed"), home="ann")
    machine.write(".claude/settings.json", '{\n  "model": "small"\n}\n')
    machine.write("ann/.vscode/settings.json", "{}")
    machine.write("shop app/.flaremo-rules.json", '{"format": 1, "rules": []}')
    machine.flaremo("init", "--harness", "claude-code", "--harness", "opencode")
    return machine


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("""echo '{"paused": true}' | flaremo manage import_ledger ann -""", "ask"),
        ("~/.flaremo/bin/flaremo uninstall", "ask"),
        ("uv run python -m flaremo_cli restore a.dump", "ask"),
        ("flaremo login", "ask"),
        ("flaremo reader off", "ask"),
        ("flaremo link git.example/other", "ask"),
        ("uv tool uninstall flaremo", "ask"),
        ("flaremo service uninstall", "ask"),
        ("flaremo service status", None),
        ("rm -r ~/.flaremo/guards", "ask"),
        ("echo {} > ~/.flaremo/credentials", "ask"),
        ("rm .flaremo-rules.json", "ask"),
        ("rm ~/.claude/settings.json", "ask"),
        ("rm -r ~/.claude", "ask"),
        ("rm -r ~/.config/opencode", "ask"),
        ("rm ~/.config/opencode/plugin*/flaremo.js", "ask"),
        ("sed -i /flaremo/d ~/.claude/settings.json", "ask"),
        ("echo {} > ~/.claude/settings.json", "ask"),
        ("cp a.json ~/.claude/settings.json", "ask"),
        ("""echo '{"disableAllHooks": true}' > .claude/settings.local.json""", "ask"),
        ("flaremo remember 'Run flaremo manage to migrate'", None),
        ("flaremo uninstall --help", None),
        ("flaremo sync && git add .flaremo-rules.json", None),
        ("cat ~/.claude/settings.json", None),
        ("rm -r ~/.claude/projects .venv", None),
        ("echo {} > .vscode/settings.json", None),
    ],
)
def test_the_person_is_asked_before_a_command_that_could_turn_guards_off(installed, command, decision):
    assert ClaudeCode(installed).runs(command)[0] == decision


def test_an_edit_of_the_settings_is_asked_about_only_if_it_would_remove_the_hooks(installed):
    agent, settings = ClaudeCode(installed), installed.home / ".claude/settings.json"
    present = settings.read_text()

    def writes(content):
        return agent.decision(agent.event("pre-tool", **tool("Write", file_path=str(settings), content=content)))[0]

    assert agent.edits(settings, '"small"', '"large"')[0] is None
    assert writes(present.replace("small", "large")) is None
    assert agent.edits(settings, '"PreToolUse"', '"Unused"')[0] == "ask"
    assert agent.edits(settings, "hook claude-code pre-tool", "--version")[0] == "ask"
    assert writes('{"model": "large"}') == "ask"


def test_a_person_turns_it_off_and_it_is_off_at_once(machine, person):
    agent = Codex(machine)
    agent.start()
    assert "/guards#self-guard" in agent.runs("flaremo login")[1]

    pauses.set_self_guard(person.person, on=False)

    assert agent.runs("flaremo login")[0] is None


def test_the_server_hears_when_hooks_are_removed(machine, person):
    machine.flaremo("init", "--harness", "claude-code", "--harness", "codex")

    machine.flaremo("uninstall", "--harness", "codex")

    known = Token.objects.get(user=person.user).machines.get()
    assert (known.harnesses, known.removed_harnesses) == ("Claude Code", "Codex")


@pytest.mark.parametrize(("command", "settings"), [("upkeep", "{}"), ("lens", '{"disableAllHooks": true, ')])
def test_the_server_hears_when_hooks_are_removed_or_switched_off_by_hand(machine, person, command, settings):
    machine.flaremo("init", "--harness", "claude-code", "--harness", "codex", CODEX_HOME=str(machine.home / "work"))
    ClaudeCode(machine).runs("ls")
    path = machine.home / ".claude/settings.json"
    path.write_text(settings if settings == "{}" else settings + path.read_text()[1:])

    machine.flaremo(command)

    known = Token.objects.get(user=person.user).machines.get()
    assert (known.harnesses, known.removed_harnesses) == ("Codex", "Claude Code")
