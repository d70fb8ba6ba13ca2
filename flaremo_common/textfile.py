"""Turns a file's bytes into text. For any encoding but Unicode, the caller supplies the function that names it."""

import json
import re
from collections.abc import Callable

_SAMPLE_BYTES = 64 * 1024
_CONTROLS = r"[\x00-\x08\x0e-\x1a\x1c-\x1f]"


class NotText(ValueError):
    """The message says why, such as "binary data"."""


def decode_text(data: bytes, encoding_of: Callable[[bytes], str] | None = None) -> str:
    """The text without a byte-order mark and with `\\n` line ends. Raises `NotText`."""
    unicode = json.detect_encoding(data)  # UTF-8, UTF-16 or UTF-32, by its mark or an ASCII first character.
    try:
        text = data.decode(unicode)
    except UnicodeDecodeError:
        is_marked = unicode in ("utf-8-sig", "utf-16", "utf-32")
        text = data.decode(unicode if is_marked else _ask(data, encoding_of), "replace")
    head = text[:_SAMPLE_BYTES]
    if len(re.findall(_CONTROLS, head)) > 1 + len(head) // 50:
        raise NotText("binary data")
    return text.lstrip("\ufeff").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def _ask(data: bytes, encoding_of: Callable[[bytes], str] | None) -> str:
    # Bytes with zeros among them are never passed on, since credentials in them couldn't be masked.
    if b"\0" in data:
        raise NotText("binary data")
    if not encoding_of:
        raise NotText("not UTF-8")
    # Lines of plain ASCII say nothing about the encoding, and would outvote the few that do.
    return encoding_of(b"\n".join(line for line in data.splitlines() if not line.isascii())[:_SAMPLE_BYTES])
