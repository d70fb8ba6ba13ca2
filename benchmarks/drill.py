"""The fault drill: agents and a person keep writing while each part of the stack is killed in turn.

It starts its own server and Redis on loopback, in a throwaway folder, and ends no process but theirs.
"""

import argparse
import http.client
import json
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks import harness, strain
from benchmarks.harness import Row, Stack
from benchmarks.visitor import Visitor

PROJECT = "example.com/drill/shop"
RULES = {f"rule.{name}": f"The {name} service runs on Kubernetes" for name in ("billing", "search", "mail", "auth")}
ACKNOWLEDGED, QUEUED = 0, 3
PATIENCE = 60
MIN_AUDITED = 2000
# The faults through which the lens has to keep answering.
STRAINS = ("A large import", "The largest checkpoint", "50 stalled uploads", "Worker killed", "Redis killed for 4 s")


@dataclass
class Journal:
    """What the writers were told, by the text they sent."""

    agents: dict[str, int] = field(default_factory=dict)
    locked: set[str] = field(default_factory=set)
    # The person saw an error, so the rule may be there or not.
    in_doubt: set[str] = field(default_factory=set)
    bad_exits: list[str] = field(default_factory=list)


class Redis:
    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder = folder

    def start(self) -> None:
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Agent:
    """It uses the real command, with an outbox of its own."""

    def __init__(self, number: int, stack: Stack, journal: Journal) -> None:
        self.name = f"agent-{number}"
        self.journal = journal
        self.chance = random.Random(number)
        own = {"FLAREMO_HOME": str(stack.folder / self.name), "FLAREMO_AGENT": self.name, "FLAREMO_PROJECT": PROJECT}
        self.env = stack.env | own | {"FLAREMO_LANG": "en"}

    def work(self, over: threading.Event) -> None:
        turn = 0
        while not over.wait(self.chance.uniform(0.5, 2.5)):
            turn += 1
            self._act(f"Ticket {self.name}/{turn}")

    def flush(self) -> int:
        """Empty the outbox, and return how many writes it still holds."""
        self.run("outbox", "flush")
        listing = json.loads(self.run("outbox", "list", "--json").stdout)
        return sum(len(entries) for entries in listing.values() if isinstance(entries, list))

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "flaremo_cli", *arguments]
        done = subprocess.run(command, cwd=harness.ROOT, env=self.env, capture_output=True, text=True, timeout=120)
        if done.returncode not in (ACKNOWLEDGED, QUEUED):
            self.journal.bad_exits.append(f"{arguments[0]}: {done.stderr.strip()}")
        return done

    def _act(self, ticket: str) -> None:
        text, roll, rule = (
            f"{ticket} took {self.chance.randrange(900)} ms",
            self.chance.random(),
            self.chance.choice([*RULES]),
        )
        if roll < 0.35:
            self.journal.agents[text] = self.run("remember", text).returncode
        elif roll < 0.6:
            self.journal.agents[text] = self.run(
                "remember", text, "--key", f"contested.{int(roll * 100) % 3}"
            ).returncode
        elif roll < 0.8:
            status = self.run("checkpoint", ticket, "--item", text).returncode
            self.journal.agents |= {ticket: status, text: status}
        elif roll < 0.88:
            self.run("remember", RULES[rule].replace("Kubernetes", "Nomad"), "--key", rule)
        elif roll < 0.92:
            self.run("forget", "--key", rule)
        else:
            self.run("lens")


def write_directly(number: int, stack: Stack, journal: Journal, enough: Callable[[], bool]) -> None:
    """Over HTTP, which is quicker than starting the command. It sends each write until it is acknowledged."""
    turn = 0
    while not enough():
        turn += 1
        text = f"Parcel {number}/{turn} left the depot"
        body = {"project": f"{PROJECT}-{number}", "content": text, "agent": f"agent-direct-{number}"}
        while not strain.post(stack, "/api/v1/facts", body, f"direct-{number}-{turn}", strain.CLI_SECONDS):
            time.sleep(0.5)
        journal.agents[text] = ACKNOWLEDGED


