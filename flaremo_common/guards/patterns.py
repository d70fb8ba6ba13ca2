"""The language of a guard's `command`, `unless`, `branch`, `adds` and `tool`."""

import re
from collections.abc import Iterator

from flaremo_common.guards.arguments import Arguments
from flaremo_common.guards.launchers import is_assignment, program_name


def split(pattern: str) -> list[str]:
    """A pattern's words. Raises ValueError for a quote that isn't closed."""
    if '"' not in pattern and "'" not in pattern:
        return pattern.split()
    import shlex  # Few patterns have quotes, and the hook's start-up time counts.

    return shlex.split(pattern.replace("\\", "\\\\"))


def choices(word: str) -> list[str]:
    """The alternatives in a word. `--mode=a|b` stands for `--mode=a|--mode=b`."""
    first, *others = word.split("|")
    name, equals, _ = first.partition("=")
    return [first, *(f"{name}={each}" if equals and "=" not in each and each[:1] != "-" else each for each in others)]


def texts(adds: str) -> list[str]:
    """The alternatives in `adds`. A bar beside a space or another bar is text, as in `|| true`."""
    return re.split(r"(?<=[^\s|])\|(?=[^\s|])", adds) if "|" in adds else [adds]


def tool_name(typed: str) -> str:
    """As `server/name`. Claude Code and Codex show it as `mcp__server__name`."""
    is_as_shown = typed.startswith("mcp__") and "/" not in typed
    return typed.removeprefix("mcp__").replace("__", "/", 1) if is_as_shown else typed


def fits(choice: str, text: str) -> bool:
    """Whether a text is the one chosen, with `*` for any run of characters. It never backtracks."""
    if "*" not in choice:
        return choice == text
    first, *pieces = (piece.replace("\0", "*") for piece in choice.replace("\\*", "\0").split("*"))
    if not pieces or not text.startswith(first):
        return first == text and not pieces
    at = len(first)
    for piece in pieces[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text.endswith(pieces[-1], at)


def fits_any(word: str, text: str) -> bool:
    return any(fits(choice, text) for choice in choices(word))


class CommandPattern:
    def __init__(self, pattern: str) -> None:
        words = split(pattern)
        start = next((n for n, word in enumerate(words) if not is_assignment(word)), len(words))
        self.assignments = words[:start]
        self.programs = [program_name(choice) for word in words[start : start + 1] for choice in word.split("|")]
        self.terms = [choices(word) for word in words[start + 1 :]]

    def clues(self) -> Iterator[list[str]]:
        """For each term, texts of which a matching call's arguments hold at least one."""
        for term in self.terms:
            yield [choice[:2] if _is_flag(choice) and choice[1].isalpha() else longest_piece(choice) for choice in term]

    def matches(self, arguments: Arguments, line: list[str]) -> bool:
        """Whether a call of its program fits. `line` also has the words before the program."""
        if (rehearsing := arguments.rehearsal_flags) and not any(
            not rehearsing.isdisjoint(arguments.spellings(choice)) for term in self.terms for choice in term
        ):
            return False
        wanted: list[list[str]] = []
        flags: list[str] = []
        for term in self.terms:
            if flags and _is_value(term, flags, arguments):
                flags = []
            elif not (flags := [each for each in term if _is_flag(each) and _has_flag(each, arguments)]):
                if all(map(_is_flag, term)):
                    return False
                wanted.append([_tidy(choice) for choice in term if not _is_flag(choice)])
        return _has_operands(wanted, arguments) and all(
            any(fits_any(assignment, word) for word in line) for assignment in self.assignments
        )


def lifts(unless: str, arguments: Arguments, line: list[str]) -> bool:
    """Whether every word of `unless` is in the command, or among the launchers and variables before it."""

    def is_there(choice: str) -> bool:
        if _is_flag(choice):
            before = line[: line.index("--")] if "--" in line else line
            is_value = any(value == choice for _, value in arguments.values)
            return _has_flag(choice, arguments) or (choice in before and not is_value)
        return any(fits(_tidy(choice), _tidy(word)) or choice == program_name(word) for word in line)

    return all(any(map(is_there, choices(word))) for word in split(unless))


def longest_piece(choice: str) -> str:
    return max(_tidy(choice).replace("\\", "*").replace("=", "*").replace("~", "*").split("*"), key=len)


def _is_flag(choice: str) -> bool:
    return choice.startswith("-") and choice != "-"


def _has_flag(choice: str, arguments: Arguments) -> bool:
    if choice in arguments.flags:
        return True
    name, equals, value = choice.partition("=")
    if equals:
        return _is_value([value], [name], arguments)
    if "*" in choice:
        return any(fits(choice, flag) for flag in arguments.flags)
    return choice[1:].isalpha() and all(f"-{letter}" in arguments.flags for letter in choice[1:])


def _is_value(term: list[str], flags: list[str], arguments: Arguments) -> bool:
    names = {name for flag in flags for name in arguments.spellings(flag)}
    return any(
        fits(choice, value) for flag, value in arguments.values if flag in names for choice in term if choice[:1] != "-"
    )


def _has_operands(wanted: list[list[str]], arguments: Arguments) -> bool:
    """Whether they come in this order. Other operands may stand between them, but not before a subcommand."""
    remaining = enumerate(arguments.operands)
    subcommands: list[str] = []
    in_subcommands = True
    for term in wanted:
        is_name = all(choice[:1].isalpha() and "/" not in choice and "." not in choice for choice in term)
        in_subcommands = in_subcommands and is_name and arguments.takes_subcommand(subcommands)
        for position, operand in remaining:
            if any(fits(choice, _tidy(each)) for each in arguments.spellings(operand) for choice in term):
                subcommands.append(operand)
                break
            if in_subcommands and position not in arguments.maybe_values:
                return False
        else:
            return False
    return True


def _tidy(word: str) -> str:
    """One spelling for a path: `./dist/` is `dist`, and `$HOME` is `~`."""
    return word.replace("$HOME", "~").removeprefix("./").removesuffix("/") or word[:1]
