import html
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from ledger.actions import agent, person
from ledger.actions.evidence import report_evidence
from ledger.actors import Agent
from ledger.claims import Citation, Claim
from ledger.delivery import lens, usage
from ledger.models import Fact, Profile
from ledger.scopes.access import ProjectRef
from ledger.search.recall import recall
from review import listing
from review.models import Visit
from tests.support.ledger import PROJECT
from tests.web.support import Visitor, ids, standing, words

OTHER = "example.com/acme/other"


@pytest.mark.parametrize(
    "limits", [{}, {"_HUGE": 0}, {"_HUGE": 0, "_BEST_FOR_EACH": 0}], ids=["small", "huge", "huge, few hits"]
)
def test_each_filter_narrows_both_the_list_and_the_search(account, web, monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(listing, name, value)
    locked = account.locks("Widgets ship on Monday.", tags=("release",))
    elsewhere = account.confirms("Widgets are blue.", project=OTHER)
    cited = Claim("Widgets weigh 3 kg.", evidence=(Citation("file", "a.py:1", "KG = 3"),))
    by_codex = agent.remember(Agent(account.user, "codex"), ProjectRef.of(PROJECT), cited).fact
    report_evidence(account.agent, account.view(), changed=[by_codex.evidence.get().pk], intact=[])
    guess = account.remembers("Widgets may rust.", guess=True).fact
    deleted = account.confirms("Widgets are free.")
    person.delete(account.person, [deleted.pk])

    for query, expected in [
        ({}, [by_codex, elsewhere, locked]),
        ({"project": elsewhere.scope_id}, [elsewhere]),
        ({"project": OTHER}, [elsewhere]),
        ({"level": "locked"}, [locked]),
        ({"level": "inferred"}, [guess]),
        ({"tag": "release"}, [locked]),
        ({"agent": "codex"}, [by_codex]),
        ({"state": "deleted"}, [deleted]),
        ({"state": "any"}, [deleted, guess, by_codex, elsewhere, locked]),
        ({"changed": "on"}, [by_codex]),
        ({"tag": "release", "agent": "codex"}, []),
    ]:
        assert web.listed(**query) == ids(*expected), query
        assert sorted(web.listed(q="widgets", **query)) == sorted(ids(*expected)), query


def test_a_filter_that_most_of_a_huge_ledger_passes_still_finds_the_best_hits(account, web, monkeypatch):
    monkeypatch.setattr(listing, "_HUGE", 0)
    account.confirms("Widgets are blue.")
    for n in range(4 * listing.PAGE_SIZE):
        account.confirms(f"Queue {n} drains at night.", tags=("ops",))
    wanted = account.confirms("Widgets ship on Monday.", tags=("ops",))
    assert web.listed(q="widgets", tag="ops") == ids(wanted)


def test_search_ranks_as_recall_does(account, web):
    for text in ("Deploys need a green build.", "The build cache is shared.", "Build cache keys hash the lock file."):
        account.remembers(text)
    hits = recall(account.view(), "build cache keys")
    assert len(hits) == 3
    assert web.listed(q="build cache keys") == ids(*(hit.fact for hit in hits))


@pytest.mark.parametrize("literal", ["what's the plan?", "a & (b", "foo:*", '"open', "C++", "100%", "\\", "用户身份"])
def test_search_finds_awkward_literals_and_nothing_else(account, web, literal):
    account.confirms("Something unrelated.")
    fact = account.confirms(f"Stored {literal} here")
    assert web.listed(q=literal) == ids(fact)


def test_a_short_id_from_the_command_line_finds_its_fact(account, web):
    fact = account.confirms("Findable.")
    assert web.listed(q=fact.short_id) == ids(fact)


@pytest.mark.parametrize("filters", [{}, {"as_of": "2999-01-01"}])
def test_paging_visits_every_fact_once_even_when_they_share_a_moment(account, web, monkeypatch, filters):
    monkeypatch.setattr(listing, "PAGE_SIZE", 4)
    for project in (PROJECT, OTHER):
        agent.ingest(
            account.agent, ProjectRef.of(project), agent.check_claims(Claim(f"Item {n} exists.") for n in range(7))
        )
    seen, query = [], filters
    while True:
        seen += web.listed(**query)
        if not (older := re.search(r'href="[^"]*after=([0-9a-f_]+)', web.get("/memory", query).text)):
            break
        query = filters | {"after": older[1]}
    assert sorted(seen) == sorted(ids(*Fact.objects.filter(user=account.user)))
    assert len(seen) == 14


def test_an_as_of_date_shows_the_ledger_as_it_was_and_offers_no_action(account, web):
    old = account.remembers("The port is 80.", "port").fact
    then = timezone.now().isoformat()
    person.lock(account.person, [old.pk])
    account.confirms("The port is 8080.", "port")

    for query in ({}, {"q": "port"}, {"level": "observed"}):
        page = web.get("/memory", {"as_of": then, **query}).text
        assert web.listed(as_of=then, **query) == ids(old)
        assert 'aria-label="Observed"' in page
        assert 'class="pick"' not in page
    assert "year first" in web.read("/memory", as_of="01/02/2026")


def test_times_and_bare_dates_are_in_the_persons_zone(account, web):
    account.confirms("Anything.")
    web.cookies["flaremo_zone"] = "Asia%2FShanghai"
    assert 'datetime="2030-09-01T23:59:59+08:00"' in web.get("/memory?as_of=2030/9/1").text
    Profile.objects.filter(user=account.user).update(time_zone="America/New_York")
    assert 'datetime="2030-09-01T23:59:59-04:00"' in web.get("/memory?as_of=2030/9/1").text


def test_what_is_new_survives_a_reload_and_ends_with_the_visit(account, web):
    first = account.remembers("The first finding.").fact
    account.confirms("My own rule.")
    assert "learned 1 fact since" in web.read("/memory")
    assert web.listed(new="on") == ids(first)

    web.send("/memory/seen")
    second = account.remembers("The second finding.").fact
    assert web.listed(new="on") == ids(second)

    an_hour = timedelta(hours=1)
    Fact.objects.filter(pk=second.pk).update(created_at=timezone.now() - 2 * an_hour)
    Fact.objects.filter(pk=first.pk).update(created_at=timezone.now() - 2 * an_hour)
    Visit.objects.filter(user=account.user).update(
        last_at=timezone.now() - an_hour, new_since=first.created_at - 3 * an_hour
    )
    third = account.remembers("The third finding.").fact
    assert web.listed(new="on") == ids(third)


def test_quick_add_takes_chinese_commas_and_names_what_it_replaces(account, web):
    old = account.remembers("The port is 80.", "port").fact

    reply = web.send(
        "/memory/add", project=old.scope_id, content="端口是 8080", key="port", tags="网络，#部署", lock="1"
    )

    new = Fact.objects.get(supersedes=old)
    assert (new.level, new.tags) == ("locked", ["网络", "部署"])
    assert "It replaces “The port is 80”" in words(reply)


def test_bulk_actions_say_what_they_skipped_and_undo_as_one(account, web):
    facts = [account.remembers(f"Finding {n} holds.").fact for n in range(2)]
    locked = account.locks("Already locked.")

    reply = web.act("confirm", *facts, locked)
    assert "Confirmed 2 facts. Left as they were: 1." in words(reply)
    web.undo(reply)
    assert [standing(fact)[1] for fact in [*facts, locked]] == ["observed", "observed", "locked"]

    moved = web.act("move", *facts, project=account.scope(OTHER).pk)
    assert "Finding 1" in account.lens(OTHER)
    assert "Finding" not in account.lens()
    web.undo(moved)
    assert "Finding 1" in account.lens()
    assert "Finding" not in account.lens(OTHER)


def test_restoring_onto_a_taken_key_asks_first(account, web):
    old = account.confirms("The port is 80.", "port")
    web.act("delete", old)
    holder = account.confirms("The port is 81.", "port")

    asked = web.act("restore", old, may_replace="")
    assert asked.status_code == 409
    assert "Replace it" in words(asked)
    assert standing(holder)[0] == "active"

    web.act("restore", old, replace_holder="1")
    assert (standing(old)[0], standing(holder)[0]) == ("active", "superseded")


def test_a_correction_is_a_new_version_and_its_page_shows_the_whole_story(account, web):
    [item] = agent.checkpoint(
        account.agent, ProjectRef.of(PROJECT), "Tuned the pool.", [Claim("The pool has 5 slots.")]
    ).items
    old = item.fact

    reply = web.send(f"/memory/{old.pk}/revise", content="The pool has 9 slots.", key="pool", shown=old.pk)
    new = Fact.objects.get(supersedes=old)
    usage.note_recall(account.view(), [new.pk])
    page = web.get(reply["HX-Redirect"])

    assert "<del>5</del><ins>9</ins>" in page.text
    for expected in ("Versions 2", "Tuned the pool.", f"Written {account.username}", "In recalls1"):
        assert expected in words(page)
    timeline = html.unescape(re.search(r'href="(/projects/[^"#]+)#episode', page.text)[1])
    assert "Tuned the pool." in web.read(timeline)


def tables_holding(text):
    with connection.cursor() as cursor:
        found = []
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT EXISTS (SELECT FROM "{table}" t WHERE t::text ILIKE %s)', [f"%{text}%"])
            found += [table] * cursor.fetchone()[0]
        return found


def test_erasing_asks_first_and_leaves_the_text_in_no_table(account, web):
    text = "The zanzibar cluster is ours."
    [item] = agent.checkpoint(account.agent, ProjectRef.of(PROJECT), f"Learned: {text}", [Claim(text)]).items
    quoting = account.remembers(f"The wiki says “{text}” on its first page.").fact
    usage.note_lens(account.view(), "codex", lens.for_hook(account.view()))
    web.post("/memory/act", {"action": "lock", "ids": item.fact.pk}, follow=True)

    question = web.act("erase", item.fact)["HX-Redirect"]
    assert text in web.read(question)
    assert len(tables_holding("zanzibar")) >= 4

    follow_up = web.post("/memory/erase", {"ids": item.fact.pk}, follow=True)
    assert "still quote" in words(follow_up)
    assert str(quoting.pk) in follow_up.text
    web.post("/memory/erase", {"ids": quoting.pk})
    assert tables_holding("zanzibar") == []
    assert "Erased" in web.read(f"/memory/{item.fact.pk}")


def test_pages_are_never_cached(web):
    assert "no-store" in web.get("/memory")["Cache-Control"]


def test_the_lens_page_shows_the_exact_block_and_what_it_leaves_out(account, web):
    account.locks("The port is 80.", "port")
    account.confirms("The port is 1 everywhere.", "port", project="")
    for n in range(12):
        account.remembers(f"发现 {n}：" + "很长" * 200)
    block = lens.for_hook(account.view())
    usage.note_lens(account.view(), "codex", block)

    page = web.get("/lens")

    assert html.unescape(re.search(r'(?s)<pre id="lens-text"[^>]*>(.*?)</pre>', page.text)[1]) == block.text
    assert block.omitted
    assert f"Left out {block.omitted}" in words(page)
    assert f"Observed{12 - block.omitted}{block.omitted}" in words(page)
    assert re.search("Giving way to another fact here 1 .*The port is 1 everywhere", words(page))
    assert re.search("given lately codex.*Same as now", words(page))
    assert "Left out " + str(block.omitted) not in web.read("/lens", via="command")


@pytest.mark.parametrize("last_in", [PROJECT, ""])
def test_a_person_who_locks_more_than_fits_is_warned_at_that_moment(account, web, last_in):
    def lock(letter, project):
        return words(web.send("/memory/add", project=account.scope(project).pk, content=letter * 1200, lock="1"))

    assert "no longer fit" not in lock("甲", PROJECT) + lock("乙", PROJECT)
    assert "The locked rules for “shop” no longer fit" in lock("丙", last_in)

    page = Visitor(account).read("/lens", project=PROJECT)
    assert "don't all fit" in page
    assert "run `flaremo lens` first" in page


def test_locked_rules_that_fit_but_crowd_out_the_rest_get_a_warning(account, web):
    def lock(letter):
        return words(web.send("/memory/add", project=account.scope().pk, content=letter * 3400, lock="1"))

    assert "little room" not in lock("a") + web.read("/lens")
    assert "little room" in lock("b")
    assert "little room" in web.read("/lens")


def test_the_lens_page_tells_facts_for_some_paths_from_those_that_did_not_fit(account, web):
    account.remembers("The widgets are lazy.", paths=("web/**",))
    account.locks("The schema is frozen.", paths=("db/**",))

    page = web.read("/lens")

    assert re.search(r"The schema is frozen.*Given when needed 1 .*The widgets are lazy\. web/\*\*", page)
    assert "next in line" not in page
