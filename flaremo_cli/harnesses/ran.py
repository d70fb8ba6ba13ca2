"""When each hook last ran. Only that shows that an agent has accepted what `init` wrote."""

import contextlib
import os
from pathlib import Path

from flaremo_cli.local import config, files


def note(harness: str, event: str) -> None:
    with contextlib.suppress(OSError):
        files.make_private_folder(_folder(harness))
        (_folder(harness) / event).touch(0o600)


def times(harness: str) -> dict[str, float]:
    """By event."""
    return {path.name: os.path.getmtime(path) for path in _folder(harness).glob("*")}


def forget(harness: str) -> None:
    """The hooks have changed, so their earlier runs no longer show that they work."""
    for path in _folder(harness).glob("*"):
        path.unlink(missing_ok=True)


def _folder(harness: str) -> Path:
    return config.home() / "ran" / harness
