"""mem0 as a peer, in an environment of its own. Its times are taken inside its process."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import psycopg

from benchmarks import vectors
from benchmarks.harness import ROOT, Stack


class Mem0:
    def __init__(self, process: subprocess.Popen, database_url: str) -> None:
        self._process = process
        self._database_url = database_url

    def add(self, project: str, text: str) -> float:
        return self._ask(project=project, add=text)["seconds"]

    def search(self, project: str, query: str, limit: int) -> list[str]:
        return self._ask(project=project, search=query, limit=limit)["texts"]

    def time_search(self, project: str, query: str, limit: int) -> float:
        return self._ask(project=project, search=query, limit=limit)["seconds"]

    def count(self, project: str) -> int:
        with psycopg.connect(self._database_url) as database:
            if database.execute("SELECT to_regclass('mem0')").fetchall() == [(None,)]:
                return 0
            return database.execute("SELECT count(*) FROM mem0 WHERE payload->>'user_id' = %s", [project]).fetchall()[
                0
            ][0]

    def analyse(self) -> None:
        """Give its tables the statistics that ours get after a load."""
        with psycopg.connect(self._database_url, autocommit=True) as database:
            database.execute("VACUUM ANALYZE mem0")

    def _ask(self, **command: Any) -> dict[str, Any]:
        assert self._process.stdin
        assert self._process.stdout
        print(json.dumps(command), file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            raise RuntimeError("mem0's process ended; its error is above.")
        return json.loads(reply)


def database_on(server: str, name: str, *, keep: bool) -> str:
    """The URL of an empty database on the server, or with `keep`, of the one that an earlier run left."""
    with psycopg.connect(server, autocommit=True) as database:
        if not keep:
            database.execute(f"DROP DATABASE IF EXISTS {name}")
        if not database.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            database.execute(f"CREATE DATABASE {name}")
    return urlsplit(server)._replace(path=f"/{name}").geturl()


@contextmanager
def mem0(python: str, server: str, stack: Stack, name: str, *, keep: bool, pytorch_model: str = "") -> Iterator[Mem0]:
    """A mem0 with a database called `name` to itself, so that one benchmark's rows don't slow another's."""
    url = database_on(server, name, keep=keep)
    home = stack.folder / name
    home.mkdir(exist_ok=True)
    environment = {"HOME": str(home), "MEM0_TELEMETRY": "False", "HF_HUB_OFFLINE": "1"}
    # Without this model mem0 would try to download it, and then do less work than it does for its users.
    subprocess.run([python, "-c", "import en_core_web_sm"], env=environment, check=True)
    command = [python, "-B", "-m", "benchmarks.mem0_process", url, str(vectors.model_dir()), pytorch_model]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdin=pipe, stdout=pipe, text=True) as process:
        yield Mem0(process, url)
