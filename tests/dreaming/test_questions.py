"""The queue that a person's own machine answers, through its routes."""

import json
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from flaremo_common import limits
from ledger.actions import accounts
from ledger.dreaming import control
from ledger.dreaming.models import Question, Reader, Run, Source
from ledger.models import Fact, Token
from tests.dreaming.support import PITFALL, RULE, claim, converse, dream, reply_to, send, texts
from tests.support.ledger import PROJECT, Account, fake_token

FOUND = {"facts": [{"content": PITFALL, "quote": PITFALL}]}


@pytest.fixture
def reading(account):
    """An account whose machine is a reader."""
    claim(account)
    return account


@pytest.fixture
def question(reading):
    converse(reading, ("assistant", PITFALL), session="one")
    return claim(reading)


def other_token(account, **terms):
    secret = accounts.issue_token(account.person, "another machine", **terms)[1]
    machine = Account.__new__(Account)
    machine.api = Client(headers={"Authorization": f"Bearer {secret}"}, SERVER_NAME="localhost")
    return machine


def let_leases_run_out():
    Question.objects.update(leased_until=timezone.now())


def test_a_conversation_waits_for_its_authors_reader_and_the_answer_counts_once(reading, question):
    assert set(question) == {"id", "instructions", "message"}
    assert json.loads(question["message"])["conversation"] == [{"role": "assistant", "text": PITFALL}]

    counted = [reply_to(reading, question, FOUND).json()["counted"] for _ in range(2)]
    dream()
    reply_to(reading, question, FOUND)
    dream()

    assert counted == [True, False]
    assert list(Fact.objects.values_list("content", "seen_count")) == [(PITFALL, 1)]
    assert claim(reading) is None


def test_two_machines_never_hold_one_question(reading, question):
    assert claim(other_token(reading)) is None


def test_a_closed_laptops_question_goes_to_another_machine_and_its_late_answer_is_ignored(reading, question):
    let_leases_run_out()
    desktop = other_token(reading)
    again = claim(desktop)

    assert reply_to(reading, question, FOUND).json() == {"counted": False, "problem": "closed"}
    reply_to(desktop, again, FOUND)
    dream()
    assert Fact.objects.get().seen_count == 1


def test_a_late_answer_counts_if_nobody_was_asked_since(reading, question):
    let_leases_run_out()
    reply_to(reading, question, FOUND)
    dream()
    assert texts(reading) == [PITFALL]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I can't help with that.",
        '{"facts": [{"content": 7}]}',
        '{"facts": ' * 5000,
        "x" * (limits.ANSWER_CHARS + 1),
    ],
    ids=["empty", "prose", "wrong type", "nested", "oversized"],
)
def test_an_unusable_answer_is_asked_for_again(reading, question, text):
    assert reply_to(reading, question, text).json() == {"counted": False, "problem": "bad_reply"}
    dream()
    reply_to(reading, claim(reading), FOUND)
    dream()
    assert texts(reading) == [PITFALL]


def test_after_three_unusable_answers_the_passage_is_read_without_a_model(reading):
    run = converse(reading, ("user", RULE))
    for _ in range(3):
        reply_to(reading, claim(reading), "no")
    dream()
    assert texts(reading, "pending") == [RULE]
    assert run.sources.get().problem == "bad_reply"


def test_odd_values_in_an_answer_cost_none_of_its_facts_and_no_credential_is_kept(reading, question):
    secret = fake_token()
    item = json.dumps({"content": PITFALL, "quote": PITFALL, "key": "\0\ud800", "note": secret})
    reply_to(reading, question, item[:-1] + ', "contradicts": [NaN, 1e999], "paths": 3, "guards": [[[[[[1]]]]]]}')
    assert secret not in str(Question.objects.get().answer)
    dream()
    assert texts(reading) == [PITFALL]


def test_a_released_question_can_be_claimed_at_once_and_says_why_it_waits(reading, question):
    reading.post(f"/api/v1/questions/{question['id']}/release", {"problem": "logged_out"})
    assert Source.objects.get().problem == "logged_out"
    assert claim(reading)["message"] == question["message"]


def test_a_passage_that_the_reader_hangs_on_goes_behind_the_others(reading, question):
    converse(reading, ("user", RULE), session="two")
    reading.post(f"/api/v1/questions/{question['id']}/release", {"problem": "hung"})
    assert RULE in claim(reading)["message"]


