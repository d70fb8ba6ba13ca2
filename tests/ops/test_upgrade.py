"""What earlier releases stored and installed goes on working.

`split-histories-0.1.dump` was made by 0.1 with the steps named in the first test, and `cli-0.1.zip` is its
`flaremo_cli` package. `in-force-0.2.jsonl` is what 0.2 itself found in force in `database-0.2.dump`.
"""

import json
import sys
from datetime import datetime
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client

from ledger.actions import person
from ledger.actors import Person
from ledger.delivery import lens
from ledger.dreaming import control, overview
from ledger.dreaming.models import Subject
from ledger.models import Dispute, Fact, Scope
from ledger.reads import queries
from ledger.reads.in_force import in_force
from ledger.scopes import access
from ledger.scopes.access import ProjectRef
from ledger.transfer import integrity
from tests.cli.support import PROPOSED, Command, Relay, git, repository
from tests.support.ledger import PROJECT, Account, restored

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def split(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), restored(FIXTURES / "split-histories-0.1.dump"):
        yield


@pytest.fixture
def first_release(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), restored(FIXTURES / "database-0.1.dump"):
        yield


def test_what_the_first_releases_extractor_kept_can_be_listed_by_origin(first_release):
    with transaction.atomic(), connection.cursor() as cursor:
        # Its worker never ran, so one of its facts is put down to Dreaming. The triggers forbid that.
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute("UPDATE ledger_fact SET agent = 'dreaming' WHERE content = '测试库每晚重建'")

    call_command("migrate", verbosity=0)

    browser = Client(SERVER_NAME="localhost")
    browser.force_login(User.objects.get())
    listed = browser.get("/memory", {"origin": "extracted"}).context["rows"]
    assert [row.fact.content for row in listed] == ["测试库每晚重建"]
    assert integrity.breaches() == []


@pytest.fixture
def second_release(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), restored(FIXTURES / "database-0.2.dump"):
        yield


def test_the_same_facts_stay_in_force_for_every_person_project_branch_and_time(second_release):
    call_command("migrate", verbosity=0)

    for asked in map(json.loads, (FIXTURES / "in-force-0.2.jsonl").read_text().splitlines()):
        reader = Person(User.objects.get(username=asked["user"]))
        stack = access.stack_of(reader, ProjectRef(asked["project"]).on(asked["branch"], "main"))
        facts = in_force(stack, asked["as_of"] and datetime.fromisoformat(asked["as_of"])).facts
        assert asked | {"facts": sorted(fact.content for fact in facts)} == asked
    assert integrity.breaches() == []


def test_marks_that_a_guess_left_become_questions_for_a_reader(second_release):
    with connection.cursor() as cursor:
        cursor.execute(
            """INSERT INTO ledger_dispute (fact_id, rival_id)
            SELECT a.id, b.id FROM ledger_fact a JOIN ledger_fact b USING (scope_id, state, level)
            WHERE state = 'active' AND level = 'observed' AND a.created_at < b.created_at
            LIMIT 1 ON CONFLICT DO NOTHING RETURNING rival_id, fact_id"""
        )
        pair = cursor.fetchone()

    call_command("migrate", verbosity=0)

    assert not Dispute.objects.exists()
    assert pair in Subject.objects.filter(kind="pair", settled_at=None).values_list("fact", "other")


def history(text):
    fact = Fact.objects.filter(content=text).latest("created_at")
    return [version.content for version in queries.versions(fact, Scope.objects.values("pk"))]


def test_split_histories_are_joined_and_the_same_facts_stay_in_force(split):
    with connection.cursor() as cursor:
        cursor.execute("SELECT id, level FROM ledger_fact WHERE state = 'active'")
        before = set(cursor.fetchall())

    call_command("migrate", verbosity=0)

    owner = Person(User.objects.get())

    def block():
        return lens.build(access.stack_of(owner, ProjectRef(PROJECT))).text

    assert set(Fact.objects.filter(state="active").values_list("pk", "level")) == before
    assert integrity.breaches() == []
    # An edit was undone.
    assert history("Indent with four spaces") == ["Indent with tabs", "Indent with four spaces"]
    person.restore(owner, [Fact.objects.get(content="Indent with four spaces").pk])
    assert "four spaces" in block()
    assert "tabs" not in block()
    # The first version was restored, and its correction then deleted.
    assert history("Logs are JSON") == ["Logs are JSON", "Logs are plain text", "Logs are JSON"]
    # A global rule got a tag after this project had been excepted from it.
    assert "Always squash" not in block()
    assert "Never squash" in block()
    # The first version was restored beside its correction. Only the person can choose.
    [flag] = overview.flags(owner.user)
    assert (flag.first.content, flag.second.content) == ("Deploy on Thursdays", "Deploy on Tuesdays")
    assert "Deploy on Thursdays (⚠" in block()
    control.dismiss_flag(owner.user, flag)
    assert "⚠" not in block()


def test_the_released_command_works_as_before_on_any_branch(live, tmp_path):
    owner = Account()
    owner.locks("The database is PostgreSQL", "db", guards=({"command": "mysql"},))
    with Relay(live.url) as relay:
        machine = Command(tmp_path, FLAREMO_URL=relay.url, FLAREMO_PAT=owner.token, PYTHONPATH=FIXTURES / "cli-0.1.zip")
        git(repository(machine.work, f"https://{PROJECT}"), "switch", "--create", "spike")

        def old(*arguments, **options):
            return machine(*arguments, command=[sys.executable, "-S", "-m", "flaremo_cli"], **options).stdout

        old("guard", exits=1)  # It is that release, which had no such command.
        old("remember", "The timeout is 30 seconds", "--key", "timeout")
        old("remember", "The timeout is 120 seconds", "--key", "timeout")
        assert PROPOSED in old("remember", "The database is MySQL", "--key", "db")
        old("checkpoint", "Raised the timeout")
        assert "120 seconds" in owner.lens()
        assert "30 seconds" not in owner.lens()
        assert "30 seconds" in old("history", "timeout")
        assert "120 seconds" in old("recall", "timeout")
        assert "📌 [db]" in old("lens")
        assert "📌 [db]" in old("hook", "claude-code", "session-start", input="{}")
        relay.go_down()
        assert "120 seconds" in old("lens")
        old("remember", "Builds take a minute", exits=3)
        relay.come_back()
        old("outbox", "flush")
        old("forget", "--key", "timeout")
        assert "Builds take" in owner.lens()
        assert "120 seconds" not in owner.lens()
