"""`flaremo learn`: learn from this repository's earlier conversations and commits."""

import argparse
import sys
import tempfile
import time
from collections import Counter

from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, CliError
from flaremo_cli.hooks import capture
from flaremo_cli.memory import switches
from flaremo_cli.past import commits, reading
from flaremo_cli.past.conversations import Gathering
from flaremo_cli.past.reading import Plan
from flaremo_cli.past.spool import Spool
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal import display, options
from flaremo_cli.terminal.messages import PROPOSED, print_json, tr, warn
from flaremo_cli.terminal.progress import Progress
from flaremo_common.text import BADGES, plural, strip_markers
from flaremo_common.when import parse_moment

FACTS_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--since", metavar="DATE", help=tr("only from this day on, such as 2026-09-01", "只读这一天起的，如 2026-09-01")
    )
    add("--dry-run", action="store_true", help=tr("show the count and cost, and stop", "只显示数量和开销，不读取"))
    add("--yes", "-y", action="store_true", help=tr("don't ask before reading", "不再询问，直接读取"))
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    since, client, here = _since(args.since), Client(), project.detect(args.project)
    if not switches.memory_is_on(here):
        raise CliError(
            tr("FlareMo is off here. `flaremo on` turns it on.", "FlareMo 在这里已关闭。可用 `flaremo on` 开启。")
        )
    say = warn if args.json else print
    reader = reading.reader_of(client)
    with tempfile.TemporaryFile() as file:
        spool = Spool(file)
        notes = _gather(here, since, spool)
        if capture.is_on(here):
            reading.add_captured(client, here, since, spool)
        plan = reading.plan(client, here, spool)
        for note in notes:
            warn(f"⚠️ {note}")
        say("\n".join(_describe(plan, reader, client.config.url)))
        report = {}
        if (plan.entries or plan.waiting) and not args.dry_run and (args.yes or _is_approved()):
            report = _learn(client, here, spool, plan, reader, args.agent)
    if args.json:
        print_json(
            {
                "found": _counts(plan),
                "calls": plan.calls,
                "waiting": plan.waiting,
                "notes": notes,
                "run": report or None,
            }
        )
    elif report:
        print("\n".join(_outcome(report, client.config.url)))
    if report.get("problem"):
        warn(f"{report['problem']} {_how_to_resume()}")
    return EXIT_ERROR if report.get("problem") else EXIT_OK


def offer(answer: bool | None) -> int:
    """For `connect`. `answer` is None unless it was given ahead."""
    here = project.detect()
    can_ask = answer is None and sys.stdin is not None and sys.stdin.isatty()
    if here.repository and switches.memory_is_on(here) and (answer or can_ask):
        print(
            tr("Looking for this repository's earlier conversations and commits.", "正在查找本仓库过去的对话和提交。")
        )
        parser = options.Parser()
        configure(parser)
        return run(parser.parse_args(["--yes"] if answer else []))
    if answer is not False:
        print(
            tr(
                "In a repository, `flaremo learn` learns from its earlier conversations and commits.",
                "在仓库里运行 `flaremo learn`，可从过去的对话和提交中学习。",
            )
        )
    return EXIT_OK


def _since(text: str | None) -> float:
    try:
        return 0 if text is None else max(parse_moment(text, end_of_day=False).timestamp(), 0)
    except ValueError as error:
        raise CliError(tr(f"--since: {error}", f"--since 的日期无效或有歧义，请写成 2026-09-01。（{error}）")) from None


def _gather(here: Project, since: float, spool: Spool) -> list[str]:
    """Fills the spool, and returns what the person should know of the rest."""
    notes = commits.gather(here.repository, since, spool) if here.repository else []
    if not capture.is_on(here):
        return [*notes, tr("Capture is off here, so no conversation is read.", "这里已关闭对话采集，因此不读取对话。")]
    gathering = Gathering(here, since, spool)
    transcripts = gathering.transcripts()
    with Progress(tr("Looking through transcripts", "正在查看对话记录"), len(transcripts)) as progress:
        for done, transcript in enumerate(transcripts, 1):
            gathering.read(transcript)
            progress.show(done)
    if count := gathering.left_out["headless"]:
        notes.append(
            tr(
                f"Left out: {plural(count, 'run')} that a script started. FLAREMO_CAPTURE=headless includes those.",
                f"已略过 {count} 次由脚本启动的运行。设置 FLAREMO_CAPTURE=headless 可包含它们。",
            )
        )
    if count := gathering.left_out["private"]:
        notes.append(
            tr(f"Left out: {plural(count, 'conversation')} held off the record.", f"已略过 {count} 段不留记录的对话。")
        )
    return [*gathering.problems, *notes]


