"""Cutting a statement into the sentences and clauses that the gate judges one at a time."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Protocol

from ledger.search.encoder import Encoded
from ledger.search.terms import fold

HAN = "\u3400-\u9fff"
LONGEST_PASSAGE = 300
_OVERLAP = 60

_SENTENCE_END = re.compile(r"(?<=[。！？；;])|(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.)\s|\n")
_CLAUSE_END = re.compile(r"[,:](?!\d|//)|[。;!?()—–]|\s-{1,2}\s|\.$")
_LIST_MARK = re.compile(r"^(?:[-*+•>#]+\s|\d{1,2}[.)、]\s|\[[ x]\]\s|[\s*_~📌✅👀💡⚠\ufe0f])+")
_WORDLIKE = re.compile(r"\w")
_HAN = re.compile(f"[{HAN}]")


class TokenEncoder(Protocol):
    """The default local model, which the probes were trained on."""

    def encode_tokens(self, texts: Sequence[str]) -> list[Encoded]: ...


def visible(text: str) -> str:
    """Drop zero-width characters, which would split a word without the reader seeing it."""
    return text if text.isprintable() else "".join(char for char in text if unicodedata.category(char) != "Cf")


def plain(text: str) -> str:
    """The form that patterns match: folded, on one line, with straight apostrophes."""
    return " ".join(fold(visible(text)).replace("’", "'").split())


def sentences(text: str) -> list[str]:
    parts = (_LIST_MARK.sub("", part).strip() for part in _SENTENCE_END.split(visible(text)))
    return [part for part in parts if _WORDLIKE.search(part)]


def passages(text: str) -> list[str]:
    """What is embedded and judged as one piece: a short sentence as it was written, else each sentence."""
    pieces = [
        sentence[start : start + LONGEST_PASSAGE]
        for sentence in sentences(text)
        for start in range(0, max(1, len(sentence) - _OVERLAP), LONGEST_PASSAGE - _OVERLAP)
    ]
    if len(pieces) == 1 and text == visible(text) and len(text) <= LONGEST_PASSAGE:
        return [text]
    return list(dict.fromkeys(pieces))


def clauses(sentence: str) -> list[str]:
    """The clauses of a sentence that is already `plain`."""
    parts = (part.strip(" *_") for part in _CLAUSE_END.split(_LIST_MARK.sub("", sentence)))
    return [part for part in parts if _WORDLIKE.search(part)]


def has_chinese(text: str) -> bool:
    return _HAN.search(text) is not None


def any_of(words: str) -> str:
    """A pattern for any of the space-separated words, longest first. An underscore stands for a space."""
    options = sorted(set(words.split()), key=lambda word: (-len(word), word))
    return "(?:" + "|".join(re.escape(word).replace("_", " ") for word in options) + ")"
