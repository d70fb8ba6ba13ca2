"""What a page says of an action is what the action did."""

import html
import re
from datetime import UTC, datetime, timedelta, timezone

from ledger.actions import person
from ledger.claims import Expiry
from ledger.dreaming.models import Run
from ledger.models import Fact
from tests.dreaming.support import RULE, dream
from tests.support.ledger import PROJECT
from tests.web.support import Visitor, ids, standing, teammate, words

OTHER = "example.com/acme/other"
SPIKE = {"project": PROJECT, "branch": "spike", "default_branch": "main"}


def on_spike(account, content, key=""):
    account.post("/api/v1/facts", SPIKE | {"content": content, "key": key})
    return Fact.objects.get(content=content, state="active")


def test_undoing_the_first_of_two_pastes_takes_its_facts_back(account, web):
    for _ in range(2):
        web.send("/dreaming/note", text=RULE, project=account.scope().pk)
        dream()
    fact = Fact.objects.get()
    assert fact.seen_count == 2

    web.send(f"/dreaming/{Run.objects.filter(kind='note').earliest('created_at').pk}/undo")

    assert standing(fact)[0] == "archived"


def test_a_moved_fact_stays_on_its_branch(account, web):
    fact = on_spike(account, "The cache holds 30 entries", "cache")

    assert "only to a project" in words(web.act("move", fact, project=account.scope("").pk))
    web.act("move", fact, project=account.scope(OTHER).pk)

    assert Fact.objects.filter(state="active").values_list("scope__key", "side_branch").get() == (OTHER, "spike")


def test_moved_facts_are_not_newly_learned(account, web):
    fact = account.remembers("Logs rotate daily").fact
    web.get("/memory")
    web.act("move", fact, project=account.scope(OTHER).pk)
    news = account.remembers("Builds take a minute").fact

    assert web.listed(new="on") == ids(news)
    assert web.get("/memory").text.count('class="chip new"') == 1


def test_of_two_moved_facts_with_one_key_one_is_counted(account, web):
    facts = [account.confirms("The port is 80", "port"), account.confirms("The port is 81", "port", OTHER)]

    said = words(web.act("move", *facts, project=account.scope("").pk, replace_holder="1"))

    assert "Moved 1 fact. Replaced by another of them, with the same key or words: 1." in said


def test_merging_a_branch_says_what_became_of_each_change(account, web):
    on_spike(account, "Logs rotate daily")
    on_spike(account, "The port is 81", "port")
    on_spike(account, "The cache holds 30 entries", "cache")
    account.locks("The port is 80", "port")
    account.remembers("The cache holds 40 entries", "cache")
    page = f"/projects/{account.scope().pk}"
    assert re.search("What it changes.*Logs rotate.*port is 81.*30 entries", web.read(page))

    said = words(web.send(f"{page}/branch", name="spike", action="merge"))

    assert "Merged 1 change. Sent to the inbox (1): “The port is 81”." in said
    assert "newer value (1): “The cache holds 30 entries”" in said


def test_merging_and_erasing_list_what_goes_and_no_target_is_chosen(account, web):
    account.scope(OTHER)
    account.locks("Use pnpm", guards=({"command": "npm"},))
    account.post("/api/v1/checkpoints", {"project": PROJECT, "summary": "Shipped search."})
    mate = teammate(account, "member")

    page = web.get(f"/projects/{account.scope().pk}/manage")

    merging, erasing = words(page).split("Erase this project")
    assert f"Teammates' access {mate.username}" in merging
    assert re.search(f"In force 1 ?Rules with guards 1 ?Checkpoints 1.*{mate.username}", erasing)
    assert re.search(r'<select[^>]* name="target" required[^>]*><option value="">', page.text)


def test_another_key_must_be_a_remote_or_a_folder(account, web):
    assert web.send(f"/projects/{account.scope().pk}/alias", key="hello world").status_code == 400


def test_an_earlier_version_is_restored_without_a_question(account, web):
    old = account.confirms("The port is 80", "port")
    person.revise(account.person, old.pk, content="The port is 81")

    assert "Restored 1 fact" in words(web.act("restore", old, may_replace=""))
    assert Fact.objects.get(state="active").content == "The port is 80"


def test_versions_show_changed_tags_paths_and_last_day(account, web):
    first = account.confirms("The port is 80", paths=("web/**",))
    web.send(f"/memory/{first.pk}/revise", tags="network", paths="", until="2060-01-31")

    versions = web.read(f"/memory/{first.pk}").partition("Versions")[2]

    assert re.search("No paths #network Last day 2060-01-31", versions)


def test_a_search_by_id_keeps_to_as_of(account, web):
    fact = account.confirms("The port is 80")

    assert web.listed(q=str(fact.pk), as_of="2020-01-01") == []
    assert web.listed(q=str(fact.pk), as_of="2999-01-01") == ids(fact)


def test_an_untouched_last_day_keeps_its_end_in_any_zone(account, web):
    west = timezone(timedelta(hours=-12))
    expiry = Expiry.after((datetime.now(UTC) + timedelta(minutes=5)).astimezone(west).date(), west)
    fact = account.confirms("Deploys are frozen", expiry=expiry)
    web.send("/settings/preferences", time_zone="Pacific/Kiritimati")

    web.send(f"/memory/{fact.pk}/revise", tags="ops", until=expiry.day.isoformat())

    assert Fact.objects.filter(state="active").values_list("tags", "expires_at").get() == (["ops"], expiry.at)


def test_a_list_typed_as_one_guard_is_refused_in_the_forms_words(account, web):
    address = f"/memory/{account.confirms('Use pnpm').pk}/guards"

    commands = web.send(address, change="add", kind="command", pattern="npm, yarn")
    files = web.send(address, change="add", kind="edit", pattern="web/** api/**")

    assert "“Command” takes one pattern" in words(commands)
    assert "“Files” takes one pattern" in words(files)


def test_a_path_with_a_space_is_asked_about_and_outlasts_an_edit(account, web):
    fields = {"content": "Notes are in English", "project": account.scope().pk}
    assert "one path or several" in words(web.send("/memory/add", **fields, paths="docs/Meeting *.md"))
    fact = account.confirms(fields["content"], paths=("docs/Meeting *.md", "*.{md,txt}"))
    [shown] = re.findall(r'name="paths" value="([^"]+)"', web.get(f"/memory/{fact.pk}").text)

    web.send(f"/memory/{fact.pk}/revise", tags="notes", paths=html.unescape(shown))

    edited = Fact.objects.get(state="active")
    assert (edited.tags, edited.paths) == (["notes"], ["docs/Meeting *.md", "*.{md,txt}"])


def test_asking_for_a_lens_does_not_tick_off_the_hooks(account, web):
    account.api.get("/api/v1/lens", {"project": PROJECT})

    assert re.search(r"<li>\s*It installs hooks", web.get("/connect").text)


def test_the_note_of_a_dropped_line_is_in_the_readers_language(account):
    rule = account.confirms("Use pnpm")
    note = "AGENTS.md no longer says this, or now says it in other words."
    account.post("/api/v1/forget", {"project": PROJECT, "id": str(rule.pk), "reason": note})

    page = Visitor(account, headers={"Accept-Language": "zh-CN"}).read("/review")

    assert re.search(r"AGENTS\.md ?[\u4e00-\u9fff]", page)
    assert "no longer says" not in page
