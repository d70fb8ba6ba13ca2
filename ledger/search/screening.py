"""Rows 6 and 7 of the decision table: finds the facts nearest to a statement, and asks the gate about them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from uuid import UUID

import numpy as np

from ledger.gate import contradiction, orders
from ledger.models import Fact, State
from ledger.search import finder, index, keywords, mirror, ranking
from ledger.search.corpus import Corpus, Pool
from ledger.search.embedding import embedder
from ledger.search.models import Standing
from ledger.search.passes import RememberingEncoder

NEAREST_RULES = 5
NEAREST_OBSERVED = 3
# A fact that is further than this in meaning, and shares few words, is about something else.
RULE_COSINE = 0.55
OBSERVED_COSINE = 0.75


@dataclass(frozen=True)
class Prepared:
    text: str
    vector: np.ndarray | None = None
    space: str = ""
    encoder: RememberingEncoder | None = None
    # A model is configured, but was loading or failing.
    missed_the_model: bool = False


@dataclass(frozen=True)
class Screening:
    is_order: bool
    contradicts: list[Fact]
    near_rules: list[Fact]
    may_outdate: list[Fact]


def prepare(texts: Sequence[str], keys: Sequence[str] | None = None) -> list[Prepared]:
    """Do the slow part of a write, before any lock is taken. A model that is away only leaves the vectors out."""
    if not texts:
        return []
    source = embedder()
    passages = [index.passage(text, key) for text, key in zip(texts, keys or [""] * len(texts), strict=True)]
    if encoder := source.gate_encoder():
        # The bare statements go along, so that the gate finds their passes done.
        vectors: np.ndarray | None = encoder.encode([*passages, *texts])[: len(texts)]
    else:
        vectors = source.embed(passages)
    if vectors is None:
        return [Prepared(text, missed_the_model=source.state != "off") for text in texts]
    return [
        Prepared(text, vector, source.space_of(vector), encoder) for text, vector in zip(texts, vectors, strict=True)
    ]


def screen(
    prepared: Prepared, *, scope_ids: Iterable[int], own_scope_id: int | None, hidden_ids: Iterable[UUID] = ()
) -> Screening:
    """Compare a statement with the human facts in force in `scope_ids`, and the observed ones in its own scope."""
    rules, observed = _neighbours(prepared, list(scope_ids), own_scope_id, [fact_id.bytes for fact_id in hidden_ids])
    relations = _compare(prepared.text, rules, prepared.encoder)
    return Screening(
        is_order=orders.is_order(prepared.text, prepared.encoder),
        contradicts=[rule for rule, relation in relations if relation.contradicts],
        near_rules=[rule for rule, relation in relations if relation.close and not relation.contradicts],
        # Only a hint, so it isn't worth a pass of the model for each neighbour.
        may_outdate=[fact for fact, relation in _compare(prepared.text, observed, None) if relation.contradicts],
    )


def _compare(
    text: str, facts: list[Fact], encoder: RememberingEncoder | None
) -> list[tuple[Fact, contradiction.Relation]]:
    if not facts:
        return []
    relations = contradiction.compare(text, [fact.content for fact in facts], encoder)
    return sorted(zip(facts, relations, strict=True), key=lambda pair: -pair[1].score)


def _neighbours(
    prepared: Prepared, scope_ids: list[int], own_scope_id: int | None, hidden: list[bytes]
) -> tuple[list[Fact], list[Fact]]:
    question = ranking.Question(keywords.parse_query(prepared.text), prepared.vector)
    space = None if prepared.vector is None else mirror.Space(prepared.space, len(prepared.vector))

    def pool(corpus: Corpus, allowed: np.ndarray) -> Pool:
        allowed[corpus.rows_of(hidden)] = False
        return Pool(corpus, allowed, corpus.standing)

    def choose(corpora: list[Corpus]) -> list[ranking.Match]:
        human = [pool(corpus, corpus.standing >= Standing.CONFIRMED) for corpus in corpora]
        own = [pool(one, one.standing == Standing.OBSERVED) for one in corpora if one.scope_id == own_scope_id]
        return [
            *_near(ranking.best(human, question, NEAREST_RULES), RULE_COSINE),
            *_near(ranking.best(own, question, NEAREST_OBSERVED), OBSERVED_COSINE),
        ]

    rows = [row for _, row in finder.find(scope_ids, space, choose)]
    facts = [row for row in rows if isinstance(row, Fact) and row.state == State.ACTIVE]
    return [fact for fact in facts if fact.is_human], [fact for fact in facts if not fact.is_human]


def _near(matches: list[ranking.Match], cosine: float) -> list[ranking.Match]:
    return [match for match in matches if match.cosine is None or match.cosine >= cosine or not match.weak]
