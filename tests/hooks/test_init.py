import codecs
import json
import re
import stat
import sys

import pytest
import yaml

from flaremo_cli.install import bundle
from flaremo_cli.main import COMMANDS

THEIRS = {"hooks": [{"type": "command", "command": "notify-send done"}]}
SETTINGS = {
    ".claude/settings.json": json.dumps(
        {"permissions": {"allow": ["Bash(flaremo recall:*)"]}, "hooks": {"Stop": [THEIRS]}}, indent=4
    ),
    ".codex/hooks.json": json.dumps({"hooks": {"SessionStart": [THEIRS]}}),
    ".codex/config.toml": '# Mine.\nmodel = "m"\n',
    ".zcode/cli/config.json": '{\r\n\t"theme": "dark"\r\n}\r\n',
    ".gemini/config/hooks.json": "",
    ".pi/agent/settings.json": "{}",
    ".cursor/hooks.json": json.dumps({"version": 1, "hooks": {"stop": THEIRS["hooks"]}}),
    ".config/opencode/opencode.json": "{}",
    ".gemini/settings.json": '{"theme": "dark"}',
    ".copilot/config.json": "{}",
    ".hermes/config.yaml": "# 我的配置\nmodel: m  # cheap\nhooks: {}\n".encode("gbk"),
}


@pytest.fixture
def used_machine(machine):
    for name, content in SETTINGS.items():
        machine.write(name, content)
    return machine


def read(machine, name):
    return json.loads((machine.home / name).read_bytes())


def test_installing_twice_beside_other_hooks_then_uninstalling_leaves_every_file_as_it_was(used_machine):
    machine, before = used_machine, used_machine.files()

    first = machine.flaremo("init")
    installed = machine.files()
    second = machine.flaremo("init")

    assert (first.returncode, second.returncode) == (0, 0), first.stderr
    assert second.stdout.count("already set up") == 10
    assert machine.files() == installed
    assert read(machine, ".claude/settings.json")["hooks"]["Stop"][0] == THEIRS
    assert read(machine, ".zcode/cli/config.json")["hooks"]["enabled"] is True
    skills = {name.removesuffix("/skills/flaremo/SKILL.md") for name in installed if name.endswith("SKILL.md")}
    assert skills == {".claude", ".agents", ".gemini/config", ".hermes"}
    for promise in ("Capture is on", "flaremo capture off --project", "/hooks", "answer yes", "flaremo login"):
        assert promise in first.stdout

    assert machine.flaremo("uninstall").returncode == 0
    assert machine.files() == before
    assert list((machine.home / ".flaremo/bin").iterdir()) == []


def test_the_installed_commands_run_from_a_zipapp_that_was_then_deleted(machine):
    download = machine.write("My Downloads/flaremo.pyz", bundle.build())
    assert machine.run([sys.executable, "-I", "-S", download, "init", "--harness", "all"]).returncode == 0
    download.unlink()
    machine.write("shop app/json.py", "raise SystemExit('the repository was imported')")

    commands = [
        read(machine, ".claude/settings.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"],
        read(machine, ".codex/hooks.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"],
        read(machine, ".zcode/cli/config.json")["hooks"]["events"]["SessionStart"][0]["hooks"][0]["command"],
        read(machine, ".gemini/config/hooks.json")["flaremo"]["PreInvocation"][0]["command"],
        yaml.safe_load((machine.home / ".hermes/config.yaml").read_text())["hooks"]["pre_llm_call"][0]["command"],
    ]
    for command in commands:
        assert "【FlareMo 记忆】" in machine.run(command, b"{}", HOME="/nowhere").stdout
    assert "before_agent_start" in (machine.home / ".pi/agent/extensions/flaremo.js").read_text()

    assert machine.run([machine.home / ".flaremo/bin/flaremo", "uninstall"]).returncode == 0
    assert machine.files() == {"My Downloads": False}


def test_a_hook_stays_harmless_when_the_installed_copy_is_gone(machine):
    download = machine.write("flaremo.pyz", bundle.build())
    machine.run([sys.executable, download, "init", "--harness", "codex"])
    (machine.home / ".flaremo/bin/flaremo.pyz").unlink()

    done = machine.run(read(machine, ".codex/hooks.json")["hooks"]["Stop"][0]["hooks"][0]["command"])

    assert (done.returncode, done.stdout) == (0, "{}\n")
    assert "flaremo init" in done.stderr
    launcher = [machine.home / ".flaremo/bin/flaremo", "hook"]
    assert "no guard acts" in json.loads(machine.run([*launcher, "codex", "session-start"]).stdout)["systemMessage"]
    machine.write(".flaremo/bin/flaremo.pyz", "damaged")
    done = machine.run([*launcher, "antigravity", "pre-tool"])
    assert (done.returncode, done.stdout) == (0, "")


def test_an_upgrade_keeps_the_approved_hooks_and_names_the_new_ones(machine):
    machine.flaremo("init", "--harness", "codex")
    released = ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"]
    hooks = {event: read(machine, ".codex/hooks.json")["hooks"][event] for event in released}
    path = machine.write(".codex/hooks.json", json.dumps({"hooks": hooks}))
    approvals = (f"{path}:{name}:0:0" for name in ("session_start", "user_prompt_submit", "stop", "session_end"))
    machine.write(".codex/config.toml", "".join(f'[hooks.state."{name}"]\ntrusted_hash = "x"\n' for name in approvals))

    done = machine.flaremo("init")

    assert "approve FlareMo's for PreToolUse, PostToolUse, SubagentStart." in done.stdout
    assert hooks.items() < read(machine, ".codex/hooks.json")["hooks"].items()


