"""`flaremo checkpoint`: a report of finished work, and the facts learned during it."""

import argparse

from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, CliError
from flaremo_cli.memory import receipts, writing
from flaremo_cli.repo import project
from flaremo_cli.terminal import display
from flaremo_cli.terminal.messages import print_json, tr, warn
from flaremo_common import limits
from flaremo_common.text import strip_markers


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr("example:", "示例：") + (
        '\n  flaremo checkpoint "Moved the job queue to Redis" \\'
        '\n    --item "Jobs go through Redis Streams" --key jobs.broker \\'
        '\n    --item "Redis drops idle connections after 300 s"'
    )
    add = parser.add_argument
    add("summary", metavar="SUMMARY", help=tr("what was done; - reads standard input", "做了什么；- 表示读标准输入"))
    # One list for these flags keeps their order, which is what ties a key to its item.
    add(
        "--item",
        dest="parts",
        action="append",
        default=[],
        type=lambda text: ("content", text),
        metavar="TEXT",
        help=tr("a fact worth keeping; may be repeated", "值得长期保留的一条事实；可以给多个"),
    )
    add(
        "--key",
        dest="parts",
        action="append",
        type=lambda text: ("key", text),
        metavar="KEY",
        help=tr("the key of the --item before it", "前一个 --item 的事实键"),
    )
    add(
        "--error",
        dest="parts",
        action="append",
        type=lambda text: ("error_text", text),
        metavar="TEXT",
        help=tr("the error that the --item before it explains", "前一个 --item 所解释的报错原文"),
    )
    writing.add_options(parser)


def run(args: argparse.Namespace) -> int:
    summary = writing.checked(writing.read_argument(args.summary), tr("summary", "战报"))
    items = writing.at_most(_items(args.parts), limits.CHECKPOINT_ITEMS, "--item")
    reply = writing.submit("checkpoint", {"summary": summary, "items": items}, project.detect(args.project), args)
    outcomes = reply["items"]
    if args.json:
        print_json(reply)
    else:
        if episode := reply["episode"]:  # None when a repeated write's episode has since been erased.
            text = display.clip(episode["summary"], display.EXCERPT_CHARS)
            print(tr("Checkpoint saved: ", "战报已保存：") + f"{display.short_id(episode)} {text}")
        for receipt in outcomes:
            if receipt["outcome"] != "refused":
                print("\n".join(receipts.describe(receipt)))
    refusals = [
        _refusal(number, item, receipt)
        for number, (item, receipt) in enumerate(zip(items, outcomes, strict=False), 1)
        if receipt["outcome"] == "refused"
    ]
    if refusals:
        warn("\n".join([*refusals, tr("The rest was saved; don't send it again.", "其余内容已保存，不要重发。")]))
    return EXIT_ERROR if refusals else EXIT_OK


def _items(parts: list[tuple[str, str]]) -> list[dict]:
    items: list[dict] = []
    for field, text in parts:
        if field == "content":
            items.append(
                {"content": writing.checked(text, tr(f"item {len(items) + 1}", f"第 {len(items) + 1} 条 --item "))}
            )
        elif items and field not in items[-1]:
            items[-1][field] = writing.checked_key(text) if field == "key" else writing.checked_error(text)
        else:
            flag = "--key" if field == "key" else "--error"
            raise CliError(
                tr(f"Each {flag} follows the --item it belongs to.", f"每个 {flag} 都要紧跟它所属的 --item。")
            )
    return items


def _refusal(number: int, item: dict, receipt: dict) -> str:
    text, why = display.clip(item["content"], 80), strip_markers(receipt.get("message") or receipt["reason"])
    return tr(f"Item {number} was refused: {text}\n  {why}", f"第 {number} 条被拒绝：{text}\n  {why}")
