"""Finds the words that a model quotes in the text that it read."""

import re

from ledger.language.normalising import fold_in_place

# In copying, models re-wrap lines, drop Markdown, and swap the style of quotation marks and dashes.
_COPIED = re.compile(r"[^\s*`'\"‘’“”「」『』\-‐‑–—]")
_SENTENCE_END = ".。"


class Quotable:
    """A text as its quotations are compared: without case, width, and the marks that models change."""

    def __init__(self, text: str) -> None:
        self._text = text
        folded = fold_in_place(text)
        self._places = [char.start() for char in _COPIED.finditer(folded)]
        self._letters = "".join(folded[place] for place in self._places)

    def find(self, quote: "Quotable") -> str:
        """The stretch of this text that is quoted, as it stands here. Empty if there is none."""
        if (copied := quote._text.strip()) in self._text:
            return copied
        for letters in (quote._letters, quote._letters.rstrip(_SENTENCE_END)):
            if letters and (start := self._letters.find(letters)) >= 0:
                return self._text[self._places[start] : self._places[start + len(letters) - 1] + 1]
        return ""


def holds_quote(text: str, quote: str) -> bool:
    return bool(Quotable(text).find(Quotable(quote)))
