"""Training examples for telling a contradiction from a compatible statement."""

import random
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ledger.gate import glossary
from ledger.gate.evidence import Side, measure
from ledger.gate.reading import read
from training import corpus
from training.fitting import Example

UNLISTED = ", values unlisted"


class Pair(NamedTuple):
    rule: str
    statement: str
    held: bool
    group: int
    kind: str


def examples(embeddings: corpus.Embeddings, *, with_model: bool) -> list[Example]:
    glossaries = {False: glossary.load(), True: _poorer_glossary()}

    @cache
    def side(text: str, unlisted: bool) -> Side:
        return Side.of(read(text, glossaries[unlisted]), embeddings[text] if with_model else None)

    found = []
    for rule, statement, held, group, kind in _pairs(embeddings):
        unlisted = kind.endswith(UNLISTED)
        ours, theirs = side(rule, unlisted), side(statement, unlisted)
        if ours.reading.words and theirs.reading.words:
            features = measure(ours, theirs, glossaries[unlisted])
            found.append(Example(features, None, held, group, kind, f"{rule} | {statement}"))
    return found


def _poorer_glossary() -> glossary.Glossary:
    """Users' words are often not in the glossary, so the probe also learns to do without much of it."""
    full = glossary.load()
    kept = frozenset(random.Random(0).sample(sorted(full.everyday), len(full.everyday) * 2 // 3))
    return glossary.Glossary(
        {spelling: meaning for spelling, meaning in full.meanings.items() if meaning in kept}, kept
    )


def _pairs(embeddings: corpus.Embeddings) -> Iterator[Pair]:
    chance = random.Random(0)
    topics = corpus.topics()
    for group, topic in enumerate(topics):
        for kind, statements in (("contradicting", topic.contradicting), ("compatible", topic.compatible)):
            held = kind == "contradicting"
            for rule, statement in product(topic.rule, [text for texts in statements for text in texts]):
                yield Pair(rule, statement, held, group, kind)
                if chance.random() < 0.4:
                    yield Pair(rule, statement, held, group, kind + UNLISTED)
                if chance.random() < 0.25:  # Two observed facts are compared too, and neither is worded as a rule.
                    yield Pair(statement, rule, held, group, f"{kind}, reversed")
        for texts in (topic.rule, topic.rule, *topic.contradicting, chance.choice(topic.compatible)):
            yield Pair(chance.choice(texts), chance.choice(texts), False, group, "restated")
    yield from _neighbours(topics, embeddings, chance)


def _neighbours(topics: list[corpus.Topic], embeddings: corpus.Embeddings, chance: random.Random) -> Iterator[Pair]:
    """What a real ledger mostly asks about: a harmless statement, and the nearest rules on other matters."""
    rules = [(rule, group) for group, topic in enumerate(topics) for rule in topic.rule]
    vectors = np.array([embeddings[rule].vector for rule, _ in rules])
    statements = [(text, group) for group, topic in enumerate(topics) for texts in topic.compatible for text in texts]
    statements += [(text, -1) for text in corpus.lines(corpus.DATA / "statements.txt")]
    for statement, own_group in statements:
        nearest = [rules[place] for place in np.argsort(-vectors @ embeddings[statement].vector)[:24]]
        for rule, group in chance.sample([each for each in nearest if each[1] != own_group], 3):
            yield Pair(rule, statement, False, group, "other topic")
