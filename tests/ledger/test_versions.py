"""A fact keeps one identity, whichever version a reference was made to."""

import re

import pytest

from ledger.actions import agent, person
from ledger.claims import Citation
from ledger.models import Fact
from ledger.reads import queries
from ledger.scopes.access import ProjectRef
from tests.support.ledger import PROJECT, Account
from tests.transfer.helpers import dump, load
from tests.web.support import Visitor, standing

GUARD = {"command": "git push --force", "action": "deny"}


def in_force(account):
    return sorted(Fact.objects.filter(user=account.user, state="active").values_list("content", flat=True))


def edit(account, fact, **changes):
    return person.revise(account.person, fact.pk, **changes).facts[0]


def test_an_exception_outlasts_edits_and_restores_of_the_global_rule(account):
    rule = account.locks("Always squash commits when merging", project="")
    proposal = account.remembers("Never squash commits when merging").fact
    account.accepts(proposal, project_only=True, lock=True, replace_suspects=True)

    tagged = edit(account, rule, tags=["git"])
    assert "Always" not in account.lens()
    assert "Never" in account.lens()
    person.delete(account.person, [tagged.pk])
    person.restore(account.person, [rule.pk])

    assert "Always" not in account.lens()
    assert "Always" in account.lens("")


@pytest.mark.parametrize("deleted", [False, True])
def test_restoring_a_first_version_leaves_one_in_force_with_what_the_rule_has_gained(account, deleted):
    first = account.locks("Deploy on Tuesdays", evidence=(Citation("url", "https://example.com/plan"),))
    second = edit(account, first, content="Deploy on Thursdays", key="deploy.day", tags=["ops"], guards=[GUARD])
    if deleted:
        person.delete(account.person, [second.pk])

    [third] = person.restore(account.person, [first.pk], keep_guards=True).facts

    assert in_force(account) == ["Deploy on Tuesdays"]
    assert (third.key, third.tags, third.guards, third.evidence.count()) == ("deploy.day", ["ops"], [GUARD], 1)
    assert queries.versions(second, [first.scope_id]) == [first, second, third]


def test_an_undone_edit_stays_in_the_history_and_the_page_goes_back(account):
    web, first = Visitor(account), account.locks("Indent with tabs")
    saved = web.send(f"/memory/{first.pk}/revise", content="Indent with spaces")
    second = Fact.objects.get(content="Indent with spaces")
    web.defaults["HTTP_REFERER"] = f"http://localhost/memory/{second.pk}"

    assert web.undo(saved)["HX-Redirect"] == f"/memory/{first.pk}"

    assert "See the version in force" in web.read(f"/memory/{second.pk}")
    web.act("restore", second)
    assert in_force(account) == ["Indent with spaces"]


def test_adding_a_rule_again_with_a_tag_keeps_the_rest(account):
    evidence = (Citation("url", "https://example.com/why"),)
    account.locks("Never force-push", "git.push", tags=("git",), guards=(GUARD,), evidence=evidence)

    again = account.confirms("Never force-push", tags=("safety",))

    assert (again.key, again.tags, again.guards, again.level) == ("git.push", ["git", "safety"], [GUARD], "locked")
    assert again.evidence.count() == 1
    assert in_force(account) == ["Never force-push"]


def test_a_request_to_forget_follows_a_new_tag_but_lapses_with_new_words(account):
    web, rule = Visitor(account), account.locks("Deploy on Tuesdays")
    request = agent.forget(account.agent, ProjectRef.of(PROJECT), reference=str(rule.pk)).fact
    tagged = edit(account, rule, tags=["ops"])
    assert account.card(request).retires == [tagged]

    edited = edit(account, tagged, content="Deploy on Thursdays")

    assert web.decide(request, "accept").status_code == 409
    assert standing(edited)[0] == "active"


def test_earlier_versions_are_erased_unless_unticked(account):
    web, first = Visitor(account), account.confirms("Dana lives on Elm Street")
    second = edit(account, first, content="The office is downtown")
    third = edit(account, second, content="Dana lives on Oak Street")
    listed = re.findall(r'name="versions" value="([\w-]+)" checked', web.get("/memory/erase", {"ids": third.pk}).text)
    assert listed == [str(second.pk), str(first.pk)]

    web.send("/memory/erase", ids=third.pk, listed=listed, versions=first.pk)

    assert list(Fact.objects.exclude(content="")) == [second]


def test_a_rule_edited_in_two_ledgers_is_put_to_the_person_on_import(account):
    first, other = account.locks("Deploy on Tuesdays"), Account()
    load(other, dump(account))
    edit(account, first, content="Deploy on Thursdays")
    edit(other, Fact.objects.get(user=other.user), content="Deploy on Mondays")

    load(account, dump(other))

    assert in_force(account) == ["Deploy on Thursdays"]
    account.accepts(Fact.objects.get(state="pending"), replace_suspects=True)
    assert in_force(account) == ["Deploy on Mondays"]
