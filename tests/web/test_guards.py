import re

import pytest

from ledger.actions import agent, firings, person
from ledger.claims import Claim
from ledger.models import Fact
from ledger.scopes.access import ProjectRef
from tests.support.ledger import PROJECT, fake_token
from tests.web.support import Visitor, batch_of, ids, teammate, words

FORCE = {"command": "git push --force", "action": "deny"}
MIRROR = {"command": "git push --mirror", "action": "deny"}


def acting(account):
    rules = account.api.get("/api/v1/guards", {"project": PROJECT}).json()["rules"]
    return [guard for rule in rules for guard in rule["guards"]]


def in_force(account):
    return Fact.objects.get(scope=account.scope(), state="active")


def change(web, rule, change, **fields):
    return web.send(f"/memory/{rule.pk}/guards", change=change, **fields)


def ask_for(account, rule, guard):
    return agent.propose_guards(account.agent, ProjectRef.of(PROJECT), [guard], reference=str(rule.pk)).fact


def test_a_card_says_what_its_guard_does_and_one_verdict_puts_it_in_force(account, web):
    proposal = account.remembers("Never force-push", guards=(FORCE,)).fact

    assert "Stops the agent from running git push --force." in web.read("/review")
    assert "阻止 Agent 运行 git push --force。" in Visitor(account, headers={"Accept-Language": "zh"}).read("/review")
    assert "The guard is in force" in words(web.decide(proposal, "accept"))
    assert acting(account) == [FORCE]


def test_a_batch_and_a_replacement_show_the_guards_that_accepting_brings(account, web):
    batch_of(account, Claim("Never mirror", guards=(MIRROR,)), "Perhaps tabs")
    account.locks("Pushes are plain", "push", guards=(FORCE,))
    account.remembers("Pushes are signed", "push")

    page = web.read("/review")

    assert re.search("git push --force.*Keep its guards.*A batch of 2.*git push --mirror", page)


def test_a_request_for_a_guard_shows_the_rule_as_it_stands(account, web):
    rule = account.locks("Never force-push", guards=(FORCE,))
    request = ask_for(account, rule, MIRROR)
    person.revise(account.person, rule.pk, content="Never rewrite pushed history", keep_guards=True)

    page = web.read("/review")

    assert re.search(
        "Asks to guard a rule.*Never rewrite pushed history.*--mirror.*already.*--force.*Accepting adds", page
    )
    assert not re.search("retires|Keep both|Accept and lock", page)
    assert "replaces" not in words(web.decide(request, "accept"))
    assert acting(account) == [MIRROR, FORCE]


def test_a_request_for_a_deleted_rule_cannot_be_accepted(account, web):
    rule = account.locks("Never force-push")
    ask_for(account, rule, FORCE)
    web.act("delete", rule)

    page = web.read("/review")

    assert "no longer in force" in page
    assert page.count("AcceptA") == 1


def test_a_trial_says_what_would_happen(account, web):
    guards = (
        {"command": "git commit", "branch": "main"},
        {"edit": "**/*.ts", "adds": "@ts-ignore", "action": "ask"},
        {"edit": "*.lock", "action": "remind"},
        FORCE | {"paused": True},
    )
    rule = account.locks("Take care", guards=guards)

    for fields, answer in [
        ({"call": "cd web && git commit -m x", "branch": "main"}, "It would be stopped. Stops .* on branch main."),
        ({"call": "git commit", "branch": "topic"}, "It would go ahead."),
        ({"call": "./web/a.ts", "added": "// @ts-ignore"}, "You would be asked. .*"),
        ({"call": "web/a.ts"}, "It would go ahead."),
        ({"call": "rm uv.lock"}, "The agent would be reminded. .*"),
        ({"call": "cat web/uv.lock"}, "It would go ahead."),
        ({"call": "git push -f"}, r"It would go ahead. .*\(paused\)."),
        ({"call": " "}, ""),
    ]:
        assert re.fullmatch(answer, words(web.send(f"/memory/{rule.pk}/guards/try", **fields))), fields
    without_script = web.post(f"/memory/{rule.pk}/guards/try", {"call": "uv.lock"}, follow=True)
    assert "The agent would be reminded." in words(without_script)


@pytest.mark.parametrize("way", ["lock", "add", "accept"])
def test_locking_a_rule_offers_its_suggested_guards(account, web, way):
    text = "Never run `git push --force`."
    if way == "lock":
        reply = web.act("lock", account.confirms(text))
    elif way == "add":
        reply = web.send("/memory/add", project=account.scope().pk, content=text, lock="1")
    else:
        reply = web.decide(account.remembers(text).fact, "lock")
    assert "Stops the agent from running `git push --force`." in words(reply)
    assert acting(account) == []

    web.send(re.search(r'action="(/memory/[^"]+/guards)"', reply.text)[1], change="suggested")

    assert acting(account) == [FORCE]
    assert in_force(account).level == "locked"


def test_one_page_lists_the_rules_that_could_be_guarded(account, web):
    confirmed, locked = account.confirms("不要修改 `dist/`"), account.confirms("Never force-push")
    guarded = account.locks("Never run `git push --mirror`", guards=(MIRROR,))
    account.locks("The port is 80.")
    assert "2 rules could be guarded" in words(web.act("lock", confirmed, locked))
    web.act("unlock", confirmed)

    assert web.listed("/guards") == ids(locked, confirmed)
    assert web.listed("/guards/in-force") == ids(guarded)
    assert web.listed("/guards", project=account.scope("").pk) == []
    change(web, locked, "suggested")
    assert web.listed("/guards") == ids(confirmed)


