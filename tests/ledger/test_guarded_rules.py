"""Only a person puts a guard in force, and it follows its rule."""

import pytest
from django.db import IntegrityError

from ledger.actions import erasure, person, undo, verdicts
from ledger.actions.importing import bundles
from ledger.errors import Stale
from ledger.models import Fact, Firing
from ledger.transfer.formats import files
from tests.ledger.test_guards import execute
from tests.support.ledger import PROJECT, Account, fake_token

FORCE = {"command": "git push --force|-f", "action": "deny"}
MIRROR = {"command": "git push --mirror", "action": "deny"}


def acting(account, project=PROJECT):
    rules = account.api.get("/api/v1/guards", {"project": project}).json()["rules"]
    return [(rule["content"], rule["guards"]) for rule in rules]


def write(account, path="/api/v1/facts", **body):
    return account.post(path, {"project": PROJECT, **body})


def proposal(reply):
    assert reply.json()["outcome"] == "proposed", reply.json()
    return Fact.objects.get(pk=reply.json()["fact"]["id"])


def fire(account, rule, call, key="one"):
    body = {"project": PROJECT, "rule": str(rule.pk), "guard": FORCE, "action": "deny", "call": call}
    return account.post("/api/v1/guards/firings", body, **{"Idempotency-Key": key}).json()["recorded"]


def test_a_statement_with_a_guard_waits_for_one_verdict(account):
    account.remembers("Pushes are plain")
    waiting = proposal(write(account, content="Pushes are plain", guards=[{"command": FORCE["command"]}]))
    assert acting(account) == []

    account.accepts(waiting)

    assert acting(account) == [("Pushes are plain", [FORCE])]
    assert account.lens().count("Pushes are plain") == 1


@pytest.mark.parametrize("route", ["/api/v1/guards", "/api/v1/facts"])
def test_a_guard_for_a_standing_rule_is_a_request_that_keeps_its_lock_and_follows_an_edit(account, route):
    rule = account.locks("Never force-push", "git.force", guards=(FORCE,))
    request = proposal(write(account, route, key="git.force", content=rule.content, guards=[MIRROR]))
    assert acting(account) == [("Never force-push", [FORCE])]

    person.revise(account.person, rule.pk, content="Never rewrite pushed history", keep_guards=True)
    done = account.accepts(request)

    assert acting(account) == [("Never rewrite pushed history", [MIRROR, FORCE])]
    assert (done.facts[0].level, done.facts[0].key) == ("locked", "git.force")
    undo.undo(account.person, [done.change])
    assert acting(account) == [("Never rewrite pushed history", [FORCE])]


def test_a_card_does_not_gain_a_guard_while_the_person_reads_it(account):
    first = proposal(write(account, content="Never force-push", guards=[FORCE]))
    seen = account.card(first).seen
    second = proposal(write(account, content="Never force-push", guards=[MIRROR]))

    with pytest.raises(Stale):
        verdicts.accept(account.person, first.pk, seen=seen)
    account.accepts(second)
    assert acting(account) == [("Never force-push", [MIRROR, FORCE])]


@pytest.mark.parametrize("weaker", [[], [FORCE | {"action": "remind"}], [FORCE | {"paused": True}]])
def test_a_guard_that_is_kept_is_not_weakened_by_the_proposal_s_own(account, weaker):
    account.locks("Never force-push", "git.force", guards=(FORCE,))
    account.accepts(
        proposal(write(account, content="Avoid force-pushes", key="git.force", guards=weaker)), keep_guards=True
    )
    assert acting(account) == [("Avoid force-pushes", [FORCE])]


def test_a_person_softens_pauses_and_removes_a_guard(account):
    rule = account.locks("Never force-push", guards=(FORCE,))
    for guards, expected in (
        ([FORCE | {"action": "ask"}], [("Never force-push", [FORCE | {"action": "ask"}])]),
        ([FORCE | {"paused": True}], []),
        ([], []),
    ):
        [rule] = person.revise(account.person, rule.pk, guards=guards).facts
        assert acting(account) == expected
        assert rule.guards == guards


def test_a_rejected_guard_is_not_asked_for_again(account):
    rule = account.locks("Never force-push")
    request = proposal(write(account, "/api/v1/guards", id=rule.short_id, guards=[FORCE]))
    verdicts.reject(account.person, [request.pk], note="Fine on my own branches")

    again = write(account, "/api/v1/guards", id=rule.short_id, guards=[FORCE])

    assert again.status_code == 422
    assert "my own branches" in again.json()["error"]["message"]
    assert write(account, content="Never force-push").json()["outcome"] == "duplicate"


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE ledger_fact SET guards = '[]' WHERE level = 'locked'",
        "UPDATE ledger_fact SET guards = '[]' WHERE level = 'inferred'",
        """UPDATE ledger_fact SET guards = '[{"command": "ls"}]' WHERE level = 'observed'""",
        "UPDATE ledger_fact SET level = 'observed', state = 'active', valid_from = now() WHERE level = 'inferred'",
    ],
)
def test_the_database_lets_no_token_add_or_remove_a_guard(account, sql):
    account.locks("Never force-push", guards=(FORCE,))
    account.remembers("Never mirror", guards=(MIRROR,))
    account.remembers("The cache is Redis")
    with pytest.raises(IntegrityError):
        execute(sql)


@pytest.mark.parametrize(
    "guard", [{"command": "*"}, {"edit": "**"}, {"command": "ls", "action": "allow"}, {}, {"command": "npm, yarn"}]
)
def test_a_bad_guard_is_refused_and_nothing_is_stored(account, guard):
    reply = write(account, content="Never do that", guards=[guard])
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "bad_guard")
    assert not Fact.objects.exists()


def test_a_project_s_exception_lifts_a_global_rule_s_guards_there_only(account):
    account.locks("Never force-push", "git.force", project="", guards=(FORCE,))
    account.accepts(account.remembers("Force-pushes are fine here", "git.force").fact, project_only=True)
    assert acting(account) == []
    assert acting(account, "example.com/acme/other") == [("Never force-push", [FORCE])]


def test_guards_and_paths_survive_export_and_import(account):
    account.locks("Never force-push", guards=(FORCE, MIRROR | {"paused": True}), paths=("src/**",))
    exported = account.api.get("/api/v1/export").getvalue()
    other = Account()
    other.locks("Never force-push")

    bundles.run(other.person, files.read(exported))

    assert acting(other) == [("Never force-push", [FORCE])]
    assert "(in src/**)" in other.lens()
    assert other.lens().count("Never force-push") == 1


def test_a_firing_is_recorded_once_masked_and_goes_with_its_rule(account):
    rule, secret = account.locks("Never force-push", guards=(FORCE,)), fake_token()
    assert all(fire(account, rule, f"GH_TOKEN={secret} git push -f") for _ in range(2))
    assert not fire(Account(), rule, "git push -f")
    [firing] = Firing.objects.all()
    assert secret not in firing.call
    assert firing.call.endswith("git push -f")

    erasure.erase(account.person, [rule.pk])

    assert not Firing.objects.exists()
    assert not fire(account, rule, "git push -f", key="two")
    assert Fact.objects.get().guards == []


def test_a_rule_s_wording_gives_suggestions_and_a_plain_fact_none(account):
    def suggested(content):
        return account.api.get("/api/v1/guards/suggest", {"content": content}).json()["guards"]

    assert [guard["command"] for guard in suggested("Never run `terraform destroy`")] == ["terraform destroy"]
    assert suggested("The cache is Redis") == []
