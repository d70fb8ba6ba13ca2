"""`flaremo export`: the ledger with all its history, or the rules in force as Markdown."""

import argparse
import json
import sys
from pathlib import Path

from flaremo_cli.errors import EXIT_OK, CliError, Unreachable
from flaremo_cli.local import files
from flaremo_cli.remote.client import Client, default_timeout
from flaremo_cli.repo import project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import tr, warn

# A large ledger takes minutes to send.
TIMEOUT = 3600.0
_MEDIA_TYPES = {"jsonl": "application/x-ndjson", "markdown": "text/markdown"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=["jsonl", "markdown", "md"],
        help=tr(
            "jsonl: every project, with history (the default); markdown: the rules in force here",
            "jsonl：所有项目及完整历史（默认）；markdown：这里生效中的规矩",
        ),
    )
    parser.add_argument(
        "--markdown",
        dest="format",
        action="store_const",
        const="markdown",
        help=tr("--format markdown", "即 --format markdown"),
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help=tr("default: standard output", "默认：标准输出")
    )
    parser.add_argument("--force", action="store_true", help=tr("replace FILE if it exists", "FILE 已存在时覆盖它"))
    parser.add_argument(
        "--observed", action="store_true", help=tr("markdown: add observed facts", "markdown：连同 AI 发现")
    )
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    output = None if str(args.output) == "-" else args.output
    wants_rules = args.format != "jsonl" if args.format else bool(output and output.suffix == ".md" and not args.json)
    kind = "markdown" if wants_rules else "jsonl"
    if output:
        _check_output(output, replace=args.force)
    parameters = project.detect(args.project).read_params() if wants_rules or args.project else {}
    body = _download(kind, parameters | {"format": kind, "observed": args.observed or None})
    if output:
        files.write_atomically(output.resolve(), body, durable=True)
        warn(tr(f"Exported to {output}.", f"已导出到 {output}。"))
    else:
        sys.stdout.write(body.decode())
    return EXIT_OK


def _check_output(path: Path, *, replace: bool) -> None:
    if path.exists() and not path.is_file():
        raise CliError(tr(f"{path} is not a regular file.", f"{path} 不是普通文件。"))
    if path.exists() and not replace:
        raise CliError(tr(f"{path} exists. Add --force to replace it.", f"{path} 已存在。加上 --force 可覆盖。"))


def _download(kind: str, parameters: dict) -> bytes:
    client = Client()
    # A server that hangs is found out in seconds, not at the end of the long wait.
    client.get("/api/v1/status", expect=("account",), timeout=default_timeout())
    response = client.send("GET", "/api/v1/export", params=parameters, timeout=TIMEOUT)
    is_ours = response.headers.get("content-type", "").startswith(_MEDIA_TYPES[kind])
    if not is_ours or not _is_whole(kind, response.body):
        raise Unreachable(
            tr("The export was cut short, so nothing was written. Try again.", "导出中途断开，未写入任何内容。请重试。")
        )
    return response.body


def _is_whole(kind: str, body: bytes) -> bool:
    if kind == "markdown":
        return body.endswith(b"\n")
    try:
        return json.loads(body[-100:].splitlines()[-1]) == {"record": "end"}
    except (ValueError, IndexError):
        return False
