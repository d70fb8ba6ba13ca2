"""What a page says of an action is what the action did."""

import re
from datetime import UTC, datetime, timedelta, timezone

import pytest
from playwright.sync_api import expect

from ledger.actions import firings, person
from ledger.claims import Expiry
from ledger.models import Fact, Webhook
from tests.support.ledger import PROJECT
from tests.web.chats import Chats
from tests.web.support import Visitor, teammate
from tests.web.test_browser_inbox import OTHER, toast

pytestmark = pytest.mark.browser
SPIKE = {"project": PROJECT, "branch": "spike", "default_branch": "main"}


@pytest.fixture
def tab(live, owner, browse):
    return lambda path, **options: browse(live, owner, path, **options)


def active(account):
    return Fact.objects.filter(user=account.user, state="active")


def on_spike(account, content, key=""):
    account.post("/api/v1/facts", SPIKE | {"content": content, "key": key})


def move_all(page, scope):
    for box in page.locator(".pick").all():
        box.check()
    page.locator("#move-to").select_option(str(scope.pk))
    page.get_by_role("button", name="Move there").click()


def edit(page, **fields):
    page.locator("summary", has_text="Edit").first.click()
    for name, value in fields.items():
        page.fill(f"form[action$=revise] [name={name}]", value)
    page.get_by_role("button", name="Save").first.click()


def test_undoing_the_first_of_two_pastes_takes_its_facts_back(owner, tab):
    page = tab(f"/dreaming?project={owner.scope().pk}")
    page.on("dialog", lambda dialog: dialog.accept())
    for outcome in ("Added 1", "Already known 1"):
        page.reload()
        page.get_by_text("Paste a note").first.click()
        page.fill("[name=text]", "We chose Celery over RQ because we need scheduled jobs.")
        page.get_by_role("button", name="Learn from it").click()
        expect(page.locator("#runs")).to_contain_text(outcome)

    page.get_by_role("button", name="Undo this run").last.click()

    expect(toast(page, "undone")).to_be_visible()
    assert "Celery" not in owner.lens()


def test_a_moved_fact_stays_on_its_branch(owner, tab):
    on_spike(owner, "The cache holds 30 entries", "cache")
    other, page = owner.scope(OTHER), tab("/memory")

    move_all(page, other)
    expect(toast(page, "Moved 1 fact")).to_be_visible()
    assert active(owner).values_list("scope", "side_branch").get() == (other.pk, "spike")

    page.reload()
    move_all(page, owner.scope(""))
    expect(toast(page, "only to a project")).to_be_visible()


def test_moved_facts_are_not_newly_learned(owner, tab):
    owner.remembers("Logs rotate daily")
    other, page = owner.scope(OTHER), tab("/memory")
    move_all(page, other)
    expect(toast(page, "Moved 1 fact")).to_be_visible()
    owner.remembers("Builds take a minute")

    page.goto("/memory?new=on")

    expect(page.locator("article .statement")).to_have_text([re.compile("Builds take a minute")])


def test_of_two_moved_facts_with_one_key_one_is_counted(owner, tab):
    owner.confirms("The port is 80", "port")
    owner.confirms("The port is 81", "port", OTHER)
    page = tab("/memory")

    move_all(page, owner.scope(""))
    page.get_by_role("button", name="Replace").click()

    expect(toast(page, "Moved")).to_contain_text("Moved 1 fact. Replaced by another of them, with the same key")


def test_merging_a_branch_says_what_became_of_each_change(owner, tab):
    on_spike(owner, "Logs rotate daily")
    on_spike(owner, "The port is 81", "port")
    on_spike(owner, "The cache holds 30 entries", "cache")
    owner.locks("The port is 80", "port")
    owner.remembers("The cache holds 40 entries", "cache")
    page = tab(f"/projects/{owner.scope().pk}")
    listed = page.inner_text("#branches")

    page.locator("#branches").get_by_role("button", name="Merge").click()

    expect(toast(page, "Merged")).to_contain_text("Merged 1 change. Sent to the inbox (1): “The port is 81”.")
    expect(toast(page, "Merged")).to_contain_text("newer value (1): “The cache holds 30 entries”")
    assert re.search("(?s)What it changes.*Logs rotate.*port is 81.*30 entries", listed)


def test_a_search_leaves_the_list_once_an_agent_has_stored_its_answer(owner, tab):
    for account in (owner, teammate(owner, "member")):
        for query in ("staging hostname", "release train"):
            account.api.get("/api/v1/recall", {"project": PROJECT, "q": query})
    owner.remembers("The hostname of staging is stage.example.com")

    shown = tab(f"/projects/{owner.scope().pk}").inner_text("main")

    assert "staging hostname" not in shown
    assert shown.count("release train") == 1


def test_sending_a_digest_now_clears_the_last_failure(owner, tab):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    failed = {"service": "json", "is_on": True, "problem": "HTTP 500", "failures": 1, "not_before": tomorrow}
    with Chats() as chats:
        Webhook.objects.create(scope=owner.scope(), url=f"{chats.url}/json?key=k", **failed)
        page = tab(f"/projects/{owner.scope().pk}/team")
        expect(page.locator("#digest")).to_contain_text("did not reach")

        page.get_by_role("button", name="Send one now").click()

        expect(page.locator("#digest")).not_to_contain_text("did not reach")
        Webhook.objects.filter(scope=owner.scope()).delete()
        chats.shutdown()