def test_a_guard_is_added_softened_paused_edited_and_removed(account, web):
    account.locks("Never rewrite pushed history", guards=(MIRROR,))
    asking = FORCE | {"action": "ask"}

    for step, fields, expected in [
        ("add", {"kind": "command", "pattern": "git push --force"}, [MIRROR, FORCE]),
        ("ask", {"number": 1}, [MIRROR, asking]),
        ("pause", {"number": 0}, [asking]),
        ("edit", {"number": 0, "kind": "edit", "pattern": "dist/"}, [asking]),
        ("resume", {"number": 0}, [{"edit": "dist/**", "action": "deny"}, asking]),
        ("remove", {"number": 0}, [asking]),
        ("remove", {"number": 0}, []),
    ]:
        reply = change(web, in_force(account), step, **fields)
        assert acting(account) == expected, step
    web.undo(reply)
    assert acting(account) == [asking]


def test_a_change_that_cannot_be_made_is_refused_with_the_reason(account, web):
    old = account.locks("Never force-push", guards=(MIRROR, FORCE))
    change(web, old, "remove", number=0)
    rule, member = in_force(account), Visitor(teammate(account, "member"))

    assert "has changed since" in words(change(web, old, "remove", number=0))
    assert "no such guard" in words(change(web, rule, "pause", number=1))
    assert "nearly every command" in words(change(web, rule, "add", pattern="*"))
    assert "credential" in words(change(web, rule, "add", pattern=f"curl {fake_token()}"))
    assert change(member, rule, "pause", number=0).status_code == 403
    assert "Pause" not in member.read(f"/memory/{rule.pk}")
    assert acting(account) == [FORCE]


def test_a_rule_shows_the_masked_calls_of_all_its_versions_in_projects_that_the_reader_is_in(account, web):
    rule, secret = account.locks("Never force-push", guards=(FORCE,)), fake_token()
    firings.record(account.agent, account.view(), rule.pk, guard=FORCE, action="deny", call=f"A={secret} git push -f")
    change(web, rule, "ask", number=0)
    rule = in_force(account)
    firings.record(account.agent, account.view(), rule.pk, guard=FORCE, action="ask", call="git push -f up")

    for page in (web.read(f"/memory/{rule.pk}"), web.read("/guards")):
        assert re.search("git push -f up Asked.*git push -f Stopped", page)
        assert secret not in page
    assert "Fired 2 times" in web.read(f"/memory/{rule.pk}")
    assert "git push -f up" not in web.read("/guards", project=account.scope("").pk)


def test_paths_are_typed_with_commas_and_an_edit_keeps_them_and_the_guards(account, web):
    web.send("/memory/add", project=account.scope().pk, content="Exports are named", paths="web/*.{ts,tsx}，./api/ ,")
    change(web, in_force(account), "add", pattern=FORCE["command"])
    web.send(f"/memory/{in_force(account).pk}/revise", content="Exports have names")
    rule = in_force(account)

    assert (rule.paths, rule.guards) == (["web/*.{ts,tsx}", "api/**"], [FORCE])
    assert "Guarded web/*.{ts,tsx} api/**" in web.read("/memory")
    shown = re.search('name="paths" value="([^"]*)"', web.get(f"/memory/{rule.pk}").text)[1]
    assert "Nothing was changed" in words(web.send(f"/memory/{rule.pk}/revise", paths=shown))
    assert "not a pattern" in words(web.send(f"/memory/{rule.pk}/revise", paths="../other"))
    web.send(f"/memory/{rule.pk}/revise", paths="")
    assert (in_force(account).paths, in_force(account).guards) == ([], [FORCE])


def test_a_trial_says_when_only_the_rules_paths_let_a_call_go_ahead(account, web):
    rule = account.locks("Use npm", paths=("web/**",))
    request = agent.propose_guards(account.agent, ProjectRef.of(PROJECT), [{"command": "pnpm"}], reference=str(rule.pk))

    def tried(call):
        return words(web.send(f"/memory/{request.fact.pk}/guards/try", call=call))

    assert tried("pnpm install") == "It would go ahead, since the rule holds only for web/**."
    assert tried("cd web && pnpm install").startswith("It would be stopped.")
    assert tried("npm install") == "It would go ahead."


def test_a_guard_in_a_cards_editor_is_tried_with_the_paths_as_edited(account, web):
    proposal = account.remembers("Never use pnpm", paths=("web/**",)).fact
    draft = {"draft": "new", "new-pattern": "pnpm", "new-try-call": "pnpm install"}

    assert "stopped" in words(web.send(f"/memory/{proposal.pk}/guards/try", **draft, paths=""))
    assert "only for api/**" in words(web.send(f"/memory/{proposal.pk}/guards/try", **draft, paths="api/**"))


@pytest.mark.parametrize(
    ("change", "answer"),
    [("modify|delete", "That is, if the file exists already."), ("create", "That is, if the file is new.")],
)
def test_a_trial_says_when_the_answer_depends_on_the_files_being_there(account, web, change, answer):
    rule = account.locks("Mind the migrations", guards=({"edit": "migrations/**", "change": change},))

    assert answer in words(web.send(f"/memory/{rule.pk}/guards/try", call="echo x > migrations/2.sql"))
