"""A fact with a last day. Time passes by moving that day's end into the past."""

from datetime import UTC, date, datetime, timedelta

import pytest
from django.utils import timezone

from ledger import tasks
from ledger.actions import person
from ledger.claims import Claim, Expiry
from ledger.models import Fact, Profile
from ledger.reads import queries
from ledger.transfer import rules
from ledger.transfer.integrity import breaches
from tests.support.ledger import PROJECT, Account, backdate
from tests.transfer.helpers import dump, here, in_force, lines, load, remarks

FREEZE = "The deploy freeze is on"
DAY = date(2999, 3, 1)
LATER = Expiry.after(DAY, UTC)


def run_out(account, fact):
    backdate(account, fact, expires_at=(moment := timezone.now()))
    return moment


def write(account, **fields):
    return account.post("/api/v1/facts", {"project": PROJECT, "content": FREEZE, **fields})


def recall(account, **fields):
    return account.api.get("/api/v1/recall", {"project": PROJECT, "q": "deploy freeze", **fields}).json()["results"]


def test_a_rule_leaves_force_at_the_next_request_and_is_restored_without_its_date(account):
    rule = account.locks(FREEZE, "deploy", expiry=LATER)
    assert f"{FREEZE} (until 2999-03-01)" in account.lens()
    ended = run_out(account, rule)

    assert recall(account) == []

    rule.refresh_from_db()
    assert (rule.state, rule.valid_to) == ("archived", ended)
    assert breaches() == []
    assert in_force(account, ended - timedelta(microseconds=1))
    assert not in_force(account, ended)
    person.restore(account.person, [rule.pk])
    assert [(hit["level"], hit["until"]) for hit in recall(account)] == [("locked", None)]


def test_the_worker_archives_facts_and_proposals_that_nobody_asks_for(account):
    for fact in (account.remembers(FREEZE, expiry=LATER).fact, account.remembers("A guess", guess=True).fact):
        run_out(account, fact)
    tasks.expire()
    assert set(Fact.objects.values_list("state", flat=True)) == {"archived"}


def test_a_read_as_of_a_later_day_leaves_it_out(account):
    account.confirms("There is no deploy freeze", "deploy", project="")
    account.locks(FREEZE, "deploy", expiry=LATER)
    assert [hit["content"] for hit in recall(account, as_of="2999-03-01")] == [FREEZE]
    assert [hit["content"] for hit in recall(account, as_of="2999-03-02")] == ["There is no deploy freeze"]
    assert queries.active([account.scope().pk], LATER.at).count() == 0


@pytest.mark.parametrize(("zone", "offset", "hour"), [("Asia/Shanghai", -300, 16), ("", 60, 23)])
def test_the_day_ends_in_the_accounts_zone_or_else_the_writers(account, zone, offset, hour):
    Profile.objects.filter(user=account.user).update(time_zone=zone)
    assert write(account, until="2999年3月1日", utc_offset=offset).json()["fact"]["until"] == "2999-03-01"
    assert Fact.objects.get().expires_at == datetime(2999, 3, 1, hour, tzinfo=UTC)


@pytest.mark.parametrize(
    ("until", "why"),
    [
        ("2020-01-01", "already over"),
        ("03/04/2999", "ambiguous"),
        ("Friday", "not a date"),
        ("2999-3-1 9:00", "time"),
    ],
)
def test_a_date_that_is_past_or_unclear_is_refused(account, until, why):
    assert why in write(account, until=until).json()["error"]["message"]
    assert not Fact.objects.exists()


def test_an_agent_dates_its_own_fact_but_never_a_persons(account):
    write(account)
    assert write(account, until="2999-03-01").json()["fact"]["until"] == "2999-03-01"

    account.locks(FREEZE)

    reply = write(account, until="2999-03-01").json()
    assert reply["outcome"] == "proposed"
    assert Fact.objects.get(level="locked").until is None


def test_the_date_follows_edits_until_a_person_takes_it_away(account):
    rule = account.locks(FREEZE, expiry=LATER)
    [rule] = person.revise(account.person, rule.pk, content="Deploys are frozen").facts
    [rule] = person.add(account.person, account.scope(), Claim("Deploys are frozen", tags=("ops",))).facts
    assert (rule.until, rule.expires_at) == (DAY, LATER.at)
    assert person.revise(account.person, rule.pk, expiry=False).facts[0].until is None


def test_mcp_takes_the_date_and_recall_dates_relative_words(account):
    def call(name, **arguments):
        params = {"name": name, "arguments": {"project_key": PROJECT, **arguments}}
        reply = account.post("/memory/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        return reply.json()["result"]["content"][0]["text"]

    text = "The deploy freeze lasts until next Friday"
    call("memory_remember", content=text, until="2999-03-01", observed_at="2026-01-05")

    assert "until 2999-03-01; written 2026-01-05" in call("memory_recall", query="deploy freeze")
    assert recall(account)[0]["written_on"] == "2026-01-05"


def test_files_carry_the_date(account):
    rows = here(FREEZE, until="2999/3/1"), here("The old freeze is on", until="2020-01-01")
    assert remarks(load(account, lines(*rows))) == {"expired": [2]}
    load(copy := Account(), dump(account))

    assert copy.lens() == account.lens()
    assert "until 2999-03-01" in copy.lens()
    assert "old freeze" not in copy.lens()
    assert f"{FREEZE} (until 2999-03-01)" in rules.markdown(copy.person)
    load(account, lines(here(FREEZE, until="2999-04-01")))
    assert account.lens().count(FREEZE) == 1
    assert "until 2999-04-01" in account.lens()
