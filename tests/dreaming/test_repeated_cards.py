"""One correction makes one card, though both the agent and the reader word it."""

import json
from datetime import UTC, date

import pytest

from ledger.claims import Expiry
from ledger.dreaming import control
from ledger.dreaming.models import Run
from ledger.transfer.integrity import breaches
from tests.dreaming.support import answer_batches, claim, converse, dream, reply_to, texts

SAID = "No, never force-push. It wiped a teammate's commits last week."
AGENTS, READERS = "Never force-push.", "Never force-push; it once wiped a teammate's commits."
FORCE, LEASE = ({"command": f"git push {flag}", "action": "deny"} for flag in ("--force|-f", "--force-with-lease"))


def question_about_the_correction(account):
    claim(account)
    converse(account, ("user", SAID), ("assistant", "Understood."))
    return claim(account)


def hear(account, guards=(FORCE,)):
    fact = {"quote": SAID, "content": READERS, "key": "git.force_push", "guards": list(guards)}
    reply_to(account, question_about_the_correction(account), {"facts": [fact]})
    dream()


def answer(account, relation="same"):
    dream()
    return answer_batches(account, lambda item: {"relation": relation, "kind": "order", "guards": []})


def test_the_reader_is_shown_the_rule_that_the_agent_has_proposed(account):
    account.remembers(AGENTS, guards=(FORCE,))

    known = json.loads(question_about_the_correction(account)["message"])["known"]

    assert [fact["content"] for fact in known] == [AGENTS]


@pytest.mark.parametrize("guard", [FORCE, LEASE])
@pytest.mark.parametrize("is_agent_first", [True, False])
def test_two_wordings_become_the_agents_card_with_the_persons_words_until_undone(account, guard, is_agent_first):
    if not is_agent_first:
        hear(account, [guard])
    card = account.remembers(AGENTS, guards=(FORCE,)).fact
    if is_agent_first:
        hear(account, [guard])

    answer(account)
    assert texts(account, "pending") == [AGENTS]
    assert [piece.excerpt for piece in card.evidence.all()] == [SAID]
    assert breaches() == []

    control.undo_run(account.user, Run.objects.get(kind="answers"))
    answer(account)
    assert texts(account, "pending") == sorted([AGENTS, READERS])


@pytest.mark.parametrize("edits", [{}, {"guards": (FORCE, LEASE)}])
def test_the_other_card_goes_when_one_was_locked_before_the_answer(account, edits):
    card = account.remembers(AGENTS, guards=(FORCE,)).fact
    hear(account)
    account.accepts(card, lock=True, **edits)

    answer(account)

    assert texts(account, "pending") == []
    assert texts(account) == [AGENTS]
    assert breaches() == []


def test_the_card_with_guards_is_the_one_that_stays(account):
    account.remembers(AGENTS)
    hear(account)

    answer(account)

    assert texts(account, "pending") == [READERS]


@pytest.mark.parametrize("relation", ["compatible", "conflict"])
def test_both_stay_unless_the_reader_calls_them_the_same(account, relation):
    account.remembers(AGENTS, guards=(FORCE,))
    hear(account)

    answer(account, relation)

    assert texts(account, "pending") == sorted([AGENTS, READERS])


@pytest.mark.parametrize(
    "second", [{"guards": (LEASE,)}, {"guards": (FORCE,), "expiry": Expiry.after(date(2999, 3, 1), UTC)}]
)
def test_an_agents_card_with_terms_of_its_own_stays(account, second):
    account.remembers(AGENTS, guards=(FORCE,))
    account.remembers(READERS, **second)

    answer(account)

    assert texts(account, "pending") == sorted([AGENTS, READERS])


def test_a_card_that_would_replace_another_rule_is_the_one_that_stays(account):
    account.locks("Rewriting history is up to each author.", "git.force_push")
    account.remembers(AGENTS, guards=(FORCE,))
    hear(account)

    answer(account)

    assert READERS in texts(account, "pending")
