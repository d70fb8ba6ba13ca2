"""The regular expressions of `matches` and `message`: refusing those that could run for ever, and searching with them.

`re` can't be interrupted. So an expression is judged by its structure, as `re` itself parses it, which bounds the cost
of trying it at one place. A search that may be costly tries one place at a time, and watches the clock.
"""

import re
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from re import _compiler, _parser  # type: ignore[attr-defined]

WINDOW_CHARS = 1000  # A longer line is searched in pieces, so that its cost grows only with its length.
_OVERLAP_CHARS = 200
_SHORT_CHARS = 120  # Any accepted expression searches so short a line quickly.
_SECONDS, _SECONDS_A_CHAR = 1.0, 2e-6  # The processor time that a search may take.
_MAX_WAYS = 4 * WINDOW_CHARS**2  # To match at one place: two open repeats, such as `.*`, and a few small choices.
_MAX_SMALL_WAYS = 4096
_FEW_BRANCHES = 6
_OPEN_REPEAT = 16  # A repeat with more lengths than this counts as open.
_CHARACTERS = (_parser.LITERAL, _parser.NOT_LITERAL, _parser.IN, _parser.ANY)
_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT, _parser.POSSESSIVE_REPEAT)
_END: tuple = (None, None)
_SAMPLE = "".join(map(chr, range(128))) + "\u00a0é—٣中"


class Slow(ValueError):
    """The expression could backtrack badly. Its argument is `reference`, `nested`, `adjacent` or `many`."""


class GaveUp(Exception):
    """The search has used up its time. Its argument is the line that it had reached."""


def check(expression: str) -> None:
    """Raises re.error for one that is malformed, and Slow for one that is dangerous."""
    try:
        parsed = _parse(expression)
    except OverflowError as error:
        raise re.error(str(error)) from None
    if "(?<" in expression:  # Only the compiler checks a look-behind.
        re.compile(expression)
    has_few_choices = expression.count("|") <= _FEW_BRANCHES and not any(sign in expression for sign in "*+?{")
    if not has_few_choices or re.search(r"\\\d", expression):
        _Backtracking(parsed).walk(parsed, _Ahead(can_end=True), parsed.state.flags, in_loop=False)


def matches_any_line(expression: str) -> bool:
    return _parse(expression).getwidth()[0] == 0 and all(map(_compile(expression).search, ("", "x = 1", "好。")))


class Search:
    """One expression, in any number of lines."""

    def __init__(self, expression: str) -> None:
        self._expression = expression
        self._has_choices = sum(map(expression.count, "*+?{|")) > 1
        self._ends_at = time.thread_time() + _SECONDS
        self._looks_at = self._paused_at = time.monotonic()

    def count(self, line: str) -> int:
        """How many times it matches in one line. Raises GaveUp."""
        # What the caller did between two lines isn't this search's time.
        self._ends_at += time.monotonic() - self._paused_at + max(len(line), _SHORT_CHARS) * _SECONDS_A_CHAR
        times = reached = 0
        for start in range(0, max(len(line) - _OVERLAP_CHARS, 1), WINDOW_CHARS - _OVERLAP_CHARS):
            end = min(start + WINDOW_CHARS, len(line))
            for match in self._matches(line, max(start, reached), end):
                # `$` and `\b` also match where a piece is cut, so a match that ends there must hold with more text.
                if match.end() == end < len(line):
                    longer = match.re.match(line, match.start(), end + 1)
                    if not longer or ("$" in self._expression and longer.end() < len(line)):
                        continue
                times, reached = times + 1, match.end()
        self._paused_at = time.monotonic()
        return times

    def _matches(self, line: str, start: int, end: int) -> Iterator[re.Match]:
        piece = line[start:end]
        if not all(any(clue in piece for clue in group) for group in _clue_groups(self._expression)):
            return
        compiled = _compile(self._expression)
        if len(piece) <= _SHORT_CHARS or not self._has_choices:
            self._mind_the_time(line)
            yield from compiled.finditer(line, start, end)
            return
        while start <= end:
            self._mind_the_time(line)
            if match := compiled.match(line, start, end):
                yield match
            elif _starts_with_any_text(self._expression):  # Then that try has covered every later place.
                return
            start = max(start + 1, match.end()) if match else start + 1

    def _mind_the_time(self, line: str) -> None:
        """Processor time decides, so that a busy machine gets the same result. The other clock is quicker to read."""
        if time.monotonic() > self._looks_at:
            if (left := self._ends_at - time.thread_time()) < 0:
                raise GaveUp(line)
            self._looks_at = time.monotonic() + left


