"""Typed environment variables, with a plain message for a bad value."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

# Requests to these never go through the environment's proxy.
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class StartupError(Exception):
    """Something the operator can mend. It is printed as one plain message, without a traceback."""


def number(name: str, default: int, *, least: int = 0) -> int:
    value = os.environ.get(name, "").strip()
    if not value:
        return default
    if not value.isdecimal() or int(value) < least:
        raise StartupError(f"{name} must be a whole number, {least} or more; it is {value!r}.")
    return int(value)


def items(name: str) -> list[str]:
    return [item.strip() for item in os.environ.get(name, "").split(",") if item.strip()]


def url(name: str) -> str:
    value = os.environ.get(name, "").strip().rstrip("/")
    parts = urlsplit(value)
    if value and (parts.scheme not in ("http", "https") or not parts.hostname or parts.path):
        raise StartupError(f"{name} must look like https://memory.example.com, with no path; it is {value!r}.")
    return value


def own_command() -> str:
    """What to type on this machine to run this installation's `flaremo`."""
    program = Path(sys.executable).with_name("flaremo")
    return shlex.quote(str(program)) if program.exists() and not shutil.which("flaremo") else "flaremo"
