"""`flaremo outbox`: see, send or discard the writes that were queued while the server was away."""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager

from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, CliError
from flaremo_cli.local import config, files
from flaremo_cli.memory import receipts
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.remote.outbox import Entry, store
from flaremo_cli.terminal import display, options
from flaremo_cli.terminal.messages import print_json, tr, warn
from flaremo_common.text import strip_markers

LOCK_SECONDS = 60.0


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr(
        "actions:\n"
        "  list    show waiting and set-aside writes (the default)\n"
        "  flush   send the waiting ones now\n"
        "  retry   send set-aside ones again\n"
        "  adopt   send with the present token those queued under one that never worked\n"
        "  drop    discard for good",
        "操作：\n"
        "  list    列出待发和搁置的写入（默认）\n"
        "  flush   立即补发\n"
        "  retry   重发搁置的写入\n"
        "  adopt   用当前令牌发送那些在无效令牌下排队的写入\n"
        "  drop    永久丢弃",
    )
    add = parser.add_argument
    add("action", nargs="?", default="list", choices=("list", "flush", "retry", "adopt", "drop"), metavar="ACTION")
    add("ids", nargs="*", default=[], metavar="ID", help=tr("for retry, adopt and drop", "用于 retry、adopt 和 drop"))
    add("--all", action="store_true", help=tr("in place of ids", "代替 ID，表示全部"))
    add("--quiet", action="store_true", help=tr("print only errors", "只输出错误"))
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.action == "list":
        return _list(args)
    if args.action == "drop":
        return _drop(args)
    client = Client()
    if args.action == "retry":
        with _locked():
            for entry in _chosen(outbox.set_aside(), args):
                entry.put_back()
    if args.action == "adopt":
        _adopt(client, args)
    return _flush(client, args)


def _list(args: argparse.Namespace) -> int:
    settings = config.load()
    waiting, aside = outbox.pending(), outbox.set_aside()
    store.take_unreported()
    if args.json:
        print_json(
            {"pending": [_as_json(entry) for entry in waiting], "set_aside": [_as_json(entry) for entry in aside]}
        )
        return EXIT_OK
    if not waiting and not aside:
        print(tr("The outbox is empty.", "发件箱是空的。"))
    if waiting:
        print(tr("Waiting (`flaremo outbox flush` sends them):", "待发（`flaremo outbox flush` 可立即补发）："))
        print("\n".join(_line(entry, _why_held(entry, settings)) for entry in waiting))
    if aside:
        print(
            tr(
                "Set aside (`flaremo outbox retry ID` or `drop ID`):",
                "已搁置（`flaremo outbox retry ID` 或 `drop ID`）：",
            )
        )
        print("\n".join(_line(entry, _why_set_aside(entry)) for entry in aside))
    return EXIT_OK


def _flush(client: Client, args: argparse.Namespace) -> int:
    report = outbox.flush(client, wait=LOCK_SECONDS)
    waiting = outbox.pending()
    if not args.quiet:  # Nobody sees a quiet flush's output, so the next command reports for it.
        store.take_unreported()
    for entry in report.set_aside:
        warn(tr("Set aside:\n", "已搁置：\n") + _line(entry, _why_set_aside(entry)))
    for entry in report.forbidden:
        warn(tr("Kept, as this token may not write it:\n", "当前令牌无权写入，继续保留：\n") + _line(entry))
    if args.json:
        sent = [{"id": entry.id, "kind": entry.record["kind"], "reply": reply} for entry, reply in report.sent]
        print_json(
            {"sent": sent, "set_aside": [_as_json(entry) for entry in report.set_aside], "pending": len(waiting)}
        )
    elif not args.quiet:
        _print_sent(report, waiting, client.config)
    if report.stopped:
        warn(str(report.stopped))
        return report.stopped.exit_code
    return EXIT_ERROR if report.set_aside or report.forbidden else EXIT_OK


