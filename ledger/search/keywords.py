"""What is indexed of a text, and asked of the index. Terms are stored as hashes. Needs no Django."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from ledger.language.concepts import concepts
from ledger.language.terms import CJK_CHARACTER, characters, leftovers, terms

# A posting is one 64-bit number: a term's hash, and below it the row that has the term.
ROW_BITS = 24
HASH_BYTES = 5
CHARACTERS_PER_WORD = 2.5


@dataclass(frozen=True)
class Keywords:
    """A query's terms, hashed."""

    words: list[int]
    concepts: list[int]
    # About how much of the query its concepts account for, from 0 to 1.
    concept_share: float


def term_hash(term: str) -> int:
    digest = blake2b(term.encode(errors="replace"), digest_size=HASH_BYTES).digest()
    return int.from_bytes(digest) << ROW_BITS


def key_hash(normalised_key: str) -> int:
    return term_hash(f"key {normalised_key}")


def passage(content: str, key: str) -> str:
    """The text that is embedded for a fact. Its key often names the subject that the text takes for granted."""
    return f"{key.replace('.', ' ').replace('_', ' ')}: {content}" if key else content


def pack(text: str, *, key: str = "", normalised_key: str = "", tags: Iterable[str] = ()) -> bytes:
    """The hashes of everything that should find this text."""
    whole = "\n".join([text, key, *tags])
    words = terms(whole)
    others = sorted({*characters(whole), *leftovers(whole), *_concept_terms(whole)}.difference(words))
    hashes = [*map(term_hash, [*words, *others]), *([key_hash(normalised_key)] if normalised_key else [])]
    return np.array(hashes, dtype="<u8").tobytes()


def parse_query(query: str) -> Keywords:
    words = dict.fromkeys(terms(query) or leftovers(query))
    han, named = characters(query), _concept_terms(query)
    size = sum(not CJK_CHARACTER.match(word) for word in words) + len(han) / CHARACTERS_PER_WORD
    return Keywords(
        words=[term_hash(word) for word in words],
        concepts=[term_hash(concept) for concept in named],
        concept_share=min(1.0, len(named) / max(1.0, size)),
    )


def _concept_terms(text: str) -> list[str]:
    return [f"concept {name}" for name in concepts(text)]
