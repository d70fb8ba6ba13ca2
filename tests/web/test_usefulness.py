"""A project's page says what memory caught and where it fell short, and mends each gap."""

import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from ledger.actions import erasure, firings, misses, projects
from ledger.delivery import lens, usage
from ledger.models import ActiveDay, Fact, Firing, Miss, Receipt
from ledger.tasks import tidy
from tests.hooks.machine import Machine
from tests.hooks.payloads import ClaudeCode
from tests.support.ledger import PROJECT, backdate, fake_token
from tests.support.stack import wait_for
from tests.web.support import Visitor, standing, teammate

PITFALL = "Outside the root folder, pytest fails with No module named shopcore"


@pytest.fixture
def page(account):
    return f"/projects/{account.scope().pk}"


def searches(account, query, **more):
    assert account.api.get("/api/v1/recall", {"project": PROJECT, "q": query, **more}).status_code == 200


def corrects(account, text):
    body = {"project": PROJECT, "moment": "prompt", "text": text, "correction": True}
    assert account.post("/api/v1/cue", body).status_code == 200


def form_of(web, page, section):
    return re.search(rf'(?s)id="{section}".*?hx-post="([^"]+/misses/\d+)', web.get(page).text)[1]


def test_what_real_hooks_met_is_counted_and_listed(live, tmp_path):
    machine = Machine(tmp_path)
    person = machine.sign_in(live)
    person.remembers(PITFALL, project=machine.project)
    person.confirms("Use pnpm, never npm", project=machine.project)
    for text, command in (("Never force-push", "git push -f"), ("Only a person pushes", "git push")):
        person.locks(text, project=machine.project, guards=({"command": command, "action": "deny"},))
    agent = ClaudeCode(machine)
    agent.start()

    agent.runs("git push -f")
    wait_for(lambda: Firing.objects.filter(user=person.user).count() == 2, "a firing for each rule")
    assert PITFALL in agent.fails("pytest", "E   ModuleNotFoundError: No module named 'shopcore'")
    agent.prompt("Can npm and pnpm share a cache?")
    agent.prompt("<private>I told you, the salary sheet is in my drawer</private>")
    agent.prompt("I already told you: use pnpm, not npm")

    wait_for(Miss.objects.filter(user=person.user).exists, "the correction")
    shown = Visitor(person).read(f"/projects/{person.scope(machine.project).pk}")
    assert "This week: 1 stopped, 1 came back" in shown
    assert re.search("I already told you: use pnpm, not npm Already stored: .{0,12} Use pnpm, never npm", shown)
    assert Miss.objects.filter(user=person.user).get().times == 1


def test_stops_are_charted_by_week(account, web, page):
    guard = {"command": "git push --force", "action": "deny"}
    rule = account.locks("Never force-push", guards=(guard,))
    for weeks in (0, 2, 2, 12):
        at = timezone.now() - timedelta(weeks=weeks)
        firings.record(account.agent, account.view(), rule.pk, guard=guard, action="deny", call="git push", at=at)
    asking = {"command": "git rebase", "action": "ask"}
    careful = account.locks("Ask before rebasing", guards=(asking,))
    firings.record(account.agent, account.view(), careful.pk, guard=asking, action="ask", call="git rebase")

    assert re.findall(r"Week of \S+ (\d) stopped", web.read(page)) == ["2", "1"]
    assert "Calls that guards stopped 3" in web.read(page)


def test_a_search_that_found_nothing_is_listed_masked_until_it_is_answered(account, web, page):
    account.remembers("The cache holds 20 entries")
    token = fake_token()
    for query in ("cache entries", "staging hostname", "Staging  hostname", f"rotate {token}"):
        searches(account, query)
    searches(account, "release train", key="release.day")

    shown = web.read(page)
    assert "Staging hostname 2 times" in shown
    assert "rotate" in shown
    assert token not in shown
    assert "cache entries" not in shown
    assert "release train" not in shown

    web.send(form_of(web, page, "empty-searches"), content="The staging hostname is stage.example.com")
    assert "stage.example.com" in account.lens()
    assert "Staging hostname" not in web.read(page)


@pytest.mark.parametrize(
    ("first", "again", "other"),
    [
        ("No, amounts are in cents, not dollars", "How many times: amounts in cents!", "No, that's wrong"),
        ("不对，提交信息要用中文写", "我说过了，提交信息用中文", "不要改数据库迁移文件"),
    ],
)
def test_a_correction_is_listed_once_it_is_repeated_and_only_to_its_person(account, web, page, first, again, other):
    for text in (first, other):
        corrects(account, text)
    assert "had to repeat" not in web.read(page)

    corrects(account, again)

    assert f"{first} 2 times" in web.read(page)
    assert other not in web.read(page)
    maintainer, address = Visitor(teammate(account, "maintainer")), form_of(web, page, "corrections")
    assert first not in maintainer.read(page)
    assert maintainer.send(f"{address}/dismiss").status_code == 404
    web.send(address, content=first, lock="1")
    assert "📌" in account.lens()
    assert "had to repeat" not in web.read(page)


