"""What the hooks around a tool call cost, as whole processes, beside a bare Python start and beside cc-safety-net."""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
import venv
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import guards, harness
from benchmarks.harness import Row, medians, ratio, timed
from flaremo_cli.guards import store
from flaremo_cli.local.config import Config

PROJECT = "git.example/team/shop"
HARMLESS = "cd src && git status --short && npm run test -- --grep 'cart total' 2>&1 | tail -20"
GUARDED = "git reset --hard HEAD~1"  # The peer stops it too.
ROUNDS = 70
PROJECTS, ALL_GUARDS = 50, 2000
CONVERSATIONS, BUSY_LOOPS = 20, 8
HARNESS_SECONDS = 10  # After which a harness gives up on a hook, and runs the call.


class Machine:
    """A home folder with a repository, Claude Code's hooks and 2,000 guards, 200 of them its own. It has no server."""

    def __init__(self, home: Path, url: str) -> None:
        self.repository = home / "shop"
        self.repository.mkdir()
        self.environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.environment |= {"FLAREMO_URL": url, "FLAREMO_PAT": "unused"}
        # An empty virtual environment, because the start-up files of a developer's would slow the bare start.
        venv.create(home / "venv", symlinks=True)
        self.python = str(home / "venv/bin/python")
        self.hook = [str(home / ".flaremo/bin/flaremo"), "hook", "claude-code"]
        self.run(["git", "init", "-q"])
        self.run(["git", "remote", "add", "origin", f"https://{PROJECT}.git"])
        init = [self.python, "-m", "flaremo_cli", "init", "--harness", "claude-code"]
        self.run(init, PYTHONPATH=str(harness.ROOT))
        os.environ["FLAREMO_HOME"] = str(home / ".flaremo")
        store.keep(Config(url, "unused"), "1", {"everywhere": [], "projects": _projects(), "self_guard": True})

    def run(self, program: Sequence[str], command: str = "", session: str = "", **variables: str) -> str:
        call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
        payload: dict = {"session_id": session or str(uuid.uuid4()), "cwd": str(self.repository)} | call
        payload["tool_response"] = {"stdout": "ok"}
        return subprocess.check_output(
            program, input=json.dumps(payload), cwd=self.repository, env=self.environment | variables, text=True
        )

    def timer(self, program: Sequence[str], command: str, *, denies: bool) -> Callable[[object], float]:
        def call(_: object) -> None:
            # A second refusal in one conversation would ask the server first.
            answer = self.run(program, command, session="" if denies else "one")
            if ('"deny"' in answer) != denies or "systemMessage" in answer:
                raise RuntimeError(f"{program[-1]} answered {answer!r} to {command[:80]!r}")

        return timed(call)


def _projects() -> list[dict]:
    rule = {"content": "A rule of an ordinary length, which says what not to do and why", "level": "locked"}
    own = guards.guards()
    others = [own[number % len(own)] for number in range(ALL_GUARDS - len(own))]
    shares = {PROJECT: own} | {f"{PROJECT}-{number}": others[number :: PROJECTS - 1] for number in range(PROJECTS - 1)}
    return [
        {"keys": [key], "aliases": [], "without": []}
        | {"rules": [rule | {"id": str(uuid.uuid4()), "everywhere": False} | guarded for guarded in share]}
        for key, share in shares.items()
    ]


def crowded(machine: Machine) -> Row:
    """Each conversation makes two guarded calls, while busy loops take most of two cores."""

    def converse(number: int) -> list[bool]:
        stopped = []
        for _ in range(2):
            start = time.monotonic()
            answer = machine.run([*machine.hook, "pre-tool"], GUARDED, session=f"crowd {number}")
            stopped.append('"deny"' in answer and time.monotonic() - start < HARNESS_SECONDS)
        return stopped

    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    loops = [subprocess.Popen([machine.python, "-c", "while True: pass"]) for _ in range(BUSY_LOOPS)]
    try:
        with ThreadPoolExecutor(CONVERSATIONS) as pool:
            results = [each for both in pool.map(converse, range(CONVERSATIONS)) for each in both]
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    name = f"Guarded calls stopped, in {CONVERSATIONS} conversations at once on two busy cores"
    return Row(name, f"{sum(results)} of {len(results)}", "all", all(results))


def measure(machine: Machine, peer: Path | None) -> Iterator[Row]:
    pre_tool = [*machine.hook, "pre-tool"]
    sides = [
        machine.timer([machine.python, "-c", "import json, shlex"], "", denies=False),
        machine.timer(pre_tool, HARMLESS, denies=False),
        machine.timer([*machine.hook, "post-tool"], HARMLESS, denies=False),
    ]
    rival = [shutil.which("node") or "node", str(peer), "hook", "--coding-cli"]
    sides += [machine.timer(rival, HARMLESS, denies=False)] if peer else []
    bare, before, after, *theirs = medians(sides, range(ROUNDS))
    yield ratio("`pre-tool` with 50 projects and 2,000 guards, over a bare Python start", before, bare, at_most=2)
    yield Row("`post-tool` with nothing to say, over a bare Python start", f"{after / bare:.2f} ({after:.1f} ms)")
    if peer:
        yield ratio("`pre-tool` over cc-safety-net", before, theirs[0], at_most=1)
        stopping = [machine.timer(program, GUARDED, denies=True) for program in (pre_tool, rival)]
        yield ratio("· for a command that both stop", *medians(stopping, range(ROUNDS // 2)), at_most=1)
    large = f"{guards.fill('git add file-#; ', guards.MEGABYTE)}\n{GUARDED}"
    seconds = machine.timer(pre_tool, large, denies=True)(None)
    yield Row("A guarded command at the end of 1 MB of others", f"stopped in {seconds:.2f} s", "< 2 s", seconds < 2)
    yield crowded(machine)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pre_tool", description=__doc__)
    parser.add_argument("--peer", type=Path, metavar="SCRIPT", help="node_modules/.bin/cc-safety-net")
    peer = parser.parse_args().peer
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        machine = Machine(Path(home), f"http://127.0.0.1:{closed.getsockname()[1]}")
        return 0 if harness.show(measure(machine, peer and peer.absolute())) else 1


if __name__ == "__main__":
    sys.exit(main())
