"""`flaremo on`: undo `flaremo off`."""

import argparse

from flaremo_cli.commands import off
from flaremo_cli.terminal import options

configure = options.add_project_choice


def run(args: argparse.Namespace) -> int:
    return off.turn(True, args)
