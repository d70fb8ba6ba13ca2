"""Holds the table "Who sees what" in docs/security.md."""

import re
from datetime import timedelta
from importlib import import_module
from uuid import UUID

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone
from playwright.sync_api import expect

from ledger.actions import accounts, agent, firings, misses, person
from ledger.api import urls
from ledger.claims import Claim
from ledger.digest.message import compose
from ledger.dreaming import intake, worker
from ledger.dreaming.models import Finding, Question, Run, Source
from ledger.models import Evidence, Fact, Receipt, Webhook
from ledger.scopes.access import ProjectRef
from ledger.transfer import integrity
from tests.ledger.test_erasure import rows
from tests.support.ledger import PROJECT
from tests.web.support import Visitor, addresses, furnish, pages_of

OWN = "example.com/alone/notes"
GUARD = {"command": "git push", "action": "deny"}
# Private text has this word and then a marker, so that erasing the word would cut each such text.
WORD = "lighthouse"
MARKER = r"private[a-z]+"
PRIVATE = {
    *("conversation", "reply", "note", "skipped", "past", "commit", "answer", "search", "wide", "correction"),
    *("call", "global", "project", "checkpoint", "loaded"),
}


def private(kind):
    assert kind in PRIVATE
    return f"{WORD} private{kind}"


def says(account, *turns, session="talk", **more):
    turns = [{"role": role, "text": text} for role, text in zip(("user", "assistant"), turns, strict=False)]
    body = {"project": PROJECT, "kind": "conversation", "session": session, "turns": turns, **more}
    assert account.post("/api/v1/sources", body).status_code == 202


def read_without_a_model():
    Run.objects.update(read_after=timezone.now())
    worker.work(60)


def plant(author, rule):
    """One of each kind of text that only its author may read, beside the facts that the team may."""
    says(author, f"From now on, always sign release tags. I spoke of {private('conversation')}", private("reply"))
    intake.add_note(author.agent, ProjectRef.of(PROJECT), f"Was it {private('note')}?")
    read_without_a_model()
    source = Source.objects.get(run__user=author.user, kind="conversation")
    Finding.objects.create(run=source.run, source=source, outcome="skipped", text=private("skipped"))
    asked = {"scope": rule.scope, "user": author.user, "leased_until": timezone.now(), "kind": "extract"}
    Question.objects.create(**asked, source=source, state="answered", answer=[{"content": private("answer")}])
    old = {"observed_at": "2020-01-01T00:00:00Z"}
    items = [
        {"kind": "conversation", "name": "old", "turns": [{"role": "user", "text": private("past")}], **old},
        {"kind": "commit", "name": "a" * 40, "text": f"Revert it\n\nBecause of {private('commit')}", **old},
    ]
    author.post("/api/v1/sources/past", {"project": PROJECT, "items": items})
    author.api.get("/api/v1/recall", {"project": PROJECT, "q": private("search")})
    author.api.get("/api/v1/recall", {"project": PROJECT, "q": private("wide"), "all_projects": "true"})
    author.api.get("/api/v1/lens", {"project": PROJECT, "loaded": "privateloaded.md"})
    for _ in range(2):
        cue = {"moment": "prompt", "correction": True, "text": f"No, never mention {private('correction')} in logs"}
        author.post("/api/v1/cue", {"project": PROJECT, **cue})
    firings.record(author.agent, author.view(), rule.pk, guard=GUARD, action="deny", call=f"git push {private('call')}")
    author.locks(f"I like {private('global')}", project="")
    author.confirms(f"I keep {private('project')}", project=OWN)
    report = f"Builds take an hour. Talked to {private('checkpoint')}."
    [item] = agent.checkpoint(author.agent, ProjectRef.of(OWN), report, [Claim("Builds take an hour")]).items
    person.move(author.person, [item.fact.pk], rule.scope)


