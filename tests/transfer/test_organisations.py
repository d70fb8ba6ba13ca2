"""Organisations in files that come in and go out."""

import json

import pytest

from ledger.actions import organisations, shared_rules, teams
from ledger.actions.importing.report import BadFile
from ledger.claims import Claim
from ledger.transfer import rules
from tests.support.ledger import ORGANISATION, PROJECT, Account
from tests.transfer.helpers import dump, lines, load

BLOG, SECRET = "example.com/acme/blog", "example.com/acme/secret"


def test_a_prefix_in_an_import_is_the_organisation(account):
    guards = [{"command": "git push --force"}]

    load(account, lines({"content": "Never force-push", "level": "locked", "project": ORGANISATION, "guards": guards}))

    [rule] = account.api.get("/api/v1/guards", {"project": BLOG}).json()["rules"]
    assert rule["content"] == "Never force-push"
    assert "Never force-push" in rules.markdown(account.person, account.view(BLOG))


@pytest.mark.parametrize("key", ["*", "example.com/acme/**", "example.com/acme/web-*", "example.com/*/shop"])
def test_any_other_pattern_is_refused(account, key):
    with pytest.raises(BadFile, match="start of its repositories"):
        load(account, lines({"content": "Never force-push", "project": key}))

    reply = account.post("/api/v1/facts", {"content": "Builds take an hour", "project": key})
    assert "start of its repositories" in reply.json()["error"]["message"]


def test_an_export_keeps_its_projects_and_exceptions_and_what_was_kept_out(account):
    account.confirms("The launch is in May", project=SECRET)
    organisations.create(account.person, ORGANISATION, [account.scope()])
    rule = account.locks("We use Postgres", "db", ORGANISATION)
    shared_rules.grant_exception(account.person, rule.pk, account.scope(), Claim("We use MySQL"))

    load(other := Account(), dump(account))

    assert [project.key for project in other.scope(ORGANISATION).projects.all()] == [PROJECT]
    assert other.in_force() == ["We use MySQL"]
    assert other.in_force(SECRET) == ["The launch is in May", "We use Postgres"]


def test_a_file_cannot_grant_an_exception_or_add_a_rule_for_a_member(account):
    acme = organisations.create(account.person, ORGANISATION, [account.scope()])
    account.locks("We use Postgres", "db", ORGANISATION)
    lead = account.admits(acme)
    teams.set_role(account.person, account.scope(), lead.user, "maintainer")
    *rows, end = map(json.loads, dump(lead).splitlines())
    rule = next(row for row in rows if row["record"] == "fact")
    forged = rule | {"id": "1" * 32, "project": PROJECT, "content": "We use MySQL", "overrides": [rule["id"]]}

    for data in (lines(*rows, forged, end), lines({"content": "We use tabs", "project": ORGANISATION})):
        with pytest.raises(BadFile, match="maintainers"):
            load(lead, data)
    assert lead.in_force() == ["We use Postgres"]


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        *(
            (short, PROJECT)
            for short in ("Shop", "acme/shop", "https://example.com/acme", f"https://{PROJECT}/tree/main")
        ),
        ("global", "leave the project empty"),
    ],
)
def test_a_project_that_is_almost_a_known_one_is_refused_by_line(account, typed, advice):
    account.scope()

    with pytest.raises(BadFile, match=advice) as refused:
        load(account, f"content,project\nUse tabs,{BLOG}\nNever force-push,{typed}\n".encode())

    assert refused.value.line == 3


def test_a_cell_that_says_it_has_no_value_is_empty(account):
    load(account, "content,key,guards,paths\nUse tabs,N/A,-,无\nNever force-push,N/A,none,/\n".encode())

    assert list(account.scope("").facts.values_list("state", "key", "guards", "paths")) == [("active", "", [], [])] * 2


def test_a_guards_column_of_yes_and_no_is_refused(account):
    with pytest.raises(BadFile, match="is no command"):
        load(account, b"rule,guards\nNever force-push,Yes\n")
