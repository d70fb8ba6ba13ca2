"""Row 6 of the decision table: does a statement contradict a rule?"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ledger.embedding.encoder import TokenEncoder
from ledger.gate import probe
from ledger.gate.features import Side, measure
from ledger.gate.probe import Features
from ledger.language import meanings
from ledger.language.normalising import without_zero_width
from ledger.language.parsing import read
from ledger.language.quantities import UNITS, Bound
from ledger.language.sentences import LONGEST_PASSAGE, passages
from ledger.language.terms import spell_out

THRESHOLD = 0.6
# Each pair of sentences is another chance of a false alarm.
THRESHOLD_AMONG_SEVERAL = 0.7
# Of two long texts, only this many of the most similar pairs of sentences are examined.
MAX_PAIRS = 12

_CLOSE_COSINE, _FAR_COSINE = 0.7, 0.58
_CLOSE_SHARE, _FAR_SHARE = 0.3, 0.28
_BAG_SIZE = 1024
# Names of settings have these where prose does without.
_STOCK_WORDS = frozenset({"default", "size", "count", "num", "value"})
_SETTING = re.compile(
    r"`?(?<![\w./-])(?P<name>[A-Za-z][A-Za-z\d.]*(?:_[A-Za-z\d.]+)+|[a-z]+(?:[A-Z][a-z\d]+)+)`?"
    r" ?(?:is (?:set to )?|defaults to |(?:=|:|默认[是为]?|设?为|是) ?)(?P<number>\d+\b(?![.,]\d))?",
    re.ASCII,
)


@dataclass(frozen=True)
class Relation:
    """`score` is the probability of a contradiction. A rule that is contradicted is also close."""

    contradicts: bool
    close: bool
    score: float


def compare(statement: str, rules: Sequence[str], encoder: TokenEncoder | None = None) -> list[Relation]:
    """How the statement stands to each rule, judged sentence by sentence."""
    if not rules:
        return []
    sides = {text: _sides(text) for text in (statement, *rules)}
    if encoder is not None:
        pieces = list({piece: None for found in sides.values() for piece in found})
        encoded = dict(zip(pieces, encoder.encode_tokens(pieces), strict=True))
        sides = {
            text: {piece: side.embedded(encoded[piece]) for piece, side in found.items()}
            for text, found in sides.items()
        }
    relations = [_relate(list(sides[rule].values()), list(sides[statement].values())) for rule in rules]
    return [_in_words(rule, statement) or relation for rule, relation in zip(rules, relations, strict=True)]


def opposites(lines: Sequence[str]) -> list[tuple[int, int]]:
    """The positions of each two lines that differ only in a denial, or in the one value that they choose.

    It is all that counts as a clash within one document, where lines that differ in more list separate cases.
    """
    sides = [_side(line[:LONGEST_PASSAGE]) for line in lines]
    alike: dict[frozenset[str], list[int]] = {}
    pairs: set[tuple[int, int]] = set()
    for at, side in enumerate(sides):
        words = frozenset(side.meanings)
        for key in {words, *(words - {word} for word in (words if len(words) > 2 else _choices(side)))}:
            earlier = alike.setdefault(key, [])
            for other in earlier[-MAX_PAIRS:]:
                if _differ_in_denial(sides[other], side) or _differ_in_value(sides[other], side):
                    pairs.add((other, at))
            earlier.append(at)
    return [(one, other) for one, other in sorted(pairs) if compare(lines[other], [lines[one]])[0].contradicts]


def _differ_in_denial(one: Side, other: Side) -> bool:
    ours, theirs = ({word.meaning for word in side.reading.words if word.denied} for side in (one, other))
    fewer, more = sorted(({*one.meanings}, {*other.meanings}), key=len)
    return fewer <= more and bool((ours ^ theirs) & fewer)  # With a word of its own, each may be about another case.


def _differ_in_value(one: Side, other: Side) -> bool:
    """As "Use tabs" and "Use spaces" do, or one limit with two numbers."""
    if not (differing := {*one.meanings} ^ {*other.meanings}):
        return _sets_one_number(one) and _sets_one_number(other)
    rivals = meanings.load().rivals
    return any(differing == {ours, theirs} for ours in _choices(one) for theirs in _choices(other) & rivals[ours])


def _sets_one_number(side: Side) -> bool:
    """As a limit or "use 4 spaces" does. Any other number may only tell cases apart, as in "queue 3"."""
    amounts = side.reading.quantities
    is_a_choice = "chooses" in side.reading.phrases and bool(_choices(side))
    return len(amounts) == 1 and (amounts[0].bound != Bound.EXACT or is_a_choice)


def _choices(side: Side) -> set[str]:
    """The values that it picks, each of which excludes others."""
    chooses = "chooses" in side.reading.phrases
    picked = {word.meaning for word in side.reading.words if (chooses or word.chosen) and not word.denied}
    return picked & meanings.load().rivals.keys()


def _in_words(rule: str, statement: str) -> Relation | None:
    """A contradiction that shows once one side's "MAX_BODY_SIZE is 16" is read as "max body size is 16".

    Two identifiers are compared as names. The model is left out, since new wording would cost it another pass.
    """
    if bool(_SETTING.search(rule)) == bool(_SETTING.search(statement)):
        return None
    ours, theirs = (_spelled_out(text, other) for text, other in ((rule, statement), (statement, rule)))
    relation = _relate(list(_sides(ours).values()), list(_sides(theirs).values()))
    return relation if relation.contradicts else None


def _spelled_out(text: str, other: str) -> str:
    def in_words(setting: re.Match[str]) -> str:
        words = [word for word in spell_out(setting["name"]) if word not in _STOCK_WORDS or word in other.lower()]
        unit = words.pop() if setting["number"] and words and words[-1] in UNITS else ""
        return f"{' '.join(words)} is {setting['number'] or ''}{unit}"

    return _SETTING.sub(in_words, text)


def _sides(text: str) -> dict[str, Side]:
    pieces = passages(text)
    if len(pieces) > 1 and len(text) <= LONGEST_PASSAGE:
        pieces.append(without_zero_width(text))  # "legacy/ is frozen; don't touch it" only makes sense whole.
    return {piece: side for piece in pieces if (side := _side(piece)).meanings}


@lru_cache(maxsize=2048)
def _side(passage: str) -> Side:
    return Side.of(read(passage, meanings.load()))


def _relate(rule: list[Side], statement: list[Side]) -> Relation:
    if rule and [side.reading for side in rule] == [side.reading for side in statement]:
        return Relation(contradicts=False, close=True, score=0.0)
    score, close = 0.0, False
    for ours, theirs in _likeliest_pairs(rule, statement):
        if _are_far_apart(ours, theirs):
            continue
        features = measure(ours, theirs, meanings.load())
        if not (features["named_siblings"] and _have_different_subjects(ours, theirs)):
            score = max(score, probe.load("contradictions", with_model="cosine" in features).probability(features))
        close = close or _is_close(features)
    contradicts = score >= (THRESHOLD if len(rule) * len(statement) <= 3 else THRESHOLD_AMONG_SEVERAL)
    return Relation(contradicts, close or contradicts, score)


def _are_far_apart(rule: Side, statement: Side) -> bool:
    """Most rules that a write meets are about something else, and are dismissed here without being measured."""
    cosine = None if rule.vector is None or statement.vector is None else float(rule.vector @ statement.vector)
    if cosine is not None and not _FAR_COSINE <= cosine < _CLOSE_COSINE:
        return cosine < _FAR_COSINE
    return max(_linked_share(rule, statement), _linked_share(statement, rule)) < _FAR_SHARE


def _linked_share(side: Side, other: Side) -> float:
    """How much of one side the other repeats, or answers with a rival."""
    theirs, rivals = set(other.meanings), meanings.load().rivals
    linked = [meaning in theirs or not theirs.isdisjoint(rivals.get(meaning, ())) for meaning in side.meanings]
    return float(side.weights @ linked / side.weights.sum())


def _have_different_subjects(rule: Side, statement: Side) -> bool:
    """What is true of maple-sync says nothing about tide-api, however alike the two sentences are."""
    ours, theirs = rule.reading.subjects, statement.reading.subjects
    return bool(ours and theirs and ours.isdisjoint(theirs))


def _is_close(features: Features) -> bool:
    shared = max(features["rule_covered_exactly"], features["statement_covered_exactly"])
    if "cosine" not in features:
        return shared >= _CLOSE_SHARE
    return features["cosine"] >= _CLOSE_COSINE - 0.15 * shared


def _likeliest_pairs(rule: list[Side], statement: list[Side]) -> list[tuple[Side, Side]]:
    if len(rule) * len(statement) <= MAX_PAIRS:
        return [(ours, theirs) for ours in rule for theirs in statement]
    likeness = _sketches(rule) @ _sketches(statement).T
    best = np.argpartition(-likeness, MAX_PAIRS, axis=None)[:MAX_PAIRS]
    return [(rule[place // len(statement)], statement[place % len(statement)]) for place in best]


def _sketches(sides: list[Side]) -> np.ndarray:
    """Rows whose products add the share of common words to the cosine."""
    bags = np.zeros((len(sides), _BAG_SIZE), dtype=np.float32)
    for row, side in zip(bags, sides, strict=True):
        row[[zlib.crc32(word.meaning.encode()) % _BAG_SIZE for word in side.reading.words]] = side.weights
    bags /= 2 * np.linalg.norm(bags, axis=1, keepdims=True)
    vectors = [side.vector for side in sides if side.vector is not None]
    return np.hstack([bags, np.array(vectors)]) if vectors else bags
