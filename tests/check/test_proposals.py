"""Guards on their way in: every kind on every path, and a proposal's trial on the repository's history."""

import json

import pytest

from ledger.dreaming.models import GuardOffer, Run
from ledger.models import Fact, State
from tests.guards.test_language import SENTENCES
from tests.support.ledger import PROJECT
from tests.web.support import Visitor

EVERY_KIND = [{"action": "deny"} | guard for guard, _, _ in SENTENCES]
NO_ANY = {"edit": "**/*.ts", "matches": r": any\b"}


@pytest.fixture
def shop(repo):
    repo.commit("Start", {"a.py": "x = 1\n"})
    repo.commit("Loosen <b>the</b> types", {"web/a.ts": "\nlet a: any;\n"})
    repo.commit("Write the docs", {"README": "Hello\n"})
    return repo


def inbox(owner):
    return " ".join(Visitor(owner).get("/review").text.split())


def waiting(owner):
    return Fact.objects.get(user=owner.user, state=State.PENDING)


def test_remember_and_guard_take_every_kind_as_json(repo, owner):
    flags = [word for guard in EVERY_KIND for word in ("--guard", json.dumps(guard))]
    assert json.loads(repo("remember", "Keep the house rules", *flags, "--json").out)["fact"]["guards"] == EVERY_KIND
    owner.confirms("Mind the other rules", "other")
    assert json.loads(repo("guard", "--key", "other", *flags, "--json").out)["fact"]["guards"] == EVERY_KIND


@pytest.mark.parametrize(
    ("given", "reason"),
    [("{edit: a}", "not valid JSON"), ('{"edit": "a", "matches": "a\\b"}', "word boundary"), ("[]", "is an object")],
)
def test_bad_json_is_refused_with_the_reason(repo, given, reason):
    assert reason in repo("remember", "Keep the house rules", "--guard", given, exits=1).err


def test_mcp_takes_every_kind(account):
    arguments = {"content": "Keep the house rules", "scope_type": "project", "scope_key": PROJECT, "guards": EVERY_KIND}
    call = {"name": "memory_remember", "arguments": arguments}
    account.post("/memory/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    assert waiting(account).guards == EVERY_KIND


def test_a_card_says_how_many_commits_its_guard_would_have_stopped(shop, owner):
    reply = shop("remember", "No any in TypeScript", "--guard", json.dumps(NO_ANY)).out
    page = inbox(owner)
    assert "would have stopped 1 of the last 3 commits" in reply
    assert "It would have stopped 1 of the last 3 commits." in page
    assert "Loosen &lt;b&gt;the&lt;/b&gt; types" in page
    assert "<bdi>web/a.ts</bdi>:2" in page


def test_a_guard_proposed_with_no_checkout_is_tried_later_within_its_rules_paths(shop, owner):
    owner.remembers("No any in the mobile app", guards=(NO_ANY,), paths=("mobile/**",))
    assert "It is tried on recent commits" in inbox(owner)
    assert json.loads(shop("upkeep", "--json").out)["tried"] == 1
    assert json.loads(shop("upkeep", "--json").out)["tried"] == 0
    assert "It would have stopped 0 of the last 3 commits." in inbox(owner)


def test_a_guard_suggested_for_a_seeded_rule_is_tried(shop, owner):
    shop.write({"AGENTS.md": "- Never edit files in `web/`.\n- Never deploy on a Friday.\n"})
    shop("seed")
    assert "It would have stopped 1 of the last 3 commits." in inbox(owner)


def test_a_readers_guard_is_tried_for_a_proposal_and_for_a_rule_in_force(shop, owner):
    proposal, rule = owner.remembers("Always keep the types strict").fact, owner.confirms("Leave the docs to me")
    run = Run.objects.create(scope=owner.scope(), user=owner.user, kind=Run.Kind.UPKEEP)
    for fact, guard in ((proposal, NO_ANY), (rule, {"edit": "{README,a.py}"})):
        GuardOffer.objects.update_or_create(fact=fact, defaults={"run": run, "guards": [guard | {"action": "deny"}]})
    shop("upkeep")
    assert "It would have stopped 1 of the last 3 commits." in inbox(owner)
    assert "It would have stopped 2 of the last 3 commits." in Visitor(owner).get(f"/memory/{rule.pk}").text


def test_a_guard_that_would_stop_every_commit_is_steered_to_run(shop, owner):
    rule = "Run pyright before committing"
    reply = shop("remember", rule, "--guard-command", "git commit").out
    assert "It would have stopped 3 of the last 3 commits. <strong>It may be wider" in inbox(owner)
    better = reply.partition("--guard '")[2].partition("'")[0].replace("COMMAND", "pyright")
    shop("remember", rule, "--guard", better)
    assert waiting(owner).guards == [{"edit": "**", "run": "pyright", "before": "git commit", "action": "deny"}]


@pytest.mark.parametrize(("content", "is_steered"), [("提交前先跑 pyright", True), ("Never commit; I do that", False)])
def test_the_api_steers_too_but_not_a_plain_ban(account, content, is_steered):
    body = {"project": PROJECT, "content": content, "guards": [{"command": "git commit"}]}
    assert ('"run"' in account.post("/api/v1/facts", body).json()["message"]) == is_steered
