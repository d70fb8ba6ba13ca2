"""`flaremo doctor`: check everything between an agent and its memory, and say how to mend what is wrong."""

import argparse
import contextlib
import time
from collections.abc import Iterator
from datetime import datetime

from flaremo_cli.documents import synced
from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, AuthError, CliError
from flaremo_cli.guards import store
from flaremo_cli.harnesses import reporting
from flaremo_cli.harnesses.checks import Finding, check_hooks
from flaremo_cli.install import service
from flaremo_cli.local import config, files, sandbox
from flaremo_cli.memory import switches
from flaremo_cli.reader.checks import check_reader
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project, rules_file
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import print_json, tr
from flaremo_common import __version__
from flaremo_common.text import visible

MAX_CLOCK_ERROR_SECONDS = 60
EXPIRY_WARNING_SECONDS = 7 * 86400
_MARKS = {"ok": "✓", "warning": "!", "failed": "✗", "skipped": "-"}
_TITLES = {
    "server": "服务",
    "token": "令牌",
    "clock": "时钟",
    "project": "项目",
    "hooks": "钩子",
    "model": "模型",
    "worker": "后台",
    "reader": "阅读",
    "outbox": "队列",
}


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    here = project.detect(args.project)
    findings = [
        *_check_server(here),
        *check_hooks(),
        *_check_guards(here),
        *_check_switch(here),
        *_check_service(),
        *_check_outbox(),
    ]
    made = {finding.check for finding in findings}
    not_checked = tr("not checked: mend the above first", "未检查：请先解决上面的问题")
    findings += [Finding(check, "skipped", not_checked) for check in _TITLES if check not in made]
    findings.sort(key=lambda finding: list(_TITLES).index(finding.check))
    healthy = all(finding.result != "failed" for finding in findings)
    if args.json:
        print_json({"ok": healthy, "checks": [vars(finding) for finding in findings]})
    else:
        for finding in findings:
            title = tr(f"{finding.check:<8}", f"{_TITLES[finding.check]}    ")
            print(f"{_MARKS[finding.result]} {title} {visible(finding.detail)}")
            if finding.remedy:
                print(f"{'':11}→ {finding.remedy}")
    return EXIT_OK if healthy else EXIT_ERROR


def _check_server(here: project.Project) -> Iterator[Finding]:
    try:
        anonymous = Client(anonymous=True)
        health = anonymous.get("/healthz", expect=("status", "semantic"))
    except CliError as error:
        remedy = tr(
            "Start it with `flaremo serve`, or give the right address with `flaremo login --url URL` or FLAREMO_URL.",
            "用 `flaremo serve` 启动它，或用 `flaremo login --url 地址`、FLAREMO_URL 指定正确的地址。",
        )
        if sandbox.advice():
            remedy = tr("Run `flaremo doctor` in a terminal of your own.", "请在你自己的终端里运行 `flaremo doctor`。")
        yield Finding("server", "failed", str(error), remedy)
        return
    yield Finding("server", "ok", anonymous.config.url)
    yield _check_model(health["semantic"])
    try:
        status = Client().get("/api/v1/status", here.read_params(), expect=("account", "token", "time"))
    except CliError as error:
        remedy = tr(
            "Get a token with `flaremo login`. If FLAREMO_PAT is set, it is used instead of the saved one.",
            "用 `flaremo login` 取得令牌。设置了 FLAREMO_PAT 时，它优先于已保存的令牌。",
        )
        if error.code == "forbidden":
            remedy = tr(f"Use a token that covers {visible(here.key)}.", f"请改用可访问 {visible(here.key)} 的令牌。")
        yield Finding(
            "token" if isinstance(error, AuthError) or error.code == "forbidden" else "server",
            "failed",
            str(error),
            remedy,
        )
        return
    yield from (_check_token(status), _check_clock(status), _check_worker(status))
    yield _check_team(here, status.get("team", {}), anonymous.config.url) or _check_project(here, status)
    yield from _check_synced(here)
    with contextlib.suppress(CliError):  # An older server, which the next check names.
        yield Finding("reader", *check_reader(Client()))
    if status["version"] != __version__:
        detail = tr(
            f"version {status['version']}; this CLI is {__version__}",
            f"版本 {status['version']}，本机 CLI 为 {__version__}",
        )
        address = f"{anonymous.config.url}/flaremo.pyz"
        yield Finding(
            "server",
            "warning",
            detail,
            tr(f"Download {address} and run its `init`.", f"下载 {address} 并运行它的 `init`。"),
        )


