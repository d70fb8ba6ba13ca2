import secrets

import pytest

from flaremo_common.text import fingerprint
from ledger.actions import agent, person
from ledger.claims import Citation, Claim
from ledger.dreaming import control, worker
from ledger.dreaming.models import Run, Statement
from ledger.models import Fact
from ledger.scopes.access import ProjectRef
from tests.dreaming.support import dream, texts
from tests.support.ledger import PROJECT

ORDERS, CACHE, NEW_CACHE = "Orders live in PostgreSQL.", "The cache is Redis 7.", "The cache is Valkey 8."


def queue(account, **files):
    documents = [{"name": name, "text": "\n\n".join(lines)} for name, lines in files.items()]
    return account.post("/api/v1/seed", {"project": PROJECT, "documents": documents}).json()["id"]


def seed(account, **files):
    run_id = queue(account, **files)
    dream()
    return account.api.get(f"/api/v1/runs/{run_id}").json()


def test_a_document_source_cites_its_file_and_line(account):
    account.post("/api/v1/sources", {"project": PROJECT, "kind": "document", "name": "a.md", "text": f"\n\n{ORDERS}"})
    dream()
    assert list(Fact.objects.get().evidence.values_list("ref", "excerpt")) == [("a.md:3", ORDERS)]


def test_seeding_again_changes_nothing(account):
    seed(account, README=[ORDERS, CACHE])
    before = list(Fact.objects.order_by("pk").values())
    assert seed(account, README=[ORDERS, CACHE])["counts"]["unchanged"] == 2
    assert list(Fact.objects.order_by("pk").values()) == before


def test_an_edit_updates_only_what_changed_and_can_be_undone(account):
    seed(account, README=[ORDERS, CACHE])
    report = seed(account, README=[ORDERS, NEW_CACHE])
    assert [(one["outcome"], one["text"]) for one in report["findings"]] == [("added", NEW_CACHE), ("archived", CACHE)]
    control.undo_run(account.user, Run.objects.get(pk=report["id"]))
    assert texts(account) == [ORDERS, CACHE]
    seed(account, README=[ORDERS, NEW_CACHE])
    assert texts(account) == [ORDERS, NEW_CACHE]


def test_a_removed_statement_stays_if_a_person_an_agent_or_another_file_stands_behind_it(account):
    lines = [ORDERS, CACHE, "Images are served by the CDN."]
    account.remembers(lines[2])
    seed(account, README=lines, AGENTS=[CACHE])
    person.confirm(account.person, [Fact.objects.get(content=ORDERS).pk])
    assert seed(account, README=[])["counts"]["archived"] == 0
    assert texts(account) == sorted(lines)


def test_a_seed_larger_than_the_inbox_arrives_whole_as_one_batch_even_if_interrupted(account):
    queue(account, AGENTS=[f"Never touch module {number}." for number in range(205)])
    assert worker.work(0)
    assert 0 < Fact.objects.count() < 205
    dream()
    assert set(Fact.objects.values_list("state", "batch", "seen_count")) == {("pending", Run.objects.get().batch_id, 1)}
    assert Fact.objects.count() == 205


def test_a_dry_run_stores_nothing(account):
    body = {"project": PROJECT, "dry_run": True, "documents": [{"name": "a.md", "text": ORDERS}]}
    assert [one["text"] for one in account.post("/api/v1/seed", body).json()["findings"]] == [ORDERS]
    assert not Run.objects.exists()


def in_order():
    return list(Fact.objects.filter(state="active").order_by("-weight").values_list("content", flat=True))


def requests_to_forget():
    return list(Fact.objects.filter(state="pending", reason="forget").values_list("content", flat=True))


def test_documents_keep_their_order_around_what_a_person_accepted(account):
    images, jobs, logs = "Images are served by the CDN.", "Jobs go through RabbitMQ.", "Logs are in Loki."
    seed(account, **{"README.md": [logs], "docs/jobs.md": [jobs], "AGENTS.md": [ORDERS, CACHE]})
    person.confirm(account.person, list(Fact.objects.filter(content__in=[ORDERS, CACHE]).values_list("pk", flat=True)))
    seed(account, **{"AGENTS.md": [ORDERS, images, CACHE]})
    assert in_order() == [ORDERS, images, CACHE, jobs, logs]
    seed(account, **{"AGENTS.md": [images, ORDERS, CACHE]})
    assert in_order() == [images, ORDERS, CACHE, jobs, logs]


