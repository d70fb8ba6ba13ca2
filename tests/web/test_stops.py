"""Pausing a rule, calling a stop wrong, the team's machines, and changes made from the server's shell."""

import io
import json
import re

import pytest
from django.core.management import call_command

from ledger.actions import accounts, firings, machines, person, restoring
from ledger.models import Fact, Firing, Token
from tests.support.ledger import PROJECT, Account
from tests.web.support import Visitor, teammate, words

FORCE = {"command": "git push --force", "action": "deny"}
ONLY_NEW = {"edit": "db/**", "change": "modify", "action": "deny"}


@pytest.fixture
def rule(account):
    return account.locks("Never force-push", "git.force", guards=(FORCE,))


def acting(account, **headers):
    rules = account.api.get("/api/v1/guards", {"project": PROJECT}, headers=headers).json()["rules"]
    return [guard for rule in rules for guard in rule["guards"]]


def test_a_pause_is_for_ones_own_agents_and_can_be_ended(web, account, rule):
    other = teammate(account, "maintainer")

    web.send(f"/memory/{rule.pk}/guards/pause")

    assert (acting(account), acting(other)) == ([], [FORCE])
    assert "Paused for your agents until" in web.read(f"/memory/{rule.pk}")
    assert "Paused for your agents until" in web.read("/guards/in-force")
    assert "Paused" not in Visitor(other).read("/guards/in-force")
    assert "go ahead" in web.send(f"/memory/{rule.pk}/guards/try", call="git push --force").text
    assert "Guards paused for an hour" in Visitor(other).read(f"/memory/{rule.pk}")
    web.send(f"/memory/{rule.pk}/guards/pause", resume="1")
    assert acting(account) == [FORCE]


def test_a_pause_outlasts_a_change_of_guards_and_can_be_ended_from_an_older_page(web, account, rule):
    web.send(f"/memory/{rule.pk}/guards/pause")

    reply = web.send(f"/memory/{rule.pk}/guards", change="ask", number=0)

    assert acting(account) == []
    assert "Paused for your agents until" in words(reply)
    web.send(f"/memory/{rule.pk}/guards/pause", resume="1")
    assert acting(account) == [FORCE | {"action": "ask"}]


def test_a_pause_does_not_pass_to_a_rule_in_other_words(web, account, rule):
    web.send(f"/memory/{rule.pk}/guards/pause")

    person.revise(account.person, rule.pk, content="Never rewrite history", keep_guards=True)

    assert acting(account) == [FORCE]


def test_a_member_cant_pause_a_rule_but_can_call_their_own_stop_wrong(account, rule):
    member, bystander = teammate(account, "member"), teammate(account, "member")
    firings.record(member.agent, member.view(), rule.pk, guard=FORCE, action="deny", call="git push -f")
    address = f"/guards/stops/{Firing.objects.get(rule=rule).pk}"

    Visitor(member).send(f"/memory/{rule.pk}/guards/pause")
    Visitor(bystander).send(address, wrong="1")
    assert acting(member) == [FORCE]
    assert not Firing.objects.get(rule=rule).was_wrong

    Visitor(member).send(address, wrong="1")
    assert "Wrong stop" in Visitor(account).read(f"/memory/{rule.pk}")


def test_the_guards_page_lists_the_teams_machines_and_no_strangers(web, account, rule):
    member, stranger = teammate(account, "member"), Account()
    for each, name in ((member, "bo-laptop"), (stranger, "eve-desktop")):
        each.api.get("/api/v1/guards/all")
        Token.objects.filter(user=each.user).update(name=name)
    token = Token.objects.get(user=member.user)
    machines.note_harnesses(token.pk, "", "", "Claude Code, Codex")
    machines.note_harnesses(token.pk, "", "", "Codex")

    page = web.read("/guards")

    assert re.search(r"bo-laptop \S+ Codex Hooks removed · Claude Code Fetched the guards", page)
    assert "eve-desktop" not in page


def report(account, machine, harnesses):
    account.post("/api/v1/installs", {"machine": machine, "name": f"{machine}-host", "harnesses": harnesses})


