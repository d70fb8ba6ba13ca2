"""`flaremo remember`: save one fact."""

import argparse
import re
import time

from flaremo_cli.errors import EXIT_OK, CliError
from flaremo_cli.memory import evidence, guards, receipts, writing
from flaremo_cli.remote import outbox
from flaremo_cli.repo import project
from flaremo_cli.terminal.messages import print_json, tr
from flaremo_common import limits

_REPEATABLE = (
    ("--path", "GLOB", "the files that it applies to; may be repeated", "它适用于哪些文件；可以给多个"),
    ("--guard-command", "PATTERN", "propose it as a rule that stops this command", "提议为规矩，并拦截这类命令"),
    (
        "--guard-edit",
        "GLOB",
        "propose it as a rule that stops edits to these files",
        "提议为规矩，并拦截对这些文件的修改",
    ),
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr("examples:", "示例：") + (
        '\n  flaremo remember "主库是 PostgreSQL 16" --key db.primary_engine --tags db,infra'
        '\n  flaremo remember "Sessions expire after 30 minutes" --evidence src/auth.py:10-24'
        '\n  flaremo remember "Each test worker needs its own SQLite file" --error "database is locked"'
    )
    add = parser.add_argument
    add(
        "text",
        metavar="TEXT",
        help=tr("one statement, quoted; - reads standard input", "一句话结论，加引号；- 表示读标准输入"),
    )
    add("--key", help=tr("its subject; replaces the last fact under this key", "事实键；同键的新事实替代旧事实"))
    add("--tags", "--tag", action="append", default=[], metavar="A,B", help=tr("labels", "标签"))
    add(
        "--error",
        metavar="TEXT",
        help=tr("for a pitfall: the error as printed, which brings it back", "记坑时用：报错原文，再出现时会带回这条"),
    )
    add("--until", metavar="DATE", help=tr("its last day in force, such as 2026-09-01", "有效至哪一天，如 2026-09-01"))
    add("--guess", action="store_true", help=tr("unsure: leave it for the user to review", "没把握：交给用户审核"))
    add(
        "--evidence",
        action="append",
        default=[],
        metavar="PATH[:LINES]|URL",
        help=tr("where it can be checked; may be repeated", "依据所在；可以给多个"),
    )
    for flag, metavar, english, chinese in _REPEATABLE:
        add(flag, action="append", default=[], metavar=metavar, help=tr(english, chinese))
    guards.add_option(parser)
    writing.add_options(parser)


def run(args: argparse.Namespace) -> int:
    here = project.detect(args.project)
    fields: dict = {"content": writing.checked(writing.read_argument(args.text), tr("text", "内容"))}
    optional = {
        "key": writing.checked_key(args.key),
        "tags": _tags(args.tags),
        "guess": args.guess,
        "error_text": writing.checked_error(args.error),
        "paths": [here.relative_name(path) for path in writing.at_most(args.path, limits.PATHS, "--path")],
        "guards": _guards(args, here),
        "evidence": evidence.collect(writing.at_most(args.evidence, limits.EVIDENCE, "--evidence"), here.root),
    }
    fields |= {name: value for name, value in optional.items() if value}
    fields |= {} if args.until is None else _until(args.until)
    receipt = writing.submit("fact", fields, here, args)
    tried = guards.try_on_history(receipt, here)
    if args.json:
        print_json(receipt)
    else:
        print("\n".join([*receipts.describe(receipt), *tried]))
    return EXIT_OK


def _until(text: str) -> dict:
    """Checked here too, so that a write that the server would refuse is never queued."""
    from datetime import UTC, datetime, timedelta

    from flaremo_common.when import parse_day

    outbox.refuse_credentials(text)  # The message below quotes it.
    try:
        day = parse_day(text)
    except ValueError as error:
        raise CliError(tr(f"--until: {error}", f"--until 的日期无效或有歧义，请写成 2026-09-01。（{error}）")) from None
    # The account's zone decides, and it may be as much as 12 hours behind UTC.
    if day < (datetime.now(UTC) - timedelta(hours=12)).date():
        raise CliError(tr(f"--until: {day} is already over.", f"--until：{day} 已经过去了。"))
    return {"until": day.isoformat(), "utc_offset": time.localtime().tm_gmtoff // 60}


def _guards(args: argparse.Namespace, here: project.Project) -> list[dict]:
    given = [{"command": pattern} for pattern in args.guard_command]
    given += [{"edit": here.relative_name(glob)} for glob in args.guard_edit]
    return guards.cleaned(given, args.guard) if given or args.guard else []


def _tags(arguments: list[str]) -> list[str]:
    tags = (tag.strip() for argument in arguments for tag in re.split("[,，、]", argument))
    unique = [writing.checked(tag, tr("tag", "标签"), limits.TAG_CHARS) for tag in dict.fromkeys(tags) if tag]
    return writing.at_most(unique, limits.TAGS, "--tags")
