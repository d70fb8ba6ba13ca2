"""An organisation's rules, people and projects."""

import pytest
from django.db import transaction

from ledger.actions import accounts, organisations, person, projects, restoring, teams
from ledger.actors import Agent
from ledger.errors import Forbidden, Invalid, NotFound
from ledger.models import Outcome, Role, Scope
from ledger.reads.in_force import in_force
from ledger.scopes import access
from ledger.scopes.access import ProjectRef
from tests.support.ledger import ORGANISATION, PROJECT, Account

SIBLING = "example.com/acme/blog"


@pytest.fixture
def acme(account):
    return organisations.create(account.person, ORGANISATION, [account.scope()])


@pytest.fixture
def member(account, acme):
    return account.admits(acme)


def test_its_rules_apply_in_members_repositories_under_the_prefix_and_nowhere_else(account, acme, member):
    account.locks("Never force-push", project=ORGANISATION)
    guest, stranger = account.admits(account.scope()), Account()

    assert member.in_force() == ["Never force-push"]
    assert member.in_force("EXAMPLE.com/Acme/deep/new") == ["Never force-push"]
    assert member.in_force("example.com/acme-labs/shop") == []
    assert member.in_force("") == []
    assert guest.in_force() == []
    assert stranger.in_force() == []


def test_founding_one_neither_reveals_nor_binds_a_strangers_project(account):
    stranger = Account()
    stranger.confirms("We use tabs")
    acme = organisations.create(account.person, ORGANISATION)
    account.locks("We use spaces", project=ORGANISATION)

    with pytest.raises(NotFound):
        organisations.add_projects(account.person, acme, [stranger.scope()])
    assert stranger.in_force() == ["We use tabs"]
    assert account.in_force() == ["We use spaces"]


@pytest.mark.parametrize("key", ["*", "example.com/acme", "example.com/*/*", "example.com/acme/shop-*", "/srv/*", ""])
def test_a_key_that_is_no_prefix_is_refused(account, key):
    with pytest.raises(Invalid, match="start of its repositories"):
        organisations.create(account.person, key)


def test_a_members_first_write_makes_a_project_of_the_organisation(account, acme, member):
    colleague = account.admits(acme, Role.MAINTAINER)

    project = member.remembers("The blog is built with Hugo", project=SIBLING).fact.scope

    roles = dict(project.memberships.values_list("user", "role"))
    assert roles == {account.user.pk: "owner", member.user.pk: "member", colleague.user.pk: "maintainer"}
    assert colleague.in_force(SIBLING) == ["The blog is built with Hugo"]


def test_a_first_write_in_a_fork_makes_the_upstreams_project(account, member):
    fork = ProjectRef("example.com/bob/blog", also=(SIBLING,))

    assert member.remembers_at(fork, "The blog is built with Hugo").fact.scope.key == SIBLING
    assert account.in_force(SIBLING) == ["The blog is built with Hugo"]


def test_an_existing_project_joins_only_when_its_owner_says_so(account, acme):
    newcomer = Account()
    newcomer.remembers("The blog is built with Hugo", project=SIBLING)
    teams.join(newcomer.person, teams.invite(account.person, acme, Role.MEMBER))
    newcomer.remembers("Drafts live in content/drafts", project=SIBLING)
    assert account.in_force(SIBLING) == []

    organisations.add_projects(newcomer.person, acme, [newcomer.scope(SIBLING)])

    assert len(account.in_force(SIBLING)) == 2


def test_a_members_write_does_not_reach_a_project_that_the_owner_kept_out(account):
    account.confirms("The launch is in May", project=SIBLING)
    member = account.admits(organisations.create(account.person, ORGANISATION))

    member.remembers("The blog is built with Hugo", project=SIBLING)

    assert member.in_force(SIBLING) == ["The blog is built with Hugo"]


@pytest.mark.parametrize(
    ("wide", "narrow", "winner"),
    [
        ("locks", "locks", "wide"),
        ("locks", "confirms", "wide"),
        ("confirms", "locks", "narrow"),
        ("confirms", "confirms", "narrow"),
    ],
)
def test_under_one_key_the_level_then_the_narrower_scope_wins_but_never_over_its_lock(
    account, acme, wide, narrow, winner
):
    getattr(account, wide)("wide", "db", project=ORGANISATION)
    getattr(account, narrow)("narrow", "db")

    assert account.in_force() == [winner]


def test_a_members_own_rules_and_organisations_do_not_set_its_lock_aside(account, member):
    account.locks("We use Postgres", "db", project=ORGANISATION)
    member.locks("I use SQLite", "db", project="")
    member.locks("We use MySQL", "db", project="example.com/acme/deep/*")

    assert member.in_force() == ["We use Postgres"]
    assert "We use Postgres" in member.in_force("example.com/acme/deep/one")


def test_roles_follow_the_organisations_and_a_projects_own_role_stays(account, acme, member):
    shop, blog = account.scope(), account.scope(SIBLING)
    teams.set_role(account.person, shop, member.user, Role.MAINTAINER)
    teams.set_role(account.person, acme, member.user, Role.MAINTAINER)
    assert set(access.adjudicated_by(member.user)) >= {acme, shop, blog}

    teams.set_role(account.person, acme, member.user, Role.MEMBER)

    assert list(access.adjudicated_by(member.user).filter(kind="project")) == [shop]


