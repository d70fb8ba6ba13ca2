"""An OpenAI-compatible endpoint, working and failing."""

import logging
import secrets

import pytest
from django.core.management import call_command

from ledger import indexing
from ledger.embedding import conf
from ledger.runtime.environment import StartupError
from ledger.search import health
from ledger.search.models import Entry
from tests.search.helpers import found, hits
from tests.support.ledger import PROJECT, Account, database_of
from tests.support.stack import Stack, wait_for


def test_the_endpoint_changes_dimension_then_fails_and_the_worker_repairs_it(tmp_path, endpoint, django_db_blocker):
    with Stack(tmp_path, **endpoint.settings) as stack:
        with django_db_blocker.unblock(), database_of(stack):
            token = Account().token

        def write(content):
            return stack.post("/api/v1/facts", token, {"project": PROJECT, "content": content}).json["outcome"]

        def best(query):
            results = stack.get("/api/v1/recall", token, project=PROJECT, q=query).json["results"]
            return results[0]["content"] if results and not results[0]["weak"] else None

        def settled():
            return stack.get("/healthz").json == {"status": "ok", "semantic": "ready", "backlog": 0}

        wait_for(settled, "the endpoint")
        assert write("dog") == "created"
        assert best("puppy") == "dog"

        endpoint.dimensions = 96
        assert write("cat") == "created"
        assert (best("kitten"), best("dog")) == ("cat", "dog")

        endpoint.status = 500
        assert write("heron") == "created"
        assert (best("heron"), best("dog"), best("kitten")) == ("heron", "dog", None)
        report = stack.get("/healthz").json
        assert report["semantic"] == "failed"
        assert report["backlog"] >= 1

        endpoint.status = 200
        wait_for(settled, "the worker to embed again")
        assert (best("puppy"), best("kitten")) == ("dog", "cat")
        assert "status 500" in stack.log
        assert "heron" not in stack.log


@pytest.mark.parametrize(
    "body",
    [
        b"<html>Sign in to the network</html>",
        b"[]",
        b'{"data": []}',
        b'{"data": [{"embedding": null}]}',
        b'{"data": [{"embedding": []}]}',
        b'{"data": [{"embedding": [0, 0]}]}',
        b'{"data": [{"embedding": [NaN, 1]}]}',
        b'{"data": [{"embedding": ["one", "two"]}]}',
        b'{"data": [{"embedding": [[1, 2], [3, 4]]}]}',
    ],
)
def test_a_reply_that_is_no_vector_loses_no_write(account, endpoint, remote, body):
    endpoint.body = body

    assert account.remembers("The heron is grey.").outcome == "created"
    assert found(account, "heron") == ["The heron is grey."]
    assert (remote.state, health.backlog()) == ("failed", 1)
    assert "endpoint" in remote.problem


def test_a_replayed_checkpoint_finds_its_receipt_before_anything_is_embedded(account, endpoint, remote):
    body = {"project": PROJECT, "summary": "Done", "items": [{"content": f"Step {n} is cached"} for n in range(50)]}
    first = account.post("/api/v1/checkpoints", body, **{"Idempotency-Key": "big"}).json()
    asked = len(endpoint.requests)

    again = account.post("/api/v1/checkpoints", body, **{"Idempotency-Key": "big"}).json()

    assert again["episode"] == first["episode"]
    assert 0 < asked == len(endpoint.requests)


def test_an_endpoint_that_hangs_is_waited_for_by_one_write_only(account, endpoint, configure):
    source = configure(**endpoint.settings | {"FLAREMO_EMBEDDINGS_TIMEOUT_MS": 500})
    wait_for(lambda: source.wait(60), "the endpoint")
    endpoint.requests.clear()
    endpoint.hangs = True

    outcomes = [account.remembers(f"Heron {number} is ringed.").outcome for number in range(3)]

    assert outcomes == ["created"] * 3
    assert [request["texts"] for request in endpoint.requests if request["texts"] != ["ping"]] == [
        ["Heron 0 is ringed."]
    ]
    assert source.problem == "the endpoint did not answer within 0.5 s"


