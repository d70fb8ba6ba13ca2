"""The credential filter, used by the CLI and by the server.

It names the kind of credential it found and never the value. Every pattern is bounded or possessive, so
time grows in step with the text, and none is compiled until a text needs it.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator

from flaremo_common.credential_context import holds_the_keys_value
from flaremo_common.credential_formats import Span, formatted_credentials
from flaremo_common.credential_languages import stated_passwords
from flaremo_common.credential_phrases import named_credentials

MASK = "[REDACTED]"

_MASKING_PASSES = 4
# Blank on screen, though Unicode files them as letters or marks.
_BLANK_LETTERS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"
_LOOK_ALIKES = dict(zip("аеорсѕіхуκοα∶꞉“”‘’「」『』", 'aeopcsixykoa::""\'\'""""', strict=True))


def find_credential(text: str) -> str | None:
    """The kind of credential in the text, such as "GitHub token", or None."""
    for _start, _end, kind in _spans(text.translate(_disguises(text))):
        return kind
    return None


def find_credential_in(value: object) -> str | None:
    """The same for every string in a JSON-like value, keys included."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            if item and (kind := find_credential(item)):
                return kind
        elif isinstance(item, dict):
            waiting.extend(item.keys())
            waiting.extend(item.values())
            if kind := _find_in_pairs(item):
                return kind
        elif isinstance(item, list | tuple | set | frozenset):
            waiting.extend(item)
    return None


def mask_credentials(text: str) -> str:
    """The text with each credential replaced by MASK. The result always passes the filter."""
    for _ in range(_MASKING_PASSES):
        spans = _spans_as_written(text)
        if not spans:
            return text
        # Closing a gap can bring a name and another value together, hence the next pass.
        text = _replace(text, spans)
    return MASK if find_credential(text) else text


def _find_in_pairs(mapping: dict[object, object]) -> str | None:
    """{"password": "…"} is a credential though neither half is one alone."""
    key, content = mapping.get("key"), mapping.get("content")
    if isinstance(key, str) and isinstance(content, str) and holds_the_keys_value(key, content):
        return "the value of a key that names a credential"
    for name, value in mapping.items():
        if isinstance(name, str) and isinstance(value, str):
            opening = f'{name[-60:]}: "'
            for start, _end, kind in named_credentials(f'{opening}{value[:200]}"'):
                if start == len(opening):
                    return kind
    return None


def _spans(plain: str) -> Iterator[Span]:
    yield from formatted_credentials(plain)
    yield from named_credentials(plain)
    yield from stated_passwords(plain)


def _disguises(text: str) -> dict[int, str | None]:
    """A translation table that drops the text's invisible characters and turns look-alikes into ASCII."""
    table: dict[int, str | None] = {}
    for character in set(text):
        if " " <= character <= "~" or "\u4e00" <= character <= "\u9fff" or character in "\t\n\r":
            continue
        if unicodedata.category(character) in ("Cf", "Cc", "Mn", "Me", "Cs") or character in _BLANK_LETTERS:
            table[ord(character)] = None
        elif len(plain := _LOOK_ALIKES.get(character) or unicodedata.normalize("NFKC", character)) == 1:
            table[ord(character)] = plain
    return table


def _spans_as_written(text: str) -> list[tuple[int, int]]:
    """Where the credentials lie in the text itself, counting its invisible characters."""
    table = _disguises(text)
    spans = sorted((start, end) for start, end, _kind in _spans(text.translate(table)))
    invisible = "".join(chr(code) for code, plain in table.items() if plain is None)
    if not spans or not invisible:
        return spans
    gaps, dropped = [0], [0]
    for run in re.finditer(f"[{re.escape(invisible)}]+", text):
        gaps.append(run.start() - dropped[-1])
        dropped.append(dropped[-1] + len(run[0]))

    def written(position: int) -> int:
        return position + dropped[bisect_right(gaps, position) - 1]

    return [(written(start), written(end - 1) + 1) for start, end in spans]


def _replace(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*pieces, text[position:]])
