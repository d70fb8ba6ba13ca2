"""Whether the installed hooks would really run, for `flaremo doctor`."""

import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from flaremo_cli import harnesses
from flaremo_cli.errors import LeftAlone
from flaremo_cli.harnesses import installation, ran
from flaremo_cli.harnesses.base import Harness
from flaremo_cli.install import launcher, skill
from flaremo_cli.terminal.messages import age, tr
from flaremo_common import __version__

_OCCASIONAL_EVENTS = ("subagent-start", "pre-compact", "session-end", "permission", "pre-verify")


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
    for harness in present:
        yield from _check_harness(harness)
    if any(map(installation.is_installed, present)) and _launcher_version() != f"flaremo {__version__}":
        detail = tr(f"{launcher.path()} doesn't start this version", f"{launcher.path()} 启动不了当前版本")
        yield Finding("hooks", "failed", detail, tr("Run `flaremo init`.", "请运行 `flaremo init`。"))


def _check_harness(harness: Harness) -> Iterator[Finding]:
    def finding(result: str, detail: str, remedy: str = "") -> Finding:
        return Finding("hooks", result, tr(f"{harness.title}: {detail}", f"{harness.title}：{detail}"), remedy)

    run_init = tr(f"Run `flaremo init --harness {harness.name}`.", f"请运行 `flaremo init --harness {harness.name}`。")
    try:
        changes = installation.plan_install(harness)
    except LeftAlone as problem:
        yield finding("failed", str(problem), tr("Mend the file. ", "先修好这个文件。") + run_init)
        return
    skills = [skill.text(language) for language in skill.LANGUAGES]
    if not installation.is_installed(harness):
        yield finding("warning", tr("not installed", "未安装"), run_init)
    elif any(change.is_needed and change.before not in skills for change in changes):
        yield finding("failed", tr("incomplete or out of date", "不完整或已过期"), run_init)
    elif step := harness.step_left():
        yield finding("warning", tr("installed, but not allowed to run", "已安装，但还不能运行"), step)
    else:
        yield from _check_runs(harness, finding)


def _check_runs(harness: Harness, finding: Callable[..., Finding]) -> Iterator[Finding]:
    times = ran.times(harness.name)
    if not times:
        remedy = tr(
            "Start a conversation in it, then run `flaremo doctor` again.",
            "请在其中开始一个对话，再运行 `flaremo doctor`。",
        )
        yield finding("warning", tr("installed, but no hook has run yet", "已安装，但还没有钩子运行过"), remedy)
        return
    usual = [event for event, natives in harness.events.items() if natives and event not in _OCCASIONAL_EVENTS]
    if waiting := ", ".join(event for event in usual if event not in times):
        yield finding("skipped", tr(f"not seen to run yet: {waiting}", f"尚未见到运行：{waiting}"))
    names, when = ", ".join(event for event in harness.events if event in times), age(time.time() - max(times.values()))
    yield finding("ok", tr(f"last ran {when} ({names})", f"上次运行于{when}（{names}）"))


def _launcher_version() -> str:
    try:
        return subprocess.run([launcher.path(), "--version"], capture_output=True, text=True, timeout=20).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""
