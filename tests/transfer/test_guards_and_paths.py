"""Guards and paths in exported and imported files."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from ledger.errors import Invalid
from ledger.transfer import rules
from ledger.transfer.models import Upload
from tests.guards.test_language import SENTENCES
from tests.ledger.test_guarded_rules import FORCE, MIRROR, acting, proposal, write
from tests.support.ledger import Account
from tests.transfer.helpers import dump, facts_of, here, lines, load, remarks


def test_guards_that_an_agent_proposed_still_wait_after_an_import(account):
    rule = account.locks("Never force-push", "git.force", guards=(FORCE,))
    proposal(write(account, "/api/v1/guards", key="git.force", guards=[MIRROR]))
    proposal(write(account, content="Mirrors are made by CI", guards=[MIRROR], paths=["ci/**"]))
    other = Account()

    load(other, dump(account))

    assert acting(other) == [(rule.content, [FORCE])]
    for waiting in facts_of(other).filter(state="pending"):
        other.accepts(waiting)
    assert sorted(acting(other)) == [("Mirrors are made by CI", [MIRROR]), (rule.content, [MIRROR, FORCE])]
    assert facts_of(other).get(content="Mirrors are made by CI").paths == ["ci/**"]


def test_a_file_cannot_give_an_agents_fact_a_guard(account):
    account.remembers("Pushes are plain")
    rows = [json.loads(line) for line in dump(account).splitlines()]
    forged = lines(*(row | {"guards": [FORCE]} if row["record"] == "fact" else row for row in rows))

    with pytest.raises(Invalid, match="Only a locked or confirmed fact"):
        load(Account(), forged)
    with pytest.raises(Invalid, match="Only a locked or confirmed fact"):
        load(account, lines(here("Never force-push", level="observed", guards=[FORCE])))
    assert acting(account) == []


@pytest.mark.parametrize("guards", [[FORCE], FORCE, FORCE["command"]])
def test_a_typed_line_guards_its_rule_and_a_later_file_adds_to_it(account, guards):
    for _twice in range(2):
        load(account, lines(here("Never force-push", level="locked", guards=guards)))
    assert acting(account) == [("Never force-push", [FORCE])]

    load(account, lines(here("Never force-push", level="locked", guards=[FORCE, MIRROR])))
    assert acting(account) == [("Never force-push", [FORCE, MIRROR])]


@pytest.mark.parametrize("key", ["", "git.force"])
def test_a_guard_typed_for_a_rule_with_a_lock_or_key_that_the_line_lacks_waits_for_a_verdict(account, key):
    account.locks("Never force-push", key)

    assert "conflict" in remarks(load(account, lines(here("Never force-push", guards=[FORCE]))))
    account.accepts(facts_of(account).get(state="pending"))

    rule = facts_of(account).get(state="active")
    assert (rule.level, rule.key, rule.guards) == ("locked", key, [FORCE])


@pytest.mark.parametrize("guards", [[{"command": "*"}], 7, [[FORCE]], [{"comand": "git push"}]])
def test_a_bad_guard_names_its_line(account, guards):
    with pytest.raises(Invalid, match="ine 2"):
        load(account, lines(here("Logs rotate"), here("Never force-push", guards=guards)))


def test_a_token_cannot_import_a_guard(account):
    account.locks("Never force-push", guards=(FORCE,))
    exported, other = dump(account), Account()

    reply = other.api.post(reverse("review:import"), {"file": SimpleUploadedFile("ledger.jsonl", exported)})

    assert reply.status_code == 401
    assert not Upload.objects.exists()
    assert not facts_of(other).exists()


def test_the_markdown_says_where_a_rule_applies(account):
    account.locks("Use named exports", paths=("web/**", "*.tsx"))
    assert "- Use named exports (in `web/**`, `*.tsx`)\n" in rules.markdown(account.person, account.view())


def test_every_kind_of_guard_comes_in_from_a_tables_cell_and_survives_an_export(account):
    guards = [{"action": "deny"} | guard for guard, _, _ in SENTENCES]
    cell = json.dumps(guards).replace('"', '""')
    other = Account()

    load(account, f'content,guards\nKeep the house rules,"{cell}"\n'.encode())
    load(other, dump(account))

    assert facts_of(other).get().guards == guards
