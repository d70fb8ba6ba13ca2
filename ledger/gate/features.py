"""The named measurements of a rule and a statement from which the contradiction probe decides."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ledger.embedding.encoder import Encoded
from ledger.gate.probe import Features
from ledger.language.meanings import Glossary
from ledger.language.parsing import PHRASES, Reading
from ledger.language.quantities import Bound, Quantity

# Between two words' states: below the first they are unrelated, and above the second the same word.
_STRANGERS, _SAME_WORD = 0.25, 0.7
_DIFFERENCES = (
    "rival_value",
    "chosen_names_differ",
    "number_broken",
    "bound_moved",
    "bound_lifted",
    "rule_denial_asserted",
    "statement_denial_asserted",
)
_KINDS = ("duration", "period", "version", "count", "share", "size")


@dataclass(frozen=True)
class Side:
    """One passage of a pair. With the model, it has a vector, and a state for each word."""

    reading: Reading
    weights: np.ndarray
    denied: np.ndarray
    named: np.ndarray
    vector: np.ndarray | None = None
    states: np.ndarray | None = None

    @cached_property
    def meanings(self) -> list[str]:
        return [word.meaning for word in self.reading.words]

    @cached_property
    def doubted(self) -> np.ndarray:
        """Words that are denied, or are the subject of a denial, as Friday is in "周五不许上线"."""
        return self.denied | np.array([word.beside_denial for word in self.reading.words])

    @classmethod
    def of(cls, reading: Reading) -> "Side":
        weights = np.array([word.weight for word in reading.words], dtype=np.float32)
        denied = np.array([word.denied for word in reading.words], dtype=bool)
        named = np.array([word.is_name for word in reading.words], dtype=bool)
        return cls(reading, weights, denied, named)

    def embedded(self, encoded: Encoded) -> "Side":
        return replace(self, vector=encoded.vector, states=_word_states(self.reading, encoded))


def _word_states(reading: Reading, encoded: Encoded) -> np.ndarray:
    starts, ends = np.array(encoded.offsets).reshape(-1, 2).T
    spans = np.array([(word.start, word.end) for word in reading.words]).reshape(-1, 2)
    covers = (starts < spans[:, 1:]) & (ends > spans[:, :1])
    # Every token's state is mostly its sentence's meaning. What is left over is the word's own.
    states = covers.astype(np.float32) @ (encoded.states - encoded.states.mean(axis=0))
    return states / (np.linalg.norm(states, axis=1, keepdims=True) + 1e-6)


def measure(rule: Side, statement: Side, glossary: Glossary) -> Features:
    """Both sides must have a word."""
    same = np.array([[ours == theirs for theirs in statement.meanings] for ours in rule.meanings])
    rivals = _listed(rule, statement, glossary.rivals)
    settings = _listed(rule, statement, glossary.other_settings)
    features: Features = {"across_languages": rule.reading.chinese != statement.reading.chinese}
    match = same.astype(np.float32)
    if rule.states is not None and statement.states is not None:
        likeness = rule.states @ statement.states.T
        soft = np.clip((likeness - _STRANGERS) / (_SAME_WORD - _STRANGERS), 0, 1)
        both_named = rule.named[:, None] & statement.named
        match = np.maximum(match, soft * ~(rivals | settings | both_named))
        features |= _by_meaning(rule, statement, likeness, same)
    features |= _topic(rule, statement, match, same, rivals)
    features |= _polarity(rule, statement, match)
    features |= _values(rule, statement, same, rivals, settings)
    features |= _choices(rule, statement, match)
    features |= _numbers(rule, statement, match)
    features |= _locality(rule, statement, match, rivals)
    features |= _siblings(rule, statement, same, rivals)
    features |= _clashes(features, statement)
    for name, side in (("rule", rule), ("statement", statement)):
        features |= {f"{name}_{phrase}": phrase in side.reading.phrases for phrase in PHRASES}
    return features


def _listed(rule: Side, statement: Side, table: dict[str, frozenset[str]]) -> np.ndarray:
    listed = np.zeros((len(rule.meanings), len(statement.meanings)), dtype=bool)
    for row, ours in enumerate(rule.meanings):
        if ours in table:
            listed[row] = [theirs in table[ours] for theirs in statement.meanings]
    return listed


def _share(found: np.ndarray, weights: np.ndarray) -> float:
    total = float(weights.sum())
    return float(found @ weights) / total if total else 0.0


def _by_meaning(rule: Side, statement: Side, likeness: np.ndarray, same: np.ndarray) -> Features:
    """The whole passages' similarity, and whether two different words fill the same slot."""
    assert rule.vector is not None
    assert statement.vector is not None
    differing = likeness * (~same.max(axis=1)[:, None] & ~same.any(axis=0))
    return {
        "cosine": float(rule.vector @ statement.vector),
        "rule_likeness": _share(likeness.max(axis=1), rule.weights),
        "statement_likeness": _share(likeness.max(axis=0), statement.weights),
        "same_slot": float(differing.max()),
        "names_in_same_slot": float((differing * (rule.named[:, None] & statement.named)).max()),
    }


