"""`flaremo history`: the versions of a key, oldest first."""

import argparse

from flaremo_cli import branches
from flaremo_cli.errors import EXIT_OK, Unreachable
from flaremo_cli.local import config
from flaremo_cli.memory import offline
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.terminal import display, options
from flaremo_cli.terminal.messages import print_json, tr
from flaremo_common.text import strip_markers

PAGE = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("key", metavar="KEY", help=tr("such as db.primary_engine", "例如 db.primary_engine"))
    page = tr("50 versions to a page, the latest on page 1", "每页 50 个版本，最新的在第 1 页")
    parser.add_argument("--page", type=options.whole_number(1, 10**6), metavar="N", help=page)
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    client, here = Client(), project.detect(args.project)
    outbox.catch_up(client)
    branches.catch_up(client, here)
    params = here.read_params() | {"key": args.key, "agent": config.agent_name(args.agent)}
    page = args.page or 1
    if args.page or not args.json:  # Programs that read --json have always been given all of it.
        params |= {"limit": PAGE, "skip": (page - 1) * PAGE}
    try:
        reply = client.get("/api/v1/history", params, expect=("results",))
    except Unreachable as outage:
        raise offline.no_memory(outage, tr("The snapshot holds no history.", "快照不含历史。")) from None
    if args.json:
        print_json(reply)
    elif not reply["results"] and page > 1:
        print(tr("There are no older versions.", "没有更早的版本了。"))
    elif not reply["results"]:
        print(
            tr(
                f"Nothing was ever stored under {strip_markers(args.key)}.",
                f"键 {strip_markers(args.key)} 下没有任何记录。",
            )
        )
    else:
        if reply.get("next"):
            print(tr(f"Older versions: add --page {page + 1}", f"更早的版本：加上 --page {page + 1}"))
        for fact in reply["results"]:
            print(f"- {display.statement(fact)}\n{_details(fact, here.key)}")
    return EXIT_OK


def _details(fact: dict, here: str) -> str:
    moments = (fact.get("valid_from") or fact.get("observed_at"), fact.get("valid_to"))
    period = " → ".join(display.local_time(moment) for moment in moments if moment)
    seen = display.seen_earlier(fact)
    return display.details(
        f"id {display.short_id(fact)}",
        display.state(fact),
        period,
        seen and tr(f"seen {seen}", f"见于 {seen}"),
        display.author(fact),
        display.scope(fact, here),
    )
