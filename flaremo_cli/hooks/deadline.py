"""A hook has two seconds, whatever its input, the disk or the server do."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Seconds after the hook began. What is left of the two is for starting Python on a busy machine.
INPUT = 0.5
NETWORK = 1.1
LENS = 1.35
ANSWER = 1.5

_began = time.monotonic()


def left(limit: float) -> float:
    return max(0.0, _began + limit - time.monotonic())


def within(limit: float, work: Callable[[], T], otherwise: T) -> T:
    """The result of `work`, or `otherwise` if it fails or is still running at `limit`."""
    results = [otherwise]

    def attempt() -> None:
        try:
            results.append(work())
        except Exception as error:
            from flaremo_cli.messages import warn

            # Only the type: the message could quote the conversation.
            warn(f"flaremo hook: {type(error).__name__}")

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(left(limit))
    return results[-1]
