"""`flaremo lens`: the rules and key facts that an agent starts work with."""

import argparse

from flaremo_cli import branches
from flaremo_cli.errors import EXIT_OK, Unreachable
from flaremo_cli.harnesses import reporting
from flaremo_cli.local import config
from flaremo_cli.memory.lens import DEFAULT_CHARS, get_lens
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import print_json, tr


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-chars",
        type=options.whole_number(1, 1_000_000),
        default=DEFAULT_CHARS,
        metavar="N",
        help=tr(
            "the budget (default: 6000); locked rules are never dropped", "字数预算（默认 6000）；拍板的规矩不受此限"
        ),
    )
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    # Every conversation waits for this command, so what only an outage needs is imported only then.
    client, here = Client(), project.detect(args.project)
    if (config.home() / "outbox").exists():
        from flaremo_cli.remote.outbox import catch_up

        catch_up(client)
    branches.catch_up(client, here)
    try:
        lens = get_lens(
            client, here, agent=config.agent_name(args.agent), max_chars=args.max_chars, folder=here.relative(".") or ""
        )
    except Unreachable as outage:
        from flaremo_cli.memory.offline import no_memory

        raise no_memory(outage) from None
    source: dict = {"offline": False}
    if lens.outage:
        from flaremo_cli.memory.offline import announce

        source = announce(lens.outage, lens.saved_at)
    if args.json:
        print_json(lens.reply | {"project": here.key} | source)
    else:
        print(lens.text)
    if not lens.outage:  # An agent asks for the lens itself when no hook has given it.
        reporting.report_changes()
    return EXIT_OK
