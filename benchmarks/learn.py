"""The memory that `flaremo learn` takes for a 200 MB transcript."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

from benchmarks import harness
from benchmarks.harness import ROOT, Row, Stack

SIZE = 200_000_000
_MEGABYTE = "a line of a tool's output\\n" * 37_000
_PEAK = """
import resource, sys
from flaremo_cli.main import main
code = main(["learn", "--dry-run"])
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], resource.getrusage(0).ru_utime)
sys.exit(code)
"""


def _row(role: str, content: object, folder: Path) -> str:
    fields = {"type": role, "message": {"content": content}, "cwd": str(folder), "timestamp": "2026-03-02T10:00:00Z"}
    return json.dumps(fields) + "\n"


def many_rows(file: TextIO, folder: Path) -> None:
    output = _row("user", [{"type": "tool_result", "content": "a line of a tool's output\n" * 100}], folder)
    while file.tell() < SIZE:
        file.write(_row("user", f"Go on with step {file.tell()}, and keep the tests green.", folder))
        file.write(10 * (_row("assistant", [{"type": "tool_use"}], folder) + output))
        file.write(_row("assistant", f"Step {file.tell()} is done. " + "The cart's tests pass again. " * 20, folder))


def one_line(file: TextIO, folder: Path) -> None:
    content = [{"type": "image", "data": "HERE"}, {"type": "text", "text": "Why does this page look wrong?"}]
    start, end = _row("user", content, folder).split("HERE")
    file.write(start)
    while file.tell() < SIZE:
        file.write(_MEGABYTE)
    file.write(end)


def measure(stack: Stack, name: str, write: Callable[[TextIO, Path], None]) -> Row:
    """A dry run, which reads and masks all that a real one does. Linux only."""
    home = stack.folder / write.__name__
    folder, transcript = home / "shop", home / ".claude/projects/shop/session.jsonl"
    for path in (folder, transcript.parent):
        path.mkdir(parents=True)
    with transcript.open("w") as file:
        write(file, folder)
    env = {"HOME": str(home), "PATH": os.defpath, "PYTHONPATH": str(ROOT), "FLAREMO_LANG": "en", "LANG": "C.UTF-8"}
    env |= {"FLAREMO_URL": stack.url, "FLAREMO_PAT": stack.token}
    said = subprocess.run([sys.executable, "-c", _PEAK], cwd=folder, env=env, capture_output=True, text=True)
    transcript.unlink()
    if "Found 1 conversation" not in said.stdout:
        raise RuntimeError(said.stdout + said.stderr)
    kilobytes, seconds = map(float, said.stdout.split()[-2:])
    result = f"{kilobytes / 1000:.0f} MB, {seconds:.1f} s of CPU"
    return Row(f"Peak memory for a 200 MB transcript {name}", result, "under 100 MB", kilobytes < 100_000)


def rows(stack: Stack) -> Iterator[Row]:
    yield measure(stack, "of many rows", many_rows)
    yield measure(stack, "that is one line", one_line)


def main() -> int:
    with harness.serving() as stack:
        return 0 if harness.show(rows(stack)) else 1


if __name__ == "__main__":
    sys.exit(main())
