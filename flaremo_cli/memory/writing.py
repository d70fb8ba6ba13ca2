"""What `remember` and `checkpoint` share: reading and checking the text, and sending it."""

import argparse
import re
import sys

from flaremo_cli import branches
from flaremo_cli.decoding import decode
from flaremo_cli.errors import CliError
from flaremo_cli.local import activity, config
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.remote.snapshot import sync
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import tr
from flaremo_common import limits
from flaremo_common.text import visible, without_colour
from flaremo_common.textfile import NotText

MAX_STDIN_BYTES = 1024 * 1024


def add_options(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--org",
        action="store_true",
        help=tr("for every repository of this one's organisation", "对当前仓库所属组织的所有仓库生效"),
    )
    where.add_argument(
        "--global",
        dest="everywhere",
        action="store_true",
        help=tr("for every project, not only this one", "对所有项目生效，而不只是当前项目"),
    )
    parser.add_argument(
        "--idempotency-key",
        metavar="ID",
        type=_idempotency_key,
        help=tr("writes with the same ID count once", "ID 相同的写入只算一次"),
    )
    # The TypeScript FlareMo's flags, so that its scripts keep working.
    parser.add_argument("--scope-type", choices=("project", "global", "workspace", "agent"), help=argparse.SUPPRESS)
    parser.add_argument("--type", "--kind", dest="unused", help=argparse.SUPPRESS)
    options.add_common(parser)


def read_argument(text: str) -> str:
    """The argument itself, or standard input for `-`."""
    if text != "-":
        return text
    try:
        return decode(sys.stdin.buffer.read(MAX_STDIN_BYTES))
    except NotText as error:
        raise CliError(tr(f"Standard input isn't text: {error}.", f"标准输入不是文本：{error}。")) from None


def checked(text: str, what: str, limit: int = limits.CONTENT_CHARS) -> str:
    """The server checks too. Checking here means that a write it would refuse is never queued."""
    text = text.strip()
    if re.search("[\ud800-\udfff]", text):
        raise CliError(tr(f"The {what} isn't valid UTF-8.", f"{what}不是有效的 UTF-8。"))
    if not visible(text):
        raise CliError(tr(f"The {what} is empty.", f"{what}为空。"))
    if len(text) > limit:
        raise CliError(
            tr(
                f"The {what} has {len(text):,} characters; the limit is {limit:,}.",
                f"{what}有 {len(text):,} 个字符，上限是 {limit:,}。",
            )
        )
    return text


def checked_key(key: str | None) -> str | None:
    return None if key is None else checked(key, tr("key", "键"), limits.KEY_CHARS)


def checked_error(error: str | None) -> str | None:
    if error is None:
        return None
    from flaremo_common.error_text import is_recognisable

    error = checked(without_colour(error), tr("error text", "报错原文"), limits.ERROR_CHARS)
    if not is_recognisable(error):
        raise CliError(
            tr(
                "--error: any failure may print that. Nothing was stored. Quote the line that says what went wrong.",
                "--error：任何失败都可能输出这段文字。未保存任何内容。请照抄说明出错原因的那一行。",
            )
        )
    return error


def at_most(values: list, limit: int, flag: str) -> list:
    if len(values) > limit:
        raise CliError(
            tr(
                f"{flag} takes at most {limit} values, not {len(values)}.",
                f"{flag} 最多 {limit} 个，现有 {len(values)} 个。",
            )
        )
    return values


def submit(kind: str, fields: dict, here: Project, args: argparse.Namespace) -> dict:
    """Send a write after those that are waiting, and return the reply. Raises `outbox.Queued` when offline."""
    everywhere = args.everywhere or args.scope_type == "global"
    body = fields | {"agent": config.agent_name(args.agent)} | ({} if everywhere else here.write_fields())
    if args.org:
        body["organisation"] = True
    outbox.refuse_credentials([body, args.idempotency_key])  # Ahead of any other request or complaint.
    client = Client()
    outbox.catch_up(client)
    branches.catch_up(client, here, writing=not (everywhere or args.org))
    statements = fields.get("items", [fields])
    if not everywhere and any(one.get("paths") or re.search(r"\w\.[A-Za-z]", one["content"]) for one in statements):
        from flaremo_cli.memory.gone_files import note_present  # Most writes name no file, and writes are timed.

        note_present(here.root, statements)
    text = fields.get("content") or fields["summary"]
    key = outbox.key_for(args.idempotency_key)
    try:
        reply = outbox.send(client, kind, body, idempotency_key=key)
    except outbox.Queued:
        activity.record_write(here.key, body["agent"], text, key)
        raise
    is_rule = any(write.get("reason") == "directive" for write in reply.get("items", [reply]))
    episode = (reply.get("episode") or {}).get("id", "")
    activity.record_write(here.key, body["agent"], text, key, proposed_a_rule=is_rule, episode=episode)
    sync.after_write(client, here)
    return reply


def request(client: Client, route: str, body: dict, here: Project) -> dict:
    """Send a request about one fact, which is never queued, and return the reply."""
    key = outbox.key_for(None)
    reply = client.post(route, body, expect=("outcome", "fact"), headers={"Idempotency-Key": key})
    activity.record_request(here.key, body["agent"], body.get("id") or body["key"], key)
    return reply


def _idempotency_key(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError(tr("is empty", "不能为空"))
    return text