def _print_sent(report: outbox.Report, waiting: list[Entry], settings: config.Config) -> None:
    for entry, reply in report.sent:
        for receipt in [reply] if entry.record["kind"] == "fact" else reply.get("items", ()):
            if receipt["outcome"] != "refused":
                print("\n".join(receipts.describe(receipt)))
    sent, aside = len(report.sent), len(report.set_aside)
    print(
        tr(
            f"Sent {sent}, set aside {aside}, waiting {len(waiting)}.",
            f"已补发 {sent} 条，搁置 {aside} 条，待发 {len(waiting)} 条。",
        )
    )
    if not report.stopped and any(not entry.is_for(settings) for entry in waiting):
        print(
            tr(
                "Some are for another server or account: see `flaremo outbox`.",
                "有些属于别的服务或账号，详见 `flaremo outbox`。",
            )
        )


def _adopt(client: Client, args: argparse.Namespace) -> None:
    account = client.get("/api/v1/status", expect=("account",))["account"]["id"]
    with _locked():
        # One that names another account stays with it. The same account at a new address is a server that moved.
        orphans = [entry for entry in outbox.pending() if entry.is_readable and entry.account in (None, str(account))]
        for entry in _chosen(orphans, args):
            entry.update(**store.addressee(client.config))


def _drop(args: argparse.Namespace) -> int:
    with _locked():
        entries = _chosen(outbox.pending() + outbox.set_aside(), args)
        for entry in entries:
            entry.remove()
    if args.json:
        print_json({"dropped": [entry.id for entry in entries]})
    elif not args.quiet:
        print(tr(f"Dropped {len(entries)}.", f"已丢弃 {len(entries)} 条。"))
    return EXIT_OK


def _chosen(entries: list[Entry], args: argparse.Namespace) -> list[Entry]:
    if args.all == bool(args.ids):
        raise CliError(
            tr("Give ids from `flaremo outbox`, or --all.", "请给出 `flaremo outbox` 列出的 ID，或使用 --all。")
        )
    if unknown := strip_markers(", ".join(sorted(set(args.ids) - {entry.id for entry in entries}))):
        raise CliError(
            tr(f"Nothing to {args.action} with the id {unknown}.", f"没有可以 {args.action} 的条目 {unknown}。")
        )
    return [entry for entry in entries if args.all or entry.id in args.ids]


@contextmanager
def _locked() -> Iterator[None]:
    with files.lock(store.lock_path(), LOCK_SECONDS) as held:
        if not held:
            raise CliError(tr("Another command is sending the outbox.", "另一个命令正在补发发件箱。"), "busy")
        yield


def _as_json(entry: Entry) -> dict:
    return {"id": entry.id} | {name: value for name, value in entry.record.items() if name != "token_digest"}


def _line(entry: Entry, note: str | None = None) -> str:
    text = strip_markers(str(entry.path))
    if entry.is_readable:
        body = entry.record["body"]
        moment = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.record["queued_at"]))
        words = display.clip(str(body.get("content") or body.get("summary") or body.get("name") or ""), 80)
        where = strip_markers(str(body.get("project") or tr("global", "全局")))
        text = f"{moment}  {entry.record['kind']}  {where}  {words}".rstrip()
    return f"  {strip_markers(entry.id)}  {text}" + (f"\n    {note}" if note else "")


def _why_held(entry: Entry, settings: config.Config) -> str | None:
    if entry.is_from_newer_version:
        return tr("Queued by a newer flaremo, which can send it.", "由更新版本的 flaremo 写入，请用新版补发。")
    if not entry.is_readable or entry.is_for(settings):
        return None
    if entry.record["server"] != settings.url:
        server = strip_markers(entry.record["server"])
        return tr(f"For the server {server}.", f"属于服务 {server}。")
    if entry.account is None:
        return tr(
            f"Queued under a token that the server never accepted. If it is yours: `flaremo outbox adopt {entry.id}`",
            f"排队时用的令牌从未通过验证。如果是你的：`flaremo outbox adopt {entry.id}`",
        )
    return tr("For another account, or this token is not yet checked.", "属于另一个账号，或当前令牌尚未验证。")


def _why_set_aside(entry: Entry) -> str:
    if not entry.is_readable:
        return tr("The file is damaged.", "文件已损坏。")
    error = entry.record.get("error") or {}
    if error.get("code") == "item_refused":
        return tr("Saved, except for item ", "已保存，但这些条目被拒绝：") + strip_markers(error["message"])
    return strip_markers(f"{error.get('message')} ({error.get('code')})")
