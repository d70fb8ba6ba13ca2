"""A pitfall's error text on each path into and out of the ledger."""

import json

import pytest

from ledger.actions import erasure, person
from ledger.models import Fact
from tests.support.ledger import fake_token
from tests.web.support import Visitor

ERROR = "sqlite3.OperationalError: database is locked"
PITFALL = "Parallel tests fail unless each worker has its own database file"


def test_remember_and_checkpoint_store_it_without_colours(flaremo):
    fact = flaremo.json("remember", PITFALL, "--error", f"\x1b[31m{ERROR}\x1b[0m")["fact"]
    [item] = flaremo.json("checkpoint", "Done", "--item", "Pango is missing", "--error", "no libpango")["items"]

    assert fact["error_text"] == ERROR
    assert item["fact"]["error_text"] == "no libpango"


def test_an_error_that_is_too_general_too_long_or_secret_is_refused(flaremo, owner):
    assert "any failure may print" in flaremo("remember", PITFALL, "--error", "exit code 1", exits=1).stderr
    assert "limit is 1,000" in flaremo("remember", PITFALL, "--error", "locked " * 200, exits=1).stderr
    reply = owner.post("/api/v1/facts", {"content": PITFALL, "error_text": f"bad token {fake_token()}"})
    assert reply.json()["error"]["code"] == "credential"


def test_the_facts_page_shows_it_and_its_editor_changes_it(owner):
    fact, web = owner.remembers(PITFALL, error_text=f"<b>{ERROR}").fact, Visitor(owner)
    assert f"&lt;b&gt;{ERROR}" in web.get(f"/memory/{fact.pk}").text

    web.post(f"/memory/{fact.pk}/revise", {"error_text": "database is locked"})

    assert Fact.objects.get(supersedes=fact).error_text == "database is locked"


def test_mcp_takes_it(owner):
    call = {"name": "memory_remember", "arguments": {"content": PITFALL, "error_text": ERROR}}

    owner.post("/memory/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})

    assert Fact.objects.get(user=owner.user).error_text == ERROR


def test_it_follows_an_edit_and_an_export_and_goes_with_erasure(owner):
    first = owner.remembers(PITFALL, error_text=ERROR).fact

    [second] = person.revise(owner.person, first.pk, content="Give each test worker a database").facts
    rows = map(json.loads, b"".join(owner.api.get("/api/v1/export").streaming_content).splitlines())

    assert [row["error_text"] for row in rows if row["record"] == "fact"] == [ERROR, ERROR]
    erasure.erase(owner.person, [second.pk])
    assert Fact.objects.get(pk=second.pk).error_text == ""


@pytest.mark.parametrize("again", [(), ("--key", "tests.database")])
@pytest.mark.parametrize("statement", [PITFALL, "Never share a database file between workers"])
def test_a_second_error_leaves_the_first_and_says_so(flaremo, owner, statement, again):
    flaremo("remember", statement, "--error", ERROR)

    said = flaremo("remember", statement, "--error", "too many connections for role test", *again).stdout

    assert "error text was not stored" in said
    assert Fact.objects.exclude(state="superseded").get(user=owner.user).error_text == ERROR


@pytest.mark.parametrize(("first", "second"), [(ERROR, "database is locked"), ("database is locked", ERROR)])
def test_of_two_quotations_of_one_error_the_shorter_stays(flaremo, first, second):
    flaremo("remember", PITFALL, "--error", first)

    receipt = flaremo.json("remember", PITFALL, "--error", second)

    assert receipt["fact"]["error_text"] == "database is locked"
    assert receipt["message"] == ""