def test_one_machine_does_not_hide_the_removed_hooks_of_another_with_the_same_token(web, account):
    report(account, "desk", "Codex")
    report(account, "desk", "")
    report(account, "lap", "Codex")
    account.api.get("/api/v1/guards/all", {"machine": "lap"})

    page = web.read("/guards")

    assert "desk-host Hooks removed · Codex Has never fetched" in page
    assert "lap-host Codex Fetched the guards" in page


def test_a_machine_stays_one_through_an_upgrade_and_a_new_log_in(web, account):
    acting(account, **{"User-Agent": "flaremo/0.2.0"})
    report(account, "lap", "Codex")
    accounts.revoke_tokens(Token.objects.filter(user=account.user))
    token, _ = accounts.issue_token(account.person, "second")

    machines.note_fetch(token.pk, "lap", by_old_cli=False)

    assert re.search(r"Machines second Codex Fetched the guards [\w ]+ FlareMo guards itself", web.read("/guards"))


def test_short_lived_machines_do_not_pile_up(account):
    token, _ = accounts.issue_token(account.person, "containers")

    for number in range(machines.MAX_FOR_A_TOKEN + 2):
        machines.note_fetch(token.pk, str(number), by_old_cli=False)

    assert {machine.key for machine in token.machines.all()} == set(map(str, range(2, machines.MAX_FOR_A_TOKEN + 2)))


def test_release_0_2_gets_only_the_guards_that_it_reads_rightly(web, account):
    account.locks("Keep history and migrations", guards=(FORCE, ONLY_NEW))

    assert acting(account, **{"User-Agent": "flaremo/0.2.0"}) == [FORCE]
    assert acting(account) == [FORCE, ONLY_NEW]
    assert "Too old for some guards" in web.read("/guards")


def test_every_projects_guards_are_sent_again_only_when_they_change(web, account, rule):
    def fetch(since=""):
        return account.api.get("/api/v1/guards/all", {"since": since}).json()

    first = fetch()
    account.remembers("The cart is in src/cart")
    assert [one["keys"] for one in first["guards"]["projects"]] == [[PROJECT]]
    assert fetch(first["revision"])["guards"] is None

    web.send("/guards/self", off="1")

    assert fetch(first["revision"])["guards"]["self_guard"] is False


@pytest.fixture
def paused_from_shell(account, rule, tmp_path):
    """The address of the answer to an import that pauses the rule's guard."""
    line = {"project": PROJECT, "key": rule.key, "content": rule.content, "level": "locked"}
    (tmp_path / "rules.jsonl").write_text(json.dumps(line | {"guards": [FORCE | {"paused": True}]}))
    call_command("import_ledger", account.user.username, tmp_path / "rules.jsonl", stdout=io.StringIO())
    return re.search(r"/review/shell/[\w-]+", Visitor(account).get("/review").text)[0]


def test_a_change_from_the_shell_is_recorded_as_that_and_can_be_undone(web, account, paused_from_shell):
    now = Fact.objects.get(scope=account.scope(), state="active")
    assert acting(account) == []
    assert "The server's shell, as" in web.read(f"/memory/{now.pk}")
    assert "(paused)" in web.read("/review")
    assert "Superseded" in web.read("/review")
    assert "WrittenNow: In force" in web.read("/review")
    assert "All clear" not in web.read("/review")
    assert web.get("/").url == "/review"

    web.send(paused_from_shell, undo="1")

    assert acting(account) == [FORCE]
    assert "server's shell" not in web.read("/review")


def test_only_those_who_decide_can_keep_a_change_from_the_shell(web, account, paused_from_shell):
    Visitor(teammate(account, "member")).send(paused_from_shell)
    assert "server's shell" in web.read("/review")

    web.send(paused_from_shell)

    assert "server's shell" not in web.read("/review")
    assert acting(account) == []


def test_a_restore_is_shown_once_to_each_person_and_is_recorded_as_the_shells(web, account, rule):
    other = Visitor(teammate(account, "maintainer"))

    restoring.resume()

    assert web.read("/review").count("restored from a backup") == 1
    assert other.read("/review").count("restored from a backup") == 1
    assert account.scope().events.latest("pk").detail["shell"]
    web.send(re.search(r"/review/shell/[\w-]+", web.get("/review").text)[0])
    assert "All clear" in web.read("/review")
