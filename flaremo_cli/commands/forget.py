"""`flaremo forget`: archive an agent's fact, or propose retiring a person's."""

import argparse

from flaremo_cli import branches
from flaremo_cli.errors import EXIT_OK, Unreachable
from flaremo_cli.local import config
from flaremo_cli.memory import writing
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.remote.snapshot import sync
from flaremo_cli.repo import project
from flaremo_cli.terminal import display, options
from flaremo_cli.terminal.messages import PROPOSED, print_json, tr


def configure(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("id", nargs="?", metavar="ID", help=tr("the id that recall shows", "recall 显示的 id"))
    which.add_argument("--key", help=tr("the fact under this key", "这个键下的事实"))
    parser.add_argument("--reason", help=tr("why it no longer holds", "不再成立的原因"))
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    here = project.detect(args.project)
    given = {"id": args.id, "key": args.key, "reason": args.reason, "agent": config.agent_name(args.agent)}
    body = here.write_fields() | {name: value for name, value in given.items() if value is not None}
    outbox.refuse_credentials(body)
    client = Client()
    outbox.catch_up(client)
    branches.catch_up(client, here, writing=True)
    try:
        reply = writing.request(client, "/api/v1/forget", body, here)
    except Unreachable as outage:
        # Replayed later, it could retire a fact that took the key in the meantime.
        advice = tr(
            "forget is never queued. Run it again when the server is back.", "forget 不会排队，请在服务恢复后重试。"
        )
        raise Unreachable(f"{outage}\n{advice}", outage.code) from None
    sync.after_write(client, here)
    if args.json:
        print_json(reply)
    elif reply["outcome"] == "proposed":
        note = tr(
            "Only the user can retire their own rule. It stays in force.", "用户的规矩只有用户能撤下，目前仍然生效。"
        )
        asked = tr("Asked to retire: ", "已申请撤下：") + display.clip(reply["fact"]["content"], display.EXCERPT_CHARS)
        print(f"{PROPOSED}\n  {asked}\n  {note}")
    else:
        print(tr("Archived: ", "已归档：") + display.reference(reply["fact"]))
    return EXIT_OK
