"""A replacement with a last day suspends a rule. Time passes by moving that day's end into the past."""

from datetime import UTC, date, timedelta

import pytest
from django.utils import timezone

from ledger import tasks
from ledger.actions import erasure, person, undo
from ledger.claims import Claim, Expiry
from ledger.errors import Stale
from ledger.models import Fact
from ledger.reads.in_force import in_force
from ledger.transfer.integrity import breaches
from tests.support.ledger import PROJECT, Account, backdate
from tests.transfer.helpers import dump, here, lines, load
from tests.web.support import Visitor, words

FORCE = {"command": "git push --force", "action": "deny"}
MARCH, APRIL, MAY = (Expiry.after(date(2999, month, 1), UTC) for month in (3, 4, 5))
RULE, EXCEPTION = [("Never force-push", "locked", [FORCE])], [("Force-pushing is allowed", "locked", [])]


def standing(account, at=None):
    return [(fact.content, fact.level_then, fact.guards) for fact in in_force(account.view(), at).facts]


def run_out(account, fact):
    backdate(account, fact, expires_at=(moment := timezone.now()))
    tasks.expire()
    return moment


@pytest.fixture
def rule(account):
    return account.locks("Never force-push", "git.force", guards=(FORCE,))


@pytest.fixture
def accepted(account, rule):
    return account.accepts(account.remembers("Force-pushing is allowed", "git.force", expiry=APRIL).fact)


def test_the_rule_and_its_guards_come_back_the_day_after(account, rule, accepted):
    assert standing(account) == EXCEPTION
    assert "back after 2999-04-01" in Visitor(account).read(f"/memory/{rule.pk}")

    ended = run_out(account, accepted.facts[0])

    assert list(in_force(account.view()).facts) == [rule]
    assert standing(account, ended - timedelta(microseconds=1)) == EXCEPTION
    assert standing(account, ended) == RULE
    assert breaches() == []
    with pytest.raises(Stale, match="has changed since"):
        undo.undo(account.person, [accepted.change])


@pytest.mark.parametrize(("day", "expected"), [("2999-04-01", EXCEPTION), ("2999-04-02", RULE)])
def test_a_read_as_of_a_later_day_knows_it(account, accepted, day, expected):
    found = account.api.get("/api/v1/recall", {"project": PROJECT, "q": "force", "as_of": day}).json()["results"]
    assert [hit["content"] for hit in found] == [expected[0][0]]
    assert expected[0][0] in Visitor(account).read("/memory", as_of=day)


@pytest.mark.parametrize("end", [person.delete, erasure.erase, "undo", "move"])
def test_it_comes_back_at_once_if_the_replacement_goes(account, accepted, end):
    if end == "undo":
        undo.undo(account.person, [accepted.change])
    elif end == "move":
        person.move(account.person, [accepted.facts[0].pk], account.scope("example.com/acme/blog"))
    else:
        end(account.person, [accepted.facts[0].pk])
    assert standing(account) == RULE


def test_undoing_the_deletion_suspends_it_again(account, accepted):
    undo.undo(account.person, [person.delete(account.person, [accepted.facts[0].pk]).change])
    assert (standing(account), standing(account, APRIL.at)) == (EXCEPTION, RULE)


def test_it_waits_for_an_edited_replacement_and_goes_for_good_when_that_loses_its_last_day(account, accepted):
    [edited] = person.revise(account.person, accepted.facts[0].pk, content="Rewrite away", expiry=MAY).facts
    assert standing(account, APRIL.at) == [("Rewrite away", "locked", [])]
    assert standing(account, MAY.at) == RULE

    lasting = person.revise(account.person, edited.pk, expiry=False)

    assert standing(account, MAY.at) == [("Rewrite away", "locked", [])]
    undo.undo(account.person, [lasting.change])
    assert standing(account, MAY.at) == RULE


def test_rewording_a_rule_until_a_last_day_suspends_it_too(account, rule):
    web = Visitor(account)

    saved = web.send(f"/memory/{rule.pk}/revise", content="Force-pushing is allowed", until="2999-04-01")

    assert "“Never force-push” comes back after 2999-04-01" in words(saved)
    assert (standing(account), standing(account, MAY.at)) == (EXCEPTION, RULE)
    assert breaches() == []
    web.undo(saved)
    assert standing(account) == RULE


def test_a_last_day_alone_ends_a_rule(account, rule):
    person.revise(account.person, rule.pk, expiry=APRIL)
    assert (standing(account), standing(account, MAY.at)) == (RULE, [])


def test_a_shorter_replacement_suspends_a_longer_one_and_both_may_end_unnoticed(account, accepted):
    [short] = person.add(account.person, account.scope(), Claim("Ask Dana first", "git.force", expiry=MARCH)).facts
    assert (standing(account, MARCH.at), standing(account, APRIL.at)) == (EXCEPTION, RULE)

    backdate(account, short, expires_at=timezone.now())
    run_out(account, accepted.facts[0])

    assert standing(account) == RULE
    assert breaches() == []


def test_a_card_names_the_suspended_rule_that_it_would_end(account, accepted):
    account.remembers("Force-push with a lease", "git.force")
    assert "“Never force-push”, which is suspended, would then not come back" in Visitor(account).read("/review")


def test_an_export_carries_it_to_a_new_ledger_and_to_one_that_has_the_rule(account, rule):
    load(earlier := Account(), dump(account))
    account.accepts(account.remembers("Force-pushing is allowed", "git.force", expiry=APRIL).fact)

    for other in (Account(), earlier):
        load(other, dump(account))
        assert (standing(other), standing(other, APRIL.at)) == (EXCEPTION, RULE)
    assert breaches() == []


def test_a_typed_line_suspends_a_rule_or_waits_for_the_choice_about_its_guards(account, rule):
    load(account, lines(here("Force-push freely", key="git.force", level="locked")))
    assert account.card(Fact.objects.get(state="pending")).guards_at_stake == [FORCE]

    load(account, lines(here("Force-pushing is allowed", key="git.force", level="locked", until="2999-04-01")))

    assert (standing(account), standing(account, MAY.at)) == (EXCEPTION, RULE)


@pytest.mark.parametrize("key", ["git.force", ""])
def test_an_agent_can_propose_a_later_last_day(account, accepted, key):
    result = account.remembers("Force-pushing is allowed", key, expiry=MAY)
    assert result.outcome == "proposed"
    assert standing(account, APRIL.at) == RULE

    [extended] = account.accepts(result.fact).facts

    assert extended.key == "git.force"
    assert standing(account, APRIL.at) == EXCEPTION
    assert standing(account, MAY.at) == RULE
    assert breaches() == []


def test_the_card_for_another_last_day_keeps_the_rules_paths_and_guards(account):
    account.locks("Never force-push", guards=(FORCE,), paths=("src/**",), expiry=APRIL)

    [rule] = account.accepts(account.remembers("Never force-push", expiry=MAY).fact).facts

    assert (rule.until, rule.paths, rule.guards, rule.level) == (MAY.day, ["src/**"], [FORCE], "locked")


def test_the_same_last_day_asks_for_nothing(account, accepted):
    assert account.remembers("Force-pushing is allowed", "git.force", expiry=APRIL).outcome == "duplicate"


def test_a_waiting_card_takes_the_last_day_that_was_asked_for_last(account, rule):
    for expiry in (APRIL, MAY):
        account.remembers("Force-pushing is allowed", "git.force", expiry=expiry)

    assert Fact.objects.get(state="pending").until == MAY.day
