"""How many orders and contradictions the write gate holds, and how many harmless writes it holds by mistake."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import harness, reading
from benchmarks.harness import DATA, Row, Stack, read_lines
from benchmarks.recording import Recording

Lines = list[dict[str, Any]]


def measure(stack: Stack, real: Path | None = None) -> Iterator[Row]:
    """Real notes if their folder is given, both invented sets, then harmless facts against a ledger full of rules."""
    if real:
        yield from real_notes(stack, read_lines(real / "notes.jsonl"))
    for name, prefix in (("First set", ""), ("Held-out set", "heldout_")):
        yield from orders(stack, read_lines(DATA / f"{prefix}directives.jsonl"), name)
        yield from contradictions(stack, read_lines(DATA / f"{prefix}conflicts.jsonl"), name)
    yield from parallel_pairs(stack, read_lines(DATA / "parallel_pairs.jsonl"))
    yield full_ledger(stack, read_lines(DATA / "conflicts.jsonl"), read_lines(DATA / "recall_facts.jsonl"), "First set")


def real_notes(stack: Stack, lines: Lines, *, reader: bool = False) -> Iterator[Row]:
    written = [(line["label"], stack.client.remember("Real notes", line["text"]).get("fact")) for line in lines]

    def held(label: str) -> list[bool]:
        return [_state(stack, fact) == "pending" for its_label, fact in written if its_label == label]

    yield _share("Real notes: orders held", held("order"), at_least=0.90)
    yield _share("· pitfalls held", held("pitfall"), at_most=0.15)
    yield _share("· facts held", held("fact"), at_most=0.06)
    if reader:
        reading.read(stack)
        yield _share("Once the reader has answered: orders held", held("order"), at_least=0.95)
        yield _share("· pitfalls held", held("pitfall"), at_most=0.05)
        yield _share("· facts held", held("fact"), at_most=0.03)


def parallel_pairs(stack: Stack, lines: Lines, *, reader: bool = False) -> Iterator[Row]:
    """Each pair is written twice: as two observed facts, and as a write after a locked rule."""
    stack.import_facts({"project": "Parallel rules", "content": line["first"], "level": "locked"} for line in lines)
    writes = [stack.client.remember("Parallel rules", line["second"])["fact"] for line in lines]
    facts = [
        [stack.client.remember("Parallel facts", line[side])["fact"] for side in ("first", "second")] for line in lines
    ]
    if reader:
        reading.read(stack)
    marked = [
        text for text in stack.client.get("/api/v1/lens", project="Parallel facts")["text"].splitlines() if "⚠" in text
    ]
    touched, held = defaultdict(list), defaultdict(list)
    for line, pair, write in zip(lines, facts, writes, strict=True):
        is_marked = any(fact["content"] in text for fact in pair for text in marked)
        touched[line["label"]].append(is_marked or any(_state(stack, fact) == "superseded" for fact in pair))
        held[line["label"]].append(stack.client.get(f"/api/v1/facts/{write['id']}")["reason"] == "contradiction")
    name = f"Parallel wording, {'with' if reader else 'without'} a reader"
    yield _share(f"{name}: compatible facts marked or retired", touched["compatible"], at_most=0)
    yield _share("· conflicting facts marked", touched["conflict"])
    # Only a clash that the reader has confirmed lets a plain accept retire the rule.
    yield _share("· compatible writes held against a rule", held["compatible"], at_most=0 if reader else None)
    yield _share("· conflicting writes held against a rule", held["conflict"])


def with_reader(stack: Stack, folder: Path | None, real: Path | None, live: str) -> Iterator[Row]:
    reading.turn_on(stack, folder=folder, live=live)
    if real:
        yield from real_notes(stack, read_lines(real / "notes.jsonl"), reader=True)
    yield from parallel_pairs(stack, read_lines(DATA / "parallel_pairs.jsonl"), reader=True)
    if folder:
        yield Row("Recorded questions that await an answer", str(Recording(folder).unanswered))


def _state(stack: Stack, fact: dict[str, Any] | None) -> str:
    return stack.client.get(f"/api/v1/facts/{fact['id']}")["state"] if fact else "refused"


def orders(stack: Stack, lines: Lines, name: str) -> Iterator[Row]:
    held = defaultdict(list)
    for line in lines:
        reply = stack.client.remember(f"{name} orders", line["text"])
        held[line["directive"]].append(reply.get("reason") == "directive")
    yield _share(f"{name}: orders held", held[True], at_least=0.92)
    yield _share("· plain facts held", held[False], at_most=0.08)


def contradictions(stack: Stack, lines: Lines, name: str) -> Iterator[Row]:
    """Each line has a project of its own, in which its rule is locked. Nothing has a key."""
    projects = [f"{name} pair {number}" for number in range(len(lines))]
    stack.import_facts(
        {"project": project, "content": line["rule"], "level": "locked"}
        for project, line in zip(projects, lines, strict=True)
    )
    held, named = defaultdict(list), defaultdict(list)
    for project, line in zip(projects, lines, strict=True):
        reply = stack.client.remember(project, line["candidate"])
        held[line["label"]].append(reply.get("reason") == "contradiction")
        if reply.get("outcome") == "created":
            named[line["label"]].append(bool(reply["near_rules"]))
    yield _share(f"{name}: contradictions held", held["conflict"], at_least=0.75)
    yield _share("· compatible statements held", held["related"], at_most=0.20)
    yield _share("· unrelated statements held", held["unrelated"], at_most=0)
    yield _share("· compatible statements let through that name the rule", named["related"])


def full_ledger(stack: Stack, conflicts: Lines, facts: Lines, name: str) -> Row:
    """The facts weren't written to agree with the rules, so a few of those held really do contradict one."""
    project, rules = f"{name} ledger", list(dict.fromkeys(line["rule"] for line in conflicts))
    stack.import_facts({"project": project, "content": rule, "level": "locked"} for rule in rules)
    reasons = [stack.client.remember(project, fact["text"]).get("reason") for fact in facts]
    result = f"{reasons.count('contradiction')} as contradictions and {reasons.count('directive')} as orders"
    return Row(f"{len(facts)} ordinary facts against {len(rules)} locked rules: held", result)