def all_that_is_shown_to(viewer, things):
    """Each page, route, tool and export, aimed at everything in the database, by its address."""
    web, facts, runs = Visitor(viewer), list(Fact.objects.exclude(user=things.owner)), Run.objects.all()
    paths = {*pages_of(things), *addresses(things).values(), f"/memory/erase?ids={things.bait.pk}"}
    paths |= {f"/memory/{fact.pk}" for fact in [*facts, things.guarded]} | {f"/dreaming/{run.pk}" for run in runs}
    paths |= {f"/memory?q={WORD}&state=any", f"/lens?project={things.scope.pk}", "/data/export?format=markdown"}
    replies = {path: web.get(path) for path in paths}
    query = {"project": PROJECT, "q": WORD, "name": PROJECT, "all_projects": "true", "include_inferred": "true"}
    routes = [str(route.pattern) for route in urls.urlpatterns if "<" not in str(route.pattern)]
    routes += [f"facts/{fact.pk}" for fact in facts] + [f"runs/{run.pk}" for run in runs]
    replies |= {route: viewer.api.get(f"/api/v1/{route}", query) for route in routes}
    replies["markdown"] = viewer.api.get("/api/v1/export", {"format": "markdown", "observed": "true"})
    replies["cue"] = viewer.post("/api/v1/cue", {"project": PROJECT, "moment": "prompt", "text": WORD})
    for number in range(4):
        replies[f"question {number}"] = viewer.post("/api/v1/questions/claim", {})
    arguments = {"scope_type": "project", "scope_key": PROJECT, "project_key": PROJECT, "query": WORD}
    for name in ("memory_compile", "memory_bootstrap", "memory_recall"):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        replies[name] = viewer.post("/memory/mcp", call)
        assert not replies[name].json()["result"].get("isError")
    return {where: reply.getvalue().decode() for where, reply in replies.items()}


@pytest.mark.parametrize("role", ["owner", "maintainer", "member of the organisation"])
def test_a_teammate_finds_the_shared_facts_and_no_private_text(account, role):
    things = furnish(account, "plain")
    things.owner, things.bait = account.user, account.confirms(WORD)
    things.guarded = account.locks("Only a person pushes", guards=(GUARD,))
    viewer = account
    if role != "owner":
        viewer = account.admits(*((things.scope, role) if role == "maintainer" else (things.organisation, "member")))
    plant(account.admits(things.scope, "maintainer"), things.guarded)
    assert set(re.findall(MARKER, " ".join(rows()))) >= {f"private{kind}" for kind in PRIVATE}

    shown = all_that_is_shown_to(viewer, things) | {"digest": compose(Webhook.objects.get()).text}

    assert not {(where, found) for where, text in shown.items() for found in re.findall(MARKER, text)}
    assert "Builds take an hour" in shown["export"]
    assert "sign release tags" in shown["export"]
    assert "Only its author sees the call" in shown["/guards"]


def test_the_author_still_sees_their_own_search_and_stopped_call(account, web):
    plant(account, rule := account.locks("Only a person pushes", guards=(GUARD,)))

    assert private("search") in web.read(f"/projects/{rule.scope_id}")
    assert private("call") in web.read("/guards")


def test_the_upgrade_drops_a_private_checkpoint_that_an_earlier_move_had_copied(account):
    account.admits(account.scope())
    done = agent.checkpoint(account.agent, ProjectRef.of(OWN), private("checkpoint"), [Claim("Builds take an hour")])
    [moved] = person.move(account.person, [done.items[0].fact.pk], account.scope()).facts
    Evidence.objects.create(fact=moved, kind="episode", excerpt=done.episode.summary, episode=done.episode)

    connection.cursor().execute(import_module("ledger.migrations.0025_drop_private_checkpoints_from_evidence").DROP)

    assert [piece.fact for piece in Evidence.objects.all()] == [done.items[0].fact]


def test_a_read_only_token_stores_nothing(account):
    account.confirms("The cache holds 20 entries")
    secret = accounts.issue_token(account.person, "reader", read_only=True)[1]
    account.api = Client(headers={"Authorization": f"Bearer {secret}"}, SERVER_NAME="localhost")
    before = rows()
    recall = {"name": "memory_recall", "arguments": {"query": "my interview", "project_key": PROJECT}}

    replies = [
        *(account.api.get("/api/v1/recall", {"project": PROJECT, "q": q}) for q in ("my job interview", "cache")),
        account.api.get("/api/v1/lens", {"project": PROJECT}),
        account.post(
            "/api/v1/cue", {"project": PROJECT, "moment": "prompt", "correction": True, "text": "No, use pnpm, not npm"}
        ),
        account.post("/memory/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": recall}),
    ]

    assert {reply.status_code for reply in replies} == {200}
    assert not [row for row in rows() - before if not row.startswith("ledger_token")]


