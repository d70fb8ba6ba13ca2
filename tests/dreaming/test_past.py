"""What an old conversation may do to a ledger that has moved on since."""

import pytest

from ledger.actions import agent, person
from ledger.dreaming import control
from ledger.dreaming.models import Run
from ledger.scopes.access import ProjectRef
from ledger.transfer.integrity import breaches
from tests.dreaming.support import claim, converse, dream, reply_to, texts
from tests.support.ledger import PROJECT

OLD, NEW = "The cache is Memcached.", "The cache is Redis."


def learn(account, text, key=""):
    claim(account)
    item = {"kind": "conversation", "name": "old", "turns": [{"role": "user", "text": text}]}
    body = {"project": PROJECT, "items": [item | {"observed_at": "2024-03-02T12:00:00Z"}]}
    run = account.post("/api/v1/sources/past", body).json()["run"]
    reply_to(account, claim(account, run=run), {"facts": [{"content": text, "quote": text, "key": key}]})
    dream()
    return Run.objects.get(pk=run)


def forget(account, fact):
    agent.forget(account.agent, ProjectRef(PROJECT), reference=str(fact.pk))


@pytest.mark.parametrize(
    ("forgotten", "its_key", "key"),
    [(OLD, "cache", "cache"), (OLD, "", ""), (OLD, "cache", ""), (NEW, "cache", "cache")],
)
def test_what_was_forgotten_since_goes_into_history_only(account, forgotten, its_key, key):
    forget(account, account.remembers(forgotten, its_key).fact)

    run = learn(account, OLD, key)

    assert texts(account) == []
    assert run.findings.get().reason == "backfilled"
    assert breaches() == []


def test_an_older_value_does_not_take_the_key_of_a_rule_that_was_deleted(account):
    person.delete(account.person, [account.confirms(NEW, "cache").pk])

    learn(account, OLD, "cache")

    assert texts(account) == []


def test_what_was_replaced_since_does_not_come_back_without_its_key(account):
    for text in (OLD, NEW):
        account.remembers(text, "cache")

    learn(account, OLD)

    assert texts(account) == [NEW]


def test_a_run_that_was_undone_can_be_learned_again(account):
    control.undo_run(account.user, learn(account, OLD, "cache"))

    learn(account, OLD, "cache")

    assert texts(account) == [OLD]


@pytest.mark.parametrize("is_said_first", [True, False])
def test_a_new_value_goes_live_whenever_the_old_one_is_forgotten(account, is_said_first):
    old = account.remembers(OLD, "cache").fact
    if not is_said_first:
        forget(account, old)
    claim(account)
    converse(account, ("user", NEW))
    forget(account, old)

    reply_to(account, claim(account), {"facts": [{"content": NEW, "quote": NEW, "key": "cache"}]})
    dream()

    assert texts(account) == [NEW]
