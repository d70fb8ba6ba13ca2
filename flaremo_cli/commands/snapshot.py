"""`flaremo snapshot`: the offline copies on this machine. `lens` starts `refresh` in the background."""

import argparse
import shutil
import time

from flaremo_cli.errors import EXIT_OK
from flaremo_cli.local import config
from flaremo_cli.remote.client import Client
from flaremo_cli.remote.snapshot import store, sync
from flaremo_cli.repo import project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import age, plural, print_json, tr
from flaremo_common.text import strip_markers


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "action",
        nargs="?",
        default="list",
        choices=("list", "refresh", "clear"),
        help=tr("list this account's, refresh this project's, or delete all", "列出本账号的、刷新本项目的，或全部删除"),
    )
    add("--quiet", action="store_true", help=tr("print only errors", "只输出错误"))
    add("--key", help=argparse.SUPPRESS)  # A key already worked out, which must not be taken for a folder.
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    if args.action == "clear" and store.root().exists():
        shutil.rmtree(store.root())
    if args.action == "refresh":
        client, key = Client(), args.key or project.detect(args.project).key
        if client.config.known_account() is None:  # Snapshots are filed by account, which any reply names.
            client.get("/api/v1/status", expect=("account",))
        if not args.key:
            sync.snapshot_of(client, project.detect(args.project))
        sync.refresh(client, key, wait=sync.DOWNLOAD_SECONDS)
        sync.refresh_others_if_due(client, key)
    if not args.quiet:
        _list(as_json=args.json)
    return EXIT_OK


def _list(*, as_json: bool) -> None:
    snapshots = sorted(store.of_account(config.load()), key=lambda snapshot: snapshot.header["project"])
    if as_json:
        print_json({"snapshots": [each.header | {"checked_at": each.checked_at} for each in snapshots]})
        return
    if not snapshots:
        print(tr("No snapshots. `flaremo lens` makes one.", "没有快照。运行 `flaremo lens` 即可生成。"))
    for snapshot in snapshots:
        key, count = strip_markers(snapshot.header["project"]), snapshot.header["in_force"]
        ago = age(time.time() - snapshot.checked_at)
        print(tr(f"{key}: {plural(count, 'fact')}, checked {ago}", f"{key}：{count:,} 条，{ago}核对过"))
