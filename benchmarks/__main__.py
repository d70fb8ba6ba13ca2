"""Measures recall, the gate, speed, scale and memory through a real server, and prints a table."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from pathlib import Path

from benchmarks import branches, gate, harness, idle, organisation, peer, quality, scale, speed

PARTS = ("quality", "gate", "speed", "idle", "branches", "organisation", "scale")


def measure(options: argparse.Namespace) -> Iterator[harness.Row]:
    def mem0(stack: harness.Stack, name: str) -> AbstractContextManager[peer.Mem0 | None]:
        if not options.mem0:
            return nullcontext()
        return peer.mem0(options.mem0, options.postgres, stack, name, keep=options.keep_mem0)

    parts = options.only or PARTS
    if "quality" in parts:
        with harness.serving() as stack, mem0(stack, "bench_mem0_quality") as rival:
            if options.locomo:
                yield from quality.locomo(stack, rival, options.locomo)
            yield from quality.coding(stack, rival, "recall", "Coding set (shop)")
            yield from quality.coding(stack, rival, "delivery", "Coding set (delivery)")
    if "gate" in parts:
        with harness.serving() as stack:
            yield from gate.measure(stack)
    if "speed" in parts:
        yield from measure_speed(options)
    if "idle" in parts:
        with harness.serving() as stack:
            yield from idle.measure(stack)
    if "branches" in parts:
        with harness.serving() as stack:
            stack.load(speed.PROJECT, speed.FACTS)
            yield from branches.measure(stack)
    if "organisation" in parts:
        with harness.serving() as stack:
            yield from organisation.measure(stack)
    if "scale" in parts:
        with harness.serving() as stack:
            stack.load(speed.PROJECT, speed.FACTS)
            yield from scale.measure(stack)


def measure_speed(options: argparse.Namespace) -> Iterator[harness.Row]:
    url = options.postgres and peer.database_on(options.postgres, "bench_flaremo", keep=False)
    with harness.serving(DATABASE_URL=url or "") as stack, ExitStack() as running:
        stack.load(speed.PROJECT, speed.FACTS)
        rivals = {}
        if options.mem0:
            start = partial(peer.mem0, options.mem0, options.postgres, stack, "bench_mem0_speed")
            rivals["with our encoder"] = running.enter_context(start(keep=options.keep_mem0))
            speed.fill(rivals["with our encoder"])
            if options.mem0_model:
                rivals["on PyTorch"] = running.enter_context(start(keep=True, pytorch_model=options.mem0_model))
        yield from speed.against_mem0(stack, rivals)
        yield from speed.command_line(stack)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part; may be repeated")
    parser.add_argument(
        "--locomo", type=Path, metavar="FOLDER", help="holds locomo_facts.jsonl and locomo_queries.jsonl"
    )
    parser.add_argument("--mem0", metavar="PYTHON", help="the interpreter of an environment that has mem0")
    parser.add_argument("--mem0-model", metavar="FOLDER", help="the default model, to time mem0 on PyTorch as well")
    parser.add_argument("--postgres", metavar="URL", help="a scratch server with pgvector, for both sides of `speed`")
    parser.add_argument("--keep-mem0", action="store_true", help="reuse the facts that an earlier run gave mem0")
    options = parser.parse_args()
    if options.mem0 and not options.postgres:
        parser.error("--mem0 needs --postgres: the embedded server's pgvector builds mem0's index only with AVX-512")
    return 0 if harness.show(measure(options)) else 1


if __name__ == "__main__":
    sys.exit(main())