def test_one_link_admits_several_until_someone_is_removed(account, acme):
    secret, first, second = teams.invite(account.person, acme, Role.MEMBER), Account(), Account()
    teams.join(first.person, secret)
    teams.join(second.person, secret)

    teams.remove(account.person, acme, first.user)

    assert acme.memberships.filter(user=second.user).exists()
    with pytest.raises(NotFound):
        teams.join(first.person, secret)


def test_removal_cuts_someone_off_from_all_of_it(account, acme):
    leaver = account.admits(account.scope(), Role.MAINTAINER)
    leaver.remembers("The blog is built with Hugo", project=SIBLING)
    teams.join(leaver.person, teams.invite(account.person, acme, Role.MEMBER))
    organisations.add_projects(leaver.person, acme, [leaver.scope(SIBLING)])
    token, _secret = accounts.issue_token(leaver.person, "ci", projects=[account.scope()])

    teams.remove(account.person, acme, leaver.user)

    assert [scope.kind for scope in access.scopes_of(leaver.person)] == ["person"]
    assert list(token.scopes.all()) == []
    assert account.scope(SIBLING).owner == account.user
    assert account.in_force(SIBLING) == ["The blog is built with Hugo"]


def test_a_member_of_the_organisation_cannot_be_removed_from_one_project(account, member):
    with pytest.raises(Invalid, match="organisation"):
        teams.remove(account.person, account.scope(), member.user)


def test_a_project_that_is_taken_out_keeps_only_its_own_people(account, acme, member):
    guest = account.admits(account.scope())
    account.confirms("We use tabs")

    organisations.take_out(account.person, account.scope())

    assert member.in_force() == []
    assert guest.in_force() == ["We use tabs"]


def test_erasing_it_leaves_its_projects_with_their_owners(account, acme, member):
    account.confirms("We use tabs")
    account.locks("Never force-push", project=ORGANISATION)

    projects.remove(account.person, acme)

    assert account.in_force() == ["We use tabs"]
    assert member.in_force() == []


def test_handing_it_over_hands_over_its_owners_projects(account, acme, member):
    teams.hand_over(account.person, acme, member.user)

    shop = Scope.objects.get(organisation=acme)
    assert shop.owner == member.user
    assert dict(shop.memberships.values_list("user", "role")) == {
        member.user.pk: "owner",
        account.user.pk: "maintainer",
    }


def test_a_member_cannot_rule_in_it(account, member):
    rule = account.locks("Never force-push", project=ORGANISATION)

    with pytest.raises(Forbidden):
        person.delete(member.person, [rule.pk])


def test_an_agent_cannot_found_one(account):
    with pytest.raises(NotFound, match="no organisation"):
        account.remembers("We use tabs", project=ORGANISATION)


def test_an_agents_write_to_it_is_observed_everywhere_and_on_no_branch(account, member):
    written = member.remembers("The staging cluster is in Frankfurt", project=ORGANISATION, on="feature/x")

    assert written.outcome == Outcome.CREATED
    assert written.fact.side_branch == ""
    assert account.in_force(SIBLING) == ["The staging cluster is in Frankfurt"]


def test_a_limited_token_reads_its_projects_organisation_and_no_other(account, acme):
    account.locks("Never force-push", project=ORGANISATION)
    account.locks("Deploy on Fridays", project="example.com/other/*")
    limited = Agent(account.user, "ci", frozenset([account.scope().pk]))

    posing = access.stack_of(limited, ProjectRef("example.com/other/app", also=(PROJECT,)))

    assert [fact.content for fact in in_force(posing).facts] == ["Never force-push"]
    assert {scope.key for scope in access.scopes_of(limited)} == {"", PROJECT, ORGANISATION}
    for key in (SIBLING, "example.com/other/*"):
        with pytest.raises(Forbidden):
            access.stack_of(limited, ProjectRef(key))


@pytest.mark.parametrize(
    ("earlier", "now"),
    [
        ("example.com/bob/shop", ProjectRef("example.com/bob/shop", also=(PROJECT,))),
        ("/home/bob/shop", ProjectRef(PROJECT, "/home/bob/shop")),
    ],
)
def test_someone_who_used_a_fork_or_a_folder_writes_to_the_teams_project_and_can_merge(account, earlier, now):
    newcomer, team = Account(), account.scope()
    own = newcomer.remembers("Tests need Redis", project=earlier).fact.scope
    teams.join(newcomer.person, teams.invite(account.person, team, Role.MEMBER))

    assert newcomer.remembers_at(now, "The cart is a React app").fact.scope == team
    projects.merge(newcomer.person, own, team)

    assert account.in_force() == ["Tests need Redis", "The cart is a React app"]


def test_a_restore_lets_nobody_back_in_and_takes_out_again_what_had_left(account, acme, member):
    leaver, blog = account.admits(acme), account.scope(SIBLING)
    with transaction.atomic():  # What is rolled back stands for all that happened after a backup.
        teams.remove(account.person, acme, leaver.user)
        organisations.take_out(account.person, blog)
        since = restoring.withdrawn()
        transaction.set_rollback(True)

    restoring.revoke_again(since, restoring.last_change())

    assert [scope.key for scope in access.scopes_of(leaver.person)] == [""]
    assert {scope.key for scope in access.scopes_of(member.person)} == {"", ORGANISATION, PROJECT}
