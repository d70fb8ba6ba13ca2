"""What a page says will happen is what happens, at desktop and phone width."""

import pytest
from playwright.sync_api import expect

from ledger.actions import agent, person, teams
from ledger.actors import Agent
from ledger.claims import Claim
from ledger.dreaming.models import Finding, Run
from ledger.models import Episode, Scope, Token
from ledger.scopes.access import ProjectRef
from review.requests import DEMO_KEY
from tests.support.ledger import PASSWORD
from tests.web.support import standing, teammate
from tests.web.test_browser_inbox import OTHER, card, tap, toast
from tests.web.test_promises import fill_inbox

pytestmark = pytest.mark.browser


def test_a_card_shows_a_later_rule_and_is_left_out_of_a_bulk_accept(owner, visit):
    proposal = owner.remembers("Always deploy on Fridays").fact
    owner.locks("Never deploy on Fridays")
    page = visit("/review")

    expect(card(page, proposal)).to_contain_text("Never deploy on Fridays")
    page.locator(".pick").check()
    page.locator("#bulk").get_by_role("button", name="Accept").click()

    expect(toast(page, "needs its own verdict")).to_be_visible()
    assert standing(proposal)[0] == "pending"


def test_keeping_both_under_a_global_rules_key_is_refused_by_name(owner, visit):
    owner.locks("Reviews take a day", "review.time", project="")
    owner.locks("The limit is 10", "limit")
    proposal = owner.remembers("The limit is 20", "limit").fact
    page = visit("/review")

    tap(page, "b", then="review.time\n")

    expect(toast(page, "Reviews take a day")).to_be_visible()
    expect(page.locator(f"#key-{proposal.pk}")).to_have_value("review.time")


def test_cards_say_whom_they_reach_and_decided_shows_the_persons_words(owner, visit):
    member = teammate(owner, "member")
    member.confirms("Indent with tabs", "indent", project="")
    theirs = member.remembers("The indent is two spaces", "indent").fact
    everywhere = owner.remembers("Logs are kept by Evan", project="", guess=True).fact
    page = visit("/review")

    expect(card(page, theirs)).to_contain_text("takes that rule's place in this project")
    expect(card(page, everywhere)).to_contain_text("in force in every project")
    card(page, everywhere).locator("summary", has_text="Edit").click()
    card(page, everywhere).locator("textarea").fill("Retention is handled upstream")
    page.keyboard.press("Enter")
    expect(card(page, everywhere)).to_have_count(0)

    page.goto("/review/decided")
    expect(page.locator(".statement")).to_have_text(["Retention is handled upstream"])


def test_a_bulk_move_needs_a_destination_keeps_the_level_and_is_undone(owner, visit):
    owner.remembers("Builds take a minute", tags=("PDF",))
    other = owner.scope(OTHER)
    page = visit("/memory?tag=%23pdf")
    page.locator(".pick").check()

    page.get_by_role("button", name="Move there").click()
    expect(toast(page, "Choose where")).to_be_visible()
    page.locator("#move-to").select_option(str(other.pk))
    page.get_by_role("button", name="Move there").click()
    expect(toast(page, "Moved 1 fact")).to_be_visible()
    assert other.facts.get().level == "observed"

    toast(page, "Moved").get_by_role("button", name="Undo").click()
    expect(toast(page, "Undone.").locator("p")).to_have_text("Undone.")


def test_undoing_a_run_spares_what_an_agent_has_since_stated(owner, visit):
    dreamer = Agent(owner.user, "dreaming")
    claims = agent.check_claims([Claim("The cache holds 20 entries"), Claim("Fonts are bundled")])
    run = Run.objects.create(scope=owner.scope(), user=owner.user, kind="note", finished_at=owner.user.date_joined)
    stated, only_dreamed = agent.ingest(dreamer, owner.view().address, claims)
    for one in (stated, only_dreamed):
        Finding.objects.create(run=run, outcome="added", fact=one.fact, change=one.change)
    owner.remembers(stated.fact.content)
    page = visit(f"/dreaming/{run.pk}")

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo this run").click()

    expect(toast(page, "The run is undone")).to_be_visible()
    assert [standing(one.fact)[0] for one in (stated, only_dreamed)] == ["active", "archived"]


