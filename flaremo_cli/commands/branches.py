"""`flaremo branches`: settle the branches that have ended, and list those that still hold facts."""

import argparse

from flaremo_cli.branches.notes import Notes
from flaremo_cli.branches.settling import ROUTE, settle
from flaremo_cli.errors import EXIT_OK
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.remote.snapshot import sync
from flaremo_cli.repo import project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import plural, print_json, tr
from flaremo_common.text import strip_markers

SETTLE_SECONDS = 120.0


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quiet", action="store_true", help=tr("print only errors", "只输出错误"))
    parser.add_argument("--wrote", action="store_true", help=argparse.SUPPRESS)  # A hook has queued a write here.
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    client, here = Client(), project.detect(args.project)
    outbox.flush(client, wait=SETTLE_SECONDS)
    if notes := Notes.of(client.config, here):
        settle(client, here, notes, writing=args.wrote, seconds=SETTLE_SECONDS)
        sync.after_write(client, here)
    if args.quiet:
        return EXIT_OK
    listed = client.get(ROUTE, here.address(), expect=("branches",))["branches"]
    if args.json:
        print_json(here.branches | {"branches": listed})
        return EXIT_OK
    unknown = tr("unknown", "未知")
    current, default = (strip_markers(here.branches.get(field, unknown)) for field in ("branch", "default_branch"))
    print(tr(f"On {current}; the default branch is {default}.", f"当前分支：{current}；默认分支：{default}。"))
    for branch in listed:
        name, count = strip_markers(branch["name"]), branch["facts"]
        print(tr(f"- {name}: {plural(count, 'unmerged fact')}", f"- {name}：{count:,} 条尚未合并"))
    if not listed:
        print(tr("No branch holds unmerged facts.", "没有哪个分支留有未合并的记忆。"))
    return EXIT_OK
