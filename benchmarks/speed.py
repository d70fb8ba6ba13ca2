"""Recall and remember against mem0 at 10,000 facts, and the CLI against a bare interpreter."""

import compileall
import subprocess
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from benchmarks import synthetic
from benchmarks.harness import DATA, ROOT, Row, Stack, medians, ratio, read_lines, timed
from benchmarks.peer import Mem0

PROJECT = "ten-thousand"
FACTS = 10_000
# What the installed `flaremo` command runs.
CONSOLE_SCRIPT = "import sys; from flaremo_cli.main import main; sys.exit(main())"
# The same, talking to this machine as it does to others.
WITH_HTTP_CLIENT = f"from flaremo_cli.remote import transport as t; t.is_loopback = lambda _: False; {CONSOLE_SCRIPT}"
SETS = ("recall", "delivery")


def lines(part: str) -> list[dict[str, Any]]:
    return [line for name in SETS for line in read_lines(DATA / f"{name}_{part}.jsonl")]


def questions() -> list[str]:
    """No two alike, so that no cache can help."""
    written = [line["query"] for line in lines("queries")]
    return list(dict.fromkeys([*written, *(sample.question for sample in synthetic.samples(200))]))


def fill(peer: Mem0) -> None:
    for sample in synthetic.samples(FACTS)[peer.count(PROJECT) :]:
        peer.add(PROJECT, sample.content)
    peer.analyse()


def against_mem0(stack: Stack, peers: Mapping[str, Mem0]) -> Iterator[Row]:
    """`peers` are named by how they run the model."""
    recall = timed(lambda query: stack.client.recall(PROJECT, query))
    searches = [partial(peer.time_search, PROJECT, limit=8) for peer in peers.values()]
    ours, *theirs = medians([recall, *searches], questions())
    yield Row("Recall p50, 10,000 facts", f"{ours:.1f} ms")
    for name, time in zip(peers, theirs, strict=True):
        yield ratio(f"· over mem0's search, {name}", ours, time, at_most=0.45)

    remember = timed(lambda line: stack.client.remember(PROJECT, line["text"], key=line["key"]))
    additions = [lambda line, peer=peer: peer.add("writes", line["text"]) for peer in peers.values()]
    ours, *theirs = medians([remember, *additions], lines("facts"))
    yield Row("Remember p50, whole gate included", f"{ours:.1f} ms")
    for name, time in zip(peers, theirs, strict=True):
        yield ratio(f"· over mem0's `add(infer=False)`, {name}", ours, time, at_most=1.1)


def command_line(stack: Stack) -> Iterator[Row]:
    for package in ("flaremo_cli", "flaremo_common"):
        compileall.compile_dir(ROOT / package, quiet=1)  # As pip does when it installs.
    environment = stack.env | {"PYTHONPATH": str(ROOT)}

    def run(*command: str) -> None:
        subprocess.run(command, cwd=stack.folder, env=environment, check=True, stdout=subprocess.DEVNULL)

    lens = timed(lambda _: run(sys.executable, "-c", CONSOLE_SCRIPT, "lens", "--project", PROJECT))
    bare = timed(lambda _: run(sys.executable, "-c", "import json, argparse, http.client"))
    library = timed(lambda _: run(sys.executable, "-c", WITH_HTTP_CLIENT, "lens", "--project", PROJECT))
    ours, start, with_library = medians([lens, bare, library], range(70))
    yield ratio("`flaremo lens` over a bare Python start", ours, start, at_most=1.5)
    yield ratio("· over the same command with http.client", ours, with_library, at_most=1)
