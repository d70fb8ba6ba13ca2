"""Picks the facts that a reader should compare a new one with. It uses stored vectors, and needs no model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ledger.actions import repeated_cards
from ledger.actors import Agent
from ledger.gate.contradiction import compare
from ledger.gate.repeats import is_repeat
from ledger.language.terms import terms
from ledger.models import LIVE_STATES, Fact
from ledger.reads import exceptions, versions
from ledger.reads.in_force import in_force
from ledger.scopes import access
from ledger.search import finder, keywords, mirror, ranking
from ledger.search.corpus import Corpus, Pool
from ledger.search.embedding import embedder
from ledger.search.models import Entry, Standing

NEAREST = 6
MAX_ASKED = 3
# A rewording is at least this near in meaning, or has this share of the words.
REWORDING_COSINE = 0.75
REWORDING_COVERAGE = 0.5
_RULES = (Standing.CONFIRMED, Standing.LOCKED)


def worth_comparing(fact: Fact) -> list[Fact]:
    """Facts in force beside it that may repeat or contradict it, the nearest first."""
    near = [pair for pair in _nearest(fact, (Standing.OBSERVED, *_RULES)) if not _meant_to_differ(fact, pair[1])]
    relations = compare(fact.content, [other.content for _, other in near])
    return [
        other
        for (match, other), relation in zip(near, relations, strict=True)
        if relation.contradicts or (_may_repeat(match) and not (fact.is_human and other.is_human))
    ][:MAX_ASKED]


def may_say_the_same(card: Fact) -> list[Fact]:
    """Other cards and rules with which it would make one, if a reader found them the same. The nearest first."""
    return [
        other
        for match, other in _nearest(card, (Standing.PENDING, *_RULES))
        if (_may_repeat(match) or _has_much_of(card, other)) and repeated_cards.choose(card, other)
    ][:MAX_ASKED]


def _has_much_of(card: Fact, other: Fact) -> bool:
    """A rule with its reason added has few of its own words in the bare rule, but most of that one's."""
    theirs = set(terms(other.content))
    has_its_words = len(theirs & set(terms(card.content))) >= REWORDING_COVERAGE * len(theirs)
    return has_its_words or any(guard in other.guards for guard in card.guards)


def _may_repeat(match: ranking.Match) -> bool:
    return match.words >= REWORDING_COVERAGE or (match.cosine or 0) >= REWORDING_COSINE


def _nearest(fact: Fact, among: Sequence[Standing]) -> list[tuple[ranking.Match, Fact]]:
    stack = access.stack_from(Agent(fact.user), fact.scope)
    stack = replace(stack, address=replace(stack.address, side_branch=fact.side_branch))
    left_out = [pk.bytes for pk in (fact.pk, *in_force(stack, cached=True).hidden)]
    packed, space = Entry.objects.filter(id=fact.pk).values_list("vector", "space").first() or (None, "")
    vector = np.frombuffer(packed, "<f2").astype(np.float32) if packed else None
    question = ranking.Question(keywords.parse_query(fact.content), vector, embedder().stretch)

    def choose(corpora: list[Corpus]) -> list[ranking.Match]:
        pools = [Pool(corpus, np.isin(corpus.standing, among), corpus.standing) for corpus in corpora]
        for pool in pools:
            pool.allowed[pool.corpus.rows_of(left_out)] = False
        return ranking.best(pools, question, NEAREST)

    found = finder.find(stack.scope_ids, None if vector is None else mirror.Space(space or "", len(vector)), choose)
    return [(match, row) for match, row in found if isinstance(row, Fact) and row.state in LIVE_STATES]


def _meant_to_differ(one: Fact, other: Fact) -> bool:
    # Under one key, the ledger has already settled which fact prevails.
    if one.normalised_key and one.normalised_key == other.normalised_key:
        return True
    # Otherwise the conflict would be marked on branches that can't see the other fact.
    if one.side_branch != other.side_branch and (one.branch_only or other.branch_only):
        return True
    # Seeded lines that differ only in a value list separate cases, and don't conflict.
    if one.batch_id and one.batch_id == other.batch_id and one.agent:
        return not is_repeat(one.content, other.content)
    rules = [row.rule_id for rows in exceptions.held_by([one, other]).values() for row in rows]
    return not {one.pk, other.pk}.isdisjoint(versions.latest(rules).values())