def test_a_conversation_that_goes_off_the_record_takes_back_what_was_learned(account, web):
    author = account.admits(account.scope())
    rule = account.locks("Only a person pushes", guards=(GUARD,))
    says(author, "From now on, always sign release tags.", session="other")
    says(author, "Remember that Initech is buying us in May.", "Noted, Initech.")
    read_without_a_model()
    says(author, "Initech pays cash.")
    assert "Initech" in account.api.get("/api/v1/lens", {"project": PROJECT}).text
    author.api.get("/api/v1/recall", {"project": PROJECT, "q": "severance"})
    firings.record(author.agent, author.view(), rule.pk, guard=GUARD, action="deny", call="git push initech")
    [learned] = Fact.objects.filter(content__contains="Initech")

    says(author, off_the_record=True, lasted=60)
    read_without_a_model()

    assert [row for row in rows() if re.search("(?i)initech|severance", row) and str(learned.pk) not in row] == []
    assert not Evidence.objects.filter(fact=learned).exists()
    assert web.get(f"/memory/{learned.pk}").status_code == 404
    assert "Initech" not in account.api.get("/api/v1/export").getvalue().decode()
    assert "Initech" not in account.api.get("/api/v1/recall", {"project": PROJECT, "q": "Initech buying"}).text
    assert "Initech" not in web.read("/lens", project=rule.scope_id)
    assert "Initech" not in author.lens()
    assert "sign release tags" in web.read("/memory", state="any")
    assert [run.session for run in Run.objects.filter(user=author.user)] == ["other"]
    assert integrity.breaches() == []


def saves(account, route, once, **body):
    reply = account.post(f"/api/v1/{route}", {"project": PROJECT} | body, **{"Idempotency-Key": once})
    assert reply.status_code in (200, 201, 202)
    return reply.json()


def test_off_the_record_takes_back_only_the_writes_that_the_conversation_alone_made(account):
    author = account.admits(account.scope())
    saves(account, "facts", "theirs", content="Builds take an hour")
    saves(author, "facts", "older", content="The queue has three workers")
    Receipt.objects.update(created_at=timezone.now() - timedelta(hours=1))
    saves(author, "facts", "keyed", content="Builds take an hour", key="build.time")
    items = [{"content": "The cache holds 20 entries"}, {"content": "Initech hosts its code in Ohio"}]
    approved, _ = saves(author, "checkpoints", "report", summary="Met Initech", items=items)["items"]
    person.confirm(account.person, [UUID(approved["fact"]["id"])])

    says(author, off_the_record=True, lasted=60, writes=["theirs", "older", "keyed", "report", "unknown"])

    in_force = Fact.objects.filter(scope=account.scope(), state="active").values_list("content", flat=True)
    assert set(in_force) == {"Builds take an hour", "The queue has three workers", "The cache holds 20 entries"}
    assert "Initech" not in account.api.get("/api/v1/export").getvalue().decode()
    assert integrity.breaches() == []


def test_a_fact_goes_with_the_last_of_the_conversations_that_said_it(account):
    for session in ("one", "two"):
        saves(account, "facts", session, content="The factory is being sold")
    in_force = account.scope().facts.filter(state="active")

    says(account, session="one", off_the_record=True, lasted=60, writes=["one"])
    assert in_force.exists()
    says(account, session="two", off_the_record=True, lasted=60, writes=["two"])
    assert not in_force.exists()


def test_off_the_record_gives_a_branch_back_the_fact_that_it_had_replaced(account):
    on_a_branch = {"branch": "topic", "default_branch": "main"}
    saves(account, "facts", "main", content="The shop belongs to Acme", key="shop.owner")
    saves(account, "facts", "topic", content="The shop belongs to Initech", key="shop.owner", **on_a_branch)
    assert "Acme" not in account.api.get("/api/v1/lens", {"project": PROJECT} | on_a_branch).json()["text"]

    says(account, off_the_record=True, lasted=60, writes=["topic"])

    assert "Acme" in account.api.get("/api/v1/lens", {"project": PROJECT} | on_a_branch).json()["text"]


def test_the_server_heeds_the_words_from_a_client_without_our_hooks(account):
    says(account, "Remember that Initech is buying us in May.")
    says(account, "This whole conversation is off the record.")
    says(account, "Remember that Initech pays cash.")
    read_without_a_model()

    assert [row for row in rows() if "Initech" in row] == []


@pytest.mark.browser
def test_in_a_browser_a_teammate_sees_that_a_guard_fired_and_not_the_call(live, owner, browse):
    rule = owner.locks("Only a person pushes", guards=(GUARD,))
    author = owner.admits(rule.scope)
    firings.record(author.agent, author.view(), rule.pk, guard=GUARD, action="deny", call=private("call"))
    misses.note_empty_search(author.view(), private("search"))

    page = browse(live, owner, "/guards")
    expect(page.locator("#firings")).to_contain_text("Only its author sees the call")
    assert WORD not in page.content()
    page.goto(f"/projects/{rule.scope_id}")
    assert WORD not in page.content()
