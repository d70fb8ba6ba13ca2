"""Each limit is refused quickly under a memory cap, and below the limits cost grows in step with the input."""

import http.client
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import psutil

from benchmarks import harness, synthetic
from benchmarks.harness import Row, Stack

MIB = 1024 * 1024
HEADROOM = 96 * MIB
# Ten times the input may cost this many times the time.
LINEAR = 13


@dataclass(frozen=True)
class Excess:
    """A request past a limit, whose refusal must hold `named`. A number for a body means that many spaces."""

    name: str
    named: str
    path: str
    body: bytes | int | None = None

    def send(self, port: int, token: str) -> tuple[int, str]:
        size = self.body if isinstance(self.body, int) else len(self.body or b"")
        body = itertools.repeat(b" " * MIB, size // MIB) if isinstance(self.body, int) else self.body
        headers = {"Authorization": f"Bearer {token}", "Content-Length": str(size)}
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            # The server needn't read a huge body before it refuses it.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request("POST" if size else "GET", self.path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()


def _json(**fields: Any) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()


EXCESSES = [
    Excess("A body of 2 MiB", "1 MiB", "/api/v1/facts", 2 * MIB),
    Excess("A body of 1 GiB", "1 MiB", "/memory/mcp", 1024 * MIB),
    Excess("A source of 5 MiB", "4 MiB", "/api/v1/sources", 5 * MIB),
    Excess("A web import of 65 MiB", "64 MiB", "/data/import", 65 * MIB),
    Excess("JSON 33 deep", "32", "/api/v1/facts", b'{"content":' + b"[" * 32 + b"]" * 32 + b"}"),
    Excess("JSON 500,000 deep", "32", "/api/v1/facts", b"[" * 500_000),
    Excess("A query of 100,000 characters", "1,000", "/api/v1/recall?" + urlencode({"q": "a" * 100_000})),
    Excess("A fact of 1,000,000 characters", "4,000", "/api/v1/facts", _json(content="key = " * 166_667)),
    Excess("200,000 tags", "32", "/api/v1/facts", _json(content="a", tags=["t"] * 200_000)),
    Excess("80,000 pieces of evidence", "20", "/api/v1/facts", _json(content="a", evidence=[{"ref": "a"}] * 80_000)),
    Excess("60,000 items", "50", "/api/v1/checkpoints", _json(summary="a", items=[{"content": "a"}] * 60_000)),
]


@contextmanager
def memory_cap(serve_pid: int) -> Iterator[None]:
    """Let the web server's processes grow by HEADROOM and no more. Only Linux can cap another process."""
    children = psutil.Process(serve_pid).children()
    web = [worker for child in children if "gunicorn" in child.cmdline() for worker in child.children()]
    if not web:
        raise RuntimeError("The web server is not running.")
    before = {process: process.rlimit(psutil.RLIMIT_AS) for process in web if sys.platform == "linux"}
    for process, (_soft, hard) in before.items():
        process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + HEADROOM, hard))
    try:
        yield
    finally:
        for process, limit in before.items():
            process.rlimit(psutil.RLIMIT_AS, limit)


def refusals(stack: Stack) -> Iterator[Row]:
    for excess in EXCESSES:
        with memory_cap(stack.process.pid):
            started = time.perf_counter()
            status, message = excess.send(stack.port, stack.token)
            seconds = time.perf_counter() - started
        met = status in (400, 413) and excess.named in message and seconds < 1
        yield Row(excess.name, f"{status} in {seconds * 1000:.0f} ms", "refused by name within 1 s", met)


def growth(stack: Stack) -> Iterator[Row]:
    client, fresh = stack.client, iter(synthetic.samples(30_000))
    prose = " ".join(sample.content for sample in synthetic.samples(8000, 30_000))

    def text(size: int) -> str:
        return f"{next(fresh).content} {prose}"[:size]

    def checkpoint(size: int) -> None:
        items = [{"content": next(fresh).content} for _ in range(size)]
        client.post("/api/v1/checkpoints", project="items", summary=text(40), items=items)

    def cite(size: int) -> None:
        client.remember("evidence", text(60), evidence=[{"excerpt": text(4000)} for _ in range(size)])

    def source(size: int) -> None:
        client.post("/api/v1/sources", project="sources", kind="document", name="notes.md", text=text(size))

    inputs: list[tuple[str, int, Callable[[int], object]]] = [
        ("characters in a fact", 4000, lambda size: client.remember("facts", text(size))),
        (
            "characters that look like secrets",
            4000,
            lambda size: client.remember("facts", (text(20) + "key = " * size)[:size]),
        ),
        ("characters in a query", 1000, lambda size: client.recall("facts", text(size))),
        ("tags", 30, lambda size: client.remember("tags", text(60), tags=[f"tag{n}" for n in range(size)])),
        ("pieces of evidence", 20, cite),
        ("checkpoint items", 50, checkpoint),
        ("characters in a source", 400_000, source),
    ]
    for what, size, send in inputs:
        sides = [harness.timed(lambda _, n=n, send=send: send(n)) for n in (size, size // 10)]  # type: ignore[misc]
        large, small = harness.medians(sides, range(7), warm_up=2)
        yield harness.ratio(f"{size:,} {what} against {size // 10:,}", large, small, at_most=LINEAR)


def transfers(stack: Stack, size: int) -> Iterator[Row]:
    """Each figure is net of the command's start-up."""

    def milliseconds(*arguments: str) -> float:
        return 1000 * harness.timed(lambda _: stack.manage(*arguments))(None)

    start_up = min(milliseconds("export_ledger", harness.OWNER, "--format=markdown") for _ in range(3))
    took: dict[str, list[float]] = {"Importing": [], "Exporting": [], "Importing again": []}
    for count in (size // 10, size):
        project, path = f"import-{count}", stack.folder / f"{count}.jsonl"
        lines = ({"content": s.content, "key": s.key, "project": project} for s in synthetic.samples(count))
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        took["Importing"].append(milliseconds("import_ledger", harness.OWNER, str(path)))
        took["Exporting"].append(milliseconds("export_ledger", harness.OWNER, f"--project={project}", f"-o{path}"))
        took["Importing again"].append(milliseconds("import_ledger", harness.OWNER, str(path)))
    for what, (small, large) in took.items():
        yield harness.ratio(
            f"{what}, {size:,} facts against {size // 10:,}", large - start_up, small - start_up, at_most=LINEAR
        )


def measure() -> Iterator[Row]:
    with harness.serving(FLAREMO_EMBEDDINGS="off") as stack:
        yield from transfers(stack, 50_000)
    with harness.serving() as stack:
        yield from refusals(stack)
        yield from growth(stack)


if __name__ == "__main__":
    sys.exit(0 if harness.show(measure()) else 1)
