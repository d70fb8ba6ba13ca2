"""How many of a text's words another text says in the other language, Chinese or English.

The default model gives a word and its translation nearly the same state, so no dictionary is needed.
"""

import re
from collections.abc import Sequence

import numpy as np

from ledger.embedding.encoder import Encoded
from ledger.language.normalising import has_chinese
from ledger.language.terms import STOP_WORDS
from ledger.search.embedding import embedder

# Unrelated words are up to this alike. A word and its translation are about 0.7.
CHANCE = 0.3
# Bounds the time that a hook waits. A note names its symptom early.
MAX_CHARS = 600
_WORD_PIECE = re.compile("[a-z]{3}")


def translated_words(text: str, others: Sequence[str]) -> list[float] | None:
    """For each of `others`, the likeness beyond chance of its translated words, summed. None without that model."""
    if not (encoder := embedder().gate_encoder()):
        return None
    texts = [text, *(other[:MAX_CHARS] for other in others)]
    first, *rest = map(_pieces, texts, encoder.encode_once(texts))
    return [_likeness(*first, *other) for other in rest]


def _pieces(text: str, encoded: Encoded) -> tuple[list[str], np.ndarray]:
    """The tokens that mean something, and their unit states, less what the whole text gives to each of them."""
    pieces = [text[start:end].strip().lower() for start, end in encoded.offsets]
    kept = [n for n, piece in enumerate(pieces) if has_chinese(piece) or _is_english_word(piece)]
    if not kept:
        return [], encoded.states[:0]
    states = encoded.states[kept] - encoded.states.mean(axis=0)
    return [pieces[n] for n in kept], states / (np.linalg.norm(states, axis=1, keepdims=True) + 1e-9)


def _is_english_word(piece: str) -> bool:
    return bool(_WORD_PIECE.search(piece)) and piece not in STOP_WORDS


def _likeness(pieces: list[str], states: np.ndarray, other_pieces: list[str], other_states: np.ndarray) -> float:
    if not (pieces and other_pieces):
        return 0.0
    alike = states @ other_states.T
    nearest_of_other, gains = alike.argmax(axis=0), dict.fromkeys(pieces, 0.0)
    for place, other in enumerate(alike.argmax(axis=1)):
        piece = pieces[place]
        if nearest_of_other[other] == place and has_chinese(piece) != has_chinese(other_pieces[other]):
            gains[piece] = max(gains[piece], float(alike[place, other]) - CHANCE)
    return sum(gains.values())