@pytest.mark.parametrize(
    "pair",
    [
        ("Don't add comments to the test files", "Don't add mocks to the test files"),
        ("No, use pnpm, not npm", "No, use npm, not pnpm"),
        ("不要在测试文件里加注释", "不要在测试文件里加日志"),
    ],
)
def test_corrections_that_differ_in_a_word_are_no_repeat(account, web, page, pair):
    for text in pair:
        corrects(account, text)
    assert "had to repeat" not in web.read(page)

    corrects(account, pair[0])

    assert f"{pair[0]} 2 times" in web.read(page)


@pytest.mark.parametrize("stored", ["The staging database is MySQL 8", "The staging database is MySQL"])
def test_a_correction_of_a_stored_fact_is_offered_as_that(account, web, page, stored):
    fact = account.remembers(stored).fact
    corrects(account, "No, the staging database is PostgreSQL, not MySQL")
    assert "had to repeat" not in web.read(page)
    assert f"May correct: 👀 {stored}" in web.read(page)
    assert "Correct the fact" in web.read(page)

    web.send(reverse("review:revise", args=[fact.pk]), content="The staging database is PostgreSQL")

    assert "MySQL" not in account.lens()
    assert "May correct" not in web.read(page)


def test_a_verdict_on_the_stored_fact_mends_a_repeated_correction(account, web, page):
    rule = account.confirms("Never run `git stash` in this repository")
    corrects(account, "I told you, never run git stash")
    assert "Guard this rule" in web.read(page)

    web.send(f"/memory/{rule.pk}/guards", change="suggested")

    assert "had to repeat" not in web.read(page)


def test_facts_that_only_take_room_can_be_kept_narrowed_or_deleted(account, web, page):
    texts = ("Logos are drawn in teal", "Fonts are bundled", "Icons are sprites", "The cache holds 20 entries")
    kept, narrowed, deleted, used = (account.remembers(text).fact for text in texts)
    for fact in (kept, narrowed, deleted, used, account.locks("Answer in English")):
        backdate(account, fact, created_at=timezone.now() - timedelta(days=8))
    account.remembers("Queues are durable")
    for number in range(10):
        usage.note_lens(account.view(), f"agent {number}", lens.for_hook(account.view()))
    searches(account, "cache entries")
    assert set(re.findall(r"/memory/([\w-]+)/keep", web.get(page).text)) == {
        str(f.pk) for f in (kept, narrowed, deleted)
    }
    assert Visitor(teammate(account, "member")).send(f"/memory/{kept.pk}/keep").status_code == 404

    web.send(f"/memory/{kept.pk}/keep")
    web.send(f"/memory/{narrowed.pk}/revise", paths="web/**")
    web.act("delete", deleted)

    assert "never called for" not in web.read(page)
    assert standing(kept) == ("active", "observed")


def test_erasing_a_fact_takes_the_searches_and_corrections_that_said_it(account):
    account.scope()
    searches(account, "is it true that Northwind pays 40% less than others?")
    corrects(account, "No! Northwind pays less, 40% less")
    corrects(account, "No, fonts are bundled")
    fact = account.confirms("Northwind pays 40% less than others")

    erasure.erase(account.person, [fact.pk])

    assert set(Miss.objects.values_list("text", flat=True)) == {"is it true that [erased]?", "No, fonts are bundled"}


def test_records_of_use_are_capped_follow_a_merge_and_expire(account, monkeypatch):
    monkeypatch.setattr(misses, "MAX_KEPT", 2)
    for key in ("flaremo-retry-old", "a caller's own"):
        account.remembers("The cache holds 20 entries", idempotency_key=key)
    for query in ("alpha", "beta", "gamma"):
        searches(account, query)
    usage.note_pitfall(account.view())
    target = account.scope("example.com/acme/new")
    projects.merge(account.person, account.scope(), target)
    assert {miss.text for miss in target.misses.all()} == {"beta", "gamma"}
    assert target.active_days.get().pitfalls == 1

    now = timezone.now()
    Miss.objects.filter(text="beta").update(last_at=now - timedelta(days=31))
    Receipt.objects.update(created_at=now - timedelta(days=91))
    account.remembers("Fonts are bundled", idempotency_key="flaremo-retry-new")
    ActiveDay.objects.bulk_create(ActiveDay(scope=target, day=now.date() - timedelta(weeks=n)) for n in range(1, 99))
    tidy()

    assert [miss.text for miss in Miss.objects.all()] == ["gamma"]
    assert (Receipt.objects.count(), target.active_days.count(), Fact.objects.count()) == (2, 90, 2)
    assert account.remembers("Anything", idempotency_key="a caller's own").replayed
