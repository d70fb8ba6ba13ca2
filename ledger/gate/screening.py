"""Rows 6 and 7 of the decision table: finds the rules nearest to a statement, and asks the gate about them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from flaremo_common.text import visible
from ledger.embedding.cache import RememberingEncoder
from ledger.gate import contradiction, orders, preload
from ledger.gate.quoted_errors import without_given_error, without_symptoms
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
# A fact that is further than this in meaning, and shares few words, is about something else.
RULE_COSINE = 0.58
# Among hundreds of rules several are always that near by chance, so after the first few a rule must be nearer.
LEADING_RULES = 2
LATER_RULE_COSINE = 0.67
# Where the model would need another pass, it gets only the rules that are this near, or this suspect by their words.
PASS_COSINE = 0.75
PASS_SCORE = 0.1


@dataclass(frozen=True, kw_only=True)
class EmbeddedText(Embedding):
    # What is compared with rules: the statement without the errors that it quotes.
    text: str
    order: orders.Order
    # One for each sentence: a contradiction in a long text hardly moves the vector of the whole.
    questions: list[Question]
    encoder: RememberingEncoder | None
    # The model has read it only after its key, so comparing it with a rule takes another pass.
    needs_a_pass: bool = False
    # How it stands to each rule that it was compared with, by the rule's text.
    relations: dict[str, contradiction.Relation] = field(default_factory=dict)


@dataclass(frozen=True)
class Screening:
    contradicts: list[Fact]
    near_rules: list[Fact]
    # A rule was compared without the model, which a lock kept from running.
    partial: bool = False


def prepare(
    texts: Sequence[str], keys: Sequence[str] = (), errors: Sequence[str] = (), *, use_model: bool = True
) -> list[EmbeddedText]:
    """Do the slow part of a write, before any lock is taken. A model that is away only leaves the vectors out.

    Pass the texts as they were sent: a line break is where an order may start. `errors` are their `error_text`s.
    """
    return begin_preparing(texts, keys, errors, use_model=use_model)()


def begin_preparing(
    texts: Sequence[str], keys: Sequence[str] = (), errors: Sequence[str] = (), *, use_model: bool = True
) -> Callable[[], list[EmbeddedText]]:
    """Start the model, and return the rest of `prepare`."""
    source = embedder()
    keys, errors = (given or [""] * len(texts) for given in (keys, errors))
    stored = [keywords.passage(visible(text), key) for text, key in zip(texts, keys, strict=True)]
    texts = ["\n".join(map(visible, text.splitlines())) for text in texts]
    own_words = list(map(without_given_error, texts, errors))
    sentences = [passages(text) or [text] for text in own_words]
    gate_encoder = source.gate_encoder()
    # Sentences are embedded only by the gate's own model, which then finds its passes done.
    apart = (one for several in sentences if gate_encoder and not _is_plain(several) for one in several)
    wanted = list(dict.fromkeys([*stored, *apart]))
    embedding = source.begin(wanted, remember=True) if wanted and use_model else None

    def finish() -> list[EmbeddedText]:
        terms = {one: keywords.parse_query(one) for several in sentences for one in several}
        embedded = embedding() if embedding else None
        vectors = {} if embedded is None else dict(zip(wanted, embedded, strict=True))
        encoder = gate_encoder if vectors else None
        return [
            EmbeddedText(
                text=without_symptoms(own),
                order=orders.judge(text, encoder if several[0] in vectors else None, error),
                questions=[
                    Question(terms[one], vectors.get(one, vectors.get(whole)), source.stretch) for one in several
                ],
                vector=vectors.get(whole),
                space=source.space_of(vectors[whole]) if vectors else "",
                encoder=encoder,
                needs_a_pass=encoder is not None and several[0] not in vectors,
                missed_the_model=not vectors and source.state != "off",
            )
            for text, error, own, whole, several in zip(texts, errors, own_words, stored, sentences, strict=True)
        ]

    return finish


def _is_plain(sentences: list[str]) -> bool:
    """Then the vector that is stored for it will do to find the rules near it."""
    return len(sentences) == 1 and orders.is_plain_statement(sentences[0])


def screen(
    prepared: EmbeddedText,
    *,
    scope_ids: Iterable[int],
    hidden_ids: Iterable[UUID] = (),
    under_lock: bool = False,
    caught_up: bool = False,
) -> Screening:
    """Compare a statement with the human facts in force in `scope_ids`.

    `under_lock` keeps the model from running. Screen once before taking the lock, and the second time needs none.
    `caught_up` is what `finder.catch_up` said in this request.
    """
    preload.note(scope_ids := list(scope_ids))
    cosines = _neighbours(prepared, scope_ids, [fact_id.bytes for fact_id in hidden_ids], caught_up)
    known = prepared.relations
    new = {rule.content: cosine for rule, cosine in cosines.items() if rule.content not in known}
    unsettled = list(new)
    if prepared.needs_a_pass:
        known.update(zip(new, contradiction.compare(prepared.text, unsettled), strict=True))
        unsettled = [text for text in new if new[text] >= PASS_COSINE or known[text].score >= PASS_SCORE]
    relations = contradiction.compare(prepared.text, unsettled, None if under_lock else prepared.encoder)
    known.update(zip(unsettled, relations, strict=True))
    close = sorted((rule for rule in cosines if known[rule.content].close), key=lambda rule: -known[rule.content].score)
    return Screening(
        contradicts=[rule for rule in close if known[rule.content].contradicts],
        near_rules=[rule for rule in close if not known[rule.content].contradicts],
        partial=under_lock and bool(unsettled) and prepared.encoder is not None,
    )


def _neighbours(
    prepared: EmbeddedText, scope_ids: list[int], hidden: list[bytes], caught_up: bool
) -> dict[Fact, float]:
    """The nearest rules, each with its cosine, which is 1 where there is no vector to tell by."""

    def rules_of(corpus: Corpus) -> Pool:
        allowed = corpus.standing >= Standing.CONFIRMED
        allowed[corpus.rows_of(hidden)] = False
        return Pool(corpus, allowed, corpus.standing)

    def choose(corpora: list[Corpus]) -> list[Match]:
        return _nearest_rules(list(map(rules_of, corpora)), prepared)

    space = None if prepared.vector is None else mirror.Space(prepared.space, len(prepared.vector))
    return {
        row: 1.0 if match.cosine is None else match.cosine
        for match, row in finder.find(scope_ids, space, choose, caught_up=caught_up)
        if isinstance(row, Fact) and row.state == State.ACTIVE and row.is_human
    }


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
