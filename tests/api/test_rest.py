from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from ledger.actions import accounts
from ledger.models import Fact, Profile, Token
from tests.support.ledger import PROJECT, Account, bulk_facts, fake_token

FACT_FIELDS = {"id", "content", "key", "level", "state", "project", "tags", "agent", "valid_from", "valid_to"}


def write(account, content, **fields):
    return account.post("/api/v1/facts", {"content": content, "project": PROJECT, **fields})


def read(account, route, **query):
    return account.api.get(f"/api/v1/{route}", {"project": PROJECT, **query})


def failure(response):
    return response.status_code, response.json()["error"]["code"]


def with_token(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


def test_a_fact_is_written_listed_recalled_and_shown_with_its_history(account):
    old = write(account, "The cache is Redis", key="cache").json()["fact"]
    evidence = ["https://example.com/adr/7", {"kind": "file", "ref": "a.py:1-2", "excerpt": "  CACHE = 'valkey'"}]
    reply = write(account, "The cache is Valkey", key="cache", tags=["infra"], evidence=evidence, agent="codex").json()
    fact = reply["fact"]
    assert (reply["outcome"], reply["reason"], fact["supersedes"], fact["agent"]) == (
        "superseded",
        None,
        old["id"],
        "codex",
    )
    assert FACT_FIELDS | {"superseded_by", "evidence"} <= set(fact)
    assert read(account, "facts", tag="infra").json() == {"results": [fact], "next": None}
    assert [f["id"] for f in read(account, "facts", state="superseded").json()["results"]] == [old["id"]]
    assert [f["id"] for f in read(account, f"facts/{old['id']}").json()["history"]] == [old["id"], fact["id"]]
    [hit] = read(account, "recall", q="valkey").json()["results"]
    assert {(piece["kind"], piece["role"]) for piece in hit["evidence"]} == {("url", "data"), ("file", "data")}


def test_a_token_cannot_ask_for_a_human_level(account):
    fact = write(account, "The cache is Redis", level="locked", state="active", verification="locked").json()["fact"]
    assert fact["level"] == "observed"
    for method in (account.api.put, account.api.patch, account.api.delete):
        assert method(f"/api/v1/facts/{fact['id']}").status_code == 405


def test_omitting_the_project_means_global_and_a_remotes_password_is_dropped(account):
    assert account.post("/api/v1/facts", {"content": "Replies are short"}).json()["fact"]["project"] is None
    remote = f"https://bot:{fake_token()}@example.com/acme/shop.git"
    assert write(account, "The cache is Redis", project=remote).json()["fact"]["project"] == PROJECT


@pytest.mark.parametrize("field", ["content", "key", "agent", "branch", "observed_at", "unheard_of"])
def test_a_credential_is_422_and_is_not_echoed(account, field):
    secret = fake_token()
    response = write(account, **{"content": "The cache is Redis", field: secret})
    assert failure(response) == (422, "credential")
    assert secret not in response.text


@pytest.mark.parametrize("field", ["content", "key", "agent", "branch", "observed_at"])
def test_a_large_body_gets_no_credential_in_either(account, field):
    secret = fake_token()
    response = write(account, **{"content": "The cache is Redis", "padding": "x" * 100_000, field: secret})
    assert failure(response) == (422, "credential")
    assert secret not in response.text


def test_pages_cover_facts_that_share_a_timestamp(account):
    bulk_facts(account, [f"Fact {n}" for n in range(25)])
    page, seen = read(account, "facts", limit=10).json(), []
    while page["next"]:
        seen += page["results"]
        page = account.api.get(page["next"]).json()
    assert len({fact["id"] for fact in seen + page["results"]}) == 25


def test_a_bare_date_ends_in_the_callers_zone(account):
    write(account, "The cache is Redis")
    # At any instant one of these zones is already a day ahead of the other.
    day = (timezone.now() - timedelta(hours=12)).date().isoformat()
    assert len(read(account, "recall", q="cache", as_of=day, tz="Etc/GMT+12").json()["results"]) == 1
    Profile.objects.update(time_zone="Etc/GMT-14")
    assert read(account, "recall", q="cache", as_of=day).json()["results"] == []
    assert "ambiguous" in read(account, "recall", q="cache", as_of="01/02/2026").json()["error"]["message"]


def test_an_unknown_scope_warns_and_an_ambiguous_one_fails(account):
    write(account, "The cache is Redis")
    reply = read(account, "recall", q="cache", from_scope="blog").json()
    assert len(reply["results"]) == 1
    assert [notice["code"] for notice in reply["warnings"]] == ["unknown_scope"]
    account.scope("example.com/a/blog"), account.scope("example.com/b/blog")
    assert failure(read(account, "recall", q="cache", from_scope="blog")) == (400, "ambiguous_scope")


def test_no_route_shows_another_accounts_data(account):
    fact = write(account, "The cache is Redis", key="cache", evidence=[{"kind": "file", "ref": "a.py"}]).json()["fact"]
    stranger = Account()
    for route in ("facts", f"facts/{fact['id']}", "recall", "lens", "history", "snapshot", "evidence", "status"):
        text = read(stranger, route, q="cache", key="cache", from_scope=PROJECT).text
        assert "Redis" not in text
        assert fact["id"] not in text
    assert failure(stranger.post("/api/v1/forget", {"id": fact["id"]})) == (404, "not_found")
    assert write(stranger, "The cache is Valkey", key="cache").json()["outcome"] == "created"


def test_missing_unknown_revoked_and_expired_tokens_and_sessions_get_401(account):
    browser = Client()
    browser.force_login(account.user)
    revoked, revoked_secret = accounts.issue_token(account.person, "old")
    accounts.revoke_token(account.person, revoked.pk)
    expired = accounts.issue_token(account.person, "brief", expires_at=timezone.now() - timedelta(days=1))[1]
    for client in (browser, with_token("flaremo_pat_nope"), with_token(revoked_secret), with_token(expired)):
        assert failure(client.get("/api/v1/lens")) == (401, "unauthenticated")
    account.user.is_active = False
    account.user.save()
    assert read(account, "lens").status_code == 401


def test_read_only_and_limited_tokens_are_held_to_their_limits(account):
    reader = with_token(accounts.issue_token(account.person, "reader", read_only=True)[1])
    assert reader.get("/api/v1/lens").status_code == 200
    assert failure(reader.post("/api/v1/facts", {"content": "x"}, "application/json")) == (403, "forbidden")
    limited = with_token(accounts.issue_token(account.person, "shop", projects=[account.scope()])[1])
    assert limited.get("/api/v1/lens", {"project": PROJECT}).status_code == 200
    assert failure(limited.get("/api/v1/lens", {"project": "other"})) == (403, "forbidden")


def test_a_token_is_stored_hashed_and_its_use_is_noted(account):
    read(account, "status")
    row = Token.objects.values().get()
    assert account.token not in str(row)
    assert row["last_used_at"]


def test_a_write_meant_for_another_account_is_refused(account):
    theirs = read(Account(), "status")["X-FlareMo-Account"]
    response = account.post("/api/v1/facts", {"content": "The cache is Redis"}, **{"X-FlareMo-Account": theirs})
    assert failure(response) == (409, "wrong_account")
    assert not Fact.objects.exists()


def test_past_the_rate_limit_a_token_is_told_when_to_retry(account, settings):
    settings.RATE_LIMIT = 2
    responses = [read(account, "lens") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 0 < int(responses[2]["Retry-After"]) <= 60
    assert read(Account(), "lens").status_code == 200


def test_api_routes_never_redirect(account):
    assert read(account, "lens/").status_code == 200
    assert failure(read(account, "nothing")) == (404, "not_found")


def test_a_device_gets_its_token_once_and_only_after_approval(account, client):
    def collect():
        return client.post("/api/v1/device/token", {"device_code": asked["device_code"]}, "application/json").json()

    asked = client.post("/api/v1/device", {"name": "laptop"}, "application/json").json()
    assert collect() == {"status": "pending", "token": None}
    accounts.answer_login(account.person, asked["user_code"].lower(), approve=True)
    assert with_token(collect()["token"]).get("/api/v1/status").json()["account"]["name"] == account.username
    assert collect() == {"status": "expired", "token": None}


def test_issue_token_prints_a_working_token_last(account, capsys):
    call_command("issue_token", account.username, "--read-only")
    assert with_token(capsys.readouterr().out.split()[-1]).get("/api/v1/status").json()["token"]["read_only"]


def test_issue_token_sets_a_last_day_and_refuses_one_that_is_past(account):
    call_command("issue_token", account.username, "--name=short", "--days=2")
    left = account.user.tokens.get(name="short").expires_at - timezone.now()
    assert timedelta(days=1, hours=23) < left <= timedelta(days=2)
    with pytest.raises(CommandError, match="between 1 and"):
        call_command("issue_token", account.username, "--days=0")


def test_the_schema_is_valid_and_its_page_loads_nothing_from_elsewhere(db, client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert {"/healthz", "/api/v1/facts", "/api/v1/recall"} <= set(client.get("/api/schema").json()["paths"])
    page = client.get("/api/docs").text
    assert "swagger-ui-bundle.js" in page
    assert "//" not in page
