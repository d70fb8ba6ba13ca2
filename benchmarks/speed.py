"""Recall and remember against mem0 at 10,000 facts, and the CLI against a bare interpreter."""

import compileall
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from benchmarks import synthetic
from benchmarks.harness import DATA, ROOT, Row, Stack, medians, ratio, read_lines, timed
from benchmarks.peer import Mem0

PROJECT = "ten-thousand"
FACTS = 10_000
# What the installed `flaremo` command runs.
CONSOLE_SCRIPT = "import sys; from flaremo_cli.main import main; sys.exit(main())"
SETS = ("recall", "delivery")


def lines(part: str) -> list[dict[str, Any]]:
    return [line for name in SETS for line in read_lines(DATA / f"{name}_{part}.jsonl")]


def questions() -> list[str]:
    """No two alike, so that no cache can help."""
    written = [line["query"] for line in lines("queries")]
    return list(dict.fromkeys([*written, *(sample.question for sample in synthetic.samples(200))]))


def against_mem0(stack: Stack, peer: Mem0 | None) -> Iterator[Row]:
    recall = timed(lambda query: stack.client.recall(PROJECT, query))
    remember = timed(lambda line: stack.client.remember(PROJECT, line["text"], key=line["key"]))
    writes = lines("facts")
    if not peer:
        yield Row("Recall p50, 10,000 facts", f"{medians([recall], questions())[0]:.1f} ms")
        yield Row("Remember p50, 10,000 facts", f"{medians([remember], writes)[0]:.1f} ms")
        return
    for sample in synthetic.samples(FACTS)[peer.count(PROJECT) :]:
        peer.add(PROJECT, sample.content)
    peer.analyse()
    searches = medians([recall, lambda query: peer.time_search(PROJECT, query, 8)], questions())
    yield ratio("Recall p50 over mem0's search, 10,000 facts", *searches, at_most=1 / 3)
    additions = medians([remember, lambda line: peer.add("writes", line["text"])], writes)
    yield ratio("Remember p50 over mem0's `add(infer=False)`", *additions, at_most=1)


def command_line(stack: Stack) -> Iterator[Row]:
    compileall.compile_dir(ROOT / "flaremo_cli", quiet=1)  # As pip does when it installs.
    environment = stack.env | {"PYTHONPATH": str(ROOT)}

    def run(*command: str) -> None:
        subprocess.run(command, cwd=stack.folder, env=environment, check=True, stdout=subprocess.DEVNULL)

    lens = timed(lambda _: run(sys.executable, "-c", CONSOLE_SCRIPT, "lens", "--project", PROJECT))
    bare = timed(lambda _: run(sys.executable, "-c", "import json, argparse, http.client"))
    yield ratio("`flaremo lens` over a bare Python start", *medians([lens, bare], range(70)), at_most=1.5)
