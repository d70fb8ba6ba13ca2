"""`flaremo restore`: puts a backup in the place of the server's database. It runs where the server does."""

import argparse
import sys
from pathlib import Path

from flaremo_cli.errors import EXIT_OK, CliError
from flaremo_cli.install.server import server_module
from flaremo_cli.terminal.messages import plural, tr


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help=tr("made by `flaremo backup`", "由 `flaremo backup` 生成")
    )
    parser.add_argument("-y", "--yes", action="store_true", help=tr("don't ask first", "不再询问"))
    parser.add_argument(
        "--with-erased",
        action="store_true",
        help=tr("also bring back what was erased after the backup", "连同备份之后被彻底清除的事实和项目一起恢复"),
    )


def run(args: argparse.Namespace) -> int:
    restore = server_module("restore")
    if not args.yes and sys.stdin.isatty():
        _ask()

    def put_back() -> int:
        done = restore.run(args.file.absolute(), with_erased=args.with_erased)
        print(tr(f"Restored {plural(done.facts, 'fact')}.", f"已恢复 {done.facts:,} 条事实。"))
        if done.erased:
            print(
                tr(
                    f"{done.erased:,} erased since the backup stayed erased.",
                    f"备份之后清除的 {done.erased:,} 条仍保持清除。",
                )
            )
        if done.replaced:
            print(tr(f"The data that it replaced is in {done.replaced}", f"被替换的数据保存在 {done.replaced}"))
        return EXIT_OK

    return server_module("manage").run_reporting_errors(put_back)


def _ask() -> None:
    question = tr(
        "This replaces every account's data; what is there now is backed up. Go on? [y/N] ",
        "这会替换所有账号的数据，现有数据会另存备份。继续吗？[y/N] ",
    )
    print(question, end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes", "是"):
        raise CliError(tr("Nothing was restored.", "未做任何恢复。"))
