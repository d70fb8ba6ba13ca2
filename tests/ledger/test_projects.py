from dataclasses import replace

import pytest

from flaremo_common.project_key import normalise_project_key
from ledger import inbox
from ledger.actions import agent, person, projects, teams
from ledger.claims import Claim
from ledger.delivery import lens
from ledger.errors import Forbidden, Invalid, NotFound
from ledger.models import Event, Fact, Scope
from ledger.scopes import access
from ledger.scopes.access import ProjectRef
from tests.support.ledger import PROJECT, Account

OTHER = "example.com/acme/blog"


@pytest.mark.parametrize(
    "remote",
    [
        "https://example.com/acme/shop.git",
        "https://bot:hunter2@Example.com:8443/acme/shop/",
        "git@example.com:acme/shop.git",
        "ssh://git@example.com:2222/acme/shop",
        "example.com/acme/shop",
    ],
)
def test_every_form_of_a_remote_is_one_key(remote):
    assert normalise_project_key(remote) == PROJECT


def test_projects_with_one_name_and_one_fact_key_stay_apart(account):
    keys = ["example.com/work/app", "example.com/personal/app", "/srv/项目甲", "/srv/项目乙"]
    for number, key in enumerate(keys):
        assert account.remembers(f"The port is {number}", "port", project=key).outcome == "created"
    assert [[entry["content"] for entry in lens.build(account.view(key)).included] for key in keys] == [
        [f"The port is {number}"] for number in range(4)
    ]


def test_a_project_known_by_its_path_is_adopted_when_it_gets_a_remote(account):
    account.locks("We use PostgreSQL", project="/srv/shop")
    view = projects.resolve_and_adopt(account.agent, ProjectRef.of(PROJECT, "/srv/shop"))
    assert view.project.key == PROJECT
    assert "PostgreSQL" in account.lens() == account.lens("/srv/shop")
    assert projects.resolve_and_adopt(account.agent, ProjectRef.of(OTHER, "/srv/shop")).project_unknown


def test_a_remote_that_is_known_already_still_hides_nothing(account):
    account.locks("We use PostgreSQL", "db", project="/srv/shop")
    account.remembers("The cache is Redis")
    address = ProjectRef.of(PROJECT, "/srv/shop")
    assert len(lens.build(projects.resolve_and_adopt(account.agent, address)).included) == 2
    held = agent.remember(account.agent, address, Claim("Storage moved", "db"))
    assert held.reason == "key_conflict"
    assert account.card(held.fact).retires == held.rules != []


def test_from_scope_takes_a_key_or_a_name_in_any_case(account):
    blog = account.scope(OTHER)
    assert access.borrow(account.agent, account.view(), "BLOG").borrowed == (blog,)
    assert access.borrow(account.agent, account.view(), "nothing") is None
    account.scope("example.org/me/blog")
    with pytest.raises(Invalid, match=f"{OTHER}, example.org/me/blog"):
        access.borrow(account.agent, account.view(), "blog")
    assert access.borrow(account.agent, account.view(), OTHER.upper()).borrowed == (blog,)


def test_merging_keeps_the_higher_level_and_sends_the_clash_to_the_inbox(account):
    account.locks("We use PostgreSQL", "db", project=OTHER)
    account.remembers("The cache is Redis", "cache", project=OTHER)
    loser = account.confirms("We use MySQL", "db")
    account.remembers("The cache is Redis", "cache")
    assert projects.merge(account.person, account.scope(OTHER), account.scope()) == [loser]
    assert account.lens(OTHER) == account.lens()
    assert len(lens.build(account.view()).included) == 2
    assert [rule.content for rule in account.card(loser).retires] == ["We use PostgreSQL"]


def test_removing_a_project_leaves_nothing_of_it(account):
    account.locks("We use PostgreSQL", "db")
    account.remembers("We use MySQL", "db")
    agent.checkpoint(account.agent, ProjectRef(OTHER), "Done", [Claim("The cache is Redis")])
    projects.merge(account.person, account.scope(OTHER), account.scope())
    projects.remove(account.person, account.scope())
    assert not Fact.objects.exists()
    assert Scope.objects.get().is_global
    assert [(event.kind, sorted(event.detail)) for event in Event.objects.all()] == [("erased", ["created", "id"])] * 2


def test_a_limited_token_reaches_only_its_projects(account):
    limited = replace(account.agent, only=frozenset({account.scope().pk}))
    account.locks("We use PostgreSQL", project="/srv/blog")
    for address in (ProjectRef("/srv/blog"), ProjectRef("example.com/acme/new"), ProjectRef()):
        with pytest.raises(Forbidden):
            agent.remember(limited, address, Claim("The cache is Redis"))
    view = access.stack_of(limited, ProjectRef.of(PROJECT, "/srv/blog"))
    assert view.twins == ()
    assert access.borrow(limited, view, "blog") is None


def joined(account, role):
    guest = Account(role)
    teams.join(guest.person, teams.invite(account.person, account.scope(), role))
    return guest


def test_a_members_agent_writes_but_only_a_maintainer_adjudicates(account):
    member, maintainer = joined(account, "member"), joined(account, "maintainer")
    account.locks("We use PostgreSQL", "db")
    proposal = member.remembers("We use MySQL", "db").fact
    assert not inbox.pending(member.user).exists()
    with pytest.raises(Forbidden):
        member.accepts(proposal)
    with pytest.raises(NotFound):
        person.delete(Account().person, [proposal.pk])
    assert maintainer.accepts(proposal).facts[0].decided_by == maintainer.user


def test_a_members_global_rules_stay_private_and_in_force(account):
    member = joined(account, "member")
    member.locks("The request timeout is 5 seconds.", project="")
    card = account.card(member.remembers("The request timeout is 30 seconds.").fact)
    assert (card.retires, card.stays, card.private_clashes) == ([], [], 1)
    account.accepts(card.proposal)
    assert "5 seconds" in member.lens()
    assert "5 seconds" not in account.lens()


def test_joining_hides_nothing_of_ones_own_and_removal_cuts_access_at_once(account):
    guest = Account()
    guest.locks("My editor is Vim")
    account.locks("We use PostgreSQL")
    secret = teams.invite(account.person, account.scope(), "member")
    teams.join(guest.person, secret)
    assert "Vim" in guest.lens()
    assert "PostgreSQL" in guest.lens()
    assert "Vim" not in account.lens()
    with pytest.raises(NotFound):
        teams.join(Account().person, secret)
    teams.remove(account.person, account.scope(), guest.user)
    assert "PostgreSQL" not in guest.lens()
