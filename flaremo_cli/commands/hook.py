"""`flaremo hook HARNESS EVENT`: at most one line of JSON, and exit 0, in time, whatever happens."""

import contextlib
import json
import os
import sys

from flaremo_cli import harnesses
from flaremo_cli.harnesses import ran
from flaremo_cli.hooks import deadline, payload, tool_hooks
from flaremo_cli.terminal.messages import tr, warn

TYPE_CHECKING = False  # Hooks run around every tool call, and argparse is slow to import.
if TYPE_CHECKING:
    import argparse
    from typing import NoReturn


def configure(parser: "argparse.ArgumentParser") -> None:
    parser.add_argument(
        "names",
        nargs="...",
        metavar="HARNESS EVENT",
        help=tr("such as: claude-code session-start", "例如：claude-code session-start"),
    )
    parser.usage = "flaremo hook HARNESS EVENT < payload.json"


def run(args: "argparse.Namespace") -> int:
    return respond(args.names)


def respond(names: list[str]) -> int:
    """A name from another version gets a warning, since an error would fail the agent's turn."""
    harness, event = [*names, "", ""][:2]
    if event == "pre-tool":
        deadline.use_all_the_time()
    given: dict = deadline.within(deadline.INPUT, payload.read_input, {})
    if "--repo" in names[2:] and not deadline.within(deadline.LENS, lambda: _is_wanted(harness, event, given), False):
        _finish({})
    if harness in harnesses.NAMES and event.replace("-", "").isalpha() and not tool_hooks.of(harness).ignores(given):
        ran.note(harness, event)
    if event == "pre-tool":
        event = tool_hooks.of(harness).event_of(given)
    if event == "pre-tool" and harness in harnesses.NAMES:
        from flaremo_cli.hooks import pre_tool

        answer = pre_tool.answer(harness, given)
    else:
        answer = deadline.within(deadline.ANSWER, lambda: _answer(harness, event, given), {})
    _finish(answer)


def _finish(answer: dict | None) -> "NoReturn":
    with contextlib.suppress(OSError, ValueError):
        if answer is not None:
            print(json.dumps(answer, ensure_ascii=False), flush=True)
        sys.stderr.flush()
    # A thread may still be waiting for the server or for input.
    os._exit(0)


def _is_wanted(name: str, event: str, given: dict) -> bool:
    """Whether a hook that is committed to a repository should act here."""
    from flaremo_cli.harnesses import installation
    from flaremo_cli.local import config

    harness = harnesses.load(name)
    # Copilot CLI and VS Code run a repository's Claude Code hooks beside their own, and add a time to the payload.
    if (name == "claude-code" and "timestamp" in given) or installation.is_installed(harness):
        return False
    # With no log-in there are only the repository's guards, and no memory to miss.
    return event not in ("session-start", "subagent-start") or bool(config.load().token)


def _answer(name: str, event: str, given: dict) -> dict:
    harness = harnesses.load(name) if name in harnesses.NAMES else None
    if harness is None or event not in harness.events:
        warn(tr("flaremo hook: unknown harness or event.", "flaremo hook：未知的 Agent 或事件。"))
        return {}
    return harness.answer(event, given)