def decide(person: Visitor, journal: Journal, over: threading.Event) -> None:
    """Lock a rule every second. The tenth takes a key that the agents are fighting over."""
    number = 0
    while not over.wait(1):
        number += 1
        text, key = f"Release {number} is named after a river", "contested.0" if number == 10 else f"release.{number}"
        journal.in_doubt.add(text)
        with suppress(OSError, http.client.HTTPException):
            if person.submit("/memory/add", content=text, key=key, project=PROJECT, lock="on").status == 303:
                journal.locked.add(text)


def parts_named(stack: Stack, name: str) -> list[psutil.Process]:
    found = []
    for process in stack.processes()[1:]:
        with suppress(psutil.Error):
            if process.name() == name or name in process.cmdline():
                found.append(process)
    return found


def kill(stack: Stack, name: str) -> None:
    """SIGKILL one part of our own stack, and wait until `serve` has replaced it."""
    victims = parts_named(stack, name)
    if not victims:
        raise RuntimeError(f"No {name} process was running.")
    for process in victims:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until(lambda: bool(set(parts_named(stack, name)) - set(victims)), f"{name} to be restarted")


def kill_redis(redis: Redis) -> None:
    redis.kill()
    time.sleep(4)
    redis.start()


def takes_writes(stack: Stack) -> bool:
    with suppress(OSError, RuntimeError, http.client.HTTPException):
        return bool(harness.Client(stack.port, stack.token).remember("probe", f"Probe {time.time_ns()}")["fact"])
    return False


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError(f"Gave up waiting for {what}.")
        time.sleep(0.2)


@contextmanager
def small_disk(path: Path) -> Iterator[None]:
    path.mkdir(mode=0o700)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m,mode=700", "flaremo-drill", path], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


def fill_disk(stack: Stack) -> None:
    ballast = stack.folder / "data" / "ballast"
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    try:
        wait_until(lambda: not takes_writes(stack), "the full disk to be felt")
        time.sleep(5)
    finally:
        ballast.unlink()


def audit(records: list[dict], journal: Journal, rules_before: list[dict]) -> Iterator[Row]:
    """Compares an export with what the writers were told."""
    facts = {record["id"]: record for record in records if record["record"] == "fact"}
    arrivals = Counter(record["summary"] for record in records if record["record"] == "episode")
    for event in (record for record in records if record["record"] == "event"):
        if _is_arrival(event):
            arrivals[facts[event["fact"]]["content"]] += 1
    told = Counter(journal.agents.values())
    promised = {*journal.locked, *(text for text, status in journal.agents.items() if status in (ACKNOWLEDGED, QUEUED))}
    yield Row("Agents' writes acknowledged", f"{told[ACKNOWLEDGED]:,}", "some", told[ACKNOWLEDGED] > 0)
    yield Row("Agents' writes queued", f"{told[QUEUED]:,}", "some", told[QUEUED] > 0)
    yield Row("The person's locks acknowledged", f"{len(journal.locked):,}", "some", bool(journal.locked))
    yield none_of("Writes lost", [text for text in promised if not arrivals[text]])
    yield none_of("Writes applied twice", [text for text in promised | journal.in_doubt if arrivals[text] > 1])

    standing = {fact["content"] for fact in facts.values() if (fact["level"], fact["state"]) == ("locked", "active")}
    changed = [rule["content"] for rule in rules_before if facts[rule["id"]] != rule]
    yield none_of(
        "Human facts changed",
        [*changed, *(journal.locked - standing), *(standing - {*RULES.values(), *journal.in_doubt})],
    )
    yield none_of("Commands that failed outright", journal.bad_exits)


def check_ledger(stack: Stack) -> Row:
    try:
        return Row("`manage check_ledger`", stack.manage("check_ledger").strip(), "sound", True)
    except subprocess.CalledProcessError as error:
        return Row("`manage check_ledger`", " ".join(error.stdout.split()), "sound", False)


def _is_arrival(event: dict) -> bool:
    """A new fact, or a repeat. No agent sends a ticket twice, so a repeat of one is a write applied again."""
    is_new = "after" in event and "before" not in event
    return is_new or (event["kind"] == "seen_again" and event.get("agent", "").startswith("agent-"))


def export(stack: Stack) -> list[dict]:
    return [json.loads(line) for line in stack.manage("export_ledger", harness.OWNER).splitlines()]


