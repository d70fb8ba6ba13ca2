"""Tells the server which agents on this machine have the hooks, for its welcome page and its Guards page."""

import contextlib

from flaremo_cli import harnesses
from flaremo_cli.errors import CliError
from flaremo_cli.harnesses import installation
from flaremo_cli.remote.client import Client

_SECONDS = 2.0


def report_hooks() -> None:
    """The hooks work whether or not it hears."""
    titles = ", ".join(harness.title for harness in harnesses.every() if installation.is_installed(harness))
    with contextlib.suppress(CliError):
        Client().post("/api/v1/installs", {"harnesses": titles}, timeout=_SECONDS)
