"""`flaremo inbox`: the proposals that wait in this project. Verdicts are given in the browser, which no token opens."""

import argparse

from flaremo_cli.errors import EXIT_OK
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.terminal import browser, display, options
from flaremo_cli.terminal.messages import print_json, tr

MAX_LISTED = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--open", action="store_true", help=tr("open the inbox in a browser", "在浏览器里打开审核箱"))
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    client, here = Client(), project.detect(args.project)
    outbox.catch_up(client)
    params = here.read_params() | {"state": "pending", "limit": MAX_LISTED}
    reply, page = client.get("/api/v1/facts", params, expect=("results",)), f"{client.config.url}/review"
    if args.json:
        print_json(reply | {"url": page})
    elif not reply["results"]:
        print(tr("Nothing awaits a verdict here.", "这里没有待审核的提案。"))
    else:
        for fact in reply["results"]:
            print(_card(fact, here.key))
        if reply.get("next"):
            print(tr(f"These are the latest {MAX_LISTED}.", f"以上是最新的 {MAX_LISTED} 条。"))
        print(tr(f"Decide them at {page}", f"请到 {page} 裁决"))
    if args.open:
        browser.open_page(page, wait=True)
    return EXIT_OK


def _card(fact: dict, here: str | None) -> str:
    # A request carries the text of the rule that it is about, and doesn't propose that text.
    requests = {
        "forget": tr("Retire this rule? ", "撤下这条规矩？"),
        "guard": tr("Guard this rule? ", "为这条规矩加拦截？"),
    }
    request = requests.get(fact.get("reason") or "", "")
    details = display.details(f"id {display.short_id(fact)}", display.author(fact), display.scope(fact, here))
    guards = display.guard_lines(fact.get("guards", []))
    return "\n".join([f"- {request}{display.statement(fact, display.EXCERPT_CHARS)}", *guards, details])
