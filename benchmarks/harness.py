"""What every benchmark needs: a real `flaremo serve` in a throwaway folder, a client, timings and result rows."""

from __future__ import annotations

import http.client
import json
import os
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psutil

from benchmarks import vectors

ROOT = Path(__file__).parents[1]
DATA = ROOT / "benchmarks" / "data"
OWNER = "bench"


@dataclass(frozen=True)
class Row:
    """A line of the results. `met` is None for a figure that has no target."""

    measure: str
    result: str
    target: str = ""
    met: bool | None = None


class Client:
    """JSON over one kept-alive connection. Raises for an error status other than a refused write's."""

    def __init__(self, port: int, token: str = "") -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})

    def get(self, path: str, **parameters: Any) -> Any:
        return self._send("GET", f"{path}?{urlencode(parameters)}", None)

    def post(self, path: str, **body: Any) -> Any:
        return self._send("POST", path, json.dumps(body).encode())

    def recall(self, project: str, query: str, **parameters: Any) -> list[dict[str, Any]]:
        return self.get("/api/v1/recall", project=project, q=query, **parameters)["results"]

    def remember(self, project: str, content: str, **fields: Any) -> dict[str, Any]:
        return self.post("/api/v1/facts", project=project, content=content, **fields)

    def _send(self, method: str, path: str, body: bytes | None) -> Any:
        try:
            self._connection.request(method, path, body, self._headers)
            response = self._connection.getresponse()
        except (ConnectionError, http.client.CannotSendRequest):  # The server closed an idle connection.
            self._connection.close()
            self._connection.request(method, path, body, self._headers)
            response = self._connection.getresponse()
        text = response.read()
        if response.status >= 400 and response.status != 422:
            raise RuntimeError(f"{method} {path} answered {response.status}: {text[:300]!r}")
        return json.loads(text)


class Stack:
    def __init__(self, folder: Path, settings: Mapping[str, str]) -> None:
        self.folder = folder
        self.port = _free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.password = secrets.token_urlsafe()
        # A developer's own settings must not point a benchmark at their real database.
        own = ("FLAREMO_", "DATABASE_URL", "REDIS_URL", "DJANGO_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(own)} | {
            "FLAREMO_DATA_DIR": str(folder / "data"),
            "FLAREMO_HOME": str(folder / "home"),
            "FLAREMO_MODEL_DIR": str(vectors.model_dir()),
            "FLAREMO_URL": self.url,
            # Still counted, but beyond what a tight loop can reach.
            "FLAREMO_RATE_LIMIT": "1000000",
            "DJANGO_SUPERUSER_USERNAME": OWNER,
            "DJANGO_SUPERUSER_PASSWORD": self.password,
            **settings,
        }

    def start(self) -> None:
        with (self.folder / "serve.log").open("ab") as log:
            command = [sys.executable, "-m", "flaremo_cli", "serve", "--port", str(self.port)]
            self.process = subprocess.Popen(command, cwd=ROOT, env=self.env, stdout=log, stderr=log)
        self.settle()
        self.token = self.env["FLAREMO_PAT"] = self.manage("issue_token", OWNER).split()[-1]
        self.client = Client(self.port, self.token)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(90)

    def settle(self, seconds: float = 1800) -> None:
        """Wait until the model has loaded and the worker has nothing left to do."""
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, RuntimeError, http.client.HTTPException):
                health = Client(self.port).get("/healthz")
                if health["semantic"] == "failed":
                    break
                if health["semantic"] != "loading" and not health["backlog"]:
                    return
            time.sleep(0.2)
        raise RuntimeError(f"The server did not settle:\n{(self.folder / 'serve.log').read_text()[-3000:]}")

    def run(self, module: str, *arguments: str) -> str:
        """Run a module in the stack's environment, and return what it printed."""
        command = [sys.executable, "-m", module, *arguments]
        done = subprocess.run(command, cwd=ROOT, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{module} failed:\n{done.stderr[-3000:]}")
        return done.stdout

    def manage(self, *arguments: str) -> str:
        return self.run("flaremo_cli", "manage", *arguments)

    def import_facts(self, lines: Iterable[Mapping[str, Any]]) -> None:
        """Import a ledger file's lines (`content`, `key`, `level`, `project`) as the owner, and wait for vectors."""
        path = self.folder / "import.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        self.manage("import_ledger", OWNER, str(path))
        self.settle()

    def load(self, project: str, count: int, start: int = 0) -> None:
        """Fill a project with `synthetic.samples(count, start)`, quickly. One in 50 is a person's."""
        vectors.of_samples(count, start)  # Here, where its progress shows.
        self.run("benchmarks.load", project, str(count), str(start))

    def processes(self) -> list[psutil.Process]:
        serve = psutil.Process(self.process.pid)
        return [serve, *serve.children(recursive=True)]

    def pss(self) -> int:
        """The memory of the whole stack, database included, in bytes. Linux only."""
        total = 0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total


@contextmanager
def serving(folder: Path | None = None, **settings: str) -> Iterator[Stack]:
    """A running stack with an owner and a token. Keyword arguments are its environment variables."""
    with ExitStack() as cleanup:
        folder = folder or Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="flaremo-bench-")))
        folder.mkdir(parents=True, exist_ok=True)
        stack = Stack(folder, settings)
        cleanup.callback(stack.stop)
        stack.start()
        yield stack


def timed(action: Callable[[Any], object]) -> Callable[[Any], float]:
    def measure(item: Any) -> float:
        start = time.perf_counter()
        action(item)
        return time.perf_counter() - start

    return measure


def medians(sides: Sequence[Callable[[Any], float]], items: Sequence[Any], *, warm_up: int = 10) -> list[float]:
    """Each side's median in milliseconds. The sides take turns, so that a change in load falls on all alike."""
    seconds = [[side(item) for side in sides] for item in items]
    return [1000 * statistics.median(column) for column in zip(*seconds[warm_up:], strict=True)]


def ratio(measure: str, ours: float, theirs: float, *, at_most: float) -> Row:
    result = f"{ours / theirs:.2f} ({ours:.1f} ms against {theirs:.1f} ms)"
    return Row(measure, result, f"at most {at_most:.2f}", ours / theirs <= at_most)


def at_least(measure: str, value: float, floor: float, note: str = "") -> Row:
    return Row(measure, f"{value:.3f}{note}", f"at least {floor:.2f}", value >= floor)


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def show(rows: Iterable[Row]) -> bool:
    """Print a Markdown table, each row as it arrives. True if every target was met."""
    print("| Measure | Result | Target | Met |\n|---|---|---|---|", flush=True)
    all_met = True
    for row in rows:
        verdict = "" if row.met is None else "yes" if row.met else "**no**"
        print(f"| {row.measure} | {row.result} | {row.target} | {verdict} |", flush=True)
        all_met &= verdict != "**no**"
    return all_met


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
