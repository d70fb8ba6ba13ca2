"""When an agent last saved something to each project, so that hooks remind only those that saved nothing."""

import contextlib
import time
from pathlib import Path

from flaremo_cli.local import config, files


def record_write(project_key: str, *, proposed_a_rule: bool = False) -> None:
    proposed_at = time.time() if proposed_a_rule else last_proposal(project_key)
    with contextlib.suppress(OSError):
        files.write_json(_path(project_key), {"at": time.time(), "proposed_at": proposed_at})


def last_write(project_key: str) -> float:
    """Seconds since the epoch; 0 if never."""
    return _moment(project_key, "at")


def last_proposal(project_key: str) -> float:
    return _moment(project_key, "proposed_at")


def _moment(project_key: str, name: str) -> float:
    at = files.read_json(_path(project_key)).get(name)
    return at if isinstance(at, float) else 0.0


def _path(project_key: str) -> Path:
    return config.home() / "activity" / files.digest(project_key)
