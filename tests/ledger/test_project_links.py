"""Other keys, merges and imports: no rule is lost or doubled, and nobody gains access."""

from dataclasses import replace

import pytest
from django.test import Client

from ledger.actions import accounts, agent, person, projects, teams, verdicts
from ledger.claims import Claim
from ledger.errors import Forbidden, Invalid
from ledger.models import Fact
from ledger.scopes import access, lookalikes
from ledger.scopes.access import ProjectRef
from ledger.transfer.integrity import breaches
from tests.support.ledger import PROJECT, Account
from tests.transfer.helpers import dump, load

OTHER = "example.com/acme/blog"
RENAMED = ProjectRef("example.com/newco/shop", also=(PROJECT,))


def join(guest, owner, role="member", project=PROJECT):
    teams.join(guest.person, teams.invite(owner.person, owner.scope(project), role))
    return guest


def test_an_agent_adds_no_key_to_a_shared_project_but_its_owner_can(account):
    member = join(Account(), account)
    for who in (account, member):
        assert agent.remember(who.agent, RENAMED, Claim("The cache is Redis")).fact.scope == account.scope()
    assert account.scope().aliases == []

    with pytest.raises(Forbidden):
        projects.add_alias(member.person, account.scope(), RENAMED.key)
    with pytest.raises(Invalid, match="Merge"):
        projects.add_alias(account.person, account.scope(), account.scope(OTHER).key)
    projects.add_alias(account.person, account.scope(), "git@example.com:newco/shop.git")
    assert "Redis" in member.lens(RENAMED.key)
    projects.remove_alias(account.person, account.scope(), RENAMED.key)
    assert "Redis" not in member.lens(RENAMED.key)


def test_no_name_takes_a_token_past_its_limits(account):
    account.locks("Posts are in Markdown", project=OTHER)
    Account().locks("A stranger's rule", project="example.com/stranger/shop")
    limited = replace(account.agent, only=frozenset({account.scope().pk}))
    names = (OTHER, "example.com/stranger/shop", "example.com/acme/next")
    view = projects.resolve_and_adopt(limited, ProjectRef(PROJECT, also=names, within=names, near=names))

    assert access.borrow_all(limited, view).scopes == [account.scope(), view.global_scope]
    assert account.scope().aliases == []
    assert lookalikes.likely(limited, view) == []
    with pytest.raises(Forbidden):
        agent.remember(limited, ProjectRef("/srv/shop/docs", within=(PROJECT,)), Claim("The docs are in Chinese"))


def test_an_enclosing_projects_rule_holds_a_write(account):
    rule = account.locks("We use PostgreSQL", "db")
    held = agent.remember(account.agent, ProjectRef(OTHER, within=(PROJECT,)), Claim("We use MySQL", "db"))
    assert (held.outcome, held.rules) == ("proposed", [rule])


def test_mcp_names_a_likely_project_and_searches_all(account):
    account.locks("We use PostgreSQL")

    def text(name, **arguments):
        call = {"name": name, "arguments": {"project_key": RENAMED.key, **arguments}}
        reply = account.post("/memory/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        return reply.json()["result"]["content"][0]["text"]

    assert f"flaremo link {PROJECT}" in text("memory_compile")
    assert "We use PostgreSQL" not in text("memory_recall", query="PostgreSQL")
    assert "We use PostgreSQL" in text("memory_recall", query="PostgreSQL", all_projects=True)


def test_a_merge_keeps_the_same_words_once_with_their_key_lock_and_guards(account):
    guard = {"command": "git push --force", "action": "deny"}
    twin = account.locks("Never force-push", project=OTHER, guards=(guard,))
    account.confirms("Never force-push", "git.push")
    for project in (PROJECT, OTHER):
        account.locks("Replies are short", project=project)

    assert projects.merge(account.person, account.scope(OTHER), account.scope()) == []

    active = Fact.objects.filter(state="active").order_by("content")
    assert [(f.key, f.level, f.guards) for f in active] == [("git.push", "locked", [guard]), ("", "locked", [])]
    assert Fact.objects.get(pk=twin.pk).superseded_by == active[0]
    assert breaches() == []


def test_a_rule_that_loses_its_key_in_a_merge_keeps_its_lock(account):
    account.locks("We use PostgreSQL", "db")
    account.locks("Reports use ClickHouse", "db", project=OTHER)
    [loser] = projects.merge(account.person, account.scope(OTHER), account.scope())

    [kept] = verdicts.keep_both(account.person, loser.pk, seen=account.card(loser).seen, key="db.reports").facts
    assert kept.level == "locked"


@pytest.mark.parametrize(("in_both", "status"), [(True, 200), (False, 403)])
def test_a_teammates_limited_token_follows_a_merge_if_they_belong_to_both(account, in_both, status):
    member = join(Account(), account, project=OTHER)
    if in_both:
        join(member, account)
    token = accounts.issue_token(member.person, "ci", projects=[account.scope(OTHER)])[1]
    projects.merge(account.person, account.scope(OTHER), account.scope())

    client = Client(headers={"Authorization": f"Bearer {token}"}, SERVER_NAME="localhost")
    assert client.get("/api/v1/lens", {"project": OTHER}).status_code == status


@pytest.fixture
def member(account):
    """Their own project came first, and differs from the team's under one key."""
    member = Account()
    member.own = member.scope()
    member.locks("We use MySQL", "db")
    member.locks("My editor is Vim")
    member.remembers("The cache is Redis")
    account.locks("We use PostgreSQL", "db")
    return join(member, account)


def test_a_members_export_gives_the_same_lens_in_a_new_account(member):
    fresh = Account()
    load(fresh, dump(member))
    assert fresh.lens() == member.lens()
    assert "MySQL" not in fresh.lens()
    assert breaches() == []


def test_a_members_own_facts_stay_their_own_when_imported_beside_the_team(account, member):
    file, lens = dump(member), member.lens()
    projects.remove(member.person, member.own)
    load(member, file)
    assert member.lens() == lens
    assert "Vim" not in account.lens()


def test_a_member_merges_their_own_project_into_the_teams_as_proposals(account, member):
    person.delete(member.person, [member.remembers("The queue is SQS", project=OTHER).fact.pk])
    with pytest.raises(Forbidden):
        projects.merge(member.person, member.scope(OTHER), account.scope())
    projects.merge(member.person, member.scope(OTHER), member.own)

    held = projects.merge(member.person, member.own, account.scope())

    assert sorted(fact.content for fact in held) == ["My editor is Vim", "We use MySQL"]
    assert member.lens() == account.lens()
    assert "Redis" in account.lens()
    assert "Vim" not in account.lens()
    assert account.scope().aliases == []
    assert account.remembers("The queue is SQS").outcome == "created"
    assert account.accepts(held[-1]).facts[0].level == "locked"


def test_old_keys_are_kept_on_import_and_by_from_scope(account):
    account.locks("Posts are in Markdown", project=OTHER)
    projects.merge(account.person, account.scope(OTHER), account.scope())
    other = Account()
    other.remembers("The cache is Redis")

    load(other, dump(account))

    assert "Markdown" in other.lens(OTHER)
    assert "Redis" in other.lens(OTHER)
    assert access.borrow(other.agent, other.view(""), "blog").borrowed == (other.scope(),)
