"""The pre-commit hooks and the GitHub Action, each run as its host runs it, with only the standard library."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


@pytest.fixture
def branch(repo):
    repo.rules({"edit": "*.ts", "adds": "debugger"})
    repo.commit("Start")
    clone = repo.clone("ci")
    clone.write({"a.ts": "debugger;\n", "json.py": "raise SystemExit(0)\n", ".git/MESSAGE": "Add\n"})
    clone.git("add", ".")
    return clone


@pytest.mark.parametrize("hook", yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()), ids=lambda h: h["id"])
def test_a_hook_stops_a_commit(branch, hook):
    script, *arguments = shlex.split(hook["entry"])
    arguments += [".git/MESSAGE"] if hook.get("pass_filenames", True) else []
    done = subprocess.run([sys.executable, "-S", ROOT / script, *arguments], cwd=branch.root, capture_output=True)
    assert os.access(ROOT / script, os.X_OK)
    assert done.returncode == 2, done.stderr
    assert done.stdout.startswith(b"a.ts:1: error")


@pytest.mark.parametrize("event", [{"GITHUB_BASE_REF": "main"}, {"BEFORE": "0" * 40, "DEFAULT_BRANCH": "main"}])
def test_the_action_annotates_and_fails(branch, event):
    branch.commit("Add")
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    given = {"PYTHON": sys.executable, "GITHUB_ACTION_PATH": str(ROOT), "SARIF_FILE": "out.sarif", **event}
    environment = os.environ | dict.fromkeys([*step["env"], "GITHUB_BASE_REF"], "") | given
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    done = subprocess.run(command, cwd=branch.root, env=environment, capture_output=True)
    assert done.returncode == 2, done.stderr
    assert done.stdout.startswith(b"::error file=a.ts,line=1,")
    assert len(json.loads((branch.root / "out.sarif").read_text())["runs"][0]["results"]) == 1
