"""How many rules of real instruction files a guard can express.

The draw is repeated from clones of the repositories, since their text isn't kept here: `data/expressible.json` has
each file's commit and, for each line drawn, a model's label: "not a rule", "no", or the guards that express it.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Row
from flaremo_common.guards import kinds, spec

LABELS = Path(__file__).parent / "data" / "expressible.json"
SEED = 21


def draw(files: list[dict], clones: Path) -> Iterator[tuple[str, str]]:
    """Each line's name and text: one from each file in turn, so that a long file doesn't outweigh the rest."""
    shuffled = []
    for file in files:
        clone = clones / file["repository"].replace("/", "+") / "repo"
        text = subprocess.check_output(["git", "-C", clone, "show", f"{file['commit']}:{file['path']}"], text=True)
        lines = [(f"{file['repository']}:{number}", line) for number, line in _statements(text)]
        random.Random(f"{SEED} {file['repository']}").shuffle(lines)
        shuffled.append(lines)
    return (line for turn in zip_longest(*shuffled) for line in turn if line)


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """List items and paragraphs, outside code, tables and headings."""
    prose = re.sub(r"(?ms)^\s*```.*?^\s*```", lambda code: "\n" * code[0].count("\n"), text)
    for found in re.finditer(r"(?m)^[ \t]*[^#|<\s].*(?:\n[ \t]*(?![-*+] |\d+\. )[^#|<\s].*)*", prose):
        yield prose.count("\n", 0, found.start()) + 1, " ".join(found[0].split())


def measure(labels: dict[str, object]) -> Iterator[Row]:
    rules = [label for label in labels.values() if label != "not a rule"]
    expressed = [[spec.clean(guard) for guard in label] for label in rules if isinstance(label, list)]
    earlier = sum(all(map(kinds.is_understood_by_0_2, guards)) for guards in expressed)
    share = f"{len(expressed)} of {len(rules)}"
    yield Row("Rules that guards express (model-labelled)", share, "≥ 40%", len(expressed) >= 0.4 * len(rules))
    yield Row("· with only `command`, `edit`, `adds`, `unless` and `branch`", f"{earlier} of {len(rules)}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.expressible", description=__doc__)
    parser.add_argument("--clones", type=Path, metavar="FOLDER", help="holds OWNER+NAME/repo; prints each line drawn")
    clones, saved = parser.parse_args().clones, json.loads(LABELS.read_text())
    if clones:
        drawn = dict(zip(saved["labels"], draw(saved["files"], clones), strict=False))
        if any(name != drawn_name for name, (drawn_name, _) in drawn.items()):
            raise SystemExit("The labels are not those of this draw.")
        for name, (_, text) in drawn.items():
            print(f"{name} {text}\n    {json.dumps(saved['labels'][name], ensure_ascii=False)}")
    return 0 if harness.show(measure(saved["labels"])) else 1


if __name__ == "__main__":
    sys.exit(main())