def none_of(measure: str, found: list[str]) -> Row:
    example = f" (such as “{' '.join(found[0].split())}”)" if found else ""
    return Row(measure, f"{len(found)}{example}", "0", not found)


def drill(stack: Stack, faults: dict[str, Callable[[], None]], *, agents: int, seconds: float) -> Iterator[Row]:
    stack.import_facts(
        {"content": text, "key": key, "level": "locked", "project": PROJECT} for key, text in RULES.items()
    )
    rules = [record for record in export(stack) if record["record"] == "fact"]
    journal, over, person = Journal(), threading.Event(), Visitor(stack.url)
    person.log_in(harness.OWNER, stack.password)
    crowd = [Agent(number, stack, journal) for number in range(agents)]
    yield from strain.time_largest_checkpoint(stack, PROJECT)
    watch = strain.LensWatch(stack, PROJECT)
    with ThreadPoolExecutor(agents + 4) as pool, ExitStack() as ending:
        ending.callback(over.set)
        running = [pool.submit(decide, person, journal, over), *(pool.submit(agent.work, over) for agent in crowd)]
        running += [pool.submit(write_directly, number, stack, journal, over.is_set) for number in range(2)]
        running.append(pool.submit(watch.run, over))
        began = time.monotonic()
        for place, (name, fault) in enumerate(faults.items(), 1):
            time.sleep(max(began + seconds * place / (len(faults) + 1) - time.monotonic(), 2))
            struck = time.monotonic()
            with nullcontext() if name in STRAINS else watch.excusing():
                fault()
                wait_until(lambda: takes_writes(stack), "the server to take writes")
            yield Row(f"{name}: back, and taking writes, after", f"{time.monotonic() - struck:.1f} s")
        time.sleep(max(began + seconds - time.monotonic(), 2))
        while len(journal.agents) < MIN_AUDITED and not any(future.done() for future in running):
            time.sleep(1)
    for future in running:
        future.result()
    with ThreadPoolExecutor(4) as pool:
        left = sum(pool.map(Agent.flush, crowd))
    yield Row("Writes left in outboxes", str(left), "0", not left)
    yield watch.row()
    yield Row(
        "Writes audited",
        f"{len(journal.agents):,}",
        f"at least {MIN_AUDITED:,}",
        len(journal.agents) >= MIN_AUDITED,
    )
    yield from audit(export(stack), journal, rules)
    yield check_ledger(stack)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drill", description=__doc__)
    parser.add_argument("--agents", type=int, choices=range(1, 65), metavar="1-64", default=32)
    parser.add_argument("--seconds", type=int, choices=range(10, 601), metavar="10-600", default=60)
    parser.add_argument(
        "--full-disk", action="store_true", help="also fill a small disk of its own; needs root, to mount it"
    )
    options = parser.parse_args()
    if not shutil.which("redis-server"):
        parser.error("redis-server must be on PATH")
    with ExitStack() as cleanup:
        folder = Path(
            cleanup.enter_context(tempfile.TemporaryDirectory(prefix="flaremo-drill-", ignore_cleanup_errors=True))
        )
        if options.full_disk:
            cleanup.enter_context(small_disk(folder / "data"))
        redis = Redis(folder)
        redis.start()
        cleanup.callback(redis.kill)
        stack = cleanup.enter_context(harness.serving(folder, REDIS_URL=f"redis://127.0.0.1:{redis.port}/0"))
        faults: dict[str, Callable[[], None]] = {
            "Web server killed": lambda: kill(stack, "gunicorn"),
            "Worker killed": lambda: kill(stack, "flaremo_site.celery_worker"),
            "Redis killed for 4 s": lambda: kill_redis(redis),
            "PostgreSQL killed": lambda: kill(stack, "postgres"),
            "50 stalled uploads": lambda: strain.stall_uploads(stack),
            "The largest checkpoint": lambda: strain.send_largest_checkpoint(stack, PROJECT),
            "A large import": lambda: strain.import_many(stack, PROJECT),
        }
        if options.full_disk:
            faults["Disk full for over 5 s"] = lambda: fill_disk(stack)
        met = harness.show(drill(stack, faults, agents=options.agents, seconds=options.seconds))
        if not met:
            print((folder / "serve.log").read_text()[-4000:], file=sys.stderr)
        return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
