"""How far a long command has come, on standard error."""

import sys
import time

# In a log, a line this often. A terminal redraws its one line.
_SECONDS_BETWEEN_LINES = 5


class Progress:
    def __init__(self, label: str, total: int) -> None:
        self._label, self._total = label, total
        self._shown, self._shown_at = -1, time.monotonic()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown >= 0 and sys.stderr.isatty():
            print(file=sys.stderr)

    def show(self, done: int) -> None:
        is_live = sys.stderr.isatty()
        is_due = is_live or done == self._total or time.monotonic() - self._shown_at >= _SECONDS_BETWEEN_LINES
        if is_due and done != self._shown:
            line = f"{self._label}: {done:,}/{self._total:,}"
            print(f"\r{line}" if is_live else f"{line}\n", end="", file=sys.stderr, flush=True)
            self._shown, self._shown_at = done, time.monotonic()
