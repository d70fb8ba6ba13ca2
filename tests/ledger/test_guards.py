"""What PostgreSQL refuses when the code above it is bypassed, and what erasure leaves."""

import subprocess

import pytest
from django.db import IntegrityError, connection, transaction

from flaremo_site import postgres
from ledger.actions import agent, erasure, person, verdicts
from ledger.actions.change import changing
from ledger.claims import Citation, Claim
from ledger.delivery import lens, usage
from ledger.models import Episode, Fact
from ledger.reads import queries
from ledger.scopes.access import ProjectRef
from tests.support.ledger import PROJECT, Account

WITHOUT_A_PERSON = [
    "UPDATE ledger_fact SET state = 'archived' WHERE level = 'locked'",
    "UPDATE ledger_fact SET level = 'observed' WHERE level = 'locked'",
    "UPDATE ledger_fact SET level = 'confirmed' WHERE level = 'observed'",
    "UPDATE ledger_fact SET state = 'deleted' WHERE level = 'observed'",
    "UPDATE ledger_tenure SET \"end\" = start WHERE level = 'locked'",
]
EVEN_FOR_A_PERSON = [
    "UPDATE ledger_fact SET content = 'rewritten'",
    "UPDATE ledger_fact SET normalised_key = 'db'",
    "DELETE FROM ledger_fact",
    "UPDATE ledger_event SET agent = 'someone else'",
    "UPDATE ledger_event SET note = 'rewritten'",
    "DELETE FROM ledger_event",
    "TRUNCATE ledger_event",
]


def execute(sql):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        cursor.execute(sql)


@pytest.fixture(autouse=True)
def two_facts(request):
    if "account" in request.fixturenames:
        account = request.getfixturevalue("account")
        account.remembers("The cache is Redis", "cache")
        account.locks("We use PostgreSQL", "db")


@pytest.mark.parametrize("sql", WITHOUT_A_PERSON + EVEN_FOR_A_PERSON)
def test_the_database_refuses_without_a_person(account, sql):
    with pytest.raises(IntegrityError):
        execute(sql)
    with changing(account.agent), pytest.raises(IntegrityError):
        execute(sql)


@pytest.mark.parametrize("sql", EVEN_FOR_A_PERSON)
def test_the_database_refuses_even_a_person(account, sql):
    with changing(account.person), pytest.raises(IntegrityError):
        execute(sql)


def test_erasure_cannot_rewrite_who_did_what(account):
    with changing(account.person), erasure.erasing(), pytest.raises(IntegrityError):
        execute("UPDATE ledger_event SET kind = 'locked'")


def test_a_dump_holds_nothing_of_an_erased_fact_and_it_stays_out(live):
    account = Account()
    text = "The staging host is Quokkaville 第七机房"
    items = [
        Claim(text, "quokkaville.host", ("quokkaville",), (Citation(excerpt=f"Note: {text}."),)),
        Claim("CI is green"),
    ]
    fact = agent.checkpoint(account.agent, ProjectRef(PROJECT), f"Found out that {text.lower()}", items).items[0].fact
    usage.note_lens(account.view(), "codex", lens.build(account.view()))
    person.lock(account.person, [fact.pk])
    request = agent.forget(account.agent, ProjectRef(PROJECT), reference=str(fact.pk)).fact
    verdicts.reject(account.person, [request.pk], note=f"Still true: {text}")

    def dump():
        command = [
            postgres.binary("pg_dump"),
            "-h",
            connection.settings_dict["HOST"],
            "-U",
            postgres.NAME,
            postgres.NAME,
        ]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.lower()

    assert "quokkaville" in dump()
    erasure.erase(account.person, [fact.pk])
    after = dump()
    assert "quokkaville" not in after
    assert "第七机房" not in after
    assert Episode.objects.get(user=account.user).summary == "Found out that [erased]"
    assert account.remembers(text).reason == "rejected_before"
    assert not queries.active(account.view().scope_ids, fact.valid_from).filter(pk=fact.pk).exists()


def test_erasure_names_other_facts_that_quote_the_text(account):
    quoting = account.remembers("The docs say: the cache is Redis, for now").fact
    assert erasure.erase(account.person, [Fact.objects.get(key="cache").pk]).still_quoted_by == [quoting]
