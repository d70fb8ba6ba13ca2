"""Whether a stored error brings its pitfall back, and a bug report the decision that bears on it."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks import harness
from benchmarks.harness import DATA, Row, Stack, at_least, read_lines
from flaremo_common import cues, limits

OTHER_FACTS = 250
_CODING_FACTS = ("recall_facts", "delivery_facts")
# Each set of reports, and the invented facts among which its decisions are stored.
_REPORTS = {
    "feed_reader_reports": ("feed_reader_facts",),
    "task_runner_reports": ("task_runner_facts",),
    "bug_reports": _CODING_FACTS,
    "heldout_bug_reports": _CODING_FACTS,
    "varied_reports": _CODING_FACTS,
}


def stored_errors(stack: Stack) -> Iterator[Row]:
    """The statements share no word with the errors, so only the stored text can find them."""
    rows = read_lines(DATA / "recurring_errors.jsonl")
    facts = ({"content": f"Pitfall number {n}.", "error_text": row["error"]} for n, row in enumerate(rows))
    stack.import_facts(fact | {"project": "errors"} for fact in facts)
    firsts = [_given(stack, "errors", moment="error", text=row["again"])[:1] for row in rows]
    found = mean(f"number {n}." in "".join(first) for n, first in enumerate(firsts))
    yield at_least("Stored errors that bring their pitfall first", found, 0.98, f" of {len(rows)}")
    wrong = sum(bool(_given(stack, "errors", moment="error", text=row["other"])) for row in rows)
    yield Row("Look-alike errors given a pitfall", f"{wrong} of {len(rows)}", "none", not wrong)


def first_prompts(stack: Stack, real: Path, name: str) -> Iterator[Row]:
    """A report gives symptoms and seldom has its decision's words, so recall itself misses some."""
    rows = read_lines(DATA / f"{name}.jsonl")
    notes = [row["text"] for row in read_lines(real / "notes.jsonl")]
    ours = [row["text"] for part in _REPORTS[name] for row in read_lines(DATA / f"{part}.jsonl")]
    conversations = read_lines(real / "conversations.jsonl")
    openings = [next(turn["text"] for turn in one["turns"] if turn["role"] == "user") for one in conversations]
    for among, others in (("real notes", [*notes, *ours]), ("invented facts", [*ours, *notes])):
        project = f"{name} {among}"
        texts = [*others[:OTHER_FACTS], *(row["decision"] for row in rows)]
        stack.import_facts({"project": project, "content": text, "level": "observed"} for text in texts)
        given = [row["decision"] in "".join(_at_first(stack, project, row["report"])) for row in rows]
        measure = f"Decisions of {name} given at the first prompt, among {among}"
        yield at_least(measure, mean(given), 0.9, f" of {len(rows)}")
        tops = [
            stack.client.recall(project, row["report"][: limits.QUERY_CHARS], limit=1)[0]["content"] for row in rows
        ]
        ranked_first = [was for was, top, row in zip(given, tops, rows, strict=True) if top == row["decision"]]
        yield at_least("Of those that recall ranks first", mean(ranked_first), 0.9, f" of {len(ranked_first)}")
        later = (_given(stack, project, moment="prompt", text=row["report"]) for row in rows)
        share = mean(row["decision"] in "".join(lines) for row, lines in zip(rows, later, strict=True))
        yield Row("Given at a later prompt", f"{share:.3f} of {len(rows)}")
        share = mean(bool(_at_first(stack, project, prompt)) for prompt in openings)
        result = f"{share:.3f} of {len(openings)}"
        yield Row(f"Unrelated first prompts given anything, among {among}", result, "at most 0.20", share <= 0.2)


def _at_first(stack: Stack, project: str, prompt: str) -> list[str]:
    return _given(stack, project, moment="prompt", text=prompt[: cues.TEXT_CHARS], first=True)


def _given(stack: Stack, project: str, **cue: object) -> list[str]:
    block = stack.client.post("/api/v1/cue", project=project, **cue)["text"]
    return [line for line in block.splitlines() if line.startswith("- ")]


def measure(stack: Stack, real: Path | None) -> Iterator[Row]:
    yield from stored_errors(stack)
    if real:
        for name in _REPORTS:
            yield from first_prompts(stack, real, name)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.given", description=__doc__)
    parser.add_argument("--real", type=Path, metavar="FOLDER", help="holds conversations.jsonl and notes.jsonl")
    options = parser.parse_args()
    with harness.serving() as stack:
        return 0 if harness.show(measure(stack, options.real)) else 1


if __name__ == "__main__":
    sys.exit(main())
