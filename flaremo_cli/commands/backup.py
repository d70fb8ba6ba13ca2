"""`flaremo backup`: one file with the whole server's database. It runs where the server does."""

import argparse
from pathlib import Path

from flaremo_cli.errors import EXIT_OK
from flaremo_cli.install.server import server_module
from flaremo_cli.terminal.messages import tr


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        nargs="?",
        type=Path,
        metavar="PATH",
        help=tr(
            "a new file, or a folder (default: backups/ in the data folder)",
            "新文件或目录（默认：数据目录下的 backups/）",
        ),
    )
    parser.add_argument("-o", "--output", type=Path, metavar="PATH", help=tr("the same as PATH", "同 PATH"))


def run(args: argparse.Namespace) -> int:
    backup, target = server_module("backup"), args.output or args.target

    def back_up() -> int:
        # Only the path, so that a script can copy the file away.
        print(backup.run(target and target.absolute()))
        return EXIT_OK

    return server_module("manage").run_reporting_errors(back_up)
