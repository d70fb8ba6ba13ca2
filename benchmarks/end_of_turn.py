"""What the hooks at a turn's two ends cost in a large repository, beside `git status` and a bare Python start."""

import argparse
import json
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Row, ratio, timed
from benchmarks.pre_tool import Machine
from flaremo_cli.repo import rules_file

ROUNDS = 9
FILES_A_FOLDER = 100
GUARDS = [
    {"edit": "src/**", "run": "make test"},
    {"edit": "src/**", "also": "CHANGELOG.md"},
    {"edit": "**/*.ts", "matches": r"(:|as) any\b"},
    {"edit": "migrations/**", "change": "modify|delete"},
    {"edit": ".env*"},  # So that git is asked for ignored files too.
]


def fill(machine: Machine, count: int) -> None:
    for number in range(count):
        folder = machine.repository / "src" / str(number // FILES_A_FOLDER**2) / str(number // FILES_A_FOLDER)
        if not number % FILES_A_FOLDER:
            folder.mkdir(parents=True)
        (folder / f"{number}.ts").write_text("export {}\n")
    (machine.repository / rules_file.NAME).write_text(rules_file.render([{"content": "A rule", "guards": GUARDS}]))
    machine.run(["git", "add", "."])
    machine.run(
        ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "gc.auto=0", "commit", "-qm", "All"]
    )


def measure(machine: Machine, count: int) -> Iterator[Row]:
    def hook(event: str) -> str:
        payload = json.dumps({"session_id": "one", "cwd": str(machine.repository), "prompt": "Go on."})
        return subprocess.check_output([*machine.hook, event], input=payload, env=machine.environment, text=True)

    def stop(_: object) -> None:
        if "make test" not in (answer := hook("stop")):
            raise RuntimeError(f"The agent wasn't sent back: {answer}")

    def turn(number: object) -> float:
        machine.run([*machine.hook, "pre-tool"], "python edit.py", session="one")
        for path in sorted((machine.repository / "src/0/0").iterdir())[:20]:
            path.write_text(f"{path.read_text()}export const a{number}: any = 1\n")
        machine.run([*machine.hook, "post-tool"], "python edit.py", session="one")
        return timed(stop)(None)

    def baseline(_: object) -> None:
        machine.run(["git", "status"])
        machine.run([machine.python, "-c", "import json, shlex"])

    prompts, stops, baselines = [], [], []
    for number in range(ROUNDS):
        prompts.append(timed(lambda _: hook("user-prompt"))(None))
        stops.append(turn(number))
        baselines.append(timed(baseline)(None))
    prompt, end, bare = (1000 * statistics.median(times) for times in (prompts, stops, baselines))
    yield ratio(
        f"The end of a turn among {count:,} files, over `git status` and a bare Python start", end, bare, at_most=2
    )
    yield Row("The prompt's hook, over the same", f"{prompt / bare:.2f} ({prompt:.0f} ms)")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.end_of_turn", description=__doc__)
    parser.add_argument("--files", type=int, default=200_000)
    count = parser.parse_args().files
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        machine = Machine(Path(home), f"http://127.0.0.1:{closed.getsockname()[1]}")
        machine.environment["FLAREMO_CAPTURE"] = "off"
        fill(machine, count)
        return 0 if harness.show(measure(machine, count)) else 1


if __name__ == "__main__":
    sys.exit(main())
