"""A pitfall's error text on each path into and out of the ledger."""

import json

from ledger.actions import erasure, person
from ledger.models import Fact
from tests.support.ledger import fake_token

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


def test_it_follows_an_edit_and_an_export_and_goes_with_erasure(owner):
    first = owner.remembers(PITFALL, error_text=ERROR).fact

    [second] = person.revise(owner.person, first.pk, content="Give each test worker a database").facts
    rows = map(json.loads, b"".join(owner.api.get("/api/v1/export").streaming_content).splitlines())

    assert [row["error_text"] for row in rows if row["record"] == "fact"] == [ERROR, ERROR]
    erasure.erase(owner.person, [second.pk])
    assert Fact.objects.get(pk=second.pk).error_text == ""
