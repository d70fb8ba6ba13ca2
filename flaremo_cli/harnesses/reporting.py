"""Tells the server which agents on this machine have the hooks, for its welcome page and its Guards page."""

import contextlib
import os
import socket

from flaremo_cli import harnesses
from flaremo_cli.errors import CliError
from flaremo_cli.install.edits import mentions_hooks, recorded_files
from flaremo_cli.local import config, files
from flaremo_cli.remote.client import Client
from flaremo_common import limits

_SECONDS = 2.0


def report_hooks() -> None:
    """A failure is ignored, since the hooks work without the report."""
    state = _state_of_files()
    with contextlib.suppress(CliError, OSError):
        machine = {"machine": config.machine_key(create=True) or "", "name": socket.gethostname()[: limits.NAME_CHARS]}
        Client().post("/api/v1/installs", machine | {"harnesses": ", ".join(_titles())}, timeout=_SECONDS)
        files.write_json(config.home() / "reported.json", state)


def report_changes() -> None:
    """Report again if a file that `init` wrote has changed, as when someone takes the hooks out by hand."""
    if _state_of_files() != files.read_json(config.home() / "reported.json"):
        report_hooks()


def _state_of_files() -> dict[str, float]:
    return {str(path): os.path.getmtime(path) if os.path.exists(path) else 0 for path in recorded_files()}


def _titles() -> list[str]:
    from flaremo_cli.harnesses import installation, ran

    return [
        harness.title
        for harness in harnesses.every()
        # This process may lack the variable, such as CODEX_HOME, by which `init` found the agent's folder.
        if installation.is_installed(harness) or any(mentions_hooks(path, harness.name) for path in recorded_files())
        if not (ran.times(harness.name) and harness.step_left())  # They ran once, and have been switched off.
    ]
