"""Builds test data through the real actions."""

import itertools
import uuid
from contextlib import contextmanager
from functools import cache, cached_property

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from flaremo_site import postgres
from flaremo_site.backup import run_on_database
from ledger import inbox
from ledger.actions import accounts, agent, person, projects, teams, verdicts
from ledger.actions.change import changing
from ledger.actors import Agent, Person
from ledger.claims import Claim
from ledger.delivery import lens
from ledger.models import Fact
from ledger.reads.in_force import in_force
from ledger.scopes import access
from ledger.scopes.access import ProjectRef

PROJECT = "example.com/acme/shop"
ORGANISATION = "example.com/acme/*"
PASSWORD = "correct horse battery staple"
_hashed = cache(make_password)
_databases = itertools.count(1)


class Account:
    """A person and their agent. Methods work in PROJECT unless given `project`; "" is the global scope."""

    def __init__(self, name="person", **fields):
        self.username, self.password = f"{name}-{uuid.uuid4().hex[:8]}", PASSWORD
        self.user = User.objects.create(username=self.username, password=_hashed(PASSWORD), **fields)
        self.person = Person(self.user)
        self.agent = Agent(self.user, "test-agent")

    @cached_property
    def token(self):
        return accounts.issue_token(self.person, "test-token")[1]

    @cached_property
    def api(self):
        """Django's test client, with the token."""
        return Client(headers={"Authorization": f"Bearer {self.token}"}, SERVER_NAME="localhost")

    def post(self, path, body, **headers):
        return self.api.post(path, body, content_type="application/json", headers=headers)

    def scope(self, project=PROJECT):
        return projects.create(self.person, project)

    def view(self, project=PROJECT, on="main"):
        return access.stack_of(self.agent, ProjectRef.of(project).on(on, "main"))

    def confirms(self, content, key="", project=PROJECT, lock=False, **fields):
        return person.add(self.person, self.scope(project), Claim(content, key, **fields), lock=lock).facts[0]

    def locks(self, content, key="", project=PROJECT, **fields):
        return self.confirms(content, key, project, lock=True, **fields)

    def remembers(self, content, key="", project=PROJECT, idempotency_key=None, on="main", **fields):
        claim = Claim(content, key, **fields)
        return agent.remember(self.agent, ProjectRef.of(project).on(on, "main"), claim, idempotency_key=idempotency_key)

    def remembers_at(self, address, content, key=""):
        return agent.remember(self.agent, address, Claim(content, key))

    def admits(self, scope, role="member"):
        """A new account that has joined this one's project or organisation."""
        newcomer = Account(role)
        teams.join(newcomer.person, teams.invite(self.person, scope, role))
        return newcomer

    def in_force(self, project=PROJECT):
        return sorted(fact.content for fact in in_force(self.view(project)).facts)

    def card(self, proposal):
        proposal.refresh_from_db()
        return inbox.cards(self.user, [proposal])[0]

    def accepts(self, proposal, **options):
        return verdicts.accept(self.person, proposal.pk, seen=self.card(proposal).seen, **options)

    def lens(self, project=PROJECT, **options):
        return lens.build(self.view(project), **options).text


@contextmanager
def database_of(stack):
    """Point this process's ORM, in every thread, at a running stack's embedded database."""
    connection.close()
    before = dict(connection.settings_dict)
    connection.settings_dict.update(NAME=postgres.NAME, HOST=str(postgres.socket_dir(stack.data_dir / "postgres")))
    try:
        if not hasattr(stack, "number"):
            # This process caches search indexes by scope id, so no two databases may use the same ids.
            stack.number = next(_databases)
            with connection.cursor() as cursor:
                cursor.execute("SELECT setval('ledger_scope_id_seq', %s)", [stack.number * 1_000_000])
        yield
    finally:
        connection.close()
        connection.settings_dict.update(before)


@contextmanager
def restored(dump):
    """This process's ORM on a copy of a released database, not yet migrated."""
    name = connection.settings_dict["NAME"]
    connection.cursor().execute("CREATE DATABASE restored")
    connection.close()
    connection.settings_dict["NAME"] = "restored"
    try:
        run_on_database("pg_restore", "--no-owner", str(dump))
        yield
    finally:
        connection.close()
        connection.settings_dict["NAME"] = name
        connection.cursor().execute("DROP DATABASE restored")


def fake_token():
    return "gh" + "p_" + uuid.uuid4().hex[:18] + uuid.uuid4().hex[:18].upper()


def backdate(account, fact, **moments):
    with changing(account.person):
        Fact.objects.filter(pk=fact.pk).update(**moments)


def bulk_facts(account, texts, *, level="observed", key=""):
    """Many facts in force at once, past the gate and the search index."""
    scope = account.scope()
    with changing(account.person) as change:
        standing = {"level": level, "state": "active", "valid_from": change.now}
        Fact.objects.bulk_create(change.draft(scope, Claim(text, key), **standing) for text in texts)


def blocked_backends(application="%"):
    """How many connections wait for a lock, among those whose PGAPPNAME is like `application`."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_stat_clear_snapshot()")  # A transaction otherwise keeps its first look.
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND application_name LIKE %s",
            [application],
        )
        return cursor.fetchone()[0]
