"""Judges a list of file changes against the rules: before a tool call, at the end of a turn and in `flaremo check`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial

from flaremo_common import globs
from flaremo_common.guards import expressions, patterns
from flaremo_common.guards.changes import FileChange, Line, added_lines
from flaremo_common.guards.kinds import ACTIONS, kind

HasRun = Callable[[dict, list[str]], bool]
_WRITTEN_BY_REVERT = ('Revert "', 'Reapply "')
_SEARCHES_BEFORE_WORDS = 8
_ONLY_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))


class Violation:
    """`path` is None for a commit's message. `line` and `text` are the added line, if the guard is about one.

    A `run` or `also` guard is broken once, at the first of `paths`, which are all the files that call for it.
    `gave_up` says that its expression took too long on that line, so that the guard can't be said to hold.
    """

    __slots__ = ("gave_up", "guard", "line", "path", "paths", "rule", "text")

    def __init__(self, rule: dict, guard: dict, paths: Sequence[str], line: int | None = None, text: str = "") -> None:
        self.rule = rule
        self.guard = guard
        self.paths = paths
        self.path = paths[0] if paths else None
        self.line = line
        self.text = text
        self.gave_up = False


def judge(
    rules: Iterable[dict],
    changes: Sequence[FileChange],
    *,
    branch: str | None = None,
    message: str | None = None,
    is_whole: bool = True,
    has_run: HasRun | None = None,
) -> list[Violation]:
    """What the changes break, strictest action first. A rule has `guards`, and `paths` if it is limited to some.

    `also` is judged only if the changes are the whole change, and `message` only if a commit's message is given.
    `run` is judged only with `has_run`, which says whether a guard's command has succeeded since those files changed.
    """
    changed = _Changed(changes)
    found: list[Violation] = []
    for rule in rules:
        for guard in rule.get("guards") or ():
            if guard.get("paused") or (
                "branch" in guard and not (branch and patterns.fits_any(guard["branch"], branch))
            ):
                continue
            try:
                found += changed.violations(rule, guard, message, is_whole, has_run)
            except expressions.GaveUp as error:
                found.append(changed.given_up(rule, guard, error.args[0]))
    return sorted(found, key=lambda violation: ACTIONS.index(violation.guard.get("action", "deny")))


def count_words(wanted: str, text: str) -> int:
    """How often `wanted` stands in the text, not counting where it is part of a longer word."""
    times, at = 0, text.find(wanted)
    while at >= 0:
        end = at + len(wanted)
        if _joins(wanted[0], text[at - 1 : at]) or _joins(wanted[-1], text[end : end + 1]):
            end = at + 1
        else:
            times += 1
        at = text.find(wanted, end)
    return times


def _words_in(text: str) -> list[bytes]:
    return text.encode("utf-8", "replace").translate(_ONLY_LETTERS).split()


def _joins(edge: str, beside: str) -> bool:
    # Chinese, Japanese and Korean, from U+2E80 on, put no space between a word and what follows it.
    return edge.isalnum() and (beside.isalnum() or beside == "_") and max(edge, beside) < "\u2e80"


def _lifts(guard: dict, path: str, added: str) -> bool:
    return "unless" in guard and all(
        any(choice in added or (path and globs.covers(choice, path)) for choice in word.split("|"))
        for word in patterns.split(guard["unless"])
    )


class _Changed:
    """The changes, arranged so that a guard which finds nothing costs one search a file rather than one a line."""

    def __init__(self, changes: Sequence[FileChange]) -> None:
        self.changes = changes
        self._covered: dict[str, list[int]] = {}
        self._searches = 0
        self._words: dict[int, bytes] = {}

    @cached_property
    def _paths(self) -> list[str]:
        return [change.path for change in self.changes]

    def covered(self, glob: str) -> list[int]:
        """The positions of the changes that a glob covers."""
        if glob not in self._covered:
            self._covered[glob] = globs.select(glob, self._paths)
        return self._covered[glob]

    def violations(
        self, rule: dict, guard: dict, message: str | None, is_whole: bool, has_run: HasRun | None
    ) -> list[Violation]:
        about = kind(guard)
        if about == "edit":
            return [Violation(rule, guard, [path], *line) for path, line in self._hits(rule, guard)]
        if (about == "also" and is_whole and not self._is_accompanied(guard)) or (about == "run" and has_run):
            paths = list(dict.fromkeys(path for path, _ in self._hits(rule, guard)))
            if paths and not (about == "run" and has_run and has_run(guard, paths)):
                return [Violation(rule, guard, paths)]
        elif about == "message" and message is not None and self._concerns(rule):
            subject = message.strip().partition("\n")[0].rstrip()
            is_exempt = subject.startswith(_WRITTEN_BY_REVERT) or _lifts(guard, "", subject)
            if not (is_exempt or expressions.Search(guard["message"]).count(subject)):
                return [Violation(rule, guard, [], text=subject)]
        return []

    def given_up(self, rule: dict, guard: dict, text: str) -> Violation:
        """The violation for a search that timed out, placed at the line that it had reached."""
        changes = [self.changes[index] for index in self.covered(guard["edit"])] if "edit" in guard else []
        places = (([each.path], number) for each in changes for number, added in each.added if added == text)
        paths, number = next(places, ([each.path for each in changes if text in each.removed][:1], None))
        violation = Violation(rule, guard, paths, number, text)
        violation.gave_up = True
        return violation

    def _is_accompanied(self, guard: dict) -> bool:
        """Deleting an `also` file counts only beside another deletion, as when a test goes with its source."""
        companions = self.covered(guard["also"])
        if not companions or any(self.changes[index].kind != "delete" for index in companions):
            return bool(companions)
        sources = set(self.covered(guard["edit"])).difference(companions)
        return not sources or any(self.changes[index].kind == "delete" for index in sources)

    def _concerns(self, rule: dict) -> bool:
        return not rule.get("paths") or any(map(self.covered, rule["paths"]))

    def _hits(self, rule: dict, guard: dict) -> Iterator[tuple[str, Line]]:
        """Each file that an `edit` guard is about, once for each line if it looks for text."""
        looks_for_text = "adds" in guard or "matches" in guard
        lines = self._lines(guard) if looks_for_text else {index: [(None, "")] for index in self.covered(guard["edit"])}
        allowed = set().union(*map(self.covered, rule["paths"])) if lines and rule.get("paths") else lines
        for index in sorted(lines):
            change = self.changes[index]
            if (
                index in allowed
                and change.kind in guard.get("change", change.kind).split("|")
                and not ("unless" in guard and _lifts(guard, change.path, change.added_text()))
            ):
                yield from ((change.path, line) for line in lines[index])

    def _lines(self, guard: dict) -> dict[int, list[Line]]:
        searches: list[tuple[Sequence[str], Callable[[str], int]]]
        if "matches" in guard:
            searches = [(expressions.clues(guard["matches"]), expressions.Search(guard["matches"]).count)]
        else:
            searches = [([text], partial(count_words, text)) for text in patterns.texts(guard["adds"])]
        lines: dict[int, list[Line]] = {}
        for clues, count in searches:
            for index in sorted({index for clue in clues for index in self._having(clue, guard["edit"])}):
                change = self.changes[index]
                having = {at for clue in clues for at, (_, text) in enumerate(change.added) if clue in text}
                found = [change.added[at] for at in sorted(having) if count(change.added[at][1])]
                if found and (new := added_lines(found, change.removed, count)):
                    lines[index] = sorted({*lines.get(index, ()), *new}, key=lambda line: (line[0] or 0, line[1]))
        return lines

    def _having(self, clue: str, glob: str) -> list[int]:
        """The positions of the changes under a glob whose added lines may hold the clue."""
        if not (covered := self.covered(glob)):
            return []
        self._searches += 1
        # Under many guards it is quicker to look first among each file's distinct words, which are few.
        if self._searches > _SEARCHES_BEFORE_WORDS and (word := max(_words_in(clue), key=len, default=None)):
            for index in set(covered).difference(self._words):
                self._words[index] = b" ".join(set(_words_in(self.changes[index].text_to_search())))
            covered = [index for index in covered if word in self._words[index]]
        return [index for index in covered if clue in self.changes[index].text_to_search()]
