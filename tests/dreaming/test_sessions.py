"""A conversation that arrives in pieces is judged whole, once it ends or goes quiet."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db.models import F

from ledger.dreaming import conf, control, health
from ledger.dreaming.models import Run, Source
from ledger.models import Fact, Scope
from ledger.runtime.environment import StartupError
from tests.dreaming.support import PITFALL, RULE, asked_in, completion, converse, dream, send, texts
from tests.support.ledger import PROJECT, Account

# A turn from which PITFALL is kept with no reader.
REMEMBER = ("user", f"Remember: {PITFALL}")
WORKERS = "We went with 10 workers because the queue backs up at night."


def let_pass(**span):
    gone = timedelta(**span)
    Run.objects.update(read_after=F("read_after") - gone, updated_at=F("updated_at") - gone)
    Source.objects.update(created_at=F("created_at") - gone)
    dream()


def end(account, **fields):
    reply = account.post("/api/v1/sources", {"project": PROJECT, "kind": "conversation", "ended": True, **fields})
    dream()
    return reply


def test_a_session_waits_until_it_has_been_quiet(account, monkeypatch):
    monkeypatch.setenv("FLAREMO_DREAMING_QUIET", "600")
    send(account, REMEMBER, session="s")
    let_pass(seconds=400)
    send(account, ("user", "thanks"), session="s")
    let_pass(seconds=400)
    assert (texts(account), health.backlog()) == ([], 2)
    let_pass(seconds=201)
    assert (texts(account), health.backlog()) == ([PITFALL], 0)


def test_a_source_with_no_session_is_read_at_once(account):
    send(account, REMEMBER)
    dream()
    assert texts(account) == [PITFALL]


def test_the_end_of_a_session_needs_no_turns_and_ends_only_that_one(account):
    run = send(account, REMEMBER, session="s")
    send(account, ("user", RULE), session="other")
    send(Account(), ("user", RULE), session="s")
    reply = end(account, session="s", project="example.com/where/it/ended")
    assert (reply.status_code, reply.json()["run"]) == (202, str(run.pk))
    assert (texts(account), health.backlog()) == ([PITFALL], 2)
    assert not Scope.objects.filter(key__endswith="ended").exists()


def test_the_end_of_an_unknown_session_is_harmless_and_of_no_session_is_refused(account):
    assert end(account, session="never seen", turns=[]).json() == {"id": None, "run": None, "state": "done"}
    assert "session" in end(account).json()["error"]["message"]


def test_dream_now_ends_the_wait(account):
    send(account, REMEMBER, session="s")
    control.dream_now(account.user)
    dream()
    assert texts(account) == [PITFALL]


def test_a_session_that_never_goes_quiet_is_read_in_the_end(account, monkeypatch):
    monkeypatch.setenv("FLAREMO_DREAMING_QUIET", "3600")
    send(account, REMEMBER, session="s")
    for number in range(3):
        assert texts(account) == []
        send(account, ("user", f"go on with step {number}"), session="s")
        let_pass(minutes=50)
    assert (texts(account), Run.objects.filter(kind="capture").count()) == ([PITFALL], 1)


def test_what_a_later_piece_takes_back_is_never_stored(account):
    send(account, ("user", WORKERS), ("assistant", "OK."), session="s")
    send(account, ("user", "Add a log line."), ("assistant", "Added."), session="s")
    converse(account, ("user", "Actually, make it 4."), session="s")
    assert not Fact.objects.filter(content__contains="10").exists()


@pytest.mark.parametrize("pause", [1, 600], ids=["same sitting", "next day"])
def test_a_session_that_resumes_can_take_back_what_was_learned_from_it(account, pause):
    converse(account, ("user", WORKERS), ("assistant", "OK."), session="s")
    assert Fact.objects.get().origin == "extracted"
    let_pass(minutes=pause)
    converse(account, ("user", "Scratch that."), ("assistant", "Done."), ("user", RULE), session="s")
    assert (texts(account, "archived"), texts(account, "pending")) == ([WORKERS], [RULE])


def test_a_model_that_contradicts_what_this_session_gave_retires_it(account, chat):
    converse(account, ("user", "The pool has 10 workers."), session="s")
    new = "The pool has 4 workers."
    chat.answer = lambda _: completion([{"quote": new, "content": new, "contradicts": [1]}])
    converse(account, ("user", new), session="s")
    assert texts(account) == [new]


def test_a_model_is_asked_once_and_each_fact_keeps_the_time_and_branch_of_its_piece(account, chat):
    for day, branch in ((1, "main"), (2, "spike")):
        said = ("user", f"Shard {day} is in the {branch} rack.")
        send(account, said, session="s", branch=branch, observed_at=f"2026-03-0{day}T10:00:00Z")
    end(account, session="s")
    assert len(chat.requests) == 1
    assert list(Fact.objects.order_by("content").values_list("branch", "observed_at", "origin")) == [
        ("main", datetime(2026, 3, 1, 10, tzinfo=UTC), "model"),
        ("spike", datetime(2026, 3, 2, 10, tzinfo=UTC), "model"),
    ]


def test_each_turn_of_a_long_session_is_read_once_and_in_order(account, chat, monkeypatch):
    monkeypatch.setenv("FLAREMO_DREAMING_PASSAGE", "1000")
    chat.answer = lambda _: completion([])
    said = [f"Step {number} went well. " + "And so on. " * 26 + "Done." for number in range(16)]
    for piece in (said[:1], said[1:9], said[9:10], said[10:]):
        send(account, *(("assistant", text) for text in piece), session="s")
    end(account, session="s")
    passages = [[turn["text"] for turn in asked_in(request)["conversation"]] for request in chat.requests]
    assert passages == [said[start : start + 3] for start in range(0, 16, 3)]
    assert health.backlog() == 0


def test_a_bad_wait_stops_the_start(monkeypatch):
    monkeypatch.setenv("FLAREMO_DREAMING_QUIET", "5m")
    with pytest.raises(StartupError, match="FLAREMO_DREAMING_QUIET"):
        conf.check()
