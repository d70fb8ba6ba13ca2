"""The sample project, deactivated owners, and forms that are sent twice."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import User

from benchmarks import visitor
from ledger.actions import teams
from ledger.models import Scope, Token
from ledger.transfer import uploads
from review.requests import DEMO_KEY
from tests.support.ledger import PASSWORD, Account, fake_token
from tests.web.support import Visitor, teammate, words


def test_the_sample_is_removed_in_one_click_only_while_it_is_only_a_sample(account, web):
    sample = Scope.objects.filter(key=DEMO_KEY)
    web.send("/demo")
    web.send("/demo/remove")
    assert not sample.exists()
    web.send("/demo")
    pair = (sample.get().pk, account.scope().pk)
    for source, target in (pair, pair[::-1]):
        assert "can't be merged" in words(web.send(f"/projects/{source}/merge", target=target, sure="on"))

    account.locks("A rule of my own", project=DEMO_KEY)

    assert web.send("/demo/remove")["HX-Redirect"].endswith("/manage")
    assert sample.exists()


def deactivate(admin, user):
    fields = {"username": user.username, "date_joined_0": "2026-01-01", "date_joined_1": "00:00"}
    inline = {"profile-TOTAL_FORMS": 0, "profile-INITIAL_FORMS": 0}
    return Visitor(admin).post(f"/admin/auth/user/{user.pk}/change/", fields | inline)


def test_a_deactivated_owners_invitations_end_and_a_maintainer_takes_the_project_on(account):
    admin, scope = Account(is_staff=True, is_superuser=True), account.scope()
    maintainer, member = teammate(account, "maintainer"), teammate(account, "member")
    secret = teams.invite(account.person, scope, "member")

    def take_over(heir):
        return Visitor(heir).send(f"/projects/{scope.pk}/team/{heir.user.pk}/role", role="owner").status_code

    assert take_over(maintainer) == 403
    assert deactivate(admin, account.user).status_code == 302

    assert Visitor().get(f"/join/{secret}").status_code == 404
    assert (take_over(member), take_over(maintainer)) == (403, 200)
    scope.refresh_from_db()
    assert scope.owner == maintainer.user
    assert teams.invite(maintainer.person, scope, "member")


def test_an_admin_passes_on_a_project_that_has_only_members_left(account):
    admin, member, scope = Account(is_staff=True, is_superuser=True), teammate(account, "member"), account.scope()
    deactivate(admin, account.user)

    Visitor(admin).post("/admin/ledger/scope/", {"action": "pass_on", "_selected_action": scope.pk})

    assert scope.memberships.get(role="owner").user == member.user


def test_the_last_admin_stays(db):
    admin = Account(is_staff=True, is_superuser=True)

    assert "last admin" in words(deactivate(admin, admin.user))
    assert User.objects.get(pk=admin.user.pk).is_active


def test_a_member_who_opens_a_maintainers_link_becomes_one(account):
    member, secret = teammate(account, "member"), teams.invite(account.person, account.scope(), "maintainer")

    page = Visitor(member).post(f"/join/{secret}", follow=True)

    assert "with the role: Maintainer" in words(page)
    assert account.scope().memberships.get(user=member.user).role == "maintainer"


@pytest.mark.parametrize("kind", ["token", "invitation"])
def test_reloading_after_making_a_secret_makes_no_second_one(account, web, kind):
    path = "/settings" if kind == "token" else f"/projects/{account.scope().pk}/team"
    form = {"name": "Laptop", "role": "member", "form_id": re.search(r'form_id" value="(\w+)', web.get(path).text)[1]}

    first, second = (words(web.post(path, form, follow=True)) for _ in range(2))

    assert "already sent" in second
    assert "already sent" not in first
    assert Token.objects.filter(user=account.user).count() + account.scope().invitations.count() == 1


def test_a_join_form_that_is_sent_twice_at_once_makes_one_account_and_logs_both_in(live, owner):
    path, name = f"/join/{teams.invite(owner.person, owner.scope(), 'member')}", f"new-{owner.username}"
    browsers = [visitor.Visitor(live.url) for _ in range(2)]
    for browser in browsers:
        browser.send("GET", path)

    with ThreadPoolExecutor(2) as pool:
        pages = list(
            pool.map(lambda b: b.submit(path, username=name, password1=PASSWORD, password2=PASSWORD), browsers)
        )

    assert [page.status for page in pages] == [302, 302]
    assert [browser.send("GET", f"/projects/{owner.scope().pk}").status for browser in browsers] == [200, 200]


def test_cancelling_an_import_that_has_just_ended_says_so(account, web):
    upload = uploads.receive(account.person, "facts.jsonl", b'{"content": "Imported."}')
    uploads.work()
    uploads.confirm(account.person, upload.pk)
    uploads.work()

    assert "too late" in words(web.send(f"/data/import/{upload.pk}/discard"))
    assert "Imported. New facts: 1" in web.read("/data")


def test_the_admin_shows_no_success_beside_a_refusal(db):
    admin = Account(is_staff=True, is_superuser=True)
    fields = {"name": fake_token(), "memberships-TOTAL_FORMS": 0, "memberships-INITIAL_FORMS": 0}

    page = words(Visitor(admin).post(f"/admin/ledger/scope/{admin.scope().pk}/change/", fields, follow=True))

    assert "credential" in page
    assert "successfully" not in page