def test_typed_paths_are_parted_or_asked_about(owner, tab):
    fact = owner.confirms("Notes are in English", paths=("docs/Meeting *.md", "*.{md,txt}"))
    page = tab(f"/memory/{fact.pk}")
    edit(page, tags="notes")
    expect(page.locator("#versions > li")).to_have_count(2)
    assert active(owner).get().paths == fact.paths

    page.reload()
    edit(page, paths="web/** api/**")
    expect(page.locator("#versions > li")).to_have_count(3)
    assert active(owner).get().paths == ["web/**", "api/**"]

    page.reload()
    edit(page, paths="docs/Meeting *.md")
    expect(page.get_by_text("may be one path or several")).to_be_visible()


def test_merging_and_erasing_list_what_goes_and_no_target_is_chosen(owner, tab):
    owner.scope(OTHER)
    owner.locks("Use pnpm", guards=({"command": "npm"},))
    owner.post("/api/v1/checkpoints", {"project": PROJECT, "summary": "Shipped search."})
    mate = teammate(owner, "member")

    page = tab(f"/projects/{owner.scope().pk}/manage")

    expect(page.locator("[name=target]")).to_have_value("")
    expect(page.locator("#merge")).to_contain_text(f"Teammates' access {mate.username}")
    lost = re.compile(rf"In force\s*1\s*Rules with guards\s*1\s*Checkpoints\s*1.*{mate.username}", re.DOTALL)
    expect(page.locator("form.dangerous")).to_contain_text(lost)


def test_another_key_must_be_a_remote_or_a_folder(owner, tab):
    page = tab(f"/projects/{owner.scope().pk}/manage")

    page.get_by_label("Another key").fill("hello world")
    with page.expect_response("**/alias") as reply:
        page.keyboard.press("Enter")

    assert reply.value.status == 400


def test_an_earlier_version_is_restored_without_a_question(owner, tab):
    old = owner.confirms("The port is 80", "port")
    person.revise(owner.person, old.pk, content="The port is 81")
    page = tab(f"/memory/{old.pk}")

    page.get_by_role("button", name="Restore").click()

    expect(toast(page, "")).to_contain_text("Restored 1 fact")
    assert active(owner).get().content == "The port is 80"


def test_versions_show_changed_tags_paths_and_last_day(owner, tab):
    page = tab(f"/memory/{owner.confirms('The port is 80', paths=('web/**',)).pk}")

    edit(page, tags="network", paths="", until="2060-01-31")

    expect(page.locator("#versions")).to_contain_text("No paths #network Last day 2060-01-31")


def test_a_search_by_id_keeps_to_as_of(owner, tab):
    fact = owner.confirms("The port is 80")
    page = tab(f"/memory?q={fact.pk}&as_of=2999-01-01")
    expect(page.locator(f"#item-{fact.pk}")).to_be_visible()

    page.goto(f"/memory?q={fact.pk}&as_of=2020-01-01")

    expect(page.locator(f"#item-{fact.pk}")).to_have_count(0)


def test_an_untouched_last_day_keeps_its_end_in_any_zone(owner, tab):
    west = timezone(timedelta(hours=-12))
    expiry = Expiry.after((datetime.now(UTC) + timedelta(minutes=5)).astimezone(west).date(), west)
    fact = owner.confirms("Deploys are frozen", expiry=expiry)
    Visitor(owner).send("/settings/preferences", time_zone="Pacific/Kiritimati")
    page = tab(f"/memory/{fact.pk}", timezone_id="Pacific/Kiritimati")

    edit(page, tags="ops")

    expect(page.locator("#versions > li")).to_have_count(2)
    assert active(owner).values_list("tags", "expires_at").get() == (["ops"], expiry.at)


def test_a_call_that_was_only_asked_about_is_not_counted_as_stopped(owner, tab):
    for action in ("deny", "ask"):
        guard = {"command": f"git {action}", "action": action}
        rule = owner.locks(f"Mind git {action}", guards=(guard,))
        firings.record(owner.agent, owner.view(), rule.pk, guard=guard, action=action, call=guard["command"])

    expect(tab(f"/projects/{owner.scope().pk}").locator("#caught")).to_contain_text("Calls that guards stopped 1")


def test_a_list_typed_as_one_guard_is_refused_in_the_forms_words(owner, tab):
    page = tab(f"/memory/{owner.confirms('Be careful').pk}")
    page.get_by_text("Add a guard").click()

    for kind, typed, field in (("command", "npm, yarn", "Command"), ("edit", "web/** api/**", "Files")):
        page.select_option("#kind-new", kind)
        page.fill("#pattern-new", typed)
        page.locator("#guard-new").get_by_role("button", name="Save").click()
        expect(toast(page, f"“{field}” takes one pattern")).to_be_visible()


def test_asking_for_a_lens_does_not_tick_off_the_hooks(owner, tab):
    owner.api.get("/api/v1/lens", {"project": PROJECT})

    expect(tab("/connect").locator("li:not(.done)", has_text="installs hooks")).to_be_visible()


def test_the_note_of_a_dropped_line_is_in_the_readers_language(owner, tab):
    rule = owner.confirms("Use pnpm")
    note = "AGENTS.md no longer says this, or now says it in other words."
    owner.post("/api/v1/forget", {"project": PROJECT, "id": str(rule.pk), "reason": note})

    shown = tab("/review", locale="zh-CN").inner_text("main")

    assert "no longer says" not in shown
    assert re.search(r"AGENTS\.md ?[\u4e00-\u9fff]", shown)
