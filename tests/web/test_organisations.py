"""Organisations on the pages: founding and joining, one inbox, exceptions, lifting, and the table of rules."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from ledger import inbox
from ledger.actions import evidence, firings, organisations, person, projects, shared_rules, teams
from ledger.claims import Claim
from ledger.digest.message import waiting_in
from ledger.errors import Forbidden
from ledger.models import Fact, Firing, Role
from ledger.reads.in_force import in_force
from ledger.scopes.access import ProjectRef
from tests.support.ledger import ORGANISATION, PASSWORD, PROJECT, Account
from tests.web.support import Visitor, ids, words

BLOG = "example.com/acme/blog"
RULE, PROPOSAL = "We use Postgres", "We use MySQL"
GUARD = {"command": "mysql", "action": "deny"}
LAST_DAY = timezone.now().date() + timedelta(days=30)


@pytest.fixture
def acme(account):
    return organisations.create(account.person, ORGANISATION, [account.scope(), account.scope(BLOG)])


@pytest.fixture
def rule(account, acme):
    return account.locks(RULE, "db", ORGANISATION, guards=(GUARD,))


@pytest.fixture
def proposal(account, acme, rule):
    return account.admits(acme).remembers(PROPOSAL, "db").fact


@pytest.fixture
def lead(account, acme):
    """Maintains one project, and is a plain member of the organisation."""
    lead = account.admits(acme)
    teams.set_role(account.person, account.scope(), lead.user, Role.MAINTAINER)
    return lead


def table(web, scope, **query):
    return re.findall(r'<tr id="item-([0-9a-f-]{36})"', web.get(f"/projects/{scope.pk}", query).text)


def test_it_is_founded_from_a_projects_page_with_the_ticked_projects(account, web):
    shop, blog = account.scope(), account.scope(BLOG)
    Account().scope("example.com/acme/secret")
    form = web.get(f"/projects/{shop.pk}/organisation")
    assert f'value="{ORGANISATION}"' in form.text
    assert re.findall(r'name="projects" value="(\d+)"', form.text) == [str(blog.pk), str(shop.pk)]

    web.send(f"/projects/{shop.pk}/organisation", key=ORGANISATION, projects=[shop.pk])

    assert list(account.scope(ORGANISATION).projects.all()) == [shop]
    assert "is not shared with" in web.read(f"/projects/{blog.pk}")


def test_one_link_admits_several_people_and_ends_on_how_to_connect(web, acme):
    link = re.search(r"/join/[\w-]+", web.post(f"/projects/{acme.pk}/team", {"role": "member"}).text)[0]

    for name in ("ana", "bo"):
        fields = {"username": name, "password1": PASSWORD, "password2": PASSWORD}
        assert "flaremo connect --url" in words(Visitor().post(link, fields, follow=True))
    assert acme.memberships.count() == 3


def test_someone_who_used_a_fork_is_offered_the_merge(account):
    newcomer, fork = Account(), ProjectRef("example.com/bob/shop", also=(PROJECT,))
    own = newcomer.remembers_at(fork, "Tests need Redis").fact.scope
    visitor = Visitor(newcomer)

    landing = visitor.post(f"/join/{teams.invite(account.person, account.scope(), Role.MEMBER)}", follow=True)
    assert f"/projects/{own.pk}/manage#merge" in landing.text
    visitor.send(f"/projects/{own.pk}/merge", target=account.scope().pk, sure="on")

    assert account.in_force() == ["Tests need Redis"]


def test_a_proposal_against_its_rule_goes_to_its_maintainers_and_not_the_projects(account, web, acme, lead, proposal):
    assert web.listed("/review", project=acme.pk) == ids(proposal)
    assert list(waiting_in(acme.pk)) == [proposal]
    assert Visitor(lead).listed("/review") == []
    assert inbox.count_in(lead.view()) == 0
    for verdict in ("accept", "project", "both", "lift"):
        assert Visitor(lead).decide(proposal, verdict).status_code == 403
    assert account.in_force() == [RULE]


def test_a_maintainer_changes_the_rule_for_every_project(account, web, proposal):
    assert "Change the rule" in web.read("/review")

    web.decide(proposal, "accept", keep_guards="false")

    assert account.in_force(BLOG) == [PROPOSAL]
    assert "📌" in account.lens(BLOG)


def test_an_exception_holds_in_one_project_for_everyone_until_its_last_day(account, web, lead, rule, proposal):
    shown = re.search(r'name="shown" value="([^"]*)"', web.get("/review").text)[1].replace("&quot;", '"')

    web.decide(proposal, "project", shown=shown, last_day=LAST_DAY)

    assert lead.in_force() == [PROPOSAL]
    assert lead.in_force(BLOG) == [RULE]
    assert list(in_force(lead.view(), timezone.now() + timedelta(days=32)).facts) == [rule]
    assert re.search(f"Exceptions {PROPOSAL} shop Granted by {account.username}", web.read(f"/memory/{rule.pk}"))
    assert f"exception to “{RULE}”" in web.read(f"/memory/{in_force(lead.view()).facts.get().pk}")


def test_a_member_finds_the_proposals_that_the_organisations_page_counts(account, acme, proposal):
    member = Visitor(account.admits(acme))

    assert "1💡 Awaiting review" in member.read(f"/projects/{acme.pk}")
    assert member.listed(project=acme.pk, state="pending") == ids(proposal)


def test_a_refusal_leaves_the_rule(account, web, proposal):
    web.decide(proposal, "reject")

    assert account.in_force() == [RULE]


def test_only_its_maintainers_grant_or_end_an_exception_on_the_rules_page(account, web, lead, rule):
    address, fields = f"/memory/{rule.pk}/exceptions", {"project": account.scope().pk, "content": PROPOSAL}
    assert Visitor(lead).send(address, **fields).status_code == 403
    web.send(address, **fields)
    assert lead.in_force() == [PROPOSAL]
    assert web.act("lift", in_force(account.view()).facts.get()).status_code == 409
    end = f"{address}/{account.scope().exceptions.get().pk}/end"
    assert Visitor(lead).send(end).status_code == 403

    ended = web.send(end)

    assert lead.in_force() == [RULE]
    web.undo(ended)
    assert lead.in_force() == [PROPOSAL]


@pytest.mark.parametrize(
    ("edit", "status"), [({"until": ""}, 403), ({"content": "We use anything"}, 403), ({"tags": "db"}, 200)]
)
def test_a_projects_maintainer_can_label_an_exception_but_not_widen_it(account, web, lead, rule, edit, status):
    web.send(f"/memory/{rule.pk}/exceptions", project=account.scope().pk, content=PROPOSAL, until=LAST_DAY)
    address = f"/memory/{in_force(account.view()).facts.get().pk}/revise"

    assert Visitor(lead).send(address, **edit).status_code == status

    assert [(fact.content, fact.until) for fact in in_force(lead.view()).facts] == [(PROPOSAL, LAST_DAY)]


def test_an_exception_that_its_maintainer_deleted_comes_back_by_their_undo_alone(account, web, lead, rule):
    web.send(f"/memory/{rule.pk}/exceptions", project=account.scope().pk, content=PROPOSAL)
    exception = in_force(account.view()).facts.get()
    web.undo(web.act("delete", exception))
    assert account.in_force() == [PROPOSAL]

    web.act("delete", exception)
    Visitor(lead).act("restore", exception)

    assert account.in_force() == [RULE]


def test_its_maintainer_can_widen_an_exception(account, web, rule):
    web.send(f"/memory/{rule.pk}/exceptions", project=account.scope().pk, content=PROPOSAL, until=LAST_DAY)

    web.send(f"/memory/{in_force(account.view()).facts.get().pk}/revise", content="We use MariaDB", until="")

    assert account.in_force() == ["We use MariaDB"]


def test_a_private_proposal_never_retires_its_rule(account, web, rule):
    web.decide(account.remembers(PROPOSAL, "db", project="").fact, "accept")

    assert account.in_force() == [RULE]
    assert account.in_force("") == [PROPOSAL]


def test_a_rule_that_several_projects_hold_is_offered_and_lifted_with_its_lock_and_guards(account, web, acme):
    first, _second = account.confirms(RULE), account.locks(RULE, "db", BLOG, guards=(GUARD,))
    account.confirms("We use tabs")
    assert re.search(f"Rules that several projects hold.* {RULE} shop blog Lift", web.read(f"/projects/{acme.pk}"))

    lifted = web.act("lift", first)

    [rule] = in_force(account.view(BLOG)).facts
    assert (rule.scope, rule.key, rule.level, rule.guards) == (acme, "db", "locked", [GUARD])
    assert account.in_force() == [RULE, "We use tabs"]
    web.undo(lifted)
    assert account.in_force(ORGANISATION) == []
    assert account.in_force(BLOG) == [RULE]


@pytest.mark.parametrize(("key", "is_warned"), [("db", True), ("reports", False)])
def test_adding_a_rule_that_its_rule_overrides_says_so(account, lead, rule, key, is_warned):
    said = words(Visitor(lead).send("/memory/add", project=account.scope().pk, content=PROPOSAL, key=key, lock="1"))

    assert (f"“{PROPOSAL}” has no effect in “shop”" in said) == is_warned


def test_lifting_says_which_rule_gives_way_and_who_loses_it(account, web, acme):
    guest, _colleague = account.admits(account.scope()), account.admits(acme)
    account.locks(PROPOSAL, "db", BLOG)

    said = words(web.act("lift", account.locks(RULE, "db")))

    assert f"“{PROPOSAL}” has no effect in “blog”" in said
    assert f"not in the organisation: {guest.username}." in said


def test_a_guest_sees_on_the_projects_page_that_the_organisations_rules_are_missing(account, web, acme):
    page = f"/projects/{account.scope().pk}"

    assert "rules don't reach you" in Visitor(account.admits(account.scope())).read(page)
    assert "rules don't reach you" not in web.read(page)


def test_a_cards_proposal_is_lifted_by_its_maintainers_alone(account, web, lead):
    proposal = lead.remembers("Never commit to main").fact
    assert "Accept for the organisation" not in Visitor(lead).read("/review")
    assert Visitor(lead).decide(proposal, "lift").status_code == 403

    web.decide(proposal, "lift")

    assert account.in_force(BLOG) == ["Never commit to main"]


def test_the_table_counts_a_rules_stops_across_versions_and_projects_and_sorts(account, web, acme, rule):
    for number, project in enumerate((PROJECT, BLOG, BLOG)):
        firings.record(
            account.agent, account.view(project), rule.pk, guard=GUARD, action="deny", call=f"mysql {number}"
        )
    Firing.objects.filter(call="mysql 0").update(was_wrong=True)
    [rule] = person.revise(account.person, rule.pk, tags=["db"]).facts
    idle = account.locks("Be kind in reviews", project=ORGANISATION)

    assert f"{RULE} Yes 3 1 just now – 📌 Be kind in reviews No 0 0 Never used" in web.read(f"/projects/{acme.pk}")
    assert table(web, acme, sort="stops") == ids(idle, rule)
    assert table(web, acme, sort="-used") == ids(rule, idle)
    assert table(web, acme, sort="nonsense") == ids(rule, idle)


def test_the_table_says_whether_a_rules_files_are_gone(account, web):
    kept, gone = account.confirms("Routes live in src/routes.py"), account.confirms("Flags live in src/flags.py")
    plain = account.confirms("Be kind in reviews")
    evidence.report_gone_files(account.agent, account.view(), {gone.pk: ["src/flags.py"]})

    assert table(web, account.scope(), sort="files") == ids(gone, kept, plain)
    assert "src/flags.py No 0 0 Never used Gone" in web.read(f"/projects/{account.scope().pk}")


def excepted(account, rule, scope):
    return shared_rules.grant_exception(account.person, rule.pk, scope, Claim(PROPOSAL)).facts[0]


def guards_in(account, project):
    return account.api.get("/api/v1/guards", {"project": project}).json()["rules"]


def test_a_plain_member_cannot_spread_an_exception_or_take_it_out_of_sight(account, acme, rule):
    member, keys = Account(), ["example.com/acme/old", "example.com/acme/pay"]
    old, pay = map(member.scope, keys)
    teams.join(member.person, teams.invite(account.person, acme, "member"))
    organisations.add_projects(member.person, acme, [old, pay])
    replacement = excepted(account, rule, old)

    with pytest.raises(Forbidden, match="has an exception"):
        projects.merge(member.person, pay, old)
    with pytest.raises(Forbidden, match="has an exception"):
        projects.add_alias(member.person, old, "example.com/acme/new")
    projects.add_alias(member.person, old, "/srv/old")
    assert guards_in(member, old.key) == []

    organisations.take_out(member.person, old)

    assert [each["content"] for each in guards_in(member, old.key)] == [RULE]
    assert Fact.objects.get(pk=replacement.pk).state == "archived"


@pytest.mark.parametrize("action", ["restore", "move"])
def test_a_fact_that_comes_without_its_exception_says_so(account, web, acme, action):
    rule = account.locks(RULE, project=ORGANISATION)
    replacement = excepted(account, rule, account.scope())
    if action == "restore":
        person.delete(account.person, [replacement.pk])

    reply = web.act(action, replacement, project=account.scope(BLOG).pk)

    assert "no longer an exception" in words(reply)


def test_an_overridden_rules_pages_say_that_it_stops_nothing(account, web):
    own = account.locks("Use MySQL here", "db", guards=({"command": "psql", "action": "deny"},))
    acme = organisations.create(account.person, ORGANISATION)
    account.locks(RULE, "db", ORGANISATION)

    joined = web.send(f"/projects/{acme.pk}/projects", projects=[own.scope_id])

    assert "has no effect" in words(joined)
    assert re.search("Overridden here.*its guards stop nothing", web.read(f"/memory/{own.pk}"))
    assert "Overridden here" in web.read("/guards/in-force")
    assert "since a wider rule holds its key" in web.send(f"/memory/{own.pk}/guards/try", call="psql").text


def test_a_stop_in_a_repository_with_no_project_counts_for_the_organisation(account, web, acme, rule):
    member = account.admits(acme)

    firings.record(member.agent, member.view("example.com/acme/new"), rule.pk, guard=GUARD, action="deny", call="mysql")

    assert "Fired 1 time" in web.read(f"/memory/{rule.pk}")
