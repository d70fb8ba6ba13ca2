"""A change to one file, and the text that it adds."""

from collections import Counter
from collections.abc import Callable, Sequence

Line = tuple[int | None, str]  # Its number in the new file, where that is known, and its text with no line end.
_MAX_COMPARISONS = 10_000


class FileChange:
    """`path` counts from the repository's root, and `kind` is create, modify or delete.

    A renamed file is two changes: its old path is deleted, and its new one is created with only the lines that differ.
    `added` leaves out the lines that were only moved, and `removed` leaves out their old copies.
    """

    def __init__(self, path: str, kind: str, added: Sequence[Line] = (), removed: Sequence[str] = ()) -> None:
        self.path = path
        self.kind = kind
        self.added, self.removed = without_moved(added, removed)

    @classmethod
    def between(cls, path: str, kind: str, old: str, new: str) -> "FileChange":
        """From the text before and after: the whole file, or the part that an edit replaces."""
        return cls(path, kind, numbered(new), _lines(old))

    def added_text(self) -> str:
        return "\n".join([text for _, text in self.added])

    def text_to_search(self) -> str:
        """A text that holds every added line. A subclass may give more than those, if that is quicker."""
        return self.added_text()

    def __repr__(self) -> str:
        return f"FileChange({self.path!r}, {self.kind!r}, {self.added!r}, {self.removed!r})"


def added_lines(found: Sequence[Line], removed: Sequence[str], count: Callable[[str], int]) -> list[Line]:
    """Of the added lines in which `count` finds something, those that bring more of it than the removed lines had."""
    had = [(text, times) for text in removed if (times := count(text))]
    if not had:
        return list(found)
    left = [count(text) for _, text in found]
    if sum(left) <= sum(times for _, times in had):
        return []
    # Each removed line is set against the added line that is most like it, so that the new one is reported.
    words = [set(text.split()) for _, text in found] if len(found) * len(had) <= _MAX_COMPARISONS else None
    waiting = list(reversed(range(len(found))))
    for text, times in had:
        if words:
            likeness = [len(each.intersection(text.split())) for each in words]
            waiting.sort(key=likeness.__getitem__)
        for _ in range(times):
            left[waiting[-1]] -= 1
            if not left[waiting[-1]]:
                waiting.pop()
    return [found[index] for index in sorted(waiting)]


def without_moved(added: Sequence[Line], removed: Sequence[str]) -> tuple[Sequence[Line], Sequence[str]]:
    if not (added and removed):
        return added, removed
    gone = Counter(removed)
    new = []
    for line in added:
        if gone.get(line[1]):
            gone[line[1]] -= 1
        else:
            new.append(line)
    return new, list(gone.elements())


def numbered(text: str) -> list[Line]:
    return list(enumerate(_lines(text), 1))


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