def _counts(plan: Plan) -> Counter[str]:
    """Conversations by agent, and commits under "git". A long conversation has several entries."""
    return Counter(source for source, _ in {(one.source, one.name.partition(":")[0]) for one in plan.entries})


def _describe(plan: Plan, reader: reading.Reader, url: str) -> list[str]:
    if not (plan.entries or plan.waiting):
        return [tr("There is nothing new to learn from.", "没有可学习的新内容。")]
    lines = []
    if plan.entries:
        counts = _counts(plan)
        in_git = counts.pop("git", 0)
        by_agent = ", ".join(f"{agent} {count}" for agent, count in sorted(counts.items()))
        by_agent = by_agent and f" ({by_agent})"
        first, last = (time.strftime("%Y-%m-%d", time.localtime(plan.entries[n].at)) for n in (0, -1))
        lines.append(
            tr(
                f"Found {plural(counts.total(), 'conversation')}{by_agent} and {plural(in_git, 'commit')}, "
                f"from {first} to {last}.",
                f"找到 {counts.total()} 段对话{by_agent}和 {in_git} 个提交，时间从 {first} 到 {last}。",
            )
        )
    if plan.waiting:
        lines.append(tr(f"{plan.waiting:,} more wait from an earlier run.", f"上次还剩 {plan.waiting} 项没有读完。"))
    if not reader.name:
        cost = tr(
            "No reader is on, so this costs nothing, and finds only what was expressly said as a rule or a decision. "
            "`flaremo reader claude-code` or `flaremo reader codex` turns one on.",
            "没有开启阅读模型，因此不产生开销，但只能找到明说的规矩和决定。"
            "可用 `flaremo reader claude-code` 或 `flaremo reader codex` 开启。",
        )
    else:
        cost = tr(
            f"Cost: about {plural(plan.calls, 'call')} and {plan.tokens:,} tokens of {reader.name}",
            f"开销：{reader.name} 约 {plan.calls} 次调用、{plan.tokens:,} 个 token",
        ) + (tr(".", "。") if reader.is_the_servers else tr(", apart from the daily cap.", "，不计入每日上限。"))
    sent = tr(
        f"The text goes to {url} with credentials masked. The project's members see what is learned, with its quotes.",
        f"文本会在遮盖凭据后发送到 {url}。项目成员能看到学到的内容及其引文。",
    )
    return [*lines, cost, sent]


def _is_approved() -> bool:
    print(tr("Read them? [y/N] ", "开始读取？[y/N] "), end="", file=sys.stderr, flush=True)
    if not (typed := sys.stdin.readline() if sys.stdin else ""):
        raise CliError(tr("\nNothing was read. Add --yes to approve it.", "\n未读取任何内容。加 --yes 表示同意。"))
    return typed.strip().lower() in ("y", "yes", "是", "好")


def _learn(client: Client, here: Project, spool: Spool, plan: Plan, reader: reading.Reader, agent: str | None) -> dict:
    try:
        return reading.carry_out(client, here, spool, plan, reader, agent)
    except KeyboardInterrupt:
        warn(tr("Stopped. ", "已停止。") + _how_to_resume())
        raise


def _how_to_resume() -> str:
    return tr("`flaremo learn` goes on from here.", "再次运行 `flaremo learn` 可接着读。")


def _outcome(report: dict, url: str) -> list[str]:
    lines = []
    for outcome, level in (("added", "observed"), ("proposed", "inferred")):
        texts = [one["text"] for one in report["findings"] if one["outcome"] == outcome]
        lines += [f"{BADGES[level]} {display.clip(text, 200)}" for text in texts[-FACTS_SHOWN:]]
    added, proposed, known = (report["counts"][name] for name in ("added", "proposed", "known"))
    if failed := len(report["failed"]):
        lines.append(
            tr(
                f"⚠️ The server failed to read {failed} of them; see its log.",
                f"⚠️ 其中 {failed} 项服务端未能读取，请查看其日志。",
            )
        )
    page = strip_markers(f"{url}/dreaming")
    lines.append(
        tr(
            f"{added} went live, {proposed} await review, {known} already known. See or undo the run at {page}",
            f"{added} 条已生效，{proposed} 条待审核，{known} 条已有。查看或撤销：{page}",
        )
    )
    return [*lines, PROPOSED, tr(f"Review them at {url}/review", f"去审核：{url}/review")] if proposed else lines
