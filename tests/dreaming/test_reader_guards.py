"""What a reader's answer adds to a fact beside its words: an error, paths and guards."""

import pytest

from ledger.actions import erasure
from ledger.dreaming import control
from ledger.dreaming.models import GuardOffer, Run
from ledger.models import Fact
from tests.dreaming.support import answer_batches, claim, converse, dream, reply_to
from tests.support.ledger import PROJECT
from tests.web.support import Visitor

CORRECTION = "why did you run the old seeder, it wipes staging"
RULE = "Never run the old seeder, which wipes staging."
GUARD = {"command": "make seed-old", "action": "deny"}


def read(account, turns, **item):
    claim(account)
    converse(account, *turns)
    reply_to(account, claim(account), {"facts": [item]})
    dream()
    return Fact.objects.get()


def acting(account):
    return [rule["guards"] for rule in account.api.get("/api/v1/guards", {"project": PROJECT}).json()["rules"]]


def test_a_heard_rule_waits_with_its_usable_guards_and_one_accept_puts_them_in_force(account):
    written = [
        GUARD,
        {"command": "*"},
        "make",
        {"command": "make", "paused": True},
        {"edit": "**", "matches": "(a+)+b"},
    ]
    fact = read(account, [("user", CORRECTION)], quote=CORRECTION, content=RULE, guards=written)
    assert (fact.state, fact.guards, acting(account)) == ("pending", [GUARD], [])

    account.accepts(fact)
    assert acting(account) == [[GUARD]]


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (GUARD, [GUARD]),
        ([GUARD | {"reason": "It wipes staging.", "unless": None}], [GUARD]),
        ([GUARD | {"except": "--dry-run"}], []),
    ],
    ids=["no list", "a remark", "an unknown field"],
)
def test_a_guard_is_kept_in_the_forms_that_leave_no_doubt(account, written, kept):
    assert read(account, [("user", CORRECTION)], quote=CORRECTION, content=RULE, guards=written).guards == kept


def test_a_single_backslash_and_a_last_comma_cost_neither_the_rule_nor_its_guard(account):
    claim(account)
    converse(account, ("user", CORRECTION))
    guard = r'{"edit": "**/*.sh", "matches": "seed\.old\s\\d"}'
    reply_to(account, claim(account), f'{{"quote": "{CORRECTION}", "content": "{RULE}", "guards": [{guard}],\n}}')
    dream()
    assert Fact.objects.get().guards[0]["matches"] == r"seed\.old\s\d"


@pytest.mark.parametrize(
    ("said", "quote"),
    [
        ("The relay doesn’t retry a **failed** `PUT` — ever", "the relay doesn't retry a failed PUT - ever."),
        ("中继遇到“超时”不会重试，直接丢弃", "中继遇到「超时」不会重试,直接丢弃。"),
        ("The relay waits… and waits", "The relay waits... and waits"),
        ("The relay loads 10**6 rows", "The relay loads 106 rows"),
    ],
)
def test_a_quote_whose_marks_were_changed_is_stored_as_it_was_said(account, said, quote):
    fact = read(account, [("assistant", f"I looked. {said}; so be it.")], quote=quote, content=said)
    assert fact.evidence.get().excerpt == said


@pytest.mark.parametrize("numbers", [[1], ["1"], 1])
def test_a_contradicted_rule_is_known_by_its_number_in_any_form(account, numbers):
    rule, said = account.locks("The relay is the only way to the broker."), "The relay has a side door to the broker."
    claim(account)
    converse(account, ("assistant", said))
    reply_to(account, claim(account), {"facts": [{"quote": said, "content": said, "contradicts": numbers}]})
    dream()
    assert list(Fact.objects.get(state="pending").challenges.all()) == [rule]


def test_what_only_the_agent_said_gets_no_guards(account):
    said = "The old seeder wipes staging."
    assert read(account, [("assistant", said)], quote=said, content=said, guards=[GUARD]).guards == []


def test_a_bare_yes_takes_its_subject_from_the_turn_that_it_answers(account):
    turns = [("assistant", "Shall I run the linter before each commit?"), ("user", "yes always")]
    fact = read(account, turns, quote="yes always", content="Always run the linter before each commit.")
    assert fact.reason == "directive"


@pytest.mark.parametrize(
    ("error", "paths", "kept"),
    [
        ("frame too large", ["relay/**"], ("frame too large", ["relay/**"])),
        ("Frame too large.", "relay/**", ("frame too large", ["relay/**"])),
        ("out of memory", ["relay/**", "billing/**"], ("", [])),
        (["frame"], ["../relay"], ("", [])),
    ],
)
def test_an_error_and_paths_are_kept_only_if_the_conversation_has_them(account, error, paths, kept):
    said = "The broker in relay/ answers frame too large above 1 MB."
    fact = read(account, [("assistant", said)], quote=said, content=said, error_text=error, paths=paths)
    assert (fact.error_text, fact.paths) == kept


@pytest.fixture
def seeded(account):
    """A seeded rule that no reader has been asked about yet."""
    account.post("/api/v1/seed", {"project": PROJECT, "documents": [{"name": "AGENTS.md", "text": f"- {RULE}"}]})
    dream()
    return Fact.objects.get()


def offer_guards(account):
    answer_batches(account, lambda item: {"kind": "order", "guards": [GUARD]})


def test_a_seeded_rule_is_offered_guards_and_its_card_stays_as_it_was(account, seeded):
    offer_guards(account)
    assert "make seed-old" in Visitor(account).read("/review")

    account.accepts(seeded)
    assert acting(account) == []


@pytest.mark.parametrize("answer", [{}, {"guards": None}], ids=str)
def test_a_rule_that_is_given_no_guards_is_not_asked_about_again(account, seeded, answer):
    question = claim(account)
    reply_to(account, question, {"answers": [{"number": 1, **answer}]})
    dream()
    assert claim(account) is None


def test_an_offer_that_arrived_after_the_page_was_drawn_is_not_taken_unseen(account, seeded):
    account.accepts(seeded)
    offer_guards(account)
    web, address = Visitor(account), f"/memory/{seeded.pk}/guards"
    assert web.send(address, change="suggested").status_code == 409

    mark = web.get("/guards").text.partition('name="offer" value="')[2].partition('"')[0]
    web.send(address, change="suggested", offer=mark)
    assert acting(account) == [[GUARD]]


def test_undoing_the_run_takes_the_offer_back(account, seeded):
    offer_guards(account)
    control.undo_run(account.user, Run.objects.get(kind="answers"))
    assert account.api.get("/api/v1/guards/offers", {"project": PROJECT}).json() == {"offers": []}


def test_erasing_the_rule_erases_the_offer(account, seeded):
    offer_guards(account)
    erasure.erase(account.person, [seeded.pk])
    assert not GuardOffer.objects.exists()