def test_a_statement_follows_its_scope_as_files_change(account):
    def scope_after(**files):
        seed(account, **files)
        return Fact.objects.values_list("paths", "origin", "state").get()

    rule = ".cursor/rules/db.mdc"
    assert scope_after(**{rule: ["---\nglobs: db/**\n---", ORDERS]}) == (["db/**"], "seeded", "active")
    assert scope_after(**{rule: ["---\nalwaysApply: false\n---", ORDERS]}) == ([], "on_request", "active")
    assert scope_after(**{"api/AGENTS.md": [ORDERS]}) == (["api/**"], "seeded", "active")
    moved = {rule: [], "api/AGENTS.md": [], "web/CLAUDE.md": ["@../db.md"], "db.md": [ORDERS]}
    assert scope_after(**moved) == (["web/**"], "seeded", "active")


def test_a_readme_never_proposes_and_an_instruction_file_does(account):
    account.locks("The request limit is 4 MiB.")
    lines = ["## Development", "Never push to main.", "The request limit is 16 MiB.", ORDERS]
    report = seed(account, **{"README.md": lines})
    assert [one["reason"] for one in report["findings"]] == ["", "readme_rule", "readme_rule"]
    assert not texts(account, "pending")
    seed(account, **{"AGENTS.md": ["FORBIDDEN: `yarn add`", "❌ Default exports", "## Don't", "Mock the clock"]})
    assert texts(account, "pending") == ["Don't: Mock the clock", "FORBIDDEN: `yarn add`", "❌ Default exports"]


def test_a_rule_outlives_the_credential_in_it(account):
    seed(account, **{"AGENTS.md": [f"Never deploy with ghp_{secrets.token_hex(18)} from a laptop."]})
    assert texts(account, "pending") == ["Never deploy with [REDACTED] from a laptop."]


def test_an_accepted_line_that_leaves_its_file_gets_one_card(account):
    seed(account, **{"AGENTS.md": [ORDERS, CACHE]})
    person.confirm(account.person, list(Fact.objects.values_list("pk", flat=True)))
    for _ in range(2):
        seed(account, **{"AGENTS.md": [], "CLAUDE.md": [CACHE]})
    assert (requests_to_forget(), texts(account)) == ([ORDERS], [ORDERS, CACHE])
    account.accepts(Fact.objects.get(reason="forget"))
    assert texts(account) == [CACHE]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Pull requests must stay under 400 lines.", "Pull requests must stay under 600 lines."),
        ("Never force-push.", "Published history is append-only."),
        ("禁止向主分支强制推送。", "任何时候都禁止向主分支强制推送。"),
    ],
)
def test_a_reworded_line_is_one_card_that_asks_about_its_guards_and_keeps_the_rules_history(account, old, new):
    guard = {"command": "git push -f", "action": "deny"}
    seed(account, **{"AGENTS.md": [old]})
    [rule] = account.accepts(Fact.objects.get(), guards=(guard,)).facts
    for line in (f"Note that {new}", new):
        seed(account, **{"AGENTS.md": [line]})

    card = account.card(Fact.objects.get(state="pending"))

    assert (card.suspects, card.guards_at_stake) == ([rule], [guard])
    [reworded] = account.accepts(card.proposal, replace_suspects=True, keep_guards=True).facts
    assert (texts(account), reworded.guards, reworded.supersedes) == ([new], [guard], rule)
    seed(account, **{"AGENTS.md": []})
    assert requests_to_forget() == [new]


