"""The argument parser, and the arguments that several commands share."""

import argparse
from collections.abc import Callable

from flaremo_cli.errors import CliError
from flaremo_cli.terminal.messages import tr

TYPE_CHECKING = False  # Importing typing would add a tenth to the start-up time.
if TYPE_CHECKING:
    from typing import NoReturn

HELP_WIDTH = 100
_ARGPARSE_IN_CHINESE = {
    "usage: ": "用法：",
    "positional arguments:": "参数：",
    "options:": "选项：",
    "show this help message and exit": "显示帮助",
    "the following arguments are required: ": "缺少参数：",
    "unrecognized arguments: ": "无法识别的参数：",
    "expected one argument": "缺少取值",
    "invalid choice: ": "无效的取值：",
}


class Parser(argparse.ArgumentParser):
    def format_help(self) -> str:
        return _translate(super().format_help())

    def error(self, message: str) -> "NoReturn":
        """argparse would exit 2, which is outside the contract, and its message quotes the arguments."""
        from flaremo_common.credentials import mask_credentials
        from flaremo_common.text import strip_markers

        lines = [_translate(strip_markers(mask_credentials(message)))]
        if "unrecognized" in message or "ignored explicit" in message:
            hint = tr(
                "If this is part of your text, quote it; text that starts with a dash goes last, after `--`.",
                "如果这是正文的一部分，请给正文加引号；以横线开头的正文请放在最后，前面加 `--`。",
            )
            lines.append(hint)
        raise CliError("\n".join([*lines, tr(f"See `{self.prog} --help`.", f"用法见 `{self.prog} --help`。")]))


class HelpFormatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # Asking the terminal for its width would import shutil on every run.
        super().__init__(prog, max_help_position=32, width=HELP_WIDTH)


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


def add_project_choice(parser: argparse.ArgumentParser) -> None:
    """`--project` with no value gives "."."""
    meaning = tr(
        "only for this project, or the named one (default: everywhere)", "只对当前或指定的项目（默认：所有项目）"
    )
    parser.add_argument("--project", nargs="?", const=".", metavar="KEY", help=meaning)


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


def _translate(text: str) -> str:
    for english, chinese in _ARGPARSE_IN_CHINESE.items():
        text = text.replace(english, tr(english, chinese))
    return text
