"""Reads JSON of any size in little memory. A string of megabytes is an image or a tool's output, so its middle goes."""

from collections.abc import Callable, Iterator
from io import BufferedReader
from pathlib import Path

from flaremo_cli.hooks.payload import parse

_CHUNK_BYTES = 1024 * 1024
# Of each end of a string. It covers what capture reads of a message, even with every character escaped.
_END_BYTES = 600_000
_MAX_KEPT_BYTES = 4 * 1024 * 1024
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"

# Stands for a row that is too large to read even so.
TOO_LARGE: dict = {"type": "too large"}


class Damaged(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class CutShort(Damaged):
    """The last line is half written, as after a crash. The rows before it are sound."""


def read_lines(path: Path) -> Iterator[dict]:
    """The objects of a JSON Lines file."""
    with open(path, "rb") as file:
        number = 0
        while start := file.readline(_CHUNK_BYTES):
            number += 1
            is_whole = start.endswith(b"\n") or len(start) < _CHUNK_BYTES
            data = start if is_whole else _shrunk(_rest_of_line(file, start))
            if data is None:
                yield TOO_LARGE
            elif row := parse(data):
                yield row
            elif data.removeprefix(_BYTE_ORDER_MARK).strip() not in (b"", b"{}"):
                raise CutShort(number) if number > 1 and not file.peek(1) else Damaged(number)


def read_whole(path: Path) -> dict:
    """The one object of a JSON file."""
    with open(path, "rb") as file:
        data = _shrunk(_chunks(file.read))
    if data is None or not (document := parse(data)):
        raise Damaged(1)
    return document


def _chunks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    while chunk := read(_CHUNK_BYTES):
        yield chunk


def _rest_of_line(file: BufferedReader, start: bytes) -> Iterator[bytes]:
    yield start
    for chunk in _chunks(file.readline):
        yield chunk
        if chunk.endswith(b"\n"):
            return


def _shrunk(chunks: Iterator[bytes]) -> bytes | None:
    """The text with only the ends of its long strings. None, once all is read, if that is still too much."""
    kept, string, carried = bytearray(), None, b""
    for chunk in chunks:
        data, place = carried + chunk, 0
        # With escapes blanked out, each quote opens or closes a string. An escape cut in two waits for its end.
        plain = data.replace(b"\\\\", b"  ").replace(b'\\"', b"  ").removesuffix(b"\\")
        carried = data[len(plain) :]
        while place < len(plain) and len(kept) <= _MAX_KEPT_BYTES:
            end = quote if (quote := plain.find(b'"', place)) >= 0 else len(plain)
            (kept.extend if string is None else string.add)(data[place:end])
            if quote >= 0:
                kept += b'"' if string is None else string.ends() + b'"'
                string = _LongString() if string is None else None
            place = end + 1
    return bytes(kept) if len(kept) <= _MAX_KEPT_BYTES else None


class _LongString:
    def __init__(self) -> None:
        self._head = self._tail = b""
        self._size = 0

    def add(self, data: bytes) -> None:
        room = _END_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_END_BYTES:]
        self._size += len(data)

    def ends(self) -> bytes:
        if self._size <= 2 * _END_BYTES:
            return self._head + self._tail
        # Either cut may have fallen inside an escape, which is at most six bytes long.
        last_escape = self._head.rfind(b"\\", -6)
        head = self._head[:last_escape].rstrip(b"\\") if last_escape >= 0 else self._head
        return head + b"\\n" + self._tail.lstrip(b"\\").removeprefix(b'"')
