"""Row 6 of the decision table: does a statement contradict a rule?"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ledger.gate.text import plain
from ledger.search.terms import terms

_NEGATION = re.compile(r"\b(?:not|never|no|without)\b|n't|不|禁|别|没")


@dataclass(frozen=True)
class Relation:
    contradicts: bool
    close: bool
    score: float


def compare(statement: str, rules: Sequence[str], encoder: Any = None) -> list[Relation]:
    return [_relation(plain(statement), plain(rule)) for rule in rules]


def _relation(statement: str, rule: str) -> Relation:
    ours, theirs = set(terms(statement)), set(terms(rule))
    overlap = len(ours & theirs) / max(1, min(len(ours), len(theirs)))
    negated = bool(_NEGATION.search(statement)) != bool(_NEGATION.search(rule))
    numbers = [set(re.findall(r"\d+", text)) for text in (statement, rule)]
    differs = negated or (all(numbers) and not numbers[0] & numbers[1])
    return Relation(contradicts=overlap >= 0.5 and differs, close=overlap >= 0.3, score=overlap if differs else 0.0)
