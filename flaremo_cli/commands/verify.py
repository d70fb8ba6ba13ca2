"""`flaremo verify`: tell the server which facts have lost their evidence or their files in this work tree."""

import argparse
from collections import Counter

from flaremo_cli.errors import EXIT_OK, Refused
from flaremo_cli.local import config
from flaremo_cli.memory.gone_files import gone_by_fact
from flaremo_cli.memory.searches import Searches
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
    searches = Searches(here.root, thorough=not args.quiet)
    checks = check_all(_listed(client, here, "/api/v1/evidence"), searches)
    naming = _listed(client, here, "/api/v1/evidence/paths")
    gone = gone_by_fact(naming, searches)
    searches.save()
    news = [fact["fact_id"] for fact in naming if set(fact["gone"]) != set(gone[fact["fact_id"]])]
    try:
        _record(client, here, checks, {pk: gone[pk] for pk in news}, config.agent_name(args.agent))
    except Refused as refusal:
        if refusal.code != "forbidden":
            raise
        warn(tr("⚠️ This token may not write, so nothing was marked.", "⚠️ 当前令牌无权写入，检查结果未被记录。"))
    lost = [{"fact_id": pk, "ref": name} for pk, names in gone.items() for name in names]
    if args.json:
        verdicts = {name: [_as_json(check) for check in checks if check.verdict == name] for name in VERDICTS}
        print_json(verdicts | {"gone": lost})
    elif not args.quiet:
        print("\n".join(_lines(checks, lost, len(naming))))
    return EXIT_OK


def _listed(client: Client, here: Project, route: str) -> list[dict]:
    pieces: list[dict] = []
    cursor = None
    while True:
        page = client.get(route, here.read_params() | {"cursor": cursor}, expect=("results",))
        pieces += page["results"]
        if not (cursor := page.get("next")):
            return pieces


def _record(client: Client, here: Project, checks: list[Check], gone: dict[str, list[str]], agent: str) -> None:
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
    paths = [{"fact_id": pk, "gone": names} for pk, names in gone.items()]
    for start in range(0, len(paths), BATCH):
        body = here.read_params() | {"agent": agent, "paths": paths[start : start + BATCH]}
        client.post("/api/v1/evidence/checks", body)


def _as_json(check: Check) -> dict:
    return {name: check.piece[name] for name in ("id", "fact_id", "ref")} | {"found_in": check.found_in}


def _lines(checks: list[Check], lost: list[dict], naming: int) -> list[str]:
    if not (checks or naming):
        return [
            tr(
                "No fact here cites or names a file. Add one with `remember --evidence`.",
                "本项目没有引用文件的事实，可用 `remember --evidence` 添加。",
            )
        ]
    count = Counter(check.verdict for check in checks)
    fine, changed, skipped = count["intact"] + count["moved"], count["changed"], count["skipped"]
    lines = [_line(check) for check in checks if check.verdict != "intact"]
    lines += [_about(one, "⚠️ " + tr("no longer in the work tree", "已不在工作区里")) for one in lost]
    if checks:
        lines.append(
            tr(f"Evidence: {fine} intact, {changed} changed", f"依据：{fine} 处完好，{changed} 处已变化")
            + (tr(f", {skipped} skipped.", f"，{skipped} 处跳过。") if skipped else tr(".", "。"))
        )
    if naming:
        marked = len({one["fact_id"] for one in lost})
        lines.append(
            tr(
                f"Facts that name files or paths: {naming}, of which {marked} lost them.",
                f"提到文件或路径的事实：{naming} 条，其中 {marked} 条的文件已不在。",
            )
        )
    if changed or lost:
        lines.append(
            tr(
                "These facts stay in force, marked. Correct one with `remember --key`, or `forget` it.",
                "这些事实已被标记，但仍然生效。可用 `remember --key` 更正，或用 `forget` 撤下。",
            )
        )
    return lines


def _line(check: Check) -> str:
    if check.verdict == "moved":
        what = tr("now in ", "已移到 ") + strip_markers(check.found_in or "")
    elif check.verdict == "skipped":
        what = tr("not read: outside the work tree, or not readable as text", "未读取：不在工作区内，或不是可读的文本")
    else:
        what = "⚠️ " + (tr("the file is gone", "文件已不存在") if check.file_is_gone else tr("changed", "内容已变化"))
    return _about(check.piece, what)


def _about(piece: dict, what: str) -> str:
    ref, fact = display.clip(piece["ref"], 300), display.short_id({"id": piece["fact_id"]})
    return tr(f"{ref}: {what} (fact {fact})", f"{ref}：{what}（事实 {fact}）")
