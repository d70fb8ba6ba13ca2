"""Keeps child processes running, and clears away those that a killed supervisor left behind."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from flaremo_common import backoff

_PR_SET_PDEATHSIG = 1
_MARK = "FLAREMO_SUPERVISOR"
_STEADY_SECONDS = 30
_GRACE_SECONDS = 8


@dataclass
class Child:
    name: str
    command: list[str]
    pass_fds: tuple[int, ...] = ()
    process: subprocess.Popen | None = None
    started_at: float = 0
    # Deaths soon after starting, in a row; each doubles the wait before the next try.
    failures: int = 0
    next_start: float = 0


class Supervisor:
    """Each child leads a process group of its own, so that its descendants can be ended with it.

    `record` is an empty file that exists while children may be running. They carry its path in their environment.
    """

    def __init__(self, record: Path) -> None:
        self.record = record
        self.children: list[Child] = []

    def clear_leftovers(self) -> None:
        """End every process that a supervisor with this record started. They are known by their environment."""
        if not self.record.exists():
            return
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(_MARK) == str(self.record.resolve()):
                    process.kill()
                    _wait_until_gone(process)

    def tend(self) -> None:
        """Start whatever is not running."""
        now = time.monotonic()
        for child in self.children:
            if child.process and child.process.poll() is not None:
                if status := child.process.returncode:  # An idle worker exits on purpose, so that isn't logged.
                    print(f"The {child.name} stopped (status {status}); restarting it.", file=sys.stderr)
                _signal_group(child.process, signal.SIGKILL)
                child.failures = child.failures + 1 if now - child.started_at < _STEADY_SECONDS else 0
                child.process, child.next_start = None, now + backoff.delay(child.failures, first=0.1, longest=30)
            if not child.process and now >= child.next_start:
                child.started_at = now
                child.process = subprocess.Popen(child.command, pass_fds=child.pass_fds, **self._options())

    def run(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        """Run a child to its end, which Ctrl-C doesn't hasten, and keep what it prints."""
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, **self._options())

    def _options(self) -> dict[str, Any]:
        with contextlib.suppress(OSError):  # A full disk is no reason not to restart.
            self.record.touch()
        return {
            "env": os.environ | {_MARK: str(self.record.resolve())},
            "stdin": subprocess.DEVNULL,
            "start_new_session": True,
            "preexec_fn": _die_with_parent if sys.platform == "linux" else None,
        }

    def stop(self) -> None:
        running = [child.process for child in self.children if child.process]
        for process in running:
            process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in running:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
            _signal_group(process, signal.SIGKILL)
            process.wait()
        self.record.unlink(missing_ok=True)


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _signal_group(leader: subprocess.Popen, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, number)


def _wait_until_gone(process: psutil.Process) -> None:
    deadline = time.monotonic() + 5
    while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
        time.sleep(0.02)