def _check_token(status: dict) -> Finding:
    token = status["token"]
    detail = tr(
        f"{token['name']}, account {status['account']['name']}", f"{token['name']}，账号 {status['account']['name']}"
    )
    renew = tr("`flaremo login` gets a new one.", "可用 `flaremo login` 换一个。")
    if token["read_only"]:
        return Finding("token", "warning", detail + tr("; read-only, so nothing is saved", "；只读，无法写入"), renew)
    if token["expires_at"] and _seconds(token["expires_at"]) - _seconds(status["time"]) < EXPIRY_WARNING_SECONDS:
        day = token["expires_at"][:10]
        return Finding("token", "warning", detail + tr(f"; expires on {day}", f"；将于 {day} 过期"), renew)
    return Finding("token", "ok", detail)


def _check_clock(status: dict) -> Finding:
    error = abs(time.time() - _seconds(status["time"]))
    if error <= MAX_CLOCK_ERROR_SECONDS:
        return Finding("clock", "ok", tr("agrees with the server's", "与服务端一致"))
    return Finding(
        "clock",
        "warning",
        tr(f"{error:,.0f} s away from the server's", f"与服务端相差 {error:,.0f} 秒"),
        tr("Turn on network time (NTP) on both machines.", "请在两台机器上开启网络对时（NTP）。"),
    )


def _check_team(here: project.Project, team: dict, site: str) -> Finding | None:
    """What keeps this repository's memory from the team, if anything."""
    if (colleague := visible(team.get("ask") or "")) and team["shared"]:
        detail = tr(
            f"{here.key} is in an organisation whose rules you don't get", f"{here.key} 所属组织的规矩对你不生效"
        )
        remedy = tr(f"Ask {colleague} to invite you to the organisation.", f"请 {colleague} 邀请你加入这个组织。")
    elif colleague:
        detail = tr(f"{here.key} has none of your team's memory or rules", f"{here.key} 没有团队的记忆和规矩")
        remedy = tr(
            f"Ask {colleague} to invite you to it, or to its organisation. Until then, only you see its memory.",
            f"请 {colleague} 邀请你加入这个项目或它的组织。在此之前，Agent 学到的内容只有你能看到。",
        )
    elif page := visible(team.get("merge_page") or ""):
        detail = tr(
            f"{here.key} is the team's; your earlier memory of it is not", f"{here.key} 是团队的，你以前的记忆还不是"
        )
        remedy = tr(f"Merge the two at {site}{page}", f"可在 {site}{page} 合并")
    elif (organisation := team.get("organisation")) and not team["shared"] and organisation != here.key:
        detail = tr(f"{here.key} is not shared with {organisation}", f"{here.key} 没有共享给 {organisation}")
        remedy = tr(f"Add it on its page under {site}/projects", f"可在 {site}/projects 下它的页面把它加入组织")
    elif organisation:
        return Finding("project", "ok", tr(f"{here.key}, in {organisation}", f"{here.key}，属于 {organisation}"))
    else:
        return None
    return Finding("project", "warning", detail, remedy)


def _check_project(here: project.Project, status: dict) -> Finding:
    if status["project"]["known"]:
        return Finding("project", "ok", here.key)
    return Finding(
        "project",
        "warning",
        tr(f"{here.key} has no memory yet", f"{here.key} 还没有记忆"),
        tr(
            "`flaremo seed` learns from its documents. If that is the wrong project, set FLAREMO_PROJECT.",
            "`flaremo seed` 可以从文档起步。如果项目认错了，请设置 FLAREMO_PROJECT。",
        ),
    )


def _check_synced(here: project.Project) -> Iterator[Finding]:
    if not (here.root / rules_file.NAME).exists():
        return
    try:
        rules = Client().get("/api/v1/rules", here.address(), expect=("rules",))["rules"]
        wanted, _in_block = synced.plan(here.root, rules, force=True)
    except (CliError, OSError):  # This person can't sync here, and `sync` says why.
        return
    if names := [file.name for file, text in wanted.items() if text != file.text]:
        yield Finding(
            "project",
            "warning",
            tr(f"out of date: {' and '.join(names)}", f"已过时：{' 和 '.join(names)}"),
            tr("Run `flaremo sync`, and commit what it writes.", "请运行 `flaremo sync`，并提交它写入的文件。"),
        )


