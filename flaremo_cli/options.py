"""Arguments that several commands share."""

import argparse
from collections.abc import Callable

from flaremo_cli.messages import tr


def add_common(parser: argparse.ArgumentParser) -> None:
    """--project (None means detect it), --agent (see `config.agent_name`) and --json."""
    parser.add_argument(
        "--project",
        "--scope",
        metavar="KEY",
        help=tr("a project's key or folder (default: this repository)", "项目的键或目录（默认：当前仓库）"),
    )
    parser.add_argument("--agent", metavar="NAME", help=tr("who is calling (default: cli)", "调用者名称（默认：cli）"))
    add_json(parser)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help=tr("print JSON", "输出 JSON"))


def whole_number(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if text.isdecimal() and len(text) < 12 and lowest <= int(text) <= highest:
            return int(text)
        raise argparse.ArgumentTypeError(
            tr(f"must be a whole number from {lowest} to {highest}", f"应为 {lowest} 到 {highest} 的整数")
        )

    return parse
