"""Times each web page on a server with 100,000 facts against one with 1,000: `python -m benchmarks.pages`."""

import argparse
import re
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from benchmarks import harness, synthetic

PROJECT = "example.com/bench/pages"
SMALL, LARGE = 1_000, 100_000
# Enough of every rare kind of fact to fill a page on both servers, so that both draw as much.
PAGEFUL = 45
ROUNDS = 20
# For a throwaway server on loopback. It is fixed so that a kept folder can be used again.
PASSWORD = "pages benchmark"


class Browser:
    """Logged in as the owner, asking for whole pages."""

    def __init__(self, stack: harness.Stack) -> None:
        self.url = stack.url
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        self.post("/login", self.get("/login"), username=harness.OWNER, password=PASSWORD)
        self.names = {
            "project": self.find("/projects", r"/projects/(\d+)"),
            "fact": self.find("/memory?level=locked", r"/memory/([0-9a-f-]{36})"),
            "older": self.find("/memory", r"after=([0-9a-f.]+)"),
        }

    def get(self, path: str) -> str:
        with self._opener.open(self.url + path) as response:
            return response.read().decode()

    def post(self, path: str, page: str, **fields: str) -> None:
        [token, *_] = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', page)
        self._opener.open(self.url + path, urlencode({"csrfmiddlewaretoken": token, **fields}).encode()).close()

    def find(self, path: str, pattern: str) -> str:
        return re.findall(pattern, self.get(path))[0]

    def visit(self, path: str) -> None:
        self.get(path.format(**self.names))


def fill(stack: harness.Stack, count: int) -> None:
    counts = stack.client.get("/api/v1/status", project=PROJECT)["counts"]
    if counts["pending"] >= PAGEFUL:
        return
    if not counts["observed"]:
        stack.load(PROJECT, count)
    rules = [{"content": f"Service {n} listens on port {8000 + n}.", "key": f"port.{n}"} for n in range(PAGEFUL)]
    stack.import_facts(rule | {"level": "locked", "project": PROJECT} for rule in rules)
    for n, rule in enumerate(rules):
        stack.client.remember(PROJECT, f"Service {n} listens on port {9000 + n}.", key=rule["key"])
        stack.client.remember(PROJECT, f"Fixture {n} lives in data/{n}.json.", tags=["fixtures"], agent="codex")
        stack.client.post("/api/v1/checkpoints", project=PROJECT, summary=f"Finished task {n}.", items=[])
    stack.settle()


def pages() -> dict[str, list[str]]:
    """Each page's addresses; a page with several takes them in turn."""
    # Two days after the oldest fact: almost all of the large ledger is newer, and has to be passed over.
    long_ago = date.today() - timedelta(minutes=5 * 150_000) + timedelta(days=2)
    questions = [urlencode({"q": sample.question}) for sample in synthetic.samples(ROUNDS)]
    return {
        "Inbox": ["/review"],
        "Inbox, decided": ["/review/decided"],
        "Memory": ["/memory"],
        "Memory, second page": ["/memory?after={older}"],
        "Memory, by level": ["/memory?level=locked"],
        "Memory, by tag": ["/memory?tag=fixtures"],
        "Memory, by agent": ["/memory?agent=codex"],
        "Memory, any state": ["/memory?state=any"],
        "Memory, changed evidence": ["/memory?changed=on"],
        "Memory, as of today": [f"/memory?as_of={date.today()}"],
        "Memory, as of long ago": [f"/memory?as_of={long_ago}"],
        "Search": [f"/memory?{question}" for question in questions],
        "Search, by tag": ["/memory?q=fixture&tag=fixtures"],
        "Search, by the main agent": [f"/memory?{question}&agent=claude-code" for question in questions],
        "Search, as of today": [f"/memory?{question}&as_of={date.today()}" for question in questions],
        "A fact": ["/memory/{fact}"],
        "Lens": ["/lens"],
        "Projects": ["/projects"],
        "A project": ["/projects/{project}"],
        "Dreaming": ["/dreaming"],
        "The inbox's count": ["/pulse"],
    }


def measure(keep: Path | None = None) -> Iterator[harness.Row]:
    settings = {"FLAREMO_EMBEDDINGS": "off", "DJANGO_SUPERUSER_PASSWORD": PASSWORD}
    with (
        harness.serving(keep and keep / "pages-large", **settings) as large,
        harness.serving(keep and keep / "pages-small", **settings) as small,
    ):
        fill(large, LARGE)
        fill(small, SMALL)
        sides = [harness.timed(Browser(stack).visit) for stack in (large, small)]
        for name, paths in pages().items():
            at_large, at_small = harness.medians(sides, (paths * ROUNDS)[:ROUNDS], warm_up=5)
            yield harness.ratio(f"{name}: 100,000 facts against 1,000", at_large, at_small, at_most=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pages", description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep both servers' data here, and reuse it")
    folder = parser.parse_args().keep
    sys.exit(0 if harness.show(measure(folder and folder.absolute())) else 1)