def clues(expression: str) -> Sequence[str]:
    """Texts of which a line that matches holds at least one."""
    return max(_clue_groups(expression), key=lambda group: min(map(len, group)), default=[""])


_parse = lru_cache(maxsize=1024)(_parser.parse)
_compile = lru_cache(maxsize=1024)(re.compile)


@lru_cache(maxsize=1024)
def _starts_with_any_text(expression: str) -> bool:
    operation, value = _parse(expression).data[0]
    is_open = operation in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and value[1] == _parser.MAXREPEAT
    return is_open and value[2].data == [(_parser.ANY, None)]


@lru_cache(maxsize=1024)
def _clue_groups(expression: str) -> list[list[str]]:
    parsed = _parse(expression)
    return [] if parsed.state.flags & re.IGNORECASE else _required(parsed)


def _required(items: _parser.SubPattern) -> list[list[str]]:
    """Groups of literal texts. Every match holds one text of each group."""
    groups: list[list[str]] = []
    literal = ""
    for operation, value in [*items.data, _END]:
        if operation is _parser.LITERAL:
            literal += chr(value)
            continue
        if literal:
            groups.append([literal])
        literal = ""
        if operation is _parser.SUBPATTERN and not value[1] & re.IGNORECASE:
            groups += _required(value[3])
        elif operation is _parser.BRANCH and all(each := [_required(choice) for choice in value[1]]):
            groups.append([text for found in each for text in max(found, key=lambda group: len(group[0]))])
    return groups


class _Ahead:
    """What may come next at a place: any character, those that start an open repeat, and the end of the match."""

    def __init__(
        self, first: frozenset = frozenset(), repeated: frozenset = frozenset(), can_end: bool = False
    ) -> None:
        self.first = first
        self.repeated = repeated
        self.can_end = can_end

    def __or__(self, other: "_Ahead") -> "_Ahead":
        return _Ahead(self.first | other.first, self.repeated | other.repeated, self.can_end or other.can_end)


