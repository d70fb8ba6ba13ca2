"""When an agent last saved something to each project, so that hooks remind only those that saved nothing."""

import contextlib
import time
from pathlib import Path

from flaremo_cli import config, files


def record_write(project_key: str) -> None:
    with contextlib.suppress(OSError):
        files.write_json(_path(project_key), {"at": time.time()})


def last_write(project_key: str) -> float:
    """Seconds since the epoch; 0 if never."""
    at = files.read_json(_path(project_key)).get("at")
    return at if isinstance(at, float) else 0.0


def _path(project_key: str) -> Path:
    return config.home() / "activity" / files.digest(project_key)
