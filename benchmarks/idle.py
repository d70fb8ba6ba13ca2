"""The memory that the whole stack holds when nobody has used it for a while."""

import time
from collections.abc import Iterator

from benchmarks import speed
from benchmarks.harness import Row, Stack

PROJECT = "idle"
IDLE_SECONDS = 120
MAX_MEGABYTES = 450


def measure(stack: Stack) -> Iterator[Row]:
    for line in speed.lines("facts"):
        stack.client.remember(PROJECT, line["text"], key=line["key"])
    # So that the worker has used the model too.
    turns = [{"role": "user", "text": "We decided to move the billing exports to Parquet, because CSV lost the types."}]
    stack.client.post("/api/v1/sources", project=PROJECT, kind="conversation", turns=turns)
    stack.settle()
    yield Row("Memory of the whole stack at work (PSS)", f"{stack.pss() / 1e6:.0f} MB")
    time.sleep(IDLE_SECONDS)
    by_meaning = "meaning" in stack.client.recall(PROJECT, speed.lines("facts")[0]["text"])[0]["matched"]
    megabytes = stack.pss() / 1e6
    met = by_meaning and megabytes <= MAX_MEGABYTES
    yield Row(
        "· after two idle minutes and a recall by meaning", f"{megabytes:.0f} MB", f"at most {MAX_MEGABYTES}", met
    )
