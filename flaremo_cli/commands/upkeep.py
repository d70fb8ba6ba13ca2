"""`flaremo upkeep`: the work that needs a checkout. Hooks start it in the background when a conversation begins."""

import argparse

from flaremo_cli.checking import trials
from flaremo_cli.commands import verify
from flaremo_cli.documents import noticing
from flaremo_cli.errors import EXIT_OK
from flaremo_cli.guards import store
from flaremo_cli.harnesses import reporting
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import plural, print_json, tr
from flaremo_common.text import strip_markers


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quiet", action="store_true", help=tr("print only errors", "只输出错误"))
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    client, here = Client(), project.detect(args.project)
    reporting.report_changes()
    try:
        if seeded := noticing.seed_changed(client, here):
            store.fetch(here)  # So that a refusal can say that its rule was removed from the document.
        tried = len(trials.try_waiting(client, here))
    finally:
        verify.run(argparse.Namespace(project=args.project, agent=args.agent, quiet=True, json=False))
    if args.json:
        print_json({"seeded": seeded, "tried": tried})
    elif not args.quiet:
        names = strip_markers(", ".join(seeded)) or tr("nothing", "无")
        print(
            tr(f"Read again: {names}. Tried {plural(tried, 'guard')}.", f"重新读取：{names}。试验了 {tried} 条拦截。")
        )
    return EXIT_OK
