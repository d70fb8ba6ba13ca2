"""How well suggested guards follow their rules, how often guards stop a harmless command, and what matching costs."""

import argparse
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import DATA, Row, read_lines
from flaremo_common.guards.matching import Call, matches
from flaremo_common.guards.spec import clean
from ledger.gate.suggestions import suggest

MEGABYTE = 1_000_000
# What is repeated to fill a megabyte. `#` stands for a number that differs each time.
SHAPES = (
    *("a", "a ", "a;", "(", "$(", "`", '"', "'a' ", "\\", "${", "<<a ", "<<a\n", "a|", "{ ", "[[ a ", "a=$a$a;"),
    *("git push x#;", "git -C # ", "-#", "rm src/# ", "rm a/#;", "echo a>#;", "cd a;", "cd /#;rm a;", "$(a#)"),
    *("sudo ", "eval ", "xargs ", "bash -c ", "bash -c 'git x#';", "bash <<a#\n", "cat <<a#\n$(", "find -exec "),
    *("git wipe-a# push --force-x;", "touch generated/wipe-a#/# ", "p#;", "a>b;", "git switch #;", "python -c 'run(["),
)


def guards() -> list[dict]:
    """Two hundred guards, most of them on programs that agents use all day, against things that they seldom do."""
    commands = [
        *(f"git {rest}" for rest in ("push --force", "push --mirror", "reset --hard", "clean -fx", "stash clear")),
        *(f"git {rest}" for rest in ("commit --no-verify", "branch -D", "filter-branch", "reflog expire", "gc")),
        *(f"{tool} {verb}" for tool in ("npm", "pnpm", "yarn", "cargo", "uv") for verb in ("logout", "login", "yank")),
        *(f"docker {noun} prune" for noun in ("system", "volume", "image", "network", "builder")),
        *(f"gh {noun} delete" for noun in ("repo", "release", "issue", "secret", "run")),
        *("rm -rf /|~", "chmod -R 777", "make deploy", "terraform destroy", "pytest --snapshot-update"),
    ]
    tasks = [f"{verb}-{place}" for verb in ("wipe", "seed", "promote", "restore") for place in "abcdefgh"]
    commands += [f"{runner} {task}" for runner in ("git", "npm run", "make", "python manage.py") for task in tasks]
    edits = [{"edit": f"**/generated/{task}/**"} for task in tasks]
    return [{"guards": [clean(guard)]} for guard in [*({"command": each} for each in commands), *edits]]


def suggestions(name: str, lines: list[dict]) -> Iterator[Row]:
    return stops(f"Suggested guards, {name}", lines, [suggest(line["text"]) for line in lines], least=0.5, most=0.05)


def stops(name: str, lines: list[dict], guards: list[list[dict]], *, least: float, most: float) -> Iterator[Row]:
    """With each rule's `guards` in force."""
    stopped: dict[str, list[bool]] = {"breaks": [], "fine": []}
    for line, own in zip(lines, guards, strict=True):
        for kind, results in stopped.items():
            results += (bool(matches([{"guards": own}], _call(each))) for each in line[kind])
    yield _share(f"{name}: calls that break the rule, stopped", stopped["breaks"], least, 1)
    yield _share("· calls that keep it, stopped", stopped["fine"], 0, most)


def _call(line: dict) -> Call:
    edits = [(line["edit"], "")] if "edit" in line else []
    return Call(line.get("command", ""), edits, "/repo", "/repo", lambda folder: line.get("branch"))


def false_stops(name: str, commands: list[str]) -> Row:
    """Each stop is printed, since only a reader can tell that the command broke no guard."""
    rules = guards()
    results = []
    for command in commands:
        results.append(bool(fired := matches(rules, Call(command, cwd="/repo", root="/repo"))))
        if fired:
            print(f"Stopped by {fired[0][1]}: {command[:200]!r}", file=sys.stderr)
    return _share(f"{name} stopped under {len(rules)} guards", results, 0, 0)


def commands_in(conversations: list[dict]) -> list[str]:
    """Shell blocks, and inline code of more than one word."""
    texts = [turn["text"] for conversation in conversations for turn in conversation["turns"]]
    code = re.compile(r"```(?:bash|sh|shell|zsh|console)\n(.*?)```|(?<!`)`([a-z][\w./-]* [^`\n]+)`", re.S)
    return list(dict.fromkeys(block or inline for text in texts for block, inline in code.findall(text)))


def largest_commands() -> Iterator[Row]:
    rules = guards()
    slowest, shape = max((_seconds(rules, fill(shape, MEGABYTE)), shape) for shape in SHAPES)
    yield Row(f"Slowest 1 MB command of {len(SHAPES)} shapes ({shape!r})", f"{slowest:.2f} s", "< 1 s", slowest < 1)
    growth = _seconds(rules, fill(shape, 4 * MEGABYTE)) / slowest
    yield Row("· at four times the size", f"{growth:.1f}×", "≤ 5×", growth <= 5)


def fill(shape: str, size: int) -> str:
    return "".join(shape.replace("#", str(number)) for number in range(size // len(shape)))[:size]


def _seconds(rules: list[dict], command: str) -> float:
    start = time.process_time()
    matches(rules, Call(command, cwd="/repo", root="/repo"))
    return time.process_time() - start


def _share(name: str, results: list[bool], least: float, most: float) -> Row:
    share = sum(results) / len(results)
    target = f"at least {least:.0%}" if least else f"at most {most:.0%}"
    return Row(name, f"{share:.1%} ({sum(results)} of {len(results)})", target, least <= share <= most)


def measure(real: Path | None, scripts: list[Path]) -> Iterator[Row]:
    yield from suggestions("held-out rules", read_lines(DATA / "heldout_rules.jsonl"))
    if real:
        yield from suggestions("real rules", read_lines(real / "rules.jsonl"))
        yield false_stops("Commands from conversations", commands_in(read_lines(real / "conversations.jsonl")))
    if scripts:
        yield false_stops("Whole shell scripts", [path.read_text(errors="replace") for path in scripts])
    yield from largest_commands()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.guards", description=__doc__)
    parser.add_argument("--real", type=Path, metavar="FOLDER", help="holds rules.jsonl and conversations.jsonl")
    parser.add_argument("--scripts", type=Path, nargs="+", default=[], metavar="FILE", help="harmless shell scripts")
    options = parser.parse_args()
    return 0 if harness.show(measure(options.real, options.scripts)) else 1


if __name__ == "__main__":
    sys.exit(main())