def test_seeding_over_the_first_releases_fragments_replaces_them(account):
    run = Run.objects.get(pk=seed(account, **{"AGENTS.md": []})["id"])
    released = {
        "Notes on style: init.py is empty.": "__init__.py is empty.",
        "To release: Bump the version": "1. Bump the version",
        f"Guidelines: {ORDERS}": ORDERS,
    }
    for content, line in released.items():
        ready = agent.check_claims([Claim(content, evidence=(Citation("document", "AGENTS.md:1", line),))])
        [result] = agent.ingest(account.agent, ProjectRef(PROJECT), ready, batch=run.batch)
        fields = {"fingerprint": fingerprint(content), "fact": result.fact, "added_by": run}
        Statement.objects.create(scope=run.scope, document="AGENTS.md", **fields)
    person.confirm(account.person, [result.fact.pk])

    seed(
        account, **{"AGENTS.md": ["# Guidelines", ORDERS, "__init__.py is empty.", "To release:\n1. Bump the version"]}
    )

    assert sorted(texts(account) + texts(account, "pending")) == [
        f"Guidelines: {ORDERS}",
        "To release: 1. Bump the version",
        "__init__.py is empty.",
    ]


@pytest.mark.parametrize("heading", ["", "## Python\n\n", "## Error handling and dependencies\n\n"])
@pytest.mark.parametrize(
    "line",
    [
        "FORBIDDEN `except Exception:`",
        "Always pass `--frozen`",
        "**Banned** `eval()`",
        "REQUIRED: `set -e`",
        "禁用 `SELECT *`",
    ],
)
def test_a_ban_or_a_demand_with_little_but_code_is_an_order(account, heading, line):
    seed(account, **{"AGENTS.md": [f"{heading}- {line}"]})

    assert list(Fact.objects.values_list("state", "holds")) == [("pending", ["directive"])]


@pytest.mark.parametrize(
    ("opening", "bullet"),
    [
        ("## Never", "- "),
        ("Never:", "- "),
        ("## Working with the repository", "- Never "),
        ("In this repo:", "- Never "),
    ],
)
def test_each_of_six_short_bans_is_a_rule_of_its_own(account, opening, bullet):
    bans = ["force-push", "commit `.env`", "edit `dist/`", "use `any`", "skip hooks", "log tokens"]

    seed(account, **{"AGENTS.md": [opening, "\n".join(bullet + ban for ban in bans)]})

    assert ["Never" in text for text in texts(account, "pending")] == [True] * 6


BANS = ["- Edit migrations", "- Use pip", "- Skip tests"]
JOINED = "Never: Edit migrations; Use pip; Skip tests"


@pytest.fixture
def joined(account):
    """An accepted rule that holds three bullets, as 0.2 stored them."""
    run = Run.objects.get(pk=seed(account, **{"AGENTS.md": []})["id"])
    ready = agent.check_claims([Claim(JOINED, evidence=(Citation("document", "AGENTS.md:3-5", "\n".join(BANS)),))])
    [result] = agent.ingest(account.agent, ProjectRef(PROJECT), ready, batch=run.batch)
    fields = {"fingerprint": fingerprint(JOINED), "fact": result.fact, "added_by": run}
    Statement.objects.create(scope=run.scope, document="AGENTS.md", **fields)
    account.accepts(result.fact)


def test_only_a_new_bullet_is_proposed_beside_those_that_one_rule_holds(account, joined):
    for other in (ORDERS, CACHE):
        seed(account, **{"AGENTS.md": [other, "## Never", "\n".join([*BANS, "- Log tokens"])]})

    assert texts(account, "pending") == ["Never: Log tokens"]
    assert JOINED in texts(account)


def test_a_rule_of_several_bullets_is_asked_about_when_one_of_them_goes(account, joined):
    seed(account, **{"AGENTS.md": ["## Never", "\n".join(BANS[:2])]})

    assert Fact.objects.filter(state="pending", challenges__content=JOINED).exists()


def test_a_removed_statement_is_reported_under_its_own_file(account):
    seed(account, AGENTS=[ORDERS, CACHE], README=["Images are served by the CDN."])
    report = seed(account, AGENTS=[ORDERS], README=["Images are served by the CDN."])
    assert [(one["text"], one["document"]) for one in report["findings"]] == [(CACHE, "AGENTS")]