class _Backtracking:
    """Walks an expression from its end, and finds each choice that the next character doesn't settle.

    Inside a repeat such a choice takes exponential time. Outside, each multiplies the ways to try.
    """

    def __init__(self, parsed: _parser.SubPattern) -> None:
        self.sample = _SAMPLE + "".join(sorted(_named_characters(parsed.data)))
        self.ways = self.small_ways = 1
        # The characters of the last open repeat, if it was no choice by itself.
        self.uncounted: frozenset = frozenset()
        # Two open choices need plain text between them, which a line has at few places.
        self.needs_text = False
        self.repeats_around = 0

    def walk(self, items: _parser.SubPattern, ahead: _Ahead, flags: int, in_loop: bool) -> _Ahead:
        for operation, value in reversed(items.data):
            if operation in _CHARACTERS:
                first = self._characters(operation, value, flags)
                if first & ahead.repeated & self.uncounted:  # As in `aa*b`, which starts again at each `a`.
                    self.uncounted = frozenset()
                    self._choice(WINDOW_CHARS, in_loop=False)
                elif operation is _parser.LITERAL and not self.repeats_around:
                    self.needs_text = False
                ahead = _Ahead(first)
            elif operation is _parser.SUBPATTERN:
                ahead = self.walk(value[3], ahead, flags | value[1], in_loop)
            elif operation is _parser.ATOMIC_GROUP:
                ahead = self.walk(value, ahead, flags, in_loop)
            elif operation is _parser.BRANCH:
                ahead = self._branch(value[1], ahead, flags, in_loop)
            elif operation in _REPEATS:
                ahead = self._repeat(*value, ahead=ahead, flags=flags, in_loop=in_loop)
            elif operation in (_parser.GROUPREF, _parser.GROUPREF_EXISTS):
                raise Slow("reference")
            else:  # An anchor or a look-around, which may fail.
                if operation in (_parser.ASSERT, _parser.ASSERT_NOT):
                    self.walk(value[1], _Ahead(can_end=True), flags, in_loop)
                ahead = _Ahead(ahead.first, ahead.repeated)
        return ahead

    def _branch(self, choices: list, ahead: _Ahead, flags: int, in_loop: bool) -> _Ahead:
        joined, alike = _Ahead(), 1
        for choice in choices:
            start = self.walk(choice, ahead, flags, in_loop)
            alike += bool(start.first & joined.first)
            joined |= start
        texts = [_literal(choice, flags) for choice in choices]
        # Of plain words, none of which begins another, at most one can match.
        are_words = all(texts) and sum(one.startswith(other) for one in texts for other in texts) == len(texts)
        if sum(not choice.getwidth()[0] for choice in choices) > 1:
            alike = len(choices)
        if alike > 1 and not are_words:
            self._choice(alike, in_loop)
        return joined

    def _repeat(
        self, least: int, most: int, body: _parser.SubPattern, *, ahead: _Ahead, flags: int, in_loop: bool
    ) -> _Ahead:
        first = self._first(body, flags)
        if most > 1 and not body.getwidth()[0]:
            raise Slow("nested")
        after = _Ahead(first | ahead.first) if most > 1 else ahead
        self.repeats_around += 1
        start = self.walk(body, after, flags, in_loop or most > 1)
        self.repeats_around -= 1
        is_open = most - least > _OPEN_REPEAT
        if is_open and not ahead.can_end and first & ahead.repeated:
            raise Slow("adjacent")
        if most > least and not ahead.can_end and (first & ahead.first or not body.getwidth()[0]):
            self._choice(WINDOW_CHARS if is_open else most - least + 1, in_loop)
        elif is_open:
            self.uncounted = first
        start = _Ahead(start.first, start.repeated | first if is_open and not ahead.can_end else start.repeated)
        return start if least else start | ahead

    def _choice(self, ways: int, in_loop: bool) -> None:
        if in_loop:
            raise Slow("nested")
        if ways == WINDOW_CHARS:
            if self.needs_text:
                raise Slow("many")
            self.needs_text = True
        self.ways *= ways
        self.small_ways *= ways if ways < WINDOW_CHARS else 1
        if self.ways > _MAX_WAYS or self.small_ways > _MAX_SMALL_WAYS:
            raise Slow("many")

    def _first(self, items: _parser.SubPattern, flags: int) -> frozenset:
        """The characters with which these items can start."""
        found: frozenset = frozenset()
        for at, (operation, value) in enumerate(items.data):
            if operation in _CHARACTERS:
                found |= self._characters(operation, value, flags)
            elif operation is _parser.BRANCH:
                found = found.union(*(self._first(choice, flags) for choice in value[1]))
            elif operation is _parser.SUBPATTERN:
                found |= self._first(value[3], flags | value[1])
            elif operation in _REPEATS or operation is _parser.ATOMIC_GROUP:
                found |= self._first(value[2] if operation in _REPEATS else value, flags)
            if items[at : at + 1].getwidth()[0]:
                break
        return found

    def _characters(self, operation: object, value: object, flags: int) -> frozenset:
        if operation is _parser.LITERAL and not flags & re.IGNORECASE:
            return frozenset(chr(value))  # type: ignore[arg-type]
        return _among(self.sample, operation, tuple(value) if isinstance(value, list) else value, flags)


@lru_cache(maxsize=1024)
def _among(sample: str, operation: object, value: object, flags: int) -> frozenset:
    """The sample's characters that one item matches."""
    item = _parser.SubPattern(_parser.State(), [(operation, value)])
    return frozenset(_compiler.compile(item, flags & (re.IGNORECASE | re.DOTALL) | re.UNICODE).findall(sample))


def _literal(items: _parser.SubPattern, flags: int) -> str:
    if any(operation is not _parser.LITERAL for operation, _ in items.data):
        return ""
    text = "".join(chr(value) for _, value in items.data)
    return text.casefold() if flags & re.IGNORECASE else text


def _named_characters(value: object) -> set[str]:
    """The characters beyond ASCII that a parsed expression names, the ends of its ranges included."""
    if isinstance(value, int):
        return {chr(value)} if 127 < value < 0x110000 else set()
    parts = value.data if isinstance(value, _parser.SubPattern) else value
    return set().union(*map(_named_characters, parts)) if isinstance(parts, list | tuple) else set()