def test_a_full_inbox_and_a_crowded_lens_are_announced(owner, visit):
    owner.locks("甲" * 3400)
    second = owner.confirms("b " * 1700)
    fill_inbox(owner, "guess")
    page = visit("/review")
    expect(page.get_by_text("is full")).to_be_visible()

    page.goto(f"/memory/{second.pk}")
    page.get_by_role("button", name="Lock").click()
    expect(page.locator("#toasts .toast.warning")).to_contain_text("ocked rules")


def test_an_erasure_shows_what_will_remain_and_leaves_another_project_alone(owner, visit):
    fact = owner.confirms("Use Redis")
    for project, report in ((fact.scope.key, "Chose a cache. Use Redis"), (OTHER, "Late because Redistribution")):
        agent.checkpoint(owner.agent, ProjectRef.of(project), report, [])
    page = visit(f"/memory/erase?ids={fact.pk}")

    expect(page.get_by_text("Chose a cache. [erased]").first).to_be_visible()
    page.get_by_role("button", name="Erase for good").click()
    page.wait_for_url("**/memory")

    left = Episode.objects.filter(user=owner.user).values_list("summary", flat=True)
    assert set(left) == {"Chose a cache. [erased]", "Late because Redistribution"}


def test_erasing_a_leftover_spares_the_rule_in_force_and_can_take_a_checkpoint_whole(owner, visit):
    report = "Talked it over with Dana. The cache is `Redis`, for now."
    done = agent.checkpoint(owner.agent, ProjectRef.of(owner.scope().key), report, [Claim("The cache is Redis")])
    leftover = done.items[0].fact
    person.move(owner.person, [leftover.pk], owner.scope(OTHER))
    page = visit(f"/memory/erase?ids={leftover.pk}")

    expect(page.locator("#in-force").get_by_role("checkbox")).not_to_be_checked()
    expect(page.locator("#checkpoints")).to_contain_text("Talked it over with Dana. [erased], for now.")
    page.get_by_label("Erase this checkpoint whole").check()
    page.get_by_role("button", name="Erase for good").click()
    page.wait_for_url("**/memory")

    assert owner.in_force(OTHER) == ["The cache is Redis"]
    assert Episode.objects.get(pk=done.episode.pk).summary == "[erased]"


def test_a_sample_that_holds_a_real_rule_is_not_erased_in_one_click(owner, visit):
    page = visit("/review")
    page.get_by_role("button", name="Load a sample project").click()
    expect(toast(page, "is loaded")).to_be_visible()
    owner.locks("A rule of my own", project=DEMO_KEY)

    page.goto("/projects")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove the sample").click()

    expect(toast(page, "holds more than the sample")).to_be_visible()
    assert Scope.objects.filter(owner=owner.user, key=DEMO_KEY).exists()


def test_a_reload_makes_no_second_token_and_enter_twice_joins_once(owner, visit):
    page = visit("/settings")
    page.get_by_label("Name").fill("Laptop")
    page.get_by_role("button", name="Create the token").click()
    expect(page.locator("#secret")).to_be_visible()
    page.reload()
    expect(toast(page, "already sent")).to_be_visible()
    assert Token.objects.filter(user=owner.user).count() == 1

    page.context.clear_cookies()
    page.goto(f"/join/{teams.invite(owner.person, owner.scope(), 'member')}")
    page.get_by_label("Username").fill(f"new-{owner.username}")
    for label in ("Password", "Password again"):
        page.get_by_label(label, exact=True).fill(PASSWORD)
    page.keyboard.type("\n\n")
    page.wait_for_url("**/connect")
    assert owner.scope().memberships.count() == 2
