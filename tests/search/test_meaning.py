"""Recall and screening with the real default model."""

import json
from collections import defaultdict
from statistics import mean

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from ledger import indexing
from ledger.embedding import calibration
from ledger.search import health
from tests.search.helpers import found, hits
from tests.support.stack import ROOT

# None of these shares a word, or a term of the glossary, with the query that should find it.
GIRAFFE = "Giraffes eat leaves from tall trees."
PIANO = "钢琴放在二楼的客厅里。"


def read(name):
    return [json.loads(line) for line in (ROOT / "benchmarks/data" / f"{name}.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("name", ["recall", "delivery"])
def test_quality_stays_above_its_floors(account, start_model, name):
    # Written before the model is on, so that the gate's weights have no say in what is there to be found.
    ids = {account.confirms(fact["text"], fact["key"] or "").pk: fact["id"] for fact in read(f"{name}_facts")}
    start_model()
    indexing.work(600)
    recall, strong = defaultdict(list), defaultdict(list)
    for query in read(f"{name}_queries"):
        top = hits(account, query["query"], limit=5)
        strong[bool(query["relevant"])].append(any(not hit.weak for hit in top))
        if query["relevant"]:
            share = mean(wanted in {ids[hit.fact.pk] for hit in top} for wanted in query["relevant"])
            recall[query["kind"]].append(share)

    assert mean(share for shares in recall.values() for share in shares) >= 0.92
    assert mean(recall["keyword"]) == mean(recall["identifier"]) == 1
    assert mean(strong[False]) <= 0.30
    assert mean(strong[True]) >= 0.75


def test_a_fact_is_found_across_languages_as_soon_as_it_is_written(account, semantic):
    for text in (GIRAFFE, PIANO, "Builds take four minutes."):
        account.remembers(text)

    for query, text in (("长颈鹿吃什么", GIRAFFE), ("where is the piano", PIANO)):
        best = hits(account, query)[0]
        assert (best.fact.content, best.matched, best.weak) == (text, ["meaning"], False)
    assert health.backlog() == 0


def test_hits_that_are_merely_nearest_are_weak(account, semantic):
    account.remembers(GIRAFFE)
    account.remembers(PIANO)

    assert [hit.weak for hit in hits(account, "Kafka consumer lag")] == [True, True]


def test_the_default_model_is_on_the_scale_that_others_are_brought_to(encoder):
    assert calibration.stretch(encoder.encode(calibration.UNRELATED)) == pytest.approx(1, abs=0.03)


def test_a_hit_says_every_way_it_matched(account, semantic):
    account.remembers(GIRAFFE, "giraffes")

    assert hits(account, "giraffes")[0].matched == ["key", "keyword", "meaning"]


def test_a_symbol_matches_only_facts_that_have_it(account, semantic):
    account.remembers(GIRAFFE)
    account.remembers("Coverage is 100%.")

    assert found(account, "%") == ["Coverage is 100%."]


def test_as_of_searches_by_meaning_too(account, semantic):
    account.remembers(GIRAFFE, "note")
    account.remembers("Builds take four minutes.")
    then = timezone.now()
    account.remembers(PIANO, "note")

    assert found(account, "长颈鹿吃什么", as_of=then)[0] == GIRAFFE
    assert GIRAFFE not in found(account, "长颈鹿吃什么")


def test_the_same_words_rank_by_level(account, semantic):
    account.remembers(GIRAFFE)
    account.locks(GIRAFFE, project="")

    assert [hit.level for hit in hits(account, "what do giraffes eat")] == ["locked", "observed"]


def test_a_fact_that_awaits_its_vector_is_found_by_keyword_among_ones_that_have_theirs(account, start_model):
    account.remembers("The zeppelin is moored at the pier.")
    start_model()
    for number in range(10):
        account.remembers(f"Airship hangar {number} is empty.")

    assert found(account, "zeppelin")[0] == "The zeppelin is moored at the pier."


def test_one_contradicting_sentence_in_a_long_text_is_held(account, semantic):
    facts = [fact["text"] for fact in read("delivery_facts")]
    for text in facts[:20]:
        account.confirms(text)
    rule = account.locks("Access tokens expire after 15 minutes.")
    filler = " ".join(text for text in facts[20:] if text.isascii())[:2000].rpartition(". ")[0]

    result = account.remembers(f"{filler}. Access tokens expire after 90 minutes.")

    assert result.reason == "contradiction"
    assert rule in result.rules


def test_more_rules_cost_a_write_no_more_queries(account, semantic):
    def queries_after_locking(numbers, statement):
        for number in numbers:
            account.locks(f"Pond {number} is stocked with carp.")
        with CaptureQueriesContext(connection) as writing:
            assert account.remembers(statement).outcome == "created"
        return len(writing)

    few = queries_after_locking(range(2), "Herons visit the ponds at dawn.")
    assert few >= queries_after_locking(range(2, 30), "The ponds freeze over in January.")
