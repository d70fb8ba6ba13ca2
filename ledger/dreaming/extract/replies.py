"""Finds the JSON in a model's reply, be it fenced, wrapped in talk, cut off or slightly wrong."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from flaremo_common import limits

# Each failed attempt to decode may read to the end of the reply.
MAX_OBJECTS = 1000

# Models forget to escape the backslashes of an expression or a path, and leave trailing commas.
_ESCAPE = re.compile(r'(\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4}))|\\')
_LAST_COMMA = re.compile(r",(?=[ \r]*+\n\s*+[]}])")
# They also quote inside a text. A quotation mark of JSON's own has punctuation on one side.
_INNER_QUOTE = re.compile(r'(?<=[^\s{[,:\\])(\s*+)"(?!\s*+[]}:,])')


def items_in(reply: str, name: str, field: str) -> list[dict[str, Any]] | None:
    """The whole objects of the list `name`, known by their having `field`. None if the reply has no such list."""
    reply = re.sub(r"<think>.*?(?:</think>|\Z)", "", reply[: limits.ANSWER_CHARS], flags=re.S)
    reply = _ESCAPE.sub(lambda escape: escape[1] or "\\\\", _LAST_COMMA.sub("", reply))
    items = list(_objects(_INNER_QUOTE.sub(r'\1\\"', reply), field))
    is_empty_list = re.search(rf'"{name}"\s*:\s*(?:\[\s*\]|null)', reply) or re.sub(r"[\s`]|json", "", reply) == "[]"
    return items if items or is_empty_list else None


def _objects(text: str, field: str) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(strict=False, parse_constant=lambda _: None, parse_float=str), 0
    for opening in islice(re.finditer(r'\{\s*"', text), MAX_OBJECTS):
        if opening.start() >= end:
            try:
                value, after = decoder.raw_decode(text, opening.start())
            except (ValueError, RecursionError):
                continue
            if field in value:
                end = after
                yield value


def as_list(value: object) -> list[Any]:
    """Models write a list of one as its item, and an empty one as null."""
    return value if isinstance(value, list) else [value] if value else []


def schema_of(name: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON schema of a reply that is one list of objects."""
    item = {"type": "object", "properties": dict(fields), "required": list(fields), "additionalProperties": False}
    items = {name: {"type": "array", "items": item}}
    return {"type": "object", "properties": items, "required": [name], "additionalProperties": False}
