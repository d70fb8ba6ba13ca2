import json
import secrets
import sys
import threading
import time

import pytest

from flaremo_cli.local.config import Config
from flaremo_cli.remote import outbox
from flaremo_cli.remote.outbox.delivery import MAX_SERVER_ERRORS
from ledger.actions import accounts, person
from ledger.models import Episode, Fact
from tests.cli.support import answering, failing, finish, lose_reply, never_answer, on_writes, only_when
from tests.support.ledger import PROJECT, Account


def written_by(account):
    """Each fact's text and how often it arrived, in the order of arrival."""
    facts = Fact.objects.filter(user=account.user).exclude(state="deleted").order_by("created_at")
    return list(facts.values_list("content", "seen_count"))


def queue(flaremo, relay, *texts, **settings):
    relay.go_down()
    for text in texts:
        assert "queued in the outbox" in flaremo("remember", text, exits=3, **settings).stderr
    relay.come_back()


def test_any_later_command_replays_facts_checkpoints_and_sources_in_order(flaremo, owner, relay, monkeypatch):
    queue(flaremo, relay, "The cache is Redis")
    relay.go_down()
    flaremo("checkpoint", "Moved the queue", "--item", "The queue is Kafka", exits=3)
    monkeypatch.setenv("FLAREMO_HOME", str(flaremo.home))
    source = {"project": PROJECT, "kind": "conversation", "turns": [{"role": "user", "text": "hello"}]}
    outbox.queue(Config(relay.url, owner.token), "source", source)
    assert owner.token.encode() not in flaremo.stored_bytes()
    relay.come_back()
    relay.requests.clear()

    done = flaremo("lens")

    assert "The cache is Redis" in done.stdout
    assert "The queue is Kafka" in done.stdout
    assert "sent 3" in done.stderr
    routes = [request.path.rpartition("/")[2] for request in relay.requests if request.command == "POST"]
    assert routes == ["facts", "checkpoints", "sources"]
    assert not flaremo.queued()
    assert not flaremo.queued("set-aside")


def test_good_writes_land_once_despite_a_lost_reply_and_the_bad_one_is_set_aside(flaremo, owner, relay):
    person.delete(owner.person, [owner.remembers("The logo is green").fact.pk])
    queue(flaremo, relay, "The cache is Redis", "The logo is green", "The queue is Kafka")
    relay.behaviour = on_writes(lose_reply)
    flaremo("outbox", "flush", exits=3)
    assert len(flaremo.queued()) == 3
    assert written_by(owner) == [("The cache is Redis", 1)]
    relay.come_back()

    done = flaremo("outbox", "flush", exits=1)

    assert written_by(owner) == [("The cache is Redis", 1), ("The queue is Kafka", 1)]
    assert "The logo is green" in done.stderr
    assert "rejected_before" in done.stderr
    [entry] = flaremo.json("outbox")["set_aside"]
    flaremo("outbox", "drop", entry["id"])
    assert "empty" in flaremo("outbox").stdout


def test_a_checkpoint_whose_first_reply_was_lost_is_not_made_twice(flaremo, owner, relay):
    relay.behaviour = lose_reply
    flaremo("checkpoint", "Moved the queue", "--item", "The queue is Kafka", exits=3)
    relay.come_back()

    flaremo("outbox", "flush")

    assert Episode.objects.filter(user=owner.user).count() == 1
    assert written_by(owner) == [("The queue is Kafka", 1)]


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (answering(200, "<html>Sign in to the Wi-Fi</html>"), 3),
        (answering(200, '{"ok": true}'), 3),
        (failing(401, "unauthenticated"), 1),
        (failing(429, "rate_limited"), 3),
        (failing(403, "forbidden"), 1),
    ],
    ids=["html", "other json", "401", "429", "403"],
)
def test_the_queue_is_kept_when_a_replay_meets(flaremo, owner, relay, fault, code):
    queue(flaremo, relay, "The cache is Redis")
    relay.behaviour = on_writes(fault)
    flaremo("outbox", "flush", exits=code)
    assert len(flaremo.queued()) == 1

    relay.come_back()
    flaremo("outbox", "flush")
    assert written_by(owner) == [("The cache is Redis", 1)]


