"""Stands in for a person's reader: records the server's batches, and replays the answers that a model gave to them."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Stack, read_lines

Line = dict[str, Any]


class RecordedReader:
    """`folder` holds questions.jsonl, of {id, instructions, message}, and answers.jsonl, of {id, text}.

    Answers are looked up item by item, so they still fit when the server makes up its batches differently.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._questions, answers = folder / "questions.jsonl", folder / "answers.jsonl"
        self._questions.touch()
        recorded = {line["id"]: line for line in read_lines(self._questions)}
        self._count = len(recorded)
        self._on_record = {item for question in recorded.values() for item in _items(question).values()}
        replies = read_lines(answers) if answers.exists() else []
        self._answers = dict(pair for reply in replies for pair in _answers(recorded[reply["id"]], reply["text"]))
        self.unanswered: set[str] = set()

    def answer_all(self, stack: Stack) -> None:
        """Answer until nothing more is asked. An item that has no answer yet is recorded, and changes nothing."""
        while True:
            question, is_more_due = stack.client.claim_question()
            if question:
                self._answer(stack, question)
            elif is_more_due:
                time.sleep(0.2)
            else:
                return

    def _answer(self, stack: Stack, question: Line) -> None:
        items = _items(question)
        self.unanswered |= set(items.values()) - self._answers.keys()
        if not self._on_record.issuperset(items.values()):
            self._on_record.update(items.values())
            self._count += 1
            with self._questions.open("a", encoding="utf-8") as file:
                print(json.dumps(question | {"id": self._count}, ensure_ascii=False), file=file)
        known = [self._answers[item] | {"number": number} for number, item in items.items() if item in self._answers]
        if known:
            stack.client.post(f"/api/v1/questions/{question['id']}/answer", text=json.dumps({"answers": known}))


def _items(question: Line) -> dict[int, str]:
    return {item.pop("number"): json.dumps(item, sort_keys=True) for item in json.loads(question["message"])["items"]}


def _answers(question: Line, reply: str) -> Iterator[tuple[str, Line]]:
    items = _items(question)
    return ((items[answer["number"]], answer) for answer in json.loads(reply)["answers"])
