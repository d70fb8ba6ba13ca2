from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Barrier
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.utils import timezone

from flaremo_common.when import parse_moment
from ledger.actions import person, verdicts
from ledger.errors import Stale
from ledger.models import Fact, Level, Scope, State
from ledger.reads import queries
from ledger.search.recall import recall
from tests.support.ledger import Account


def as_of(account, moment):
    return {(fact.content, fact.level_then) for fact in queries.active(account.view().scope_ids, moment)}


def together(*jobs):
    """Run jobs at once, each on a connection of its own. A Stale error is returned, not raised."""
    start = Barrier(len(jobs))

    def run(job):
        try:
            connection.ensure_connection()
            start.wait()
            return job()
        except Stale as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def test_only_the_last_of_three_values_is_current_and_history_has_all(account):
    texts = ["The database is MySQL", "The database is Postgres 15", "The database is Postgres 16"]
    facts = [account.remembers(text, "db.engine").fact for text in texts]
    assert all("MySQL" not in hit.fact.content for hit in recall(account.view(), "MySQL database"))
    history = queries.key_history(account.view(), "DB.Engine")
    assert [(fact.content, fact.agent) for fact in history] == [(text, "test-agent") for text in texts]
    assert [fact.valid_to for fact in history] == [facts[1].valid_from, facts[2].valid_from, None]
    assert queries.versions(facts[1], account.view().scope_ids) == history


def test_as_of_gives_the_level_a_fact_had_then_and_the_gap_while_it_was_deleted(account):
    moments = [timezone.now()]
    fact = account.remembers("The cache is Redis").fact
    for step in (person.lock, person.delete, person.restore, person.unlock):
        moments.append(timezone.now())
        step(account.person, [fact.pk])
    levels = [next((level for _, level in as_of(account, moment)), None) for moment in [*moments, timezone.now()]]
    assert levels == [None, "observed", "locked", None, "locked", "confirmed"]


def test_an_accepted_proposal_counts_from_acceptance(account):
    account.locks("We use PostgreSQL", "db")
    proposal = account.remembers("We use MySQL", "db").fact
    waiting = timezone.now()
    account.accepts(proposal)
    assert as_of(account, waiting) == {("We use PostgreSQL", "locked")}
    assert as_of(account, timezone.now()) == {("We use MySQL", "locked")}


@pytest.mark.parametrize("typed", ["2026-09-01", "2026/9/1", "2026年9月1日", "２０２６．９．１", "20260901"])
def test_a_bare_date_is_the_end_of_that_day_in_the_callers_zone(typed):
    assert parse_moment(typed, ZoneInfo("Asia/Shanghai")) == datetime(2026, 9, 1, 15, 59, 59, 999999, UTC)


@pytest.mark.parametrize("typed", ["2026-09-01T08:00+08:00", "2026-09-01 00:00:00Z", "2026-09-01T08:00:00 08:00"])
def test_an_offset_is_honoured(typed):
    assert parse_moment(typed, ZoneInfo("America/Lima")) == datetime(2026, 9, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "cause"), [("01/02/2026", "ambiguous"), ("yesterday", "not a date"), ("2026-02-30", "not a valid date")]
)
def test_other_dates_are_refused_with_the_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        parse_moment(typed, UTC)


def test_twenty_writers_race_a_lock_on_a_new_key(live):
    account = Account()
    writers = [lambda n=n: account.remembers(f"The port is {8000 + n}", "web.port") for n in range(20)]
    results = together(*writers[:10], lambda: account.locks("The port is 443", "web.port"), *writers[10:])

    facts = Fact.objects.filter(scope__owner=account.user)
    rule = facts.get(state=State.ACTIVE)
    assert (rule, rule.level, facts.count()) == (results[10], Level.LOCKED, 21)
    chain = [rule]
    while earlier := chain[-1].supersedes:
        assert (earlier.superseded_by, earlier.valid_to) == (chain[-1], chain[-1].valid_from)
        chain.append(earlier)
    assert len(chain) + facts.filter(state=State.PENDING, reason="key_conflict").count() == 21
    assert Scope.objects.filter(owner=account.user).count() == 2


def test_one_idempotency_key_from_eight_connections_writes_once(live):
    account = Account()
    results = together(*[lambda: account.remembers("The cache is Redis", idempotency_key="same")] * 8)
    assert {result.outcome for result in results} == {"created"}
    assert Fact.objects.get(scope__owner=account.user).seen_count == 1


def test_of_two_rival_verdicts_at_once_the_second_is_stale(live):
    account = Account()
    account.locks("The port is 443", "web.port")
    cards = [account.card(account.remembers(f"The port is {port}", "web.port").fact) for port in (80, 8080)]
    results = together(*[lambda c=card: verdicts.accept(account.person, c.proposal.pk, seen=c.seen) for card in cards])
    assert sorted(type(result).__name__ for result in results) == ["Done", "Stale"]
