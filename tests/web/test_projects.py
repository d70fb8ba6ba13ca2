import re

from django.contrib.auth.models import User

from ledger.actions import agent
from ledger.claims import Claim
from ledger.models import Fact, Scope
from ledger.scopes.access import ProjectRef
from review.requests import DEMO_KEY
from tests.support.ledger import PASSWORD, PROJECT, Account
from tests.web.support import Visitor, ids, standing, teammate, words


def invitation(web, scope, role):
    return re.search(r"/join/[\w-]+", web.post(f"/projects/{scope.pk}/team", {"role": role}).text)[0]


def test_a_project_shows_its_counts_and_checkpoints(account, web):
    account.locks("A rule.")
    account.remembers("Never push to main.")
    agent.checkpoint(account.agent, ProjectRef.of(PROJECT), "Shipped search.", [Claim("Search uses bigrams.")])

    page = web.get(f"/projects/{account.scope().pk}")

    assert "1📌 Locked 0✅ Confirmed 1👀 Observed 1💡 Awaiting review" in words(page)
    assert re.search("Shipped search.*Search uses bigrams", words(page))
    assert "1 to review" in web.read("/projects")


def test_namesakes_are_told_apart_until_one_is_renamed(account, web):
    work = account.scope("example.com/work/app")
    web.send("/projects/new", key="git@example.com:personal/app.git")
    assert ">example.com/personal/app</option>" in web.get("/memory").text

    web.send(f"/projects/{work.pk}/rename", name="工作")
    assert ">app</option>" in web.get("/memory").text
    assert ">工作</option>" in web.get("/memory").text


def test_a_merge_needs_confirming_and_sends_key_clashes_to_the_inbox(account, web):
    kept = account.locks("The port is 80.", "port")
    clash = account.confirms("The port is 81.", "port", project="example.com/old")
    path = f"/projects/{clash.scope_id}/merge"
    assert web.send(path, target=kept.scope_id).status_code == 400

    page = web.post(path, {"target": kept.scope_id, "sure": "on"}, follow=True)

    assert "1 key clash awaits you" in words(page)
    assert web.listed("/review") == ids(clash)


def test_erasing_a_project_takes_its_name(account, web):
    scope = account.locks("A rule.").scope
    assert web.send(f"/projects/{scope.pk}/remove", name="wrong").status_code == 400
    web.send(f"/projects/{scope.pk}/remove", name="shop")
    assert not Scope.objects.filter(pk=scope.pk).exists()


def test_an_invitation_creates_one_ordinary_account_and_is_then_spent(account, web):
    link = invitation(web, account.scope(), "maintainer")
    sign_up = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}
    assert "invites you with the role: Maintainer" in Visitor().read(link)

    page = Visitor().post(link, sign_up, follow=True)

    assert "You are in “shop”" in words(page)
    assert not User.objects.get(username="newcomer").is_staff
    assert Visitor().post(link, sign_up | {"username": "second"}).status_code == 404
    assert not User.objects.filter(username="second").exists()


def test_a_withdrawn_invitation_admits_nobody(account, web):
    scope = account.scope()
    link = invitation(web, scope, "member")
    web.send(f"/projects/{scope.pk}/invitations/{scope.invitations.get().pk}/withdraw")
    assert Visitor(Account()).post(link).status_code == 404


def test_a_member_reads_but_cannot_adjudicate_until_made_a_maintainer(account, web):
    fact, proposal = account.remembers("A finding.").fact, account.remembers("Never push to main.").fact
    member = teammate(account, "member")
    visitor = Visitor(member)

    assert visitor.listed() == ids(fact)
    assert visitor.listed("/review") == []
    for refusal in (visitor.decide(proposal, "accept"), visitor.act("lock", fact), visitor.act("delete", fact)):
        assert refusal.status_code == 403
        assert "owner and maintainers" in words(refusal)
    assert visitor.post("/memory/erase", {"ids": fact.pk}).status_code == 403

    web.send(f"/projects/{fact.scope_id}/team/{member.user.pk}/role", role="maintainer")
    visitor.decide(proposal, "accept")
    assert standing(proposal) == ("active", "confirmed")


def test_only_the_owner_manages_the_project_and_its_team(account):
    base, member = f"/projects/{account.scope().pk}", teammate(account, "member")
    maintainer = Visitor(teammate(account, "maintainer"))
    guest = f"team/{member.user.pk}"
    for action in ("team", "rename", "remove", f"{guest}/role", f"{guest}/remove"):
        assert maintainer.send(f"{base}/{action}", role="maintainer", name="shop").status_code == 403, action


def test_removing_a_member_cuts_off_their_token_at_once(account, web):
    account.locks("The team's rule.")
    member = teammate(account, "member")
    assert "team's rule" in member.api.get("/api/v1/lens", {"project": PROJECT}).json()["text"]

    web.send(f"/projects/{account.scope().pk}/team/{member.user.pk}/remove")

    assert "team's rule" not in member.api.get("/api/v1/lens", {"project": PROJECT}).json()["text"]
    assert Visitor(member).get(f"/projects/{account.scope().pk}").status_code == 404


def test_the_sample_project_fills_the_inbox_alike_in_both_languages_and_leaves_nothing_behind(account):
    for language in ("en", "zh-CN"):
        visitor = Visitor(account, headers={"Accept-Language": language})
        visitor.send("/demo")
        visitor.send("/demo")
        facts = Fact.objects.filter(user=account.user)

        assert {fact.scope.key for fact in facts} == {DEMO_KEY}
        assert all(fact.tags in (["sample"], ["示例"]) for fact in facts)
        reasons = sorted(facts.filter(state="pending").values_list("reason", flat=True))
        assert reasons == ["contradiction", *["directive"] * 4, "guess", *["key_conflict"] * 3]

        visitor.send("/demo/remove")
        assert not Fact.objects.filter(user=account.user).exists()