def test_a_read_only_token_drops_its_own_captures_and_keeps_everything_else(flaremo, owner, relay, monkeypatch):
    reader = accounts.issue_token(owner.person, "reader", read_only=True)[1]
    flaremo("status")
    monkeypatch.setenv("FLAREMO_HOME", str(flaremo.home))
    capture = {"project": PROJECT, "kind": "conversation", "turns": [{"role": "user", "text": "hello"}]}
    outbox.queue(Config(relay.url, reader), "source", capture)
    fact = outbox.queue(Config(relay.url, reader), "fact", {"project": PROJECT, "content": "The cache is Redis"})
    anothers = outbox.queue(Config(relay.url, owner.token), "source", capture)

    flaremo("outbox", "flush", exits=1, FLAREMO_PAT=reader)

    assert flaremo.queued() == [fact.path, anothers.path]


def test_a_rate_limited_write_is_queued(alone, mock):
    mock.behaviour = failing(429, "rate_limited")

    alone("remember", "The cache is Redis", exits=3)

    assert len(alone.queued()) == 1


def test_a_write_that_keeps_crashing_the_server_steps_aside_and_can_be_retried(flaremo, owner, relay):
    queue(flaremo, relay, "The cache is Redis", "The queue is Kafka")
    relay.behaviour = only_when(lambda request: b"Redis" in request.body, failing(500, "server_error"))
    for _ in range(MAX_SERVER_ERRORS - 1):
        flaremo("outbox", "flush", exits=3)
        assert written_by(owner) == [("The queue is Kafka", 1)]
    flaremo("outbox", "flush", "--quiet", exits=1)
    relay.come_back()

    assert "set aside" in flaremo("lens").stderr
    assert flaremo("lens").stderr == ""
    flaremo("outbox", "retry", "--all")
    assert written_by(owner) == [("The queue is Kafka", 1), ("The cache is Redis", 1)]


def test_a_write_that_outlasts_the_time_out_does_not_block_the_next(flaremo, owner, relay):
    queue(flaremo, relay, "The cache is Redis", "The queue is Kafka")
    relay.behaviour = only_when(lambda request: b"Redis" in request.body, never_answer)

    flaremo("outbox", "flush", exits=3, FLAREMO_TIMEOUT="3")

    assert written_by(owner) == [("The queue is Kafka", 1)]
    assert len(flaremo.queued()) == 1


@pytest.mark.parametrize("clock_ahead", [0, 3600])
def test_a_late_replay_never_displaces_a_newer_fact(flaremo, owner, relay, clock_ahead):
    def after(seconds):
        shift = f"import time, runpy; now = time.time; time.time = lambda: now() + {clock_ahead + seconds}"
        return [sys.executable, "-c", f"{shift}; runpy.run_module('flaremo_cli', run_name='__main__')"]

    relay.go_down()
    flaremo("remember", "The database is Postgres 15", "--key", "db.engine", exits=3, command=after(-60))
    owner.remembers("The database is Postgres 16", "db.engine")
    relay.come_back()

    assert "history only" in flaremo("outbox", "flush", command=after(0)).stdout
    assert "Postgres 16" in owner.lens()
    assert "Postgres 15" not in owner.lens()


def test_a_write_goes_only_to_its_own_server_and_account(flaremo, owner, relay, live):
    stranger = Account()
    flaremo("status")
    queue(flaremo, relay, "The cache is Redis")

    flaremo("outbox", "flush", FLAREMO_PAT=stranger.token)
    flaremo("outbox", "adopt", "--all", FLAREMO_PAT=stranger.token)
    flaremo("outbox", "flush", FLAREMO_URL=live.url)
    assert written_by(owner) == written_by(stranger) == []

    flaremo("outbox", "flush", FLAREMO_PAT=accounts.issue_token(owner.person, "renewed")[1])
    assert written_by(owner) == [("The cache is Redis", 1)]


def test_a_write_queued_under_a_mistyped_token_waits_to_be_adopted(flaremo, owner, relay):
    queue(flaremo, relay, "The cache is Redis", FLAREMO_PAT="flaremo_pat_typo")

    flaremo("outbox", "flush")
    assert written_by(owner) == []
    assert "outbox adopt" in flaremo("outbox").stdout

    flaremo("outbox", "adopt", "--all")
    assert written_by(owner) == [("The cache is Redis", 1)]


def test_concurrent_commands_queue_everything_and_send_each_write_once(flaremo, owner, relay):
    texts = [f"Service {name} has its own database" for name in ("ant", "bee", "cat", "dog", "elk", "fox")]
    relay.go_down()
    for process in [flaremo.start("remember", text) for text in texts]:
        finish(process, exits=3)
    relay.come_back()
    relay.requests.clear()

    for process in [flaremo.start("outbox", "flush") for _ in range(4)]:
        finish(process)

    assert sorted(written_by(owner)) == [(text, 1) for text in texts]
    assert len(relay.seen("/facts")) == len(texts)


