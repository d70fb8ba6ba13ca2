import re

import pytest
from django.contrib.auth.models import User
from django.template.loader import render_to_string

from ledger.actions import accounts
from ledger.models import Token
from tests.support.ledger import PASSWORD, PROJECT
from tests.web.support import Visitor, words


def test_the_setup_link_creates_the_owner_once(db):
    link, visitor = f"/setup/{accounts.setup_secret()}", Visitor()
    fields = {"username": "owner", "password1": PASSWORD, "password2": PASSWORD}
    assert "no owner yet" in visitor.read("/login")
    assert visitor.post("/setup/wrong", fields).status_code == 404
    assert "too short" in words(visitor.post(link, fields | {"password1": "x1", "password2": "x1"}))

    page = visitor.post(link, fields, follow=True)

    assert " connect --url http://localhost" in words(page)
    assert User.objects.get().is_superuser
    assert Visitor().post(link, fields | {"username": "second"}).status_code == 404


def test_logging_in_returns_to_the_page_asked_for_but_never_to_another_site(account):
    fields = {"username": account.username, "password": account.password}
    assert Visitor().get("/lens?via=command").url == "/login?next=/lens%3Fvia%3Dcommand"
    assert Visitor().post("/login", fields | {"next": "/lens"}).url == "/lens"
    assert Visitor().post("/login", fields | {"next": "https://example.com/"}).url == "/"
    assert (
        Visitor().post("/language", {"next": "//example.com/"}, headers={"Referer": "https://example.com/"}).url == "/"
    )


def test_repeated_failures_lock_the_log_in(account, settings):
    settings.AXES_FAILURE_LIMIT = 2
    wrong = {"username": account.username, "password": "wrong"}
    assert "is wrong" in words(Visitor().post("/login", wrong))
    Visitor().post("/login", wrong)

    refusal = Visitor().post("/login", wrong | {"password": account.password})

    assert refusal.status_code == 429
    assert "Try again in 15 minutes" in words(refusal)


def test_a_post_without_its_csrf_token_is_explained(account):
    refusal = Visitor(account, enforce_csrf_checks=True).post("/memory/add", {"content": "Typed text."})
    assert refusal.status_code == 403
    assert "could not be verified" in words(refusal)
    assert "Typed text." in refusal.text


def test_a_token_is_shown_once_shows_its_last_use_and_can_be_revoked(account, web):
    fields = {"name": "CI", "read_only": "on", "days": 30, "projects": account.scope().pk}
    secret = re.search(r"flaremo_pat_[\w-]+", web.post("/settings", fields).text)[0]
    token, client = Token.objects.get(user=account.user), Visitor(headers={"Authorization": f"Bearer {secret}"})
    assert token.read_only
    assert token.limited
    assert token.expires_at
    assert secret not in web.get("/settings").text
    assert "Never used" in web.read("/settings")

    assert client.get("/api/v1/lens", {"project": PROJECT}).status_code == 200
    assert "Last used just now" in web.read("/settings")
    assert "Connected: CI" in web.read("/connect")

    web.send(f"/settings/tokens/{token.pk}/revoke")
    assert client.get("/api/v1/lens", {"project": PROJECT}).status_code == 401


@pytest.mark.parametrize(("answer", "status"), [("approve", "approved"), ("deny", "denied")])
def test_a_command_lines_log_in_waits_for_an_explicit_answer(web, answer, status):
    login, secret = accounts.start_login("laptop")
    assert "laptop asks for a token" in web.read("/device", code=login.user_code.lower())
    assert accounts.collect_login(secret)[0] == "pending"

    web.post("/device", {"code": login.user_code, "answer": answer})

    assert accounts.collect_login(secret)[0] == status
    assert web.get("/device", {"code": login.user_code}).status_code == 404


def test_changing_the_password_logs_out_other_browsers_only(account, web):
    other, new = Visitor(account), "another long phrase"
    web.post("/settings/account", {"old_password": PASSWORD, "new_password1": new, "new_password2": new})
    assert (web.get("/memory").status_code, other.get("/memory").status_code) == (200, 302)


def test_preferences_are_saved_and_checked(web):
    assert web.send("/settings/preferences", time_zone="../etc/passwd").status_code == 400

    page = web.post(
        "/settings/preferences", {"language": "zh-hans", "time_zone": "Asia/Tokyo", "theme": "dark"}, follow=True
    )

    for expected in ("已保存", "<option selected>Asia/Tokyo", 'data-theme="dark"', 'data-shortcuts="off"'):
        assert expected in page.text


@pytest.mark.parametrize("status", [400, 403, 404, 500, 503])
def test_error_pages_need_no_request_and_no_database(status):
    assert "Go to the start" in render_to_string(f"{status}.html")