def _topic(rule: Side, statement: Side, match: np.ndarray, same: np.ndarray, rivals: np.ndarray) -> Features:
    features: Features = {}
    for name, side, axis in (("rule", rule, 1), ("statement", statement, 0)):
        found = np.maximum(match, rivals).max(axis=axis)
        plain = side.weights * ~side.named
        matched, exact = match.max(axis=axis), same.max(axis=axis)
        features |= {
            f"{name}_covered": _share(found, side.weights),
            f"{name}_covered_exactly": _share(exact, side.weights),
            f"{name}_topic_covered": _share(matched, plain),
            f"{name}_left_over": math.log1p(float((1 - found) @ side.weights)),
            f"{name}_topic_left_over": math.log1p(float((1 - found) @ plain)),
            f"{name}_subject_covered": float(found[0]),
            f"{name}_subject_is_own_name": float(side.named[0] * (1 - matched[0])),
            f"{name}_ending_covered": float(found[-1]),
            f"{name}_has_own_name": float((side.named & ~exact).any()),
        }
    # The word of the rule that the statement lacks most: "money" in a statement about floats for coordinates.
    features["rule_word_missed"] = float(((1 - np.maximum(match, rivals).max(axis=1)) * rule.weights).max())
    features["shared"] = math.log1p(float(match.max(axis=1) @ rule.weights))
    features["shared_name"] = float((same.any(axis=1) & rule.named).any())
    features["names_differ"] = (
        features["rule_has_own_name"] * features["statement_has_own_name"] * features["rule_topic_covered"]
    )
    return features


def _polarity(rule: Side, statement: Side, match: np.ndarray) -> Features:
    """How much of what one side denies the other asserts, and how much both deny."""
    features: Features = {}
    for name, side, other, rows in (("rule", rule, statement, match), ("statement", statement, rule, match.T)):
        denied = side.weights * side.denied
        shared_denial = (rows * other.denied).max(axis=1)
        asserted = (rows * ~other.denied).max(axis=1) * (1 - shared_denial)
        features |= {
            f"{name}_denies": float(side.denied.any()),
            f"{name}_denial_asserted": _share(asserted, denied),
            f"{name}_denial_asserted_most": float((asserted * denied).max()),
            f"{name}_denial_unmatched": math.log1p(float((1 - rows.max(axis=1)) @ denied)),
            f"{name}_denial_shared": _share(shared_denial, denied),
            f"{name}_denied_name_asserted": float((asserted * side.denied * side.named).max()),
            f"{name}_alone_denies": _share(rows.max(axis=1), side.weights) * (side.denied.any() > other.denied.any()),
        }
    return features


def _values(rule: Side, statement: Side, same: np.ndarray, rivals: np.ndarray, settings: np.ndarray) -> Features:
    asserted = ~rule.doubted[:, None] & ~statement.doubted
    kept, known = (same & asserted).max(axis=1), (same & asserted).max(axis=0)
    return {
        "rival_value": float((rivals & asserted & ~kept[:, None] & ~known).any()),
        "rival_beside_value": float((rivals & asserted & kept[:, None] & ~known).any()),
        "rival_of_denied": float((rivals & ~asserted).any()),
        "value_kept": float((kept & rule.named).any()),
        "other_setting": float((settings & ~same.max(axis=1)[:, None] & ~same.any(axis=0)).any()),
    }


def _choices(rule: Side, statement: Side, match: np.ndarray) -> Features:
    """Each side picks something that the other doesn't mention. This finds rivals that the glossary lacks."""
    own, rest = [], []
    for side, axis in ((rule, 1), (statement, 0)):
        found = match.max(axis=axis)
        chosen = np.array([word.chosen for word in side.reading.words]) & ~side.doubted
        own.append((1 - found) * chosen)
        rest.append(_share(found, side.weights * ~(side.named & chosen)))
    return {
        "rule_choice_missing": float(own[0].max()),
        "statement_choice_new": float(own[1].max()),
        "choices_differ": float(own[0].max() * own[1].max()),
        "chosen_names_differ": float((own[0] * rule.named).max() * (own[1] * statement.named).max()),
        "rule_rest_covered": rest[0],
        "statement_rest_covered": rest[1],
    }


def _locality(rule: Side, statement: Side, match: np.ndarray, rivals: np.ndarray) -> Features:
    """Whether the clause that holds a difference is itself about the rule, or only stands next to one that is."""
    clause_of = np.array([word.clause for word in statement.reading.words])
    linked = np.maximum(match, rivals)
    relevance = np.zeros(len(clause_of))
    for clause in set(clause_of):
        inside = clause_of == clause
        of_rule = _share(linked[:, inside].max(axis=1), rule.weights)
        relevance[inside] = math.sqrt(of_rule * _share(linked.max(axis=0), statement.weights * inside))
    unmet = [
        _neighbours(statement, theirs)[0]
        for theirs in statement.reading.quantities
        if any(_comparable(ours, theirs) and not ours.admits(theirs) for ours in rule.reading.quantities)
    ]
    opposed = match * (rule.denied[:, None] != statement.denied) * rule.weights[:, None]
    return {
        "best_clause": float(relevance.max()),
        "several_clauses": len(set(clause_of)) > 1,
        "rival_in_clause": float((relevance * rivals.any(axis=0)).max()),
        "own_name_in_clause": float((relevance * statement.named * (1 - match.max(axis=0))).max()),
        "number_in_clause": float(relevance[unmet].max(initial=0)),
        "opposite_in_clause": float((relevance * opposed.max(axis=0)).max()),
    }