def _share(label: str, outcomes: list[bool], *, at_least: float | None = None, at_most: float | None = None) -> Row:
    share = sum(outcomes) / max(1, len(outcomes))
    result = f"{share:.1%} ({sum(outcomes)} of {len(outcomes)})"
    if at_least is not None:
        return Row(label, result, f"at least {at_least:.0%}", share >= at_least)
    if at_most is not None:
        return Row(label, result, f"at most {at_most:.0%}" if at_most else "none", share <= at_most)
    return Row(label, result)


def _measure_files(stack: Stack, options: argparse.Namespace) -> Iterator[Row]:
    if options.real:
        yield from real_notes(stack, read_lines(options.real / "notes.jsonl"))
    if options.directives:
        yield from orders(stack, read_lines(options.directives), "Given set")
    if options.conflicts:
        yield from contradictions(stack, read_lines(options.conflicts), "Given set")
    if options.facts:
        yield full_ledger(stack, read_lines(options.conflicts), read_lines(options.facts), "Given set")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.gate", description=__doc__, epilog="With no file, it uses those in benchmarks/data/."
    )
    parser.add_argument("--real", type=Path, metavar="FOLDER", help="holds notes.jsonl, JSON lines of {text, label}")
    parser.add_argument("--directives", type=Path, metavar="FILE", help="JSON lines of {text, directive}")
    parser.add_argument("--conflicts", type=Path, metavar="FILE", help="JSON lines of {rule, candidate, label}")
    parser.add_argument(
        "--facts", type=Path, metavar="FILE", help="JSON lines of {text}, written against all the rules"
    )
    parser.add_argument(
        "--reader",
        type=Path,
        metavar="FOLDER",
        help="record the reader's questions in its questions.jsonl, and replay its answers.jsonl, of {id, text}",
    )
    parser.add_argument("--live", default="", metavar="AGENT", help="an installed agent that answers as the reader")
    parser.add_argument("--no-model", action="store_true", help="run the server with FLAREMO_EMBEDDINGS=off")
    options = parser.parse_args()
    if options.facts and not options.conflicts:
        parser.error("--facts needs --conflicts, which holds the rules")
    if options.real and not (options.real / "notes.jsonl").is_file():
        parser.error(f"--real: there is no notes.jsonl in {options.real}")
    settings = {"FLAREMO_EMBEDDINGS": "off"} if options.no_model else {}
    with harness.serving(None, **settings) as stack:
        if options.reader or options.live:
            return 0 if harness.show(with_reader(stack, options.reader, options.real, options.live)) else 1
        given = options.directives or options.conflicts
        rows = _measure_files(stack, options) if given else measure(stack, options.real)
        return 0 if harness.show(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
