"""A word-level diff. Chinese has no spaces, so it is compared by character, and changes are joined into runs."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

_IDEOGRAPHS = "\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_LETTER = rf"[^\W{_IDEOGRAPHS}]"
# A version, a time or a contraction changes as one word, and so does a joined emoji.
_WORDS = re.compile(rf"{_LETTER}+(?:[.:'’-]{_LETTER}+)*|\s+|.(?:\ufe0f|\u200d.)*", re.DOTALL)
_CLAUSES = re.compile(r".+?(?:[，。；！？、\n]|[,.;!?] |$)", re.DOTALL)
# The matcher's worst case is cubic. Past this many pairs of tokens, it compares clauses instead.
_MAX_PAIRS = 40_000
# Texts that share less than this are different statements, and marking all of both would only be noise.
_MIN_SHARED = 0.2


@dataclass(frozen=True)
class Piece:
    old: str
    new: str

    @property
    def same(self) -> bool:
        return self.old == self.new


def compare(old: str, new: str) -> list[Piece]:
    """Pieces whose `old` sides add up to `old` and whose `new` sides add up to `new`."""
    before, after = _WORDS.findall(old), _WORDS.findall(new)
    head = _shared_length(before, after)
    tail = _shared_length(before[head:][::-1], after[head:][::-1])
    opening, closing = "".join(before[:head]), "".join(before[len(before) - tail :])
    middle = _match(before[head : len(before) - tail], after[head : len(after) - tail])
    pieces = [Piece(opening, opening), *_joined(middle), Piece(closing, closing)]
    return [piece for piece in pieces if piece.old or piece.new]


def are_alike(pieces: list[Piece]) -> bool:
    shorter = min(sum(len(piece.old) for piece in pieces), sum(len(piece.new) for piece in pieces))
    return sum(len(piece.old) for piece in pieces if piece.same) >= _MIN_SHARED * shorter > 0


def _shared_length(before: list[str], after: list[str]) -> int:
    differences = (place for place, (a, b) in enumerate(zip(before, after, strict=False)) if a != b)
    return next(differences, min(len(before), len(after)))


def _match(before: list[str], after: list[str]) -> list[Piece]:
    if len(before) * len(after) > _MAX_PAIRS:
        before, after = _CLAUSES.findall("".join(before)), _CLAUSES.findall("".join(after))
    if len(before) * len(after) > _MAX_PAIRS:
        return [Piece("".join(before), "".join(after))]
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [Piece("".join(before[a:b]), "".join(after[c:d])) for _, a, b, c, d in steps]


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Fold a lone space, mark or character that two changes happen to share into one change."""
    joined: list[Piece] = []
    for piece in pieces:
        if len(joined) >= 2 and not piece.same and joined[-1].same and len(joined[-1].old.strip()) <= 1:
            shared, first = joined.pop(), joined.pop()
            piece = Piece(first.old + shared.old + piece.old, first.new + shared.new + piece.new)
        joined.append(piece)
    return joined