def test_no_token_of_another_person_gets_or_answers_the_question(reading, question):
    stranger = Account()
    let_leases_run_out()
    assert claim(stranger) is None
    assert reply_to(stranger, question, FOUND).status_code == 404


def test_a_read_only_token_is_no_reader(reading, question):
    assert other_token(reading, read_only=True).post("/api/v1/questions/claim", {}).status_code == 403


def test_a_limited_token_gets_only_its_projects_conversations(reading, question):
    let_leases_run_out()
    limited = other_token(reading, projects=[reading.scope("example.com/acme/wiki")])
    converse(reading, ("user", "Global words of mine."), project="")
    assert claim(limited) is None
    assert reply_to(limited, question, FOUND).status_code == 404


def test_nothing_waits_for_a_reader_that_could_not_be_given_it(account):
    claim(other_token(account, projects=[account.scope("example.com/acme/wiki")]))
    converse(account, ("user", RULE))
    assert texts(account, "pending") == [RULE]


@pytest.mark.parametrize(
    "leave",
    [
        lambda account: Reader.objects.update(seen_at=timezone.now() - timedelta(days=7, minutes=1)),
        lambda account: Token.objects.update(revoked_at=timezone.now()),
        lambda account: account.api.delete("/api/v1/reader"),
    ],
    ids=["a week away", "revoked", "turned off"],
)
def test_with_the_reader_gone_what_waited_is_read_without_one(reading, leave):
    converse(reading, ("user", RULE))
    assert texts(reading, "pending") == []
    leave(reading)
    dream()
    assert texts(reading, "pending") == [RULE]


def test_an_answer_about_a_run_that_was_undone_meanwhile_adds_nothing(reading, question):
    control.undo_run(reading.user, Run.objects.get())
    reply_to(reading, question, FOUND)
    dream()
    assert texts(reading) == []


def test_a_conversation_is_not_handed_out_until_it_is_over(reading):
    send(reading, ("user", RULE), session="one")
    waiting = reading.post("/api/v1/questions/claim", {})
    assert waiting.status_code == 204
    assert int(waiting["Retry-After"]) > 200

    send(reading, ("assistant", PITFALL), session="one", ended=True)
    assert len(json.loads(claim(reading)["message"])["conversation"]) == 2


def test_no_machine_is_asked_while_the_server_has_a_model(reading, chat):
    send(reading, ("assistant", PITFALL))
    assert claim(reading) is None


def past(account, *items, **fields):
    reply = account.post("/api/v1/sources/past", {"project": PROJECT, "items": list(items), **fields})
    assert reply.status_code == 200, reply.content
    return reply.json()


def commit(name, text=PITFALL):
    return {"kind": "commit", "name": name, "text": text, "observed_at": "2024-03-01T00:00:00Z"}


def earlier_conversation(name, *said):
    turns = [{"role": "user", "text": text} for text in said]
    return {"kind": "conversation", "name": name, "turns": turns, "observed_at": "2024-02-01T00:00:00Z"}


def test_the_past_is_claimed_by_its_run_keeps_its_dates_and_is_added_once(reading):
    items = [earlier_conversation("old", RULE), commit("a" * 40, "Revert the cache"), commit("b" * 40)]
    assert past(reading, *items, dry_run=True)["calls"] == 2
    run = past(reading, *items)["run"]
    assert claim(reading) is None

    for found in ({"facts": []}, FOUND):
        reply_to(reading, claim(reading, run=run), found)
        dream()

    fact = Fact.objects.get()
    assert (fact.observed_at.date().isoformat(), fact.evidence.get().ref) == ("2024-03-01", "commit " + "b" * 12)
    assert past(reading, *items)["new"] == []


def test_the_past_leaves_out_turns_that_were_captured_for_a_reader(reading):
    send(reading, ("user", RULE), session="resumed")
    run = past(reading, earlier_conversation("resumed", PITFALL, RULE))["run"]
    assert json.loads(claim(reading, run=run)["message"])["conversation"] == [{"role": "user", "text": PITFALL}]


def test_what_was_read_with_no_reader_can_be_read_again_by_one(account):
    converse(account, ("user", PITFALL), session="before")
    claim(account)
    assert past(account, earlier_conversation("before", PITFALL), dry_run=True)["new"] == ["before"]
