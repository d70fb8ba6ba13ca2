"""Finds the JSON in a model's reply, be it fenced, wrapped in talk or cut off."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from flaremo_common import limits

# Each failed attempt to decode may read to the end of the reply.
MAX_OBJECTS = 1000


def items_in(reply: str, name: str, field: str) -> list[dict[str, Any]] | None:
    """The whole objects of the list `name`, known by their having `field`. None if the reply has no such list."""
    reply = re.sub(r"<think>.*?(?:</think>|\Z)", "", reply[: limits.ANSWER_CHARS], flags=re.S)
    items = list(_objects(reply, field))
    is_empty_list = re.search(rf'"{name}"\s*:\s*\[\s*\]', reply) or re.sub(r"[\s`]|json", "", reply) == "[]"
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


def schema_of(name: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON schema of a reply that is one list of objects."""
    item = {"type": "object", "properties": dict(fields), "required": list(fields), "additionalProperties": False}
    items = {name: {"type": "array", "items": item}}
    return {"type": "object", "properties": items, "required": [name], "additionalProperties": False}
