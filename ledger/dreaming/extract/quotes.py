"""Finds the words that a model quotes in the text that it read."""

import re

from ledger.language.normalising import fold_in_place

# In copying, models re-wrap lines, drop Markdown, add a full stop, and swap the style of quotation marks and dashes.
_COPIED = re.compile(r"[^\s.。*`'\"‘’“”「」『』\-‐‑–—]")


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
        if not quote._letters or (start := self._letters.find(quote._letters)) < 0:
            return ""
        return self._text[self._places[start] : self._places[start + len(quote._letters) - 1] + 1]


def holds_quote(text: str, quote: str) -> bool:
    return bool(Quotable(text).find(Quotable(quote)))