@pytest.mark.parametrize("status", [400, 500])
def test_a_text_that_the_endpoint_refuses_holds_up_no_other(account, endpoint, configure, caplog, status):
    endpoint.refusal = status
    caplog.set_level(logging.DEBUG)
    texts = ["dog", "heron " * 300 + "egret", "forbidden fruit", "cat"]
    facts = [account.remembers(text).fact for text in texts]
    endpoint.refuses = lambda text: len(text) > 1000 or "forbidden" in text
    configure(**endpoint.settings).wait(60)

    indexing.work(600)

    assert [Entry.objects.get(pk=fact.pk).vector is not None for fact in facts] == [True, True, False, True]
    assert (health.semantic_state(), health.backlog()) == ("ready", 0)
    assert found(account, "puppy")[0] == "dog"
    assert found(account, "fruit")[0] == "forbidden fruit"
    assert "forbidden" not in caplog.text


def test_a_live_batch_is_split_for_an_endpoint_that_takes_few_texts_or_short_ones(db, endpoint, configure):
    endpoint.most_texts, endpoint.refusal, endpoint.refuses = 10, 500, lambda text: len(text) > 1000
    source = configure(**endpoint.settings)
    assert source.wait(60)
    texts = [f"word{number}" for number in range(25)]

    vectors = source.embed([*texts, "heron " * 400])

    assert vectors.shape == (26, 64)
    assert (vectors[:25] == [source.embed([text])[0] for text in texts]).all()


def test_an_endpoint_that_refuses_everything_leaves_the_backlog_for_later(account, endpoint, remote):
    endpoint.refuses = lambda text: True
    account.remembers("dog")

    indexing.work(600)

    assert (remote.state, health.backlog()) == ("failed", 1)


def test_changing_the_model_embeds_again_while_keyword_recall_goes_on(account, endpoint, semantic, configure):
    account.remembers("dog")
    assert configure(**endpoint.settings).wait(60)

    assert health.backlog() == 1
    assert [hit.matched for hit in hits(account, "dog")] == [["keyword"]]
    assert found(account, "puppy") == []

    indexing.work(600)

    assert health.backlog() == 0
    assert found(account, "puppy") == ["dog"]


def test_reindex_embeds_again_only_when_asked(account, endpoint, remote):
    account.remembers("dog")
    endpoint.requests.clear()

    call_command("reindex")
    assert endpoint.requests == []

    call_command("reindex", "--vectors")
    assert [request["texts"] for request in endpoint.requests] == [["dog"]]
    assert found(account, "puppy") == ["dog"]


@pytest.mark.parametrize("bias", [0, 2])
def test_weak_means_the_same_whether_a_models_cosines_run_low_or_high(account, endpoint, configure, bias):
    endpoint.dimensions, endpoint.bias = 512, bias
    assert configure(**endpoint.settings).wait(60)
    account.remembers("dog barks at night")

    assert [hit.weak for query in ("puppy", "heron wades by day") for hit in hits(account, query)] == [False, True]


def test_only_our_own_api_key_is_sent(endpoint, configure):
    ours, theirs = secrets.token_hex(), secrets.token_hex()

    assert configure(**endpoint.settings, OPENAI_API_KEY=theirs).wait(60)
    assert configure(FLAREMO_EMBEDDINGS_API_KEY=ours).wait(60)

    assert [request["authorization"] for request in endpoint.requests] == ["Bearer none"] * 2 + [f"Bearer {ours}"] * 2


def test_off_wins_over_a_configured_endpoint(account, endpoint, configure):
    configure(**endpoint.settings | {"FLAREMO_EMBEDDINGS": "off"})
    account.remembers("dog")

    assert (health.semantic_state(), health.backlog(), endpoint.requests) == ("off", 0, [])


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"": "maybe"}, "FLAREMO_EMBEDDINGS must"),
        ({"": "openai"}, "FLAREMO_EMBEDDINGS_URL must"),
        ({"": "", "_URL": "localhost:11434", "_MODEL": "m"}, "FLAREMO_EMBEDDINGS_URL must"),
        ({"": "", "_URL": "http://localhost:11434/v1"}, "FLAREMO_EMBEDDINGS_MODEL must"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, variables, named):
    for suffix, value in variables.items():
        monkeypatch.setenv(f"FLAREMO_EMBEDDINGS{suffix}", value)

    with pytest.raises(StartupError, match=named):
        conf.read()