def test_a_flush_killed_after_the_server_committed_frees_its_lock_and_repeats_nothing(flaremo, owner, relay):
    queue(flaremo, relay, "The cache is Redis", "The queue is Kafka")
    committed = threading.Event()
    relay.behaviour = on_writes(lambda request: (request.ask_upstream(), committed.set(), relay.closing.wait()))
    process = flaremo.start("outbox", "flush", FLAREMO_TIMEOUT=60)
    assert committed.wait(60)
    process.kill()
    process.communicate()
    relay.come_back()

    flaremo("outbox", "flush")

    assert written_by(owner) == [("The cache is Redis", 1), ("The queue is Kafka", 1)]


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_kill_while_queueing_leaves_no_half_entry(flaremo, owner, relay, step):
    queue(flaremo, relay, "The cache is Redis")
    die = f"import os, runpy; os.{step} = lambda *_: os.kill(os.getpid(), 9); runpy.run_module('flaremo_cli')"
    relay.go_down()
    flaremo("remember", "The queue is Kafka", exits=-9, command=[sys.executable, "-c", die])
    assert list((flaremo.home / "outbox" / "pending").glob(".*.tmp"))
    relay.come_back()

    flaremo("outbox", "flush")

    assert written_by(owner) == [("The cache is Redis", 1)]
    assert not flaremo.queued("set-aside")


def test_a_damaged_entry_is_set_aside_and_one_from_a_newer_version_is_left_alone(flaremo, owner, relay):
    queue(flaremo, relay, "The cache is Redis")
    folder = flaremo.home / "outbox" / "pending"
    (folder / "1-damaged.json").write_text('{"format": 1, "bo')
    (folder / "2-newer.json").write_text(json.dumps({"format": 2}))

    assert "damaged" in flaremo("outbox", "flush", exits=1).stderr

    assert written_by(owner) == [("The cache is Redis", 1)]
    assert [path.name for path in flaremo.queued()] == ["2-newer.json"]
    assert "newer flaremo" in flaremo("outbox").stdout


def test_order_survives_the_clock_being_put_back(tmp_path, monkeypatch):
    monkeypatch.setenv("FLAREMO_HOME", str(tmp_path))
    settings = Config("http://127.0.0.1:1", "token")
    outbox.queue(settings, "fact", {"content": "first"})
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    outbox.queue(settings, "fact", {"content": "second"})

    assert [entry.record["body"]["content"] for entry in outbox.pending()] == ["first", "second"]


def test_forget_is_not_queued(alone):
    assert "never queued" in alone("forget", "--key", "db.engine", exits=3).stderr
    assert not alone.queued()


@pytest.mark.parametrize("phrase", ["export API_TOKEN={}", "数据库密码是{}"])
@pytest.mark.parametrize("state", ["online", "offline"])
def test_a_credential_in_any_field_reaches_no_server_file_or_message(flaremo, relay, phrase, state):
    value = "Zq7" + secrets.token_hex(12)
    text = phrase.format(value)
    (flaremo.work / "notes.txt").write_text(text, encoding="utf-8")
    if state == "offline":
        relay.go_down()
    commands = [
        ["remember", text],
        *(["remember", "A fact", flag, text] for flag in ("--key", "--tags", "--evidence")),
        ["remember", "A fact", "--evidence", "notes.txt"],
        ["checkpoint", "Done", "--item", "A fact", "--item", text],
    ]

    for process in [flaremo.start(*command, "--json") for command in commands]:
        done = finish(process, exits=1)
        assert "credential" in done.stderr
        assert value not in done.stdout + done.stderr

    assert not relay.requests
    assert value.encode() not in flaremo.stored_bytes()


def test_a_variable_may_be_named_and_a_stray_credential_is_masked(flaremo, relay):
    value = "Zq7" + secrets.token_hex(12)

    flaremo("remember", "The deploy token is read from the API_TOKEN variable")
    flaremo("recall", f"401 with API_TOKEN={value}")
    unquoted = flaremo("remember", "export", f"API_TOKEN={value}", exits=1)

    assert value not in unquoted.stderr
    assert value not in relay.seen("/recall")[0].path
