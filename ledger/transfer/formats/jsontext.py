"""JSON values with the lines they start on, whether written one to a line, indented, or as an array."""

import json
import re
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.textfile import NotText, decode_text
from ledger.actions.importing.report import BadFile, quotable
from ledger.claims import UNSTORABLE
from ledger.errors import Invalid
from ledger.language.encodings import encoding_of

# Commas between values are as good as white space. So are comments, and the fence around text copied from a chat.
_BETWEEN = re.compile(r"(?>(?:[\s,\ufeff\u200b\x1a\x1e]+|(?://|#|```)[^\n]*)*)")
_DAMAGE = "\ufffd"


def decode(data: bytes) -> str:
    try:
        text = decode_text(data, encoding_of)
    except NotText:
        raise Invalid(_("This is not a text file. If it is compressed, unpack it first.")) from None
    if _DAMAGE in text and not _is_undamaged(data):
        line = text.count("\n", 0, text.index(_DAMAGE)) + 1
        raise BadFile(line, _("Some bytes are not text in this file's encoding. Save it as UTF-8."))
    return text


def too_many_rows(line: int, limit: int) -> BadFile:
    message = _("The limit here is %(limit)s rows. Import a larger file with `flaremo manage import_ledger`.")
    return BadFile(line, message % {"limit": f"{limit:,}"})


class Scanner:
    def __init__(self, text: str, max_values: int | None = None) -> None:
        self.text = text
        self.max_values = max_values
        self.count = 0
        self.position = 0
        self.line = 1
        self._decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_constant)

    def values(self) -> Iterator[tuple[int, Any]]:
        """Every value to the end of the text. An array stands for its items."""
        while first := self.peek():
            yield from self.items() if first == "[" else [self.value()]

    def items(self) -> Iterator[tuple[int, Any]]:
        self._take("[")
        while self.peek() != "]":
            yield self.value()
        self._take("]")

    def members(self) -> Iterator[str]:
        """The names in an object. The caller reads each one's value before asking for the next."""
        self._take("{")
        while self.peek() != "}":
            name = str(self.value()[1])
            self._take(":")
            yield name
        self._take("}")

    def value(self) -> tuple[int, Any]:
        if not self.peek():
            raise self._broken(self.position, _("the file ends too soon"))
        line = self.line
        self.count += 1
        if self.max_values and self.count > self.max_values:
            raise too_many_rows(line, self.max_values)
        try:
            value, end = self._decoder.raw_decode(self.text, self.position)
            _check(value, 1)
        except json.JSONDecodeError as error:
            raise self._broken(error.pos, error.msg.removesuffix(" at")) from None
        except RecursionError:
            raise BadFile(line, _too_deep().message) from None
        except Invalid as error:
            raise BadFile(line, error.message) from None
        except ValueError:
            raise BadFile(line, _("A number is too long.")) from None
        self._move(end)
        return line, value

    def peek(self) -> str:
        """The first character of whatever comes next; empty at the end."""
        if gap := _BETWEEN.match(self.text, self.position):
            self._move(gap.end())
        return self.text[self.position : self.position + 1]

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._broken(self.position, f"Expecting '{mark}'")
        self._move(self.position + 1)

    def _move(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def _broken(self, position: int, why: str) -> BadFile:
        # A missing brace is noticed on the next line, but belongs to the last one that was read.
        read, following = self.text[self.position : position].rstrip(), self.text[position : position + 1]
        line, hint = self.line + read.count("\n"), ""
        if read.endswith(",") and following in ("}", "]"):
            why = f"Unexpected ',' before '{following}'"
        if set(following) & set("“”‘’'，："):
            hint = " " + _("JSON needs straight double quotes, and ASCII commas and colons.")
        return BadFile(line, _("This is not valid JSON (%(why)s).") % {"why": why} + hint)


def _is_undamaged(data: bytes) -> bool:
    """Whether the file was saved with its replacement characters."""
    try:
        data.decode(json.detect_encoding(data))
    except UnicodeError:
        return False
    return True


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise Invalid(_("“%(name)s” is given twice.") % {"name": quotable(name)})
    return found


def _constant(name: str) -> None:
    """Data-frame libraries write NaN for an empty cell."""
    if name != "NaN":
        raise Invalid(_("A number is too long."))


def _check(value: Any, depth: int) -> None:
    if isinstance(value, str):
        if UNSTORABLE.search(value):
            raise Invalid(_("It holds a NUL byte or a lone surrogate, which is not text."))
    elif isinstance(value, dict | list):
        if depth > limits.JSON_DEPTH:
            raise _too_deep()
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check(item, depth + 1)
    elif isinstance(value, float) and abs(value) == float("inf"):
        raise Invalid(_("A number is too long."))


def _too_deep() -> Invalid:
    return Invalid(_("The JSON is nested more than %(limit)s deep.") % {"limit": limits.JSON_DEPTH})