def _siblings(rule: Side, statement: Side, same: np.ndarray, rivals: np.ndarray) -> Features:
    """The same sentence about two things: "the billing service times out …", "the search service times out …"."""
    follows, named = [], []
    for side, axis in ((rule, 1), (statement, 0)):
        shared = same.max(axis=axis)
        own = ~shared & ~rivals.any(axis=axis)
        follows.append({side.meanings[place + 1] for place in np.flatnonzero(own[:-1] & shared[1:])})
        last_shared = np.flatnonzero(shared).max(initial=0)
        named.append(bool((own & side.named)[:last_shared].any()))
    return {"siblings": bool(follows[0] & follows[1]), "named_siblings": all(named)}


def _clashes(features: Features, statement: Side) -> Features:
    """A difference is a clash only so far as both sides speak of the same thing."""
    topic = max(features["rule_rest_covered"], features["rule_covered"]) * (1 - features["other_setting"])
    differences = {name: features[name] for name in _DIFFERENCES}
    beside_names = max(value for name, value in differences.items() if name != "chosen_names_differ")
    return {f"{name}_on_topic": value * topic for name, value in differences.items()} | {
        "ban_policed": features["rule_denies"] * ("polices" in statement.reading.phrases),
        "siblings_differ": features["siblings"] * beside_names,
        "named_siblings_differ": features["named_siblings"] * beside_names,
        "difference": max(differences.values()),
        "difference_on_topic": max(differences.values()) * topic,
    }


def _numbers(rule: Side, statement: Side, match: np.ndarray) -> Features:
    ours, theirs = rule.reading.quantities, statement.reading.quantities
    pairs = [(a, b) for a in ours for b in theirs if _comparable(a, b)]
    # "Python 3.12 and Node 20" agrees with a rule that names either, so a number once matched breaks nothing.
    met = {quantity for a, b in pairs if a.order(b) == 0 for quantity in (a, b)}
    open_pairs = [(a, b) for a, b in pairs if a not in met and b not in met]
    broken = [(a, b) for a, b in open_pairs if not a.admits(b)]
    return {
        "rule_has_number": bool(ours),
        "statement_has_number": bool(theirs),
        "numbers_incomparable": bool(ours and theirs and not pairs),
        "number_equal": bool(met),
        "number_within_bound": any(a.admits(b) for a, b in open_pairs),
        "number_broken": bool(broken),
        "bound_broken": any(a.bound is not Bound.EXACT for a, _ in broken),
        "bound_moved": any(a.bound is b.bound is not Bound.EXACT for a, b in open_pairs),
        "bound_around_number": any(a.bound is Bound.EXACT and b.admits(a) for a, b in broken),
        "bound_lifted": bool(ours) and "unbounded" in statement.reading.phrases,
        "broken_same_thing": max((_same_thing(rule, a, statement, b, match) for a, b in broken), default=0.0),
        "broken_same_noun": any(_next_word(rule, a) == _next_word(statement, b) != "" for a, b in broken),
        "broken_other_noun": any("" != _next_word(rule, a) != _next_word(statement, b) != "" for a, b in broken),
        "broken_by_far": min((abs(math.log10((a.value + 1) / (b.value + 1))) for a, b in broken), default=0.0),
        **{f"broken_{kind}": any(a.kind == kind for a, _ in broken) for kind in _KINDS},
    }


def _comparable(ours: Quantity, theirs: Quantity) -> bool:
    kinds = {ours.kind, theirs.kind}
    return len(kinds) == 1 or (kinds == {"version", "count"} and bool(ours.parts and theirs.parts))


def _same_thing(rule: Side, ours: Quantity, statement: Side, theirs: Quantity, match: np.ndarray) -> float:
    """Whether the words next to two numbers match, as in "three replicas" and "一个副本"."""
    return float(match[np.ix_(_neighbours(rule, ours), _neighbours(statement, theirs))].max())


def _next_word(side: Side, quantity: Quantity) -> str:
    return next((word.meaning for word in side.reading.words if 0 <= word.start - quantity.end <= 1), "")


def _neighbours(side: Side, quantity: Quantity) -> np.ndarray:
    gaps = [max(word.start - quantity.end, quantity.start - word.end) for word in side.reading.words]
    return np.argsort(gaps, kind="stable")[: 1 if quantity.kind == "version" else 2]
