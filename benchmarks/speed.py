"""Recall and remember against mem0 at 10,000 facts, and the CLI against a bare interpreter."""

import compileall
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import synthetic
from benchmarks.harness import DATA, ROOT, Row, Stack, medians, ratio, read_lines, timed
from benchmarks.peer import Mem0

PROJECT = "ten-thousand"
FACTS = 10_000
WRITES = 210
# Past the samples that any project is loaded with.
FIRST_WRITE = 120_000


def questions() -> list[str]:
    """No two alike, so that no cache can help."""
    written = [line["query"] for name in ("recall", "delivery") for line in read_lines(DATA / f"{name}_queries.jsonl")]
    return list(dict.fromkeys([*written, *(sample.question for sample in synthetic.samples(200))]))


def fill(stack: Stack) -> None:
    if not stack.client.get("/api/v1/status", project=PROJECT)["project"]["known"]:
        stack.load(PROJECT, FACTS)


def against_mem0(stack: Stack, peer: Mem0 | None) -> Iterator[Row]:
    recall = timed(lambda query: stack.client.recall(PROJECT, query))
    remember = timed(lambda sample: stack.client.remember(PROJECT, sample.content, key=sample.key or None))
    held = sum(stack.client.get("/api/v1/status", project=PROJECT)["counts"].values())
    writes = synthetic.samples(WRITES, FIRST_WRITE + max(0, held - FACTS))
    if not peer:
        yield Row("Recall p50, 10,000 facts", f"{medians([recall], questions())[0]:.1f} ms")
        yield Row("Remember p50, 10,000 facts", f"{medians([remember], writes)[0]:.1f} ms")
        return
    for sample in synthetic.samples(FACTS)[peer.count(PROJECT) :]:
        peer.add(PROJECT, sample.content)
    peer.analyse()
    searches = medians([recall, lambda query: peer.time_search(PROJECT, query, 8)], questions())
    yield ratio("Recall p50 over mem0's search, 10,000 facts", *searches, at_most=1 / 3)
    additions = medians([remember, lambda sample: peer.add(PROJECT, sample.content)], writes)
    yield ratio("Remember p50 over mem0's `add(infer=False)`", *additions, at_most=1)


def command_line(stack: Stack) -> Iterator[Row]:
    compileall.compile_dir(ROOT / "flaremo_cli", quiet=1)  # As pip does when it installs.

    def run(*command: str | Path) -> None:
        subprocess.run(command, cwd=stack.folder, env=stack.env, check=True, stdout=subprocess.DEVNULL)

    lens = timed(lambda _: run(Path(sys.executable).with_name("flaremo"), "lens", "--project", PROJECT))
    bare = timed(lambda _: run(sys.executable, "-c", "import json, argparse, http.client"))
    yield ratio("`flaremo lens` over a bare Python start", *medians([lens, bare], range(70)), at_most=1.5)
