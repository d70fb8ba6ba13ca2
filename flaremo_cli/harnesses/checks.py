"""Whether the installed hooks would really run, for `flaremo doctor`."""

import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass

from flaremo_cli import __version__, harnesses
from flaremo_cli.harnesses import installation
from flaremo_cli.harnesses.base import Harness
from flaremo_cli.hooks import state
from flaremo_cli.install import launcher, skill
from flaremo_cli.install.edits import LeftAlone
from flaremo_cli.terminal.messages import age, tr


@dataclass
class Finding:
    check: str
    result: str  # ok, warning, failed or skipped
    detail: str
    remedy: str = ""


def check_hooks() -> Iterator[Finding]:
    present = [harness for harness in harnesses.every() if harness.is_present()]
    if not present:
        remedy = tr("Install one, then run `flaremo init`.", "请先安装，再运行 `flaremo init`。")
        yield Finding("hooks", "warning", tr("no coding agent was found", "没有找到编程 Agent"), remedy)
    yield from map(_check_harness, present)
    if any(map(installation.is_installed, present)) and _launcher_version() != f"flaremo {__version__}":
        detail = tr(f"{launcher.path()} doesn't start this version", f"{launcher.path()} 启动不了当前版本")
        yield Finding("hooks", "failed", detail, tr("Run `flaremo init`.", "请运行 `flaremo init`。"))


def _check_harness(harness: Harness) -> Finding:
    def finding(result: str, detail: str, remedy: str = "") -> Finding:
        return Finding("hooks", result, tr(f"{harness.title}: {detail}", f"{harness.title}：{detail}"), remedy)

    run_init = tr(f"Run `flaremo init --harness {harness.name}`.", f"请运行 `flaremo init --harness {harness.name}`。")
    try:
        changes = installation.plan_install(harness)
    except LeftAlone as problem:
        return finding("failed", str(problem), tr("Mend the file. ", "先修好这个文件。") + run_init)
    if not installation.is_installed(harness):
        return finding("warning", tr("not installed", "未安装"), run_init)
    skills = [skill.text(language) for language in skill.LANGUAGES]
    if any(change.is_needed and change.before not in skills for change in changes):
        return finding("failed", tr("incomplete or out of date", "不完整或已过期"), run_init)
    if step := harness.step_left():
        return finding("warning", tr("installed, but not allowed to run", "已安装，但还不能运行"), step)
    if used := state.last_used(harness.name):
        return finding("ok", tr(f"last ran {age(time.time() - used)}", f"上次运行于{age(time.time() - used)}"))
    return finding("ok", tr("installed; hasn't run yet", "已安装，尚未运行过"))


def _launcher_version() -> str:
    try:
        return subprocess.run([launcher.path(), "--version"], capture_output=True, text=True, timeout=20).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""
