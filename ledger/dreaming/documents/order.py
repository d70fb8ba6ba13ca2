"""Gives statements their `position`, by which the lens keeps each document together and in order."""

from collections.abc import Sequence
from itertools import pairwise
from zlib import crc32

from flaremo_common.instruction_files import FILES, is_readme, locate

# Each kind of document has a band of the positions, and each document a slot in its band.
_SLOT = 0.001
_OTHER, _NESTED, _README = (200, 400), (600, 300), (900, 99)


def slot_of(name: str) -> tuple[float, float]:
    """The bounds of a document's positions. They follow from its name alone, since an accepted fact can't be moved."""
    folder, rank = locate(name) or ("", len(FILES))
    if is_readme(name):
        start, width = _README
    elif folder:
        start, width = _NESTED
    else:
        start, width = (1 + rank, 1) if rank < len(FILES) else _OTHER
    low = start + crc32(name.encode()) % round(width / _SLOT) * _SLOT
    return low, low + _SLOT


def positions(name: str, held: Sequence[float | None], fixed: Sequence[bool]) -> list[float]:
    """Rising positions for a document's statements, keeping those `held` that still rise, the `fixed` ones first."""
    low, high = slot_of(name)
    kept = {-1: low, len(held): high}
    for wanted in (True, False):
        for start, end in pairwise(sorted(kept)):
            last = kept[start]
            for index in range(start + 1, end):
                if fixed[index] == wanted and (position := held[index]) and last < position < kept[end]:
                    kept[index] = last = position
    return [
        kept[start] + (kept[end] - kept[start]) * (index - start) / (end - start)
        for start, end in pairwise(sorted(kept))
        for index in range(start, end)
    ][1:]
