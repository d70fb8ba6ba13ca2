"""A hook has two seconds, whatever its input, the disk or the server do. A guard has all that the harness allows."""

import _thread  # `threading` is slower to import and to start a thread with.
import os
import time
from collections.abc import Callable

TYPE_CHECKING = False  # Importing typing would slow every tool call.
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")

DEFAULT_SECONDS = 2.0
MAX_SECONDS = 9.0
# Shares of that time by which each step must be over. The rest is for starting Python on a busy machine.
INPUT = 0.35
NETWORK = 0.55
LENS = 0.68
ANSWER = 0.75
VERDICT = 0.95

_began = time.monotonic()
_least_seconds = DEFAULT_SECONDS


def use_all_the_time() -> None:
    """Giving up on a guard lets the call run, which is worse than making the agent wait."""
    global _least_seconds
    _least_seconds = MAX_SECONDS


def left(limit: float) -> float:
    return max(0.0, _began + limit * _seconds() - time.monotonic())


def _seconds() -> float:
    """FLAREMO_HOOK_SECONDS lets a person wait longer for a distant server."""
    try:
        return min(max(_least_seconds, float(os.environ["FLAREMO_HOOK_SECONDS"])), MAX_SECONDS)
    except (KeyError, ValueError):
        return _least_seconds


def within(limit: float, work: "Callable[[], T]", otherwise: "T") -> "T":
    """The result of `work`, or `otherwise` if it fails or is still running at `limit`."""
    return begin(limit, work, otherwise)()


def begin(limit: float, work: "Callable[[], T]", otherwise: "T") -> "Callable[[], T]":
    """Start `work` now, and return a function that waits for it as `within` does."""
    results = [otherwise]

    def attempt() -> None:
        try:
            results.append(work())
        except Exception as error:
            from flaremo_cli.terminal.messages import warn

            # Only the type: the message could quote the conversation.
            warn(f"flaremo hook: {type(error).__name__}")
        finally:
            running.release()

    def wait() -> "T":
        while running.locked() and (seconds := left(limit)):  # The work may ask for all the time.
            if running.acquire(timeout=seconds):
                running.release()
        return results[-1]

    running = _thread.allocate_lock()
    running.acquire()
    _thread.start_new_thread(attempt, ())
    return wait
