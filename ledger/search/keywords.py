"""What is stored of a text and asked of the index: hashed terms. Needs no Django."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from ledger.search.terms import characters, leftovers, terms

# A posting is one 64-bit number: a term's hash, and below it the row that has the term.
ROW_BITS = 24
HASH_BYTES = 5
CHARACTER_WEIGHT = 0.3


@dataclass(frozen=True)
class Keyword:
    hash: int
    # 1 for a word. Less for a fragment of one, which helps to rank but isn't a match by itself.
    weight: float = 1.0


def term_hash(term: str) -> int:
    digest = blake2b(term.encode(errors="replace"), digest_size=HASH_BYTES).digest()
    return int.from_bytes(digest) << ROW_BITS


def slot_hash(slot: str) -> int:
    return term_hash(f"key {slot}")


def pack(text: str, *, key: str = "", slot: str = "", tags: Iterable[str] = ()) -> bytes:
    """The hashes of everything that should find this text."""
    whole = " ".join([text, key, *tags])
    hashes = [term_hash(term) for term in (*terms(whole), *sorted(set(characters(whole))), *leftovers(whole))]
    if slot:
        hashes.append(slot_hash(slot))
    return np.array(hashes, dtype="<u8").tobytes()


def parse_query(query: str) -> list[Keyword]:
    weights = dict.fromkeys(characters(query), CHARACTER_WEIGHT) | dict.fromkeys(terms(query) or leftovers(query), 1.0)
    return [Keyword(term_hash(term), weight) for term, weight in weights.items()]
