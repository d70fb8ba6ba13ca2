"""A project's exception to a wider rule: who it binds, and what leaves it alone."""

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from ledger.actions import person, projects, undo, verdicts
from ledger.models import RuleException
from ledger.reads.in_force import in_force
from tests.support.ledger import Account
from tests.transfer.helpers import dump, load
from tests.web.support import teammate

NPM, PNPM, YARN = "Packages come from npm", "Packages come from pnpm", "Packages come from yarn"


def texts(account, as_of=None, **where):
    return sorted(fact.content for fact in in_force(account.view(**where), as_of).facts)


@pytest.fixture
def granted(account):
    account.locks(NPM, "packages", project="")
    return account.accepts(account.remembers(PNPM, "packages").fact, project_only=True)


def test_a_teammates_edit_changes_nobodys_rules(account, granted):
    other = teammate(account, "maintainer")
    other.locks(YARN, "packages", project="", guards=({"command": "npm"},))
    person.unlock(account.person, [granted.facts[0].pk])

    person.revise(other.person, granted.facts[0].pk, tags=["tooling"])

    assert texts(other) == [YARN]
    assert texts(account) == [PNPM]
    assert RuleException.objects.get().granted_by == account.user


def test_an_undone_exception_is_over_and_comes_back_with_the_undo_of_that(account, granted):
    during = timezone.now()
    undone = undo.undo(account.person, [granted.change])
    assert texts(account) == [NPM]
    assert texts(account, during) == [PNPM]

    undo.undo(account.person, [undone.change])
    assert texts(account) == [PNPM]


def test_keeping_both_after_an_undo_grants_no_exception(account, granted):
    undo.undo(account.person, [granted.change])
    [proposal] = granted.facts

    verdicts.keep_both(account.person, proposal.pk, seen=account.card(proposal).seen)

    assert texts(account) == [NPM, PNPM]


def test_undoing_a_reworded_exception_gives_the_projects_earlier_rule_none(account):
    account.confirms(YARN, "packages")
    account.locks(NPM, "packages", project="")
    proposal = account.remembers(PNPM, "packages").fact
    done = account.accepts(proposal, project_only=True, content="Packages come from pnpm 10")

    undo.undo(account.person, [done.change])

    assert texts(account) == [NPM]


def test_it_stays_with_its_project_when_the_fact_moves_and_follows_a_merge(account, granted):
    person.unlock(account.person, [granted.facts[0].pk])
    wiki = account.scope("example.com/acme/wiki")
    moved = person.move(account.person, [granted.facts[0].pk], wiki)
    assert texts(account, project=wiki.key) == [NPM]

    undo.undo(account.person, [moved.change])
    projects.merge(account.person, account.scope(), wiki)
    assert texts(account, project=wiki.key) == [PNPM]


def test_it_survives_export_and_import(account, granted):
    person.unlock(account.person, [granted.facts[0].pk])
    before_the_edit = timezone.now()
    person.revise(account.person, granted.facts[0].pk, content="Packages come from pnpm 10")

    load(other := Account(), dump(account))

    assert texts(other) == ["Packages come from pnpm 10"]
    assert texts(other, before_the_edit) == [PNPM]


def test_the_database_lets_no_agent_change_one(granted):
    with pytest.raises(IntegrityError, match="only a person"), transaction.atomic():
        RuleException.objects.update(end=timezone.now())
