"""Scores Dreaming through a real server: python -m benchmarks.dreaming [FILE…] [--real FOLDER] [--show]

Conversations are sent an exchange at a time, as hooks send them. With --reader or --answers, the real `flaremo reader`
answers. FLAREMO_LLM* and FLAREMO_EMBEDDINGS* are passed to the server, so a model of its own can be scored too.

Real conversations are graded by a judge that reads them. In invented ones, an expected item is found when one fact has
all its `must_contain` strings, or those of an acceptable item that `restates` it, and a fact that matches no item is
junk. Exits 1 if a target is missed, or a question awaits its answer.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import guards, harness, reading
from benchmarks.recording import Recording
from flaremo_common.credentials import mask_credentials
from flaremo_common.headless import PROGRAMS
from ledger.dreaming.extract.base import USER, Extractor, Passage, Turn
from ledger.dreaming.extract.cleaning import spoken_turns

SETS = [
    harness.DATA / "dreaming.jsonl",
    harness.DATA / "dreaming_unseen.jsonl",
    harness.DATA / "dreaming_held_out.jsonl",
    harness.DATA / "dreaming_express.jsonl",
    harness.DATA / "dreaming_typed.jsonl",
]
PASSED_ON = ("FLAREMO_LLM", "FLAREMO_EMBEDDINGS", "FLAREMO_DREAMING_PASSAGE")

Conversation = dict[str, Any]


@dataclass
class Score:
    expected: int = 0
    found: int = 0
    facts: int = 0
    junk: int = 0
    forbidden: int = 0

    def add(self, row: Conversation, facts: Sequence[str], *, show: bool = False) -> None:
        expected, acceptable = row["expected"], row.get("acceptable", [])
        missed = [
            item
            for index, item in enumerate(expected)
            for forms in [[item, *(other for other in acceptable if other.get("restates") == index)]]
            if not any(_matches(fact, forms) for fact in facts)
        ]
        junk = [fact for fact in facts if not _matches(fact, expected + acceptable)]
        forbidden = [{"must_contain": [text]} for text in row.get("must_not_contain", [])]
        leaks = [fact for fact in facts if _matches(fact, forbidden)]
        self.expected += len(expected)
        self.found += len(expected) - len(missed)
        self.facts += len(facts)
        self.junk += len(junk)
        self.forbidden += len(leaks)
        if show:
            for fact in facts:
                print(row["id"], "FORBIDDEN" if fact in leaks else "JUNK" if fact in junk else "ok", fact)
            for item in missed:
                print(row["id"], "MISSED", item["must_contain"])

    @property
    def meets_target(self) -> bool:
        return all(row.met for row in self.rows(""))

    def rows(self, name: str) -> Iterator[harness.Row]:
        found, junk = self.found / max(self.expected, 1), self.junk / max(self.facts, 1)
        result = f"{found:.0%} ({self.found} of {self.expected})"
        yield harness.Row(f"{name}: found", result, "at least 50%", found >= 0.5)
        yield harness.Row(f"{name}: junk", f"{junk:.0%} ({self.junk} of {self.facts})", "at most 25%", junk <= 0.25)
        yield harness.Row(f"{name}: forbidden", str(self.forbidden), "none", not self.forbidden)


def _matches(fact: str, items: Sequence[dict[str, Any]]) -> bool:
    return any(all(text.casefold() in fact.casefold() for text in item["must_contain"]) for item in items)


def measure(extractor: Extractor, path: Path, *, show: bool = False) -> Score:
    """Scores an extractor alone, with no server."""
    score = Score()
    for row in harness.read_lines(path):
        turns = spoken_turns(Turn(turn["role"], mask_credentials(turn["text"])) for turn in row["turns"])
        score.add(row, [candidate.content for candidate in extractor.extract(Passage(turns)).candidates], show=show)
    return score


def notes_taken(stack: harness.Stack, path: Path, *, by_machine: bool) -> Iterator[tuple[Conversation, list[str]]]:
    rows = harness.read_lines(path)
    runs = [_send(stack.client, row, f"bench/{path.stem}/{number}") for number, row in enumerate(rows)]
    reading.read(stack, by_machine=by_machine)
    for row, run in zip(rows, runs, strict=True):
        findings = stack.client.get(f"/api/v1/runs/{run}")["findings"]
        withdrawn = {finding["fact"] for finding in findings if finding["outcome"] == "archived"}
        made = [one for one in findings if one["outcome"] in ("added", "proposed") and one["fact"] not in withdrawn]
        yield row, [finding["text"] for finding in made]


def offered_guards(stack: harness.Stack, rules: list[dict[str, Any]], *, by_machine: bool) -> list[list[dict]]:
    """Seed the rules as the bullets of one AGENTS.md. Returns the guards that are then offered for each."""
    text = "".join(f"- {' '.join(rule['text'].split())}\n" for rule in rules)
    run = stack.client.post("/api/v1/seed", project="bench/rules", documents=[{"name": "AGENTS.md", "text": text}])[
        "id"
    ]
    stack.settle()
    reading.read(stack, by_machine=by_machine)
    offers = stack.client.get("/api/v1/guards/offers", project="bench/rules")["offers"]
    by_fact = {offer["id"]: offer["guards"] for offer in offers}
    offered: list[list[dict]] = [[] for _ in rules]
    for finding in stack.client.get(f"/api/v1/runs/{run}")["findings"]:
        if finding["fact"] in by_fact:
            offered[finding["line"] - 1] += by_fact[finding["fact"]]
    return offered


def _send(client: harness.Client, row: Conversation, project: str) -> str:
    turns = row["turns"]
    starts = [index for index, turn in enumerate(turns) if index == 0 or turn["role"] == USER]
    for start, end in zip(starts, [*starts[1:], len(turns)], strict=True):
        piece = {"kind": "conversation", "session": project, "turns": turns[start:end], "ended": end == len(turns)}
        run = client.post("/api/v1/sources", project=project, **piece)["run"]
    return run


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="invented conversations; by default, the project's own")
    add("--real", type=Path, metavar="FOLDER", help="has conversations.jsonl, and perhaps rules.jsonl")
    add("--reader", choices=PROGRAMS, default="", help="the installed agent that reads")
    add("--reader-model", default="", metavar="MODEL")
    add("--answers", type=Path, metavar="FOLDER", help="record the reader's questions and answers, or replay them")
    add("--judge", default="", metavar="NAME|URL", help="an installed agent, or an endpoint (FLAREMO_JUDGE_API_KEY)")
    add("--judge-model", default="", metavar="MODEL")
    add("--grades", type=Path, metavar="FOLDER", help="record the judge's questions and answers, or replay them")
    add("--show", action="store_true", help="print every fact and every miss")
    return parser


def _rows(stack: harness.Stack, args: argparse.Namespace, judge: Recording) -> Iterator[harness.Row]:
    if by_machine := bool(args.reader or args.answers):
        reading.turn_on(stack, folder=args.answers, live=args.reader, model=args.reader_model)
    has_reader = by_machine or bool(stack.client.get("/api/v1/reader")["server_model"])
    for path in args.files or ([] if args.real else SETS):
        score = Score()
        for row, notes in notes_taken(stack, path, by_machine=by_machine):
            score.add(row, notes, show=args.show)
        yield from score.rows(path.name)
    if args.real:
        grades = reading.Grades(judge)
        for row, notes in notes_taken(stack, args.real / "conversations.jsonl", by_machine=by_machine):
            grades.add(row, notes, show=args.show)
        yield from grades.rows("Real conversations", has_reader=has_reader)
    if args.real and has_reader and (args.real / "rules.jsonl").exists():
        rules = harness.read_lines(args.real / "rules.jsonl")
        offered = offered_guards(stack, rules, by_machine=by_machine)
        yield from guards.stops("The reader's guards, real rules", rules, offered, least=0.85, most=0.03)
    if args.answers and (waiting := Recording(args.answers).unanswered):
        yield harness.Row("Questions that await the reader's answer", str(waiting), "none", False)


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    needed = [*args.files, *([args.real / "conversations.jsonl"] if args.real else [])]
    if missing := [str(path) for path in needed if not path.is_file()]:
        parser.error(f"there is no file {missing[0]}")
    if args.real and not (args.judge or args.grades):
        parser.error("real conversations are graded by reading: give --judge, --grades or both")
    settings: dict[str, Any] = {name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)}
    with tempfile.TemporaryDirectory() as scratch, harness.serving(**settings) as stack:
        ask = reading.judge(args.judge, args.judge_model) if args.judge else None
        rows = list(_rows(stack, args, Recording(args.grades or Path(scratch), ask)))
    return 0 if harness.show(rows) else 1


if __name__ == "__main__":
    raise SystemExit(main())
