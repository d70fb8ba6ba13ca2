"""`flaremo status`: who we are, where we are, and how much is remembered."""

import argparse
import time
from collections import Counter

from flaremo_cli import branches
from flaremo_cli.errors import EXIT_OK, Unreachable
from flaremo_cli.memory import offline
from flaremo_cli.memory.lens import find_snapshot
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal import display, options
from flaremo_cli.terminal.messages import age, print_json, tr
from flaremo_common.lens import LEVELS
from flaremo_common.text import BADGES, strip_markers


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    client, here = Client(), project.detect(args.project)
    outbox.catch_up(client)
    branches.catch_up(client, here)
    try:
        status: dict = client.get("/api/v1/status", here.read_params(), expect=("account", "counts")) | {
            "offline": False
        }
    except Unreachable as outage:
        status = _offline_status(client, here, outage)
    status |= {
        "server": client.config.url,
        "outbox": {"pending": len(outbox.pending()), "set_aside": len(outbox.set_aside())},
    }
    if args.json:
        print_json(status)
        return EXIT_OK
    rows = {
        tr("Server:   ", "服务：　"): _server(status),
        tr("Account:  ", "账号：　"): _account(status),
        tr("Project:  ", "项目：　"): _project(status, here),
        tr("Team:     ", "团队：　"): strip_markers(status.get("team", {}).get("organisation") or ""),
        tr("Memory:   ", "记忆：　"): _counts(status["counts"]),
        tr("Search:   ", "检索：　"): _search(status),
        tr("Worker:   ", "后台：　"): _worker(status),
        tr("Snapshot: ", "快照：　"): _snapshot(client, here),
        tr("Outbox:   ", "发件箱："): _outbox(**status["outbox"]),
    }
    print("\n".join(label + value for label, value in rows.items() if value))
    return EXIT_OK


def _offline_status(client: Client, here: Project, outage: Unreachable) -> dict:
    facts, saved_at = offline.cached_facts(client, here, outage)
    levels = Counter(fact["level"] for fact in facts)
    counts = {level: levels[level] for level in LEVELS}
    return {"project": {"key": here.key}, "counts": counts} | offline.announce(outage, saved_at)


def _server(status: dict) -> str:
    state = tr("unreachable", "不可达") if status["offline"] else f"FlareMo {strip_markers(status['version'])}"
    return f"{status['server']} ({state})"


def _account(status: dict) -> str | None:
    if status["offline"]:
        return None
    token = status["token"]
    notes = [tr("token ", "令牌 ") + strip_markers(token["name"])]
    if token.get("read_only"):
        notes.append(tr("read-only", "只读"))
    if token.get("expires_at"):
        moment = display.local_time(token["expires_at"])
        notes.append(tr(f"expires {moment}", f"{moment} 过期"))
    return f"{strip_markers(status['account']['name'])} ({', '.join(notes)})"


def _project(status: dict, here: Project) -> str:
    known = (status.get("project") or {}).get("known", True)
    return strip_markers(here.key) + ("" if known else tr(" (nothing stored yet)", "（还没有记忆）"))


def _counts(counts: dict) -> str:
    labels = {
        "locked": f"{BADGES['locked']} " + tr("locked", "我拍板的"),
        "confirmed": f"{BADGES['confirmed']} " + tr("confirmed", "我确认过"),
        "observed": f"{BADGES['observed']} " + tr("observed", "AI 发现"),
        "pending": f"{BADGES['inferred']} " + tr("awaiting review", "待审核"),
    }
    return " · ".join(f"{label} {counts[name]:,}" for name, label in labels.items() if name in counts)


def _search(status: dict) -> str | None:
    return {
        "ready": tr("keywords and meaning", "关键词 + 语义"),
        "loading": tr("keywords only while the model loads", "模型加载中，暂时只按关键词"),
        "off": tr("keywords only", "只按关键词"),
        "failed": tr(
            "keywords only: the model failed; run `flaremo doctor`", "模型出错，只按关键词；请运行 `flaremo doctor`"
        ),
    }.get(status.get("semantic", ""))


def _worker(status: dict) -> str | None:
    if status["offline"]:
        return None
    state = tr("running", "运行中") if status["worker"]["alive"] else tr("not seen lately", "最近没有心跳")
    backlog = status.get("backlog")
    return state + (tr(f", {backlog:,} waiting", f"，{backlog:,} 项待处理") if backlog else "")


def _snapshot(client: Client, here: Project) -> str:
    snapshot = find_snapshot(client, here)
    if not snapshot.header:
        return tr("none yet; `flaremo lens` makes one", "还没有；运行 `flaremo lens` 即可生成")
    ago = age(time.time() - snapshot.checked_at)
    return tr(f"checked {ago}", f"{ago}核对过")


def _outbox(pending: int, set_aside: int) -> str:
    if not pending and not set_aside:
        return tr("empty", "空")
    return tr(
        f"{pending} waiting, {set_aside} set aside; see `flaremo outbox`",
        f"{pending} 条待发，{set_aside} 条搁置；详见 `flaremo outbox`",
    )