def test_only_the_agents_own_commands_are_let_through(machine):
    machine.flaremo("init", "--harness", "claude-code", "codex", "gemini", "copilot")
    claude = read(machine, ".claude/settings.json")
    rules = [machine.files()[name].decode() for name in (".codex/rules/flaremo.rules", ".gemini/policies/flaremo.toml")]

    def copilot_allows(command):
        payload = json.dumps({"toolName": "bash", "toolInput": {"command": command}}).encode()
        return json.loads(machine.flaremo("hook", "copilot", "permission", stdin=payload).stdout) != {}

    for allowed in (str(claude["permissions"]), str(claude["sandbox"]["excludedCommands"]), *rules):
        named = {name for name in COMMANDS if re.search(rf'(flaremo |"){name}[:"]', allowed)}
        assert named == {"lens", "recall", "remember", "checkpoint", "history", "forget", "status", "guard"}
    assert copilot_allows("flaremo remember '主库是 $HOME; x' --key db.engine")
    for command in (
        "flaremo login",
        "flaremo lens; ls",
        'flaremo recall "$(ls)"',
        "flaremo lens\nls",
        "flaremo lens >a",
    ):
        assert not copilot_allows(command)


def test_the_profile_that_hermes_has_active_is_set_up(machine):
    machine.write(".hermes/active_profile", "work\n")
    profile = machine.write(".hermes/profiles/work/config.yaml", "model: m\n")

    machine.flaremo("init")

    assert "pre_tool_call" in yaml.safe_load(profile.read_text())["hooks"]
    assert not (machine.home / ".hermes/config.yaml").exists()


def test_a_dry_run_names_the_files_and_writes_nothing(used_machine):
    before = used_machine.files()

    done = used_machine.flaremo("init", "--dry-run", "--no-capture", "--harness", "claude-code,codex", "pi")

    assert f"would change {used_machine.home}/.claude/settings.json" in done.stdout
    assert "Hermes" not in done.stdout
    assert used_machine.files() == before
    assert not (used_machine.home / ".flaremo").exists()


def test_a_malformed_file_is_reported_and_left_alone_while_the_other_agents_are_set_up(used_machine):
    broken = {
        ".claude/settings.json": b'{"hooks": {,}',
        ".hermes/config.yaml": b"hooks: [oops\n",
        ".zcode/cli/config.json": "{}".encode("utf-16"),
        ".pi/agent/extensions/flaremo.js": b"// Somebody's own extension",
    }
    for name, content in broken.items():
        used_machine.write(name, content)

    done = used_machine.flaremo("init")

    assert done.returncode == 1
    for name, content in broken.items():
        assert f"{name} was left alone" in done.stderr
        assert used_machine.files()[name] == content
    assert "Stop" in read(used_machine, ".codex/hooks.json")["hooks"]


def test_links_modes_and_byte_order_marks_survive(machine):
    original = codecs.BOM_UTF8 + b'{"model": "opus"}'
    target = machine.write("dotfiles/claude.json", original)
    target.chmod(0o640)
    link = machine.home / "elsewhere/settings.json"
    link.parent.mkdir()
    link.symlink_to(target)

    machine.flaremo("init", CLAUDE_CONFIG_DIR=str(link.parent))

    assert link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert target.read_bytes().startswith(original[:-1] + b', "hooks"')
    machine.flaremo("uninstall", CLAUDE_CONFIG_DIR=str(link.parent))
    assert link.read_bytes() == original


def test_a_read_only_file_is_left_alone(machine):
    machine.write(".claude/settings.json", "{}").chmod(0o444)

    assert "read-only" in machine.flaremo("init").stderr
    assert read(machine, ".claude/settings.json") == {}


def test_uninstalling_one_agent_keeps_later_edits_and_the_skill_that_another_reads(machine):
    machine.flaremo("init", "--harness", "codex", "pi")
    hooks = read(machine, ".codex/hooks.json")
    hooks["hooks"]["Stop"].append(THEIRS)
    machine.write(".codex/hooks.json", json.dumps(hooks))

    machine.flaremo("uninstall", "--harness", "codex")

    assert read(machine, ".codex/hooks.json") == {"hooks": {"Stop": [THEIRS]}}
    assert (machine.home / ".agents/skills/flaremo/SKILL.md").exists()
    assert (machine.home / ".flaremo/bin/flaremo").exists()


def test_the_launcher_stays_while_a_second_profile_uses_it(machine):
    work = {"CLAUDE_CONFIG_DIR": str(machine.home / "work profile")}
    machine.flaremo("init", "--harness", "claude-code", **work)

    machine.flaremo("uninstall", "--harness", "claude-code")
    assert (machine.home / ".flaremo/bin/flaremo").exists()
    machine.flaremo("uninstall", **work)
    assert not (machine.home / ".flaremo/bin/flaremo").exists()


def test_other_peoples_dormant_zcode_hooks_are_not_switched_on(machine):
    machine.write(".zcode/cli/config.json", json.dumps({"hooks": {"events": {"Stop": [THEIRS]}}}))

    assert '"enabled": true' in machine.flaremo("init").stdout
    assert "enabled" not in read(machine, ".zcode/cli/config.json")["hooks"]


def test_with_no_agent_or_an_unknown_one_the_names_are_listed(machine):
    for arguments in ([], ["--harness", "emacs"]):
        done = machine.flaremo("init", *arguments)
        assert done.returncode == 1
        assert "claude-code, codex" in done.stderr
