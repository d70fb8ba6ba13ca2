import pytest
from django.contrib.admin.models import LogEntry
from django.test import Client

from ledger.models import Event, Fact, Token
from tests.support.ledger import ORGANISATION, PROJECT, Account


@pytest.fixture
def owner(db, client):
    account = Account(is_staff=True, is_superuser=True)
    client.force_login(account.user)
    return account


def act(client, model, action, row, **more):
    return client.post(f"/admin/ledger/{model}/", {"action": action, "_selected_action": [row.pk], **more}, follow=True)


def test_every_list_and_detail_page_opens(owner, client):
    fact = owner.remembers("The cache is <b>Redis</b>").fact
    assert owner.token
    rows = {"auth/user": owner.user, "ledger/scope": fact.scope, "ledger/fact": fact}
    for place, row in (rows | {"ledger/token": Token.objects.get(), "ledger/event": Event.objects.get()}).items():
        for page in (client.get(f"/admin/{place}/"), client.get(f"/admin/{place}/{row.pk}/change/")):
            assert page.status_code == 200
            assert "<b>Redis" not in page.text


def test_an_organisation_is_listed_by_its_kind_and_shows_its_projects(owner, client):
    acme = owner.scope(ORGANISATION)
    owner.scope()

    assert list(client.get("/admin/ledger/scope/", {"kind__exact": "organisation"}).context["cl"].result_list) == [acme]
    assert PROJECT in client.get(f"/admin/ledger/scope/{acme.pk}/change/").text


def test_an_organisation_is_created_and_renamed(owner, client):
    refused = client.post("/admin/ledger/organisation/add/", {"key": "acme"})
    assert "such as github.com/acme/*" in str(refused.context["errors"])

    page = client.post(
        "/admin/ledger/organisation/add/", {"key": f"https://{ORGANISATION}", "_continue": "1"}, follow=True
    )
    acme = owner.user.memberships.get(role="owner", scope__kind="organisation").scope
    assert acme.key == ORGANISATION

    forms = [inline.formset.management_form for inline in page.context["inline_admin_formsets"]]
    unchanged = {field.html_name: 0 for form in forms for field in form}
    client.post(page.request["PATH_INFO"], unchanged | {"name": "Acme Ltd"})
    assert "Acme Ltd" in client.get("/admin/ledger/organisation/").text


def test_locking_in_the_admin_is_the_ledgers_own_action(owner, client):
    fact = owner.remembers("The cache is Redis").fact
    act(client, "fact", "lock", fact)
    event = fact.events.latest("pk")
    assert (event.kind, event.user, event.agent) == ("locked", owner.user, "")
    assert fact.tenures.count() == 2


def test_facts_and_events_cannot_be_edited_or_removed_directly(owner, client):
    fact = owner.locks("We use PostgreSQL")
    for path in (
        f"fact/{fact.pk}/change",
        f"fact/{fact.pk}/delete",
        f"event/{Event.objects.get().pk}/delete",
        "fact/add",
    ):
        assert client.post(f"/admin/ledger/{path}/", {"content": "x", "post": "yes"}).status_code == 403


def test_erasing_asks_first_and_leaves_no_text_in_the_admins_log(owner, client):
    fact = owner.remembers("The cache is Redis").fact
    assert "can't be undone" in act(client, "fact", "erase", fact).text
    assert Fact.objects.get().content
    act(client, "fact", "erase", fact, sure="Erase")
    assert Fact.objects.get().content == ""
    assert not LogEntry.objects.filter(object_repr__contains="Redis").exists()


def test_an_admin_can_revoke_anyones_token_but_not_rule_on_their_facts(owner, client):
    other = Account()
    fact = other.locks("We use PostgreSQL")
    assert other.api.get("/api/v1/lens").status_code == 200
    assert "PostgreSQL" not in act(client, "fact", "delete", fact).text
    assert "PostgreSQL" in other.lens()
    act(client, "token", "revoke", Token.objects.get())
    assert other.api.get("/api/v1/lens").status_code == 401


def test_an_account_made_in_the_admin_has_a_global_scope(owner, client):
    password = "a long enough phrase"
    client.post("/admin/auth/user/add/", {"username": "new", "password1": password, "password2": password})
    assert Client().login(username="new", password=password, request=client.get("/admin/").wsgi_request)
    assert type(owner.user).objects.get(username="new").owned_scopes.get().is_global
