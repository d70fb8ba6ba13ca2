"""`flaremo hook HARNESS EVENT`: one line of JSON and exit 0 within two seconds, whatever happens."""

import argparse
import contextlib
import json
import os
import sys

from flaremo_cli import harnesses
from flaremo_cli.hooks import deadline, payload
from flaremo_cli.messages import tr, warn


def configure(parser: argparse.ArgumentParser) -> None:
    # Checked in `run`, since argparse would fail the agent's turn over a name from another version.
    parser.add_argument(
        "names",
        nargs=argparse.REMAINDER,
        metavar="HARNESS EVENT",
        help=tr("such as: claude-code session-start", "例如：claude-code session-start"),
    )
    parser.usage = "flaremo hook HARNESS EVENT < payload.json"


def run(args: argparse.Namespace) -> int:
    names: list[str] = args.names
    harness, event = [*names, "", ""][:2]
    answer: dict = deadline.within(deadline.ANSWER, lambda: _answer(harness, event), {})
    with contextlib.suppress(OSError, ValueError):
        print(json.dumps(answer, ensure_ascii=False), flush=True)
        sys.stderr.flush()
    # A thread may still be waiting for the server or for input.
    os._exit(0)


def _answer(name: str, event: str) -> dict:
    given: dict = deadline.within(deadline.INPUT, payload.read_input, {})
    harness = harnesses.load(name) if name in harnesses.NAMES else None
    if harness is None or event not in harness.events:
        warn(tr("flaremo hook: unknown harness or event.", "flaremo hook：未知的 Agent 或事件。"))
        return {}
    return harness.answer(event, given)
