"""Rows 6 and 7 of the decision table: finds the facts nearest to a statement, and asks the gate about them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from uuid import UUID

import numpy as np

from flaremo_common.text import visible
from ledger.embedding.cache import RememberingEncoder
from ledger.gate import contradiction, orders, preload, updates
from ledger.language.sentences import passages
from ledger.models import Fact, State
from ledger.search import finder, keywords, mirror, ranking
from ledger.search.corpus import Corpus, Pool
from ledger.search.embedding import embedder
from ledger.search.index import Embedding
from ledger.search.models import Standing
from ledger.search.ranking import Match, Question

RULES_PER_SENTENCE = 5
MAX_RULES = 24
# Without vectors, ranking misses rules that share no word, so the gate sees more of them.
RULES_WITHOUT_A_MODEL = 50
NEAREST_OBSERVED = 3
# A fact that is further than this in meaning, and shares few words, is about something else.
RULE_COSINE = 0.58
OBSERVED_COSINE = 0.75
# Among hundreds of rules several are always that near by chance, so after the first few a rule must be nearer.
LEADING_RULES = 2
LATER_RULE_COSINE = 0.67


@dataclass(frozen=True, kw_only=True)
class EmbeddedText(Embedding):
    text: str
    is_order: bool
    # One for each sentence: a contradiction in a long text hardly moves the vector of the whole.
    questions: list[Question]
    encoder: RememberingEncoder | None
    # How it stands to each fact that it was compared with, by the fact's text and whether that is a rule.
    relations: dict[tuple[str, bool], contradiction.Relation] = field(default_factory=dict)


@dataclass(frozen=True)
class Screening:
    is_order: bool
    contradicts: list[Fact]
    near_rules: list[Fact]
    may_outdate: list[Fact]
    # Observed facts that it plainly restates with another value.
    changes: list[Fact]
    # A rule was compared without the model, which a lock kept from running.
    partial: bool = False


def prepare(texts: Sequence[str], keys: Sequence[str] | None = None, *, use_model: bool = True) -> list[EmbeddedText]:
    """Do the slow part of a write, before any lock is taken. A model that is away only leaves the vectors out.

    Pass the texts as they were sent: a line break is where an order may start.
    """
    return begin_preparing(texts, keys, use_model=use_model)()


def begin_preparing(
    texts: Sequence[str], keys: Sequence[str] | None = None, *, use_model: bool = True
) -> Callable[[], list[EmbeddedText]]:
    """Start the model, and return the rest of `prepare`."""
    source = embedder()
    stored = [keywords.passage(visible(text), key) for text, key in zip(texts, keys or [""] * len(texts), strict=True)]
    texts = ["\n".join(map(visible, text.splitlines())) for text in texts]
    sentences = [passages(text) or [text] for text in texts]
    gate_encoder = source.gate_encoder()
    # Sentences are embedded only by the gate's own model, which then finds its passes done.
    wanted = list(dict.fromkeys([*stored, *(one for several in sentences for one in several if gate_encoder)]))
    embedding = source.begin(wanted, remember=True) if wanted and use_model else None

    def finish() -> list[EmbeddedText]:
        terms = {one: keywords.parse_query(one) for several in sentences for one in several}
        embedded = embedding() if embedding else None
        vectors = {} if embedded is None else dict(zip(wanted, embedded, strict=True))
        encoder = gate_encoder if vectors else None
        return [
            EmbeddedText(
                text=text,
                is_order=orders.is_order(text, encoder),
                questions=[
                    Question(terms[one], vectors.get(one, vectors.get(whole)), source.stretch) for one in several
                ],
                vector=vectors.get(whole),
                space=source.space_of(vectors[whole]) if vectors else "",
                encoder=encoder,
                missed_the_model=not vectors and source.state != "off",
            )
            for text, whole, several in zip(texts, stored, sentences, strict=True)
        ]

    return finish


def screen(
    prepared: EmbeddedText,
    *,
    scope_ids: Iterable[int],
    own_scope_id: int | None,
    hidden_ids: Iterable[UUID] = (),
    under_lock: bool = False,
    caught_up: bool = False,
) -> Screening:
    """Compare a statement with the human facts in force in `scope_ids`, and the observed ones in its own scope.

    `under_lock` keeps the model from running. Screen once before taking the lock, and the second time needs none.
    `caught_up` is what `finder.catch_up` said in this request.
    """
    preload.note(scope_ids := list(scope_ids))
    facts = _neighbours(prepared, scope_ids, own_scope_id, [fact_id.bytes for fact_id in hidden_ids], caught_up)
    is_news = any(fact.is_human and (fact.content, True) not in prepared.relations for fact in facts)
    rules = _compare(prepared, [fact for fact in facts if fact.is_human], None if under_lock else prepared.encoder)
    # These give only a hint, which isn't worth a pass of the model for each.
    observed = _compare(prepared, [fact for fact in facts if not fact.is_human], None)
    return Screening(
        is_order=prepared.is_order,
        contradicts=[rule for rule, relation in rules if relation.contradicts],
        near_rules=[rule for rule, relation in rules if relation.close and not relation.contradicts],
        may_outdate=[fact for fact, relation in observed if relation.contradicts],
        changes=[fact for fact, _ in observed if updates.changes_value(prepared.text, fact.content)],
        partial=under_lock and is_news and prepared.encoder is not None,
    )


def _compare(
    prepared: EmbeddedText, facts: list[Fact], encoder: RememberingEncoder | None
) -> list[tuple[Fact, contradiction.Relation]]:
    known = prepared.relations
    new = [name for fact in facts if (name := (fact.content, fact.is_human)) not in known]
    known.update(zip(new, contradiction.compare(prepared.text, [text for text, _ in new], encoder), strict=True))
    return sorted(((fact, known[fact.content, fact.is_human]) for fact in facts), key=lambda pair: -pair[1].score)


def _neighbours(
    prepared: EmbeddedText, scope_ids: list[int], own_scope_id: int | None, hidden: list[bytes], caught_up: bool
) -> list[Fact]:
    def pool(corpus: Corpus, allowed: np.ndarray) -> Pool:
        allowed[corpus.rows_of(hidden)] = False
        return Pool(corpus, allowed, corpus.standing)

    def choose(corpora: list[Corpus]) -> list[Match]:
        human = [pool(corpus, corpus.standing >= Standing.CONFIRMED) for corpus in corpora]
        own = [pool(one, one.standing == Standing.OBSERVED) for one in corpora if one.scope_id == own_scope_id]
        observed = ranking.best(own, prepared.questions[0], NEAREST_OBSERVED)
        return _nearest_rules(human, prepared) + [match for match in observed if _is_near(match, OBSERVED_COSINE)]

    space = None if prepared.vector is None else mirror.Space(prepared.space, len(prepared.vector))
    rows = [row for _, row in finder.find(scope_ids, space, choose, caught_up=caught_up)]
    return [row for row in rows if isinstance(row, Fact) and row.state == State.ACTIVE]


def _nearest_rules(pools: list[Pool], prepared: EmbeddedText) -> list[Match]:
    blind = prepared.vector is None
    each, most = (RULES_WITHOUT_A_MODEL, RULES_WITHOUT_A_MODEL) if blind else (RULES_PER_SENTENCE, MAX_RULES)
    matches = [
        match
        for question in prepared.questions
        for place, match in enumerate(ranking.best(pools, question, each, everything=True))
        if _is_near(match, RULE_COSINE if place < LEADING_RULES else LATER_RULE_COSINE)
    ]
    best_first = sorted(matches, key=lambda match: -match.score)
    return list({match.id: match for match in best_first}.values())[:most]


def _is_near(match: Match, cosine: float) -> bool:
    return match.cosine is None or match.cosine >= cosine or match.words >= ranking.STRONG_COVERAGE
