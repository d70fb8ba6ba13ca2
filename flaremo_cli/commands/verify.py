"""`flaremo verify`: tell the server which facts have lost their evidence in this work tree."""

import argparse
from collections import Counter

from flaremo_cli.errors import EXIT_OK, Refused
from flaremo_cli.local import config
from flaremo_cli.memory.verification import Check, check_all
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal import display, options
from flaremo_cli.terminal.messages import print_json, tr, warn
from flaremo_common.text import strip_markers

BATCH = 1000
VERDICTS = ("intact", "moved", "changed", "skipped")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quiet", action="store_true", help=tr("print only errors", "只输出错误"))
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    client, here = Client(), project.detect(args.project)
    if not args.quiet:
        outbox.catch_up(client)
    checks = check_all(_file_evidence(client, here), here.root)
    try:
        _record(client, here, checks, config.agent_name(args.agent))
    except Refused as refusal:
        if refusal.code != "forbidden":
            raise
        warn(tr("⚠️ This token may not write, so nothing was marked.", "⚠️ 当前令牌无权写入，检查结果未被记录。"))
    if args.json:
        print_json({verdict: [_as_json(check) for check in checks if check.verdict == verdict] for verdict in VERDICTS})
    elif not args.quiet:
        print("\n".join(_lines(checks)))
    return EXIT_OK


def _file_evidence(client: Client, here: Project) -> list[dict]:
    pieces: list[dict] = []
    cursor = None
    while True:
        page = client.get("/api/v1/evidence", here.read_params() | {"cursor": cursor}, expect=("results",))
        pieces += page["results"]
        if not (cursor := page.get("next")):
            return pieces


def _record(client: Client, here: Project, checks: list[Check], agent: str) -> None:
    news = [
        check
        for check in checks
        if check.verdict != "skipped" and (check.verdict == "changed") != bool(check.piece.get("changed"))
    ]
    for start in range(0, len(news), BATCH):
        batch = news[start : start + BATCH]
        changed = [check.piece["id"] for check in batch if check.verdict == "changed"]
        intact = [check.piece["id"] for check in batch if check.verdict != "changed"]
        client.post(
            "/api/v1/evidence/checks", here.read_params() | {"agent": agent, "changed": changed, "intact": intact}
        )


def _as_json(check: Check) -> dict:
    return {name: check.piece[name] for name in ("id", "fact_id", "ref")} | {"found_in": check.found_in}


def _lines(checks: list[Check]) -> list[str]:
    if not checks:
        return [
            tr(
                "No fact here cites a file. Add one with `remember --evidence`.",
                "本项目没有引用文件的事实，可用 `remember --evidence` 添加。",
            )
        ]
    count = Counter(check.verdict for check in checks)
    fine, changed, skipped = count["intact"] + count["moved"], count["changed"], count["skipped"]
    lines = [_line(check) for check in checks if check.verdict != "intact"]
    lines.append(
        tr(f"Evidence: {fine} intact, {changed} changed", f"依据：{fine} 处完好，{changed} 处已变化")
        + (tr(f", {skipped} skipped.", f"，{skipped} 处跳过。") if skipped else tr(".", "。"))
    )
    if changed:
        lines.append(
            tr(
                "These facts stay in force, marked. Correct one with `remember --key`, or `forget` it.",
                "这些事实已被标记，但仍然生效。可用 `remember --key` 更正，或用 `forget` 撤下。",
            )
        )
    return lines


def _line(check: Check) -> str:
    ref, fact = display.clip(check.piece["ref"], 300), display.short_id({"id": check.piece["fact_id"]})
    if check.verdict == "moved":
        what = tr("now in ", "已移到 ") + strip_markers(check.found_in or "")
    elif check.verdict == "skipped":
        what = tr("not read: outside the work tree, or not readable as text", "未读取：不在工作区内，或不是可读的文本")
    else:
        what = "⚠️ " + (tr("the file is gone", "文件已不存在") if check.file_is_gone else tr("changed", "内容已变化"))
    return tr(f"{ref}: {what} (fact {fact})", f"{ref}：{what}（事实 {fact}）")