def _check_model(state: str) -> Finding:
    if state == "ready":
        return Finding("model", "ok", tr("search by meaning is ready", "语义检索已就绪"))
    if state == "off":
        return Finding("model", "ok", tr("switched off; recall goes by keywords", "已关闭，仅按关键词检索"))
    if state == "loading":
        remedy = tr("Wait: the first start downloads it.", "请稍候：首次启动需要下载模型。")
        return Finding("model", "warning", tr("loading; recall goes by keywords", "加载中，暂时仅按关键词检索"), remedy)
    return Finding(
        "model",
        "failed",
        tr("failed; recall goes by keywords", "加载失败，仅按关键词检索"),
        tr(
            "The server's log gives the cause. If the download is blocked, set HF_ENDPOINT there and restart it.",
            "原因见服务端日志。如果是下载受阻，请在服务端设置 HF_ENDPOINT 后重启。",
        ),
    )


def _check_worker(status: dict) -> Finding:
    waiting = tr(f"{status['backlog']:,} waiting", f"{status['backlog']:,} 项待处理")
    if status["worker"]["alive"]:
        return Finding("worker", "ok", tr(f"running, {waiting}", f"运行中，{waiting}"))
    return Finding(
        "worker",
        "failed",
        tr(f"not heard from, {waiting}", f"没有响应，{waiting}"),
        tr(
            "Restart `flaremo serve`, or your Celery worker and its broker. Nothing that waits is lost.",
            "请重启 `flaremo serve`，或你的 Celery worker 及其 broker。待处理的内容不会丢失。",
        ),
    )


def _check_guards(here: project.Project) -> Iterator[Finding]:
    """Fetching them also mends a damaged copy."""
    try:
        problem = store.fetch(here).problem
    except CliError:  # The server's check explains it.
        return
    reporting.report_hooks()
    if problem == "disk":
        advice = tr(f"Make {config.home()} writable, with room to spare.", f"请确保 {config.home()} 可写且有剩余空间。")
        yield Finding("hooks", "failed", tr("the guards can't be saved", "无法保存拦截"), advice)


def _check_switch(here: project.Project) -> Iterator[Finding]:
    if not switches.memory_is_on(here):
        remedy = tr("`flaremo on`, or unset FLAREMO_OFF.", "运行 `flaremo on`，或取消 FLAREMO_OFF。")
        yield Finding(
            "hooks", "warning", tr("memory is off here; only guards act", "记忆在这里已关闭，只有拦截有效"), remedy
        )


def _check_service() -> Iterator[Finding]:
    with contextlib.suppress(CliError):  # This system has none.
        if not (ours := service.on_this_system()).path.exists():
            return
        if service.failure_of(ours.check):
            detail = tr("its service is installed, but not running", "服务已安装，但没有运行")
            yield Finding("server", "warning", detail, tr(f"Its log: {ours.logs}", f"日志：{ours.logs}"))
        else:
            yield Finding("server", "ok", tr("starts when you log in", "登录时自动启动"))


def _check_outbox() -> Iterator[Finding]:
    waiting, refused = len(outbox.pending()), len(outbox.set_aside())
    try:
        probe = config.home() / "outbox" / ".doctor"
        files.write_atomically(probe, b"")
        probe.unlink()
    except OSError as error:
        remedy = tr("Make it writable, or set FLAREMO_HOME.", "请让它可写，或设置 FLAREMO_HOME。")
        yield Finding("outbox", "failed", f"{config.home()}: {error.strerror}", remedy)
        return
    if waiting:
        remedy = tr("`flaremo outbox flush` sends them.", "可用 `flaremo outbox flush` 补发。")
        yield Finding("outbox", "warning", tr(f"{waiting:,} waiting to be sent", f"{waiting:,} 条等待补发"), remedy)
    if refused:
        remedy = tr("`flaremo outbox` says why.", "原因见 `flaremo outbox`。")
        yield Finding(
            "outbox", "warning", tr(f"{refused:,} refused and set aside", f"{refused:,} 条被拒绝并已搁置"), remedy
        )
    if not waiting and not refused:
        yield Finding("outbox", "ok", tr("empty", "发件箱为空"))


def _seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()
