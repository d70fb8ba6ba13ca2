"""The in-memory index never disagrees with the database."""

import threading

import numpy as np
import pytest
from django.db import connection, transaction

from ledger.actions import erasure, projects
from ledger.models import Fact
from ledger.search import corpus, keywords, mirror, ranking
from ledger.search.models import Entry
from tests.search.helpers import found
from tests.support.ledger import PROJECT, Account


def test_a_write_that_rolls_back_is_forgotten(account):
    account.remembers("The egret is white.", "bird")
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        account.remembers("The heron is grey.", "bird")
        assert found(account, "heron egret") == ["The heron is grey."]
        raise ZeroDivisionError

    assert found(account, "heron egret") == ["The egret is white."]


def test_a_slow_transaction_is_seen_although_later_ones_committed_first(live):
    slow, quick = Account(), Account()
    slow.scope()
    token = slow.token
    written, may_commit = threading.Event(), threading.Event()

    def write_slowly():
        with transaction.atomic():
            slow.remembers("The heron is grey.")
            written.set()
            may_commit.wait(90)
        connection.close()

    def recalled():
        return [hit["content"] for hit in live.get("/api/v1/recall", token, project=PROJECT, q="heron").json["results"]]

    assert recalled() == []
    writer = threading.Thread(target=write_slowly)
    writer.start()
    assert written.wait(90)
    quick.remembers("The egret is white.")
    during = recalled(), found(slow, "heron")
    may_commit.set()
    writer.join()

    assert during == ([], [])
    assert recalled() == found(slow, "heron") == ["The heron is grey."]


def test_a_fact_that_moves_to_another_scope_is_found_once_and_only_there(account):
    moved = account.remembers("The heron is grey.").fact
    other = account.remembers("The heron is tall.").fact
    assert len(found(account, "heron")) == 2

    Fact.objects.filter(pk=moved.pk).update(scope=account.view().global_scope)
    Fact.objects.filter(pk=other.pk).update(scope=account.scope("elsewhere"))

    assert found(account, "heron") == ["The heron is grey."]
    assert len(found(account, "heron", project="elsewhere")) == 2


def test_merging_projects_carries_their_entries_along(account):
    account.remembers("The heron is grey.", project="old")
    account.remembers("The egret is white.")
    assert found(account, "heron") == []

    projects.merge(account.person, account.scope("old"), account.scope())

    assert found(account, "heron") == ["The heron is grey."]


def test_erasure_leaves_no_term_or_vector(account, semantic):
    fact = account.remembers("The heron is grey.").fact
    assert found(account, "heron") == [fact.content]

    erasure.erase(account.person, [fact.pk])

    entry = Entry.objects.get(pk=fact.pk)
    assert (bytes(entry.terms), entry.vector) == (b"", None)
    assert found(account, "heron", as_of=fact.valid_from) == found(account, "heron") == []


def test_scopes_that_were_dropped_from_memory_load_again(account, monkeypatch):
    monkeypatch.setattr(mirror, "MAX_ROWS", 0)
    first = account.remembers("The heron is grey.", project="first").fact
    account.remembers("The egret is white.", project="second")
    assert found(account, "egret", project="second") == ["The egret is white."]
    assert first.scope_id not in mirror._mirrors

    assert found(account, "heron", project="first") == [first.content]


def test_the_shortlist_finds_what_comparing_every_vector_finds(monkeypatch):
    monkeypatch.setattr(corpus, "RECENT_POSTINGS", 500)
    dice = np.random.default_rng(0)
    vectors = dice.normal(size=(3000, 96)) + 1
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    words = [f"w{row % 7} x{row % 301}" for row in range(3000)]
    store = corpus.Corpus(1, 96)
    for start in range(0, 3000, 100):
        rows = range(start, start + 100)
        store.put([corpus.Item(row.to_bytes(2), 1, keywords.pack(words[row]), vectors[row]) for row in rows])
        assert store.postings.find([keywords.term_hash("w3")], store.standing > 0).rows.tolist() == list(
            range(3, rows.stop, 7)
        )
    pools = [corpus.Pool(store, store.standing > 0, store.standing)]
    questions = [ranking.Question(keywords.parse_query("w3"), vector.astype(np.float32)) for vector in vectors[:20]]

    def results():
        return [[match.id for match in ranking.best(pools, question, 10)] for question in questions]

    shortlisted = results()
    monkeypatch.setattr(ranking, "SHORTLIST", 3000)
    assert shortlisted == results()
