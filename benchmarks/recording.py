"""Records the questions put to a model and replays its answers, so that a score can be had again without it.

A folder holds questions.jsonl, `{id, instructions, message}`, and answers.jsonl, `{id, text}`. A question with no
answer yet is added to the first file, for a model to answer now or later.
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flaremo_common.headless import PROGRAMS
from ledger.dreaming.extract.replies import items_in

Ask = Callable[[str, str], str]
TIMEOUT = 300


class Recording:
    def __init__(self, folder: Path, ask: Ask | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.ask = ask
        self.questions = {row["id"]: row for row in self._read("questions.jsonl")}
        self.answers = {row["id"]: row["text"] for row in self._read("answers.jsonl")}

    @property
    def unanswered(self) -> int:
        return len(self.questions.keys() - self.answers.keys())

    def answer(self, instructions: str, message: str) -> str | None:
        """A batch is replayed item by item, since the server may group the items differently each time."""
        if "items" not in (asked := json.loads(message)):
            return self._whole(instructions, asked)
        known = self._items(instructions)
        if new := [item for item in asked["items"] if _identity(item) not in known]:
            self._whole(instructions, {"items": [item | {"number": place} for place, item in enumerate(new, 1)]})
            known = self._items(instructions)
        found = [(item["number"], known[_identity(item)]) for item in asked["items"]]
        return json.dumps({"answers": [answer | {"number": number} for number, answer in found if answer]})

    def _whole(self, instructions: str, asked: dict[str, Any]) -> str | None:
        name = _identity(asked | {"instructions": instructions})
        question = {"id": name, "instructions": instructions, "message": json.dumps(asked, ensure_ascii=False)}
        if name not in self.questions:
            self.questions[name] = question
            self._append("questions.jsonl", question)
        if name not in self.answers and self.ask:
            self.answers[name] = self.ask(instructions, question["message"])
            self._append("answers.jsonl", {"id": name, "text": self.answers[name]})
        return self.answers.get(name)

    def _items(self, instructions: str) -> dict[str, dict[str, Any] | None]:
        """Each item that was ever asked about under these instructions, with its answer."""
        known: dict[str, dict[str, Any] | None] = {}
        for name, question in self.questions.items():
            if question["instructions"] == instructions:
                answers = {
                    one["number"]: one for one in items_in(self.answers.get(name, ""), "answers", "number") or ()
                }
                items = json.loads(question["message"])["items"]
                known |= {_identity(item): answers.get(item["number"]) for item in items}
        return known

    def _read(self, name: str) -> list[dict[str, Any]]:
        lines = (self.folder / name).read_text(encoding="utf-8").split("\n") if (self.folder / name).exists() else []
        return [json.loads(line) for line in lines if line.strip()]

    def _append(self, name: str, row: dict[str, str]) -> None:
        with open(self.folder / name, "a", encoding="utf-8") as file:
            print(json.dumps(row, ensure_ascii=False), file=file)


def _identity(asked: dict[str, Any]) -> str:
    """`known` is left out: what it lists depends on the order in which the worker got to things."""
    kept = {name: value for name, value in asked.items() if name not in ("number", "known")}
    return hashlib.sha256(json.dumps(kept, sort_keys=True).encode()).hexdigest()[:12]


def program(name: str, model: str = "") -> Ask:
    return lambda instructions, message: PROGRAMS[name](model, TIMEOUT).ask(instructions, message).text


def install_stand_in(place: Path, folder: Path, live: str = "", model: str = "") -> None:
    """Write a `claude` into `place` that answers from `folder`, and asks the agent named `live` what it lacks."""
    place.mkdir(exist_ok=True)
    setup = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})"
    call = f"stand_in({str(folder.absolute())!r}, {live!r}, {model!r}, {os.environ['PATH']!r})"
    (place / "claude").write_text(
        f"#!{sys.executable} -S\n{setup}\nfrom benchmarks.recording import stand_in\n{call}\n"
    )
    (place / "claude").chmod(0o755)


def stand_in(folder: str, live: str, model: str, path: str) -> None:
    os.environ["PATH"] = path
    instructions = Path(sys.argv[sys.argv.index("--system-prompt-file") + 1]).read_text(encoding="utf-8")
    recording = Recording(Path(folder), program(live, model) if live else None)
    text = recording.answer(instructions, sys.stdin.buffer.read().decode())
    print(json.dumps({"type": "result", "result": '{"facts": []}' if text is None else text}))
