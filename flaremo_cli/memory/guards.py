"""Guards that a command line proposes."""

import argparse
import json

from flaremo_cli.errors import CliError
from flaremo_cli.remote import outbox
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import tr
from flaremo_common.text import strip_markers


def add_option(parser: argparse.ArgumentParser) -> None:
    example = """'{"edit": "src/**", "run": "make test"}'"""
    meaning = tr(f"any guard, as in {example}; may be repeated", f"任意拦截，如 {example}；可以给多个")
    parser.add_argument("--guard", action="append", default=[], metavar="JSON", help=meaning)


def cleaned(guards: list[dict], as_json: list[str]) -> list[dict]:
    """Checked here too, so that a write that the server would refuse is never queued."""
    from flaremo_common.guards import spec

    outbox.refuse_credentials([guards, as_json])  # The messages below may quote them.
    given = [*guards, *(guard for text in as_json for guard in _parsed(text))]
    if len(given) > spec.MAX_GUARDS:
        raise CliError(tr(f"A rule has at most {spec.MAX_GUARDS} guards.", f"一条规矩最多 {spec.MAX_GUARDS} 条拦截。"))
    try:
        return [spec.clean_new(guard) for guard in given]
    except spec.BadGuard as error:
        raise CliError(strip_markers(tr(error.english, error.chinese)), "bad_guard") from None


def _parsed(text: str) -> list:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CliError(
            tr(
                f"--guard is not valid JSON: {error}. Put it in single quotes, and write each backslash twice.",
                f"--guard 不是有效的 JSON：{error}。请用单引号括起来，并把每个反斜杠写两遍。",
            ),
            "bad_guard",
        ) from None
    return value if isinstance(value, list) and value else [value]


def try_on_history(receipt: dict, here: Project) -> list[str]:
    """Tries a proposal's guards for its card, and says how they did. If that fails, the next conversation does it."""
    guards = receipt["fact"].get("guards") if receipt["outcome"] == "proposed" else None
    if not guards:
        return []
    from flaremo_cli.checking import trials

    return [trials.describe(result) for result in trials.try_if_possible(here) if result["guard"] in guards]
