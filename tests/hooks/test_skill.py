import re

import pytest
import yaml

from flaremo_cli.terminal.messages import NO_MEMORY, OFFLINE, PROPOSED
from flaremo_common.lens import OPENING


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_command_that_the_installed_skill_shows_runs(machine, person, language):
    machine.write("shop app/README.md", "# Shop\nRuns on Linux and macOS.\n")
    machine.flaremo("init", "--harness", "claude-code", FLAREMO_LANG=language)
    text = (machine.home / ".claude/skills/flaremo/SKILL.md").read_text()
    scripts = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    commands = scripts.replace("\\\n", "").splitlines()

    for command in commands:
        done = machine.run(command, PATH=f"{machine.home}/.flaremo/bin:/usr/bin:/bin")

        is_proposal = any(flag in command for flag in ("--guess", "--guard", "--command"))
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        assert (PROPOSED in done.stdout + done.stderr) == is_proposal, command
    shown = {command.split()[1] for command in commands}
    assert shown == {"lens", "recall", "remember", "history", "forget", "checkpoint", "status", "guard"}
    assert all(fixed in text for fixed in (OPENING, PROPOSED, OFFLINE, NO_MEMORY))
    front_matter = yaml.safe_load(text.split("---")[1])
    assert front_matter["name"] == "flaremo"
    assert len(front_matter["description"]) <= 1024
    assert ("## 何时查" in text) == (language == "zh")
