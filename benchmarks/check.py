"""`flaremo check`: what a large diff costs beside `git diff`, and whether `--history` finds what git does."""

import argparse
import json
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import venv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import count, cycle
from pathlib import Path

from benchmarks import expressible, harness
from benchmarks.harness import Row, ratio
from flaremo_cli.install import bundle

ROUNDS = 15
HISTORY = 300
LINES_A_FILE = 100
SUBJECT = r"^(feat|fix|docs|chore|refactor|test|ci)(\(.+\))?!?: "
TEXTS = {"adds": ("TODO", r"\bTODO\b"), "matches": (r"(print|log|Println)\(", r"(print|log|Println)\(")}


class Machine:
    """The one-file command on an empty Python, with no log-in."""

    def __init__(self, home: Path) -> None:
        self.home = home
        venv.create(home / "venv", symlinks=True)
        (home / "flaremo.pyz").write_bytes(bundle.build())
        self.python = str(home / "venv/bin/python")
        self.check = [self.python, str(home / "flaremo.pyz"), "check"]
        self.environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}

    def run(self, folder: Path, command: Sequence[object], exits: Sequence[int] = (0,)) -> str:
        done = subprocess.run(list(map(str, command)), cwd=folder, env=self.environment, capture_output=True)
        if done.returncode not in exits:
            raise RuntimeError(f"{command} exited with {done.returncode}: {done.stderr!r}")
        return done.stdout.decode("utf-8", "replace")

    def git(self, folder: Path, *arguments: object) -> str:
        return self.run(folder, ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", *arguments])

    def cpu_ms(self, folder: Path, command: Sequence[object], exits: Sequence[int] = (0,)) -> float:
        """Of the command and all that it starts."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.run(folder, command, exits)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)

    def floor_ms(self, folder: Path) -> float:
        return self.cpu_ms(folder, ["git", "diff", "HEAD"]) + self.cpu_ms(folder, [self.python, "-c", "pass"])


def write_rules(folder: Path, guards: dict[str, dict]) -> None:
    rules = [{"key": key, "content": f"The rule about {key}", "guards": [guard]} for key, guard in guards.items()]
    (folder / ".flaremo-rules.json").write_text(json.dumps({"format": 1, "rules": rules}))


def two_hundred_guards() -> dict[str, dict]:
    """Forty each of `adds`, `matches`, `change`, `also` and `command`. Those on text cover every changed file."""
    kinds = [
        {"edit": "**/*.ts", "adds": "legacyCall#("},
        {"edit": "src/**", "matches": r"(:|as) Unsafe#\b"},
        {"edit": "db/migrations#/**", "change": "modify|delete"},
        {"edit": "packages/p#/**", "also": ".changeset/*.md"},
        {"command": "tool# deploy --force"},
    ]
    return {
        f"rule.{number}": {name: text.replace("#", str(number)) for name, text in kinds[number % 5].items()}
        for number in range(200)
    }


def changed_repository(machine: Machine, lines: int) -> Path:
    """A work tree whose diff adds that many lines and removes a quarter as many. One line breaks a rule."""
    folder, dice = machine.home / f"diff-{lines}", random.Random(lines)
    paths = [folder / f"src/area{number % 20}/file{number}.ts" for number in range(lines // LINES_A_FILE)]

    def code(length: int) -> list[str]:
        return [
            f"  const value{dice.randrange(10**6)}: number = compute(items, {dice.random()});\n" for _ in range(length)
        ]

    old = {path: code(LINES_A_FILE) for path in paths}
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(old[path]))
    write_rules(folder, two_hundred_guards())
    for command in (["init"], ["add", "."], ["commit", "--message=Start"]):
        machine.git(folder, *command)
    for path in paths:
        path.write_text("".join(line if n % 4 else "".join(code(4)) for n, line in enumerate(old[path])))
    paths[0].write_text(paths[0].read_text() + "legacyCall0();\n")
    return folder


def speed(machine: Machine) -> Iterator[Row]:
    small, large = (changed_repository(machine, lines) for lines in (10_000, 100_000))
    rounds = [
        (
            machine.floor_ms(small),
            machine.cpu_ms(small, machine.check, exits=[2]),
            machine.cpu_ms(large, machine.check, exits=[2]),
        )
        for _ in range(ROUNDS)
    ]
    floor, check, tenfold = map(statistics.median, zip(*rounds, strict=True))
    yield ratio(
        "`check`, 10,000 lines and 200 guards, over `git diff` plus a bare Python start", check, floor, at_most=3
    )
    yield ratio("`check` on ten times that diff, over the same", tenfold, check, at_most=12)


def real_guards() -> dict[str, dict]:
    """Those written for real rules, repeated up to 200. Each expression differs, so that none is compiled only once."""
    labels = json.loads(expressible.LABELS.read_text())["labels"].values()
    guards = cycle(guard for label in labels if isinstance(label, list) for guard in label)
    return {
        f"rule.{n}": guard | ({"matches": f"{guard['matches']}(?#{n})"} if "matches" in guard else {})
        for n, guard in zip(range(200), guards, strict=False)
    }


def real_speed(machine: Machine, clone: Path, source: Path) -> Row:
    """Its latest commits are undone, and their changes kept, until those come to 10,000 lines."""
    machine.git(clone, "reset", "--hard")
    for back in count(1):
        summary = machine.git(clone, "diff", "--shortstat", f"HEAD~{back}", "HEAD")
        if (lines := sum(map(int, re.findall(r"(\d+) (?:insertion|deletion)", summary)))) >= 10_000:
            break
    machine.git(clone, "reset", "--soft", f"HEAD~{back}")
    write_rules(clone, real_guards())
    rounds = [(machine.floor_ms(clone), machine.cpu_ms(clone, machine.check, exits=(0, 2))) for _ in range(ROUNDS)]
    floor, check = map(statistics.median, zip(*rounds, strict=True))
    return ratio(f"`check` on the latest {lines:,} changed lines of {source}", check, floor, at_most=3)


def by_plain_git(machine: Machine, clone: Path) -> dict[str, set[str]]:
    """For each guard of `history`, the commits that break it, from git's own filters and none of our code."""
    commits = machine.git(clone, "rev-list", "--no-merges", f"--max-count={HISTORY}", "HEAD").split()

    def logged(*options: str, paths: Sequence[str] = ()) -> set[str]:
        listing = machine.git(clone, "log", "--no-walk", "--format=%H", "--no-patch", *options, *commits, "--", *paths)
        return set(listing.split())

    def adds_more(commit: str, pattern: str) -> bool:
        diff = machine.git(clone, "show", "--format=", "--find-renames", "--unified=0", commit)
        for file in diff.split("\ndiff --git "):
            times: Counter[str] = Counter()
            for line in file.partition("\n@@")[2].split("\n"):
                times[line[:1]] += len(re.findall(pattern, line[1:], re.ASCII))
            if times["+"] > times["-"]:
                return True
        return False

    subjects = machine.git(clone, "log", "--no-walk", "--format=%H %s", *commits).splitlines()
    return {
        "edit": logged(paths=[".github"]),
        "change": logged("--no-renames", "--diff-filter=D", paths=["*.md"]),
        "also": logged(paths=["*.go", "*.py", "*.ts", "*.rs"]) - logged(paths=["*.md"]),
        "message": {line[:40] for line in subjects if not re.search(SUBJECT, line[41:])},
    } | {name: {c for c in logged("-G", pattern) if adds_more(c, pattern)} for name, (_, pattern) in TEXTS.items()}


def history(machine: Machine, clone: Path, source: Path) -> Row:
    guards = {
        "edit": {"edit": ".github/**"},
        "change": {"edit": "**/*.md", "change": "delete"},
        "also": {"edit": "**/*.{go,py,ts,rs}", "also": "**/*.md"},
        "message": {"message": SUBJECT},
    } | {name: {"edit": "**", name: text} for name, (text, _) in TEXTS.items()}
    write_rules(clone, guards)
    report = json.loads(machine.run(clone, [*machine.check, f"--history={HISTORY}", "--format=json"], exits=(0, 2)))
    ours = {(violation["key"], violation["commit"]) for violation in report["violations"]}
    theirs = {(key, commit) for key, commits in by_plain_git(machine, clone).items() for commit in commits}
    for key, commit in sorted(ours ^ theirs):
        print(f"{source}: only {'check' if (key, commit) in ours else 'git'} finds {commit} for {key}", file=sys.stderr)
    result = f"{len(ours & theirs)} the same, {len(ours ^ theirs)} not"
    return Row(
        f"Commits that break 6 guards, in the last {HISTORY} of {source}", result, "all the same", ours == theirs
    )


def in_clones(machine: Machine, sources: list[Path], measure: Callable[[Machine, Path, Path], Row]) -> Iterator[Row]:
    for number, source in enumerate(sources):
        clone = machine.home / f"clone-{number}"
        machine.git(
            machine.home, "-c", "safe.directory=*", "clone", "--shared", "--no-checkout", source.absolute(), clone
        )
        yield measure(machine, clone, source)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.check", description=__doc__)
    parser.add_argument("clones", nargs="*", type=Path, help="compare `--history` in these, instead of timing")
    parser.add_argument("--speed", action="store_true", help="time the clones' own latest changes instead")
    args = parser.parse_args()
    measure = real_speed if args.speed else history
    with tempfile.TemporaryDirectory() as home:
        machine = Machine(Path(home))
        rows = in_clones(machine, args.clones, measure) if args.clones else speed(machine)
        return 0 if harness.show(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
