import re
import time

import pytest
from playwright.sync_api import expect

from ledger.actions import organisations, person
from ledger.models import Fact
from tests.support.ledger import ORGANISATION
from tests.web.support import batch_of, standing, teammate

pytestmark = pytest.mark.browser
VERDICTS = re.compile("/review/[0-9a-f-]{36}$")
AFTER_MOVE_MS = 320
OTHER = "example.com/acme/other"


def card(page, fact):
    return page.locator(f"#item-{fact.pk}")


def toast(page, text):
    return page.locator("#toasts .toast", has_text=text).last


def tap(page, keys, then=""):
    """Press shortcuts one at a time, as a person does, and `then` type. A key acts only if it stands alone."""
    for key in keys:
        page.keyboard.press(key, delay=AFTER_MOVE_MS if key in "jkx?" else 0)
        expect(page.locator(".armed")).to_have_count(0)
    for key in then:
        page.keyboard.press({"\n": "Enter", "\t": "Tab"}.get(key, key))


def intercept_verdicts(page, handler):
    page.route(VERDICTS, handler)
    page.reload()  # A page that is already open learns of a route late, and a request can slip past it.


def clash(owner, name, project="example.com/acme/shop"):
    rule = owner.confirms(f"The {name} limit is 10.", name, project=project)
    return rule, owner.remembers(f"The {name} limit is 20.", name).fact


def guesses(owner, count):
    """They have nothing in common, so accepting one puts no clash on another's card."""
    texts = ["Lunch is at noon.", "Dana owns billing.", "Logs go to Loki.", "The logo is teal.", "CI runs on Linux."]
    return [owner.remembers(text, guess=True).fact for text in [*texts, "Invoices are PDFs."][:count]]


def test_every_verdict_works_by_keyboard_alone_and_the_focus_moves_on(live, owner, browse):
    pairs = [clash(owner, name) for name in ("accept", "lock", "edit", "both", "reject", "reason", "snooze", "week")]
    pairs.append(clash(owner, "project", project=""))
    rules, proposals = zip(*pairs, strict=True)
    batch, batched = batch_of(owner, "One thing.", "Another thing.")
    page = browse(live, owner, "/review")
    presses = ["a", "l", "e Per user.\n", "bboth.other\n", "r", "nToo high\n", "s", "h\t\n", "p", "a"]

    for left, (item, keys) in enumerate(zip([*proposals, batch], presses, strict=True)):
        expect(card(page, item)).to_be_focused()
        expect(page.locator("#waiting")).to_have_text(str(11 - left))
        tap(page, keys[0], then=keys[1:])
        expect(card(page, item)).to_have_count(0)

    expect(page.get_by_text("All clear")).to_be_visible()
    expect(page).to_have_title("Inbox · FlareMo")
    assert [standing(fact)[0] for fact in proposals] == [
        *("active", "active", "superseded", "active", "rejected", "rejected", "pending", "pending", "active")
    ]
    assert [standing(rule)[0] for rule in rules] == ["superseded"] * 3 + ["active"] * 6
    assert (proposals[0].level, proposals[1].level) == ("confirmed", "locked")
    assert proposals[2].superseded_by.content == "The edit limit is 20. Per user."
    assert (proposals[3].key, proposals[5].verdict_note) == ("both.other", "Too high")
    assert round((proposals[7].snoozed_until - proposals[6].snoozed_until).total_seconds() / 86400) == 6
    assert "project limit is 20" in owner.lens()
    assert "project limit is 10" in owner.lens(OTHER)
    assert {standing(fact) for fact in batched} == {("active", "confirmed")}


def test_keys_pressed_without_waiting_each_decide_their_own_card_and_undo_in_turn(live, owner, browse):
    facts = guesses(owner, 4)
    page = browse(live, owner, "/review")
    held = []
    intercept_verdicts(page, lambda route: held.append(route))

    tap(page, "ajr")
    expect(page.locator("[data-item][aria-busy]")).to_have_count(2)
    tap(page, "z")
    deadline = time.monotonic() + 60
    while len(held) < 2:
        assert time.monotonic() < deadline
        page.wait_for_timeout(20)
    held.sort(key=lambda route: str(facts[0].pk) not in route.request.url)
    held[0].continue_()
    expect(toast(page, "Accepted.")).to_be_visible()
    held[1].continue_()

    expect(toast(page, "Undone.")).to_be_visible()
    expect(card(page, facts[0])).to_have_count(0)
    assert [standing(fact)[0] for fact in facts] == ["active", "pending", "pending", "pending"]
    page.keyboard.press("z")
    expect(card(page, facts[0])).to_be_focused()
    expect(page.locator("#waiting")).to_have_text("4")


def test_moving_selecting_help_and_going_to_another_page(live, owner, browse):
    facts = guesses(owner, 3)
    page = browse(live, owner, "/review")

    page.keyboard.type("jjjk")
    expect(card(page, facts[1])).to_be_focused()
    page.keyboard.type("?a")
    expect(page.get_by_role("dialog")).to_contain_text("Accept and lock")
    page.keyboard.press("Escape")
    tap(page, "xjxr")

    expect(toast(page, "Rejected 2 proposals.")).to_be_visible()
    assert [standing(fact)[0] for fact in facts] == ["pending", "rejected", "rejected"]
    tap(page, "gl")
    page.wait_for_url("**/lens")
    assert standing(facts[0])[0] == "pending"


def test_a_suggested_guard_that_is_ticked_is_accepted_with_a_selection(live, owner, browse):
    guarded, plain = (owner.remembers(text).fact for text in ("Never run `git stash`", "Never edit files in `dist/`"))
    page = browse(live, owner, "/review")
    page.check(f"#offer-{guarded.pk}")
    for fact in (guarded, plain):
        card(page, fact).get_by_label("Select").check()

    page.locator("#bulk").get_by_role("button", name="Accept").click()

    expect(page.get_by_text("All clear")).to_be_visible()
    rules = Fact.objects.filter(user=owner.user, state="active")
    assert {rule.content: len(rule.guards) for rule in rules} == {guarded.content: 1, plain.content: 0}


def test_keys_never_fire_in_a_field_during_composition_with_a_modifier_or_when_held(live, owner, browse):
    [fact] = guesses(owner, 1)
    page = browse(live, owner, "/review")
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))

    for event in ({"isComposing": True}, {"keyCode": 229}, {"repeat": True}, {"ctrlKey": True}, {"metaKey": True}):
        card(page, fact).dispatch_event("keydown", {"key": "a", **event})
    tap(page, "e", then=" all right")
    ime = page.context.new_cdp_session(page)
    ime.send("Input.imeSetComposition", {"text": "zhong", "selectionStart": 5, "selectionEnd": 5})
    ime.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
    ime.send("Input.insertText", {"text": "中文"})
    page.keyboard.press("Enter")

    expect(toast(page, "Accepted.")).to_be_visible()
    assert len(posts) == 1
    assert f"{fact.content} all right中文" in owner.lens()


def test_of_two_tabs_deciding_one_card_the_second_is_told_and_keeps_its_text(live, owner, browse):
    rule, proposal = clash(owner, "pool")
    first = browse(live, owner, "/review")
    second = first.context.new_page()
    second.goto("/review")
    tap(second, "e", then=" My wording.")

    first.keyboard.press("r")
    expect(toast(first, "Rejected 1 proposal.")).to_be_visible()
    second.keyboard.press("Enter")

    expect(toast(second, f"{owner.username} has already decided this proposal")).to_be_visible()
    expect(card(second, proposal)).to_have_count(0)
    expect(second.locator("#toasts textarea")).to_have_value("The pool limit is 20. My wording.")
    assert (standing(rule)[0], standing(proposal)[0]) == ("active", "rejected")


def test_typed_text_outlasts_a_lost_connection_an_error_an_expired_log_in_and_a_stale_card(live, owner, browse):
    rule, proposal = clash(owner, "pool")
    page = browse(live, owner, "/review")
    faults = [lambda route: route.abort(), lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>")]
    intercept_verdicts(page, lambda route: faults.pop(0)(route) if faults else route.continue_())
    field, wording = card(page, proposal).locator("textarea"), "The pool limit is 20. My wording."
    tap(page, "e", then=" My wording.")

    def fails_with(explanation):
        page.keyboard.press("Enter")
        expect(toast(page, explanation)).to_be_visible()
        expect(field).to_have_value(wording)
        expect(field).to_be_focused()

    fails_with("could not be reached")
    fails_with("failed (502)")
    page.context.clear_cookies(name="flaremo_session")
    fails_with("log-in has expired")

    with page.context.expect_page() as opened:
        toast(page, "expired").get_by_role("link", name="Log in").click()
    opened.value.fill("[name=username]", owner.username)
    opened.value.fill("[name=password]", owner.password)
    opened.value.keyboard.press("Enter")
    opened.value.wait_for_url("**/review")
    person.revise(owner.person, rule.pk, content="The pool limit is 15.")
    field.focus()
    fails_with("has changed")
    expect(card(page, proposal)).to_contain_text("The pool limit is 15.")
    expect(field).to_have_value(wording)

    page.keyboard.press("Enter")
    expect(toast(page, "It replaces “The pool limit is 15”")).to_be_visible()
    assert wording in owner.lens()


def test_a_double_click_decides_one_card_even_when_the_next_has_moved_under_the_pointer(live, owner, browse):
    facts = guesses(owner, 3)
    page = browse(live, owner, "/review")
    card(page, facts[0]).get_by_role("button", name="Accept", exact=True).click()
    expect(card(page, facts[0])).to_have_count(0)

    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    card(page, facts[2]).get_by_role("button", name="Reject", exact=True).dblclick()
    expect(card(page, facts[2])).to_have_count(0)
    assert [standing(fact)[0] for fact in facts] == ["active", "pending", "rejected"]


def test_the_count_follows_new_proposals_but_cards_move_only_when_asked(live, owner, browse):
    page = browse(live, owner, "/review")
    [first] = guesses(owner, 1)
    expect(card(page, first)).to_be_focused()

    second = owner.remembers("Never push to main.").fact
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    expect(page.locator("#waiting")).to_have_text("2")
    expect(page).to_have_title("(2) Inbox · FlareMo")
    expect(card(page, second)).to_have_count(0)
    page.keyboard.press(".")
    expect(card(page, second)).to_be_visible()
    expect(card(page, first)).to_be_focused()


def test_a_maintainer_decides_and_a_member_is_offered_no_verdict(live, owner, browse):
    rule, proposal = clash(owner, "pool")
    maintainer, member = teammate(owner, "maintainer"), teammate(owner, "member")

    page = browse(live, member, "/memory?state=any")
    expect(card(page, proposal)).to_contain_text("Awaiting review")
    expect(page.locator("[data-item] :is(button, input, summary)")).to_have_count(0)
    deciding = browse(live, maintainer, "/review")
    deciding.keyboard.press("a")
    expect(toast(deciding, "Accepted.")).to_be_visible()

    page.goto("/review/decided")
    expect(page.locator("[data-item]")).to_contain_text(maintainer.username)
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    assert standing(rule)[0] == "superseded"


def test_a_chinese_diff_marks_whole_words(live, owner, browse):
    owner.confirms("服务每天上午重启，日志存在北京机房", "restart")
    owner.remembers("服务每天下午重启，日志存在南京机房", "restart")
    page = browse(live, owner, "/review", locale="zh-CN")

    expect(page.locator("del")).to_have_text(["上午", "北京"])
    expect(page.locator("ins")).to_have_text(["下午", "南京"])
    expect(page.locator(".side .statement").last).to_have_text("服务每天下午重启，日志存在南京机房")


def test_verdicts_and_undo_work_without_javascript(live, owner, browse):
    proposals = [clash(owner, name)[1] for name in ("accept", "edit", "both", "reason", "snooze", "select")]
    page = browse(live, owner, "/review", java_script_enabled=False)

    def choose(proposal, button, panel=None, text=None):
        scope = card(page, proposal)
        if panel:
            scope.locator("summary", has_text=panel).click()
            scope = scope.locator("details[open]")
            scope.get_by_role("textbox").first.fill(text)
        scope.get_by_role("button", name=button, exact=True).click()
        expect(card(page, proposal)).to_have_count(0)

    choose(proposals[0], "Accept")
    page.get_by_role("button", name="Undo").click()
    choose(proposals[0], "Accept and lock")
    choose(proposals[1], "Save and accept", "Edit", "My own words.")
    choose(proposals[2], "Keep both", "Keep both", "other")
    choose(proposals[3], "Reject", "With a reason", "No.")
    choose(proposals[4], "Snooze")
    card(page, proposals[5]).get_by_role("checkbox").check()
    page.locator("#bulk").get_by_role("button", name="Reject").click()

    expect(page.get_by_text("All clear")).to_be_visible()
    assert [standing(fact)[0] for fact in proposals] == [
        *("active", "superseded", "active", "rejected", "pending", "rejected")
    ]
    assert Fact.objects.get(user=owner.user, content="My own words.").state == "active"


def test_a_guard_is_tried_accepted_with_one_key_and_then_softened(live, owner, browse):
    proposal = owner.remembers("Never force-push", guards=({"command": "git push --force"},)).fact
    page = browse(live, owner, "/review")

    def actions():
        rules = owner.api.get("/api/v1/guards", {"project": proposal.scope.key}).json()["rules"]
        return [guard["action"] for rule in rules for guard in rule["guards"]]

    expect(card(page, proposal)).to_be_focused()
    tap(page, "t", then="git push origin")
    expect(page.locator("form.trial output")).to_have_text("It would go ahead.")
    page.keyboard.type(" -f")
    expect(page.locator("form.trial output")).to_contain_text("It would be stopped.")
    assert actions() == []
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    expect(page.get_by_text("All clear")).to_be_visible()
    expect(page.locator("#toasts .toast")).to_have_count(1)
    assert actions() == ["deny"]

    page.goto(f"/memory/{proposal.pk}")
    page.get_by_role("button", name="Ask me").click()
    expect(page.get_by_role("button", pressed=True)).to_have_text("Ask me")
    assert actions() == ["ask"]
    toast(page, "Changed the guard").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", pressed=True)).to_have_text("Stop")
    assert actions() == ["deny"]


def test_no_run_of_ordinary_typing_gives_a_verdict(live, owner, browse):
    facts = guesses(owner, 3)
    page = browse(live, owner, "/review")
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    # With the clock in hand, a busy machine can't put a pause between two keys.
    page.clock.install(time=0)
    page.clock.pause_at(3600)

    for text in ("ls -la\n", "are you sure", "no\n", "exit\n", "ja", "a\n", "git status", "rr", "zsh"):
        for key in text:
            page.keyboard.press("Enter" if key == "\n" else key)
            page.clock.run_for(250)
        page.clock.run_for(3000)

    expect(toast(page, "looked like typing")).to_be_visible()
    assert posts == []
    page.keyboard.press("r")
    page.clock.resume()
    expect(toast(page, "Rejected 1 proposal.")).to_be_visible()
    assert [standing(fact)[0] for fact in facts] == ["pending", "rejected", "pending"]


def test_the_old_guards_are_dropped_by_key_and_a_new_one_is_written_and_tried_on_the_card(live, owner, browse):
    owner.locks("Use npm", "js", guards=({"command": "pnpm"},))
    owner.remembers("Use pnpm", "js")
    page = browse(live, owner, "/review")

    tap(page, "a")
    expect(toast(page, "Do its guards stay?")).to_be_visible()
    tap(page, "2e")
    page.get_by_text("Add a guard").click()
    page.get_by_label("When the agent").select_option("run")
    page.get_by_role("textbox", name="Files", exact=True).fill("package.json")
    expect(page.locator("output")).to_have_text("Fill in “Command that must succeed”.")
    page.get_by_label("Command that must succeed").fill("pnpm install")
    page.get_by_label("Try it before you save").fill("package.json")
    page.keyboard.press("Enter")
    expect(page.locator("output")).to_contain_text("more to do")
    page.get_by_role("button", name="Save and accept").click()

    expect(page.get_by_text("All clear")).to_be_visible()
    rule = Fact.objects.get(user=owner.user, state="active")
    assert rule.guards == [{"edit": "package.json", "run": "pnpm install", "action": "deny"}]


def test_a_suggested_guard_is_changed_on_its_card(live, owner, browse):
    owner.remembers("Never run `docker system prune`")
    page = browse(live, owner, "/review")

    page.get_by_label("Guard it too").check()
    page.locator("summary", has_text="Edit").click()
    page.locator("[name=guard0-pattern]").fill("docker rmi")
    page.get_by_role("button", name="Save and accept").click()

    expect(page.get_by_text("All clear")).to_be_visible()
    assert Fact.objects.get(user=owner.user, state="active").guards == [{"command": "docker rmi", "action": "deny"}]


def test_enter_in_the_editor_does_not_change_an_organisations_rule(live, owner, browse):
    organisations.create(owner.person, ORGANISATION, [owner.scope()])
    rule = owner.locks("We use Postgres", "db", ORGANISATION)
    owner.remembers("We use MySQL", "db")
    page = browse(live, owner, "/review")

    tap(page, "e", then=" 8\n")
    page.get_by_role("button", name="Save as an exception").click()

    expect(toast(page, "this project only")).to_be_visible()
    assert owner.in_force() == ["We use MySQL 8"]
    assert standing(rule) == ("active", "locked")


def test_a_question_is_withdrawn_when_the_text_that_it_would_send_changes(live, owner, browse):
    owner.locks("Use npm", "js", guards=({"command": "pnpm"},))
    owner.remembers("Use pnpm", "js")
    page = browse(live, owner, "/review")
    tap(page, "e", then="\n")
    expect(toast(page, "Do its guards stay?")).to_be_visible()

    page.get_by_label("Accept it in your own words").fill("Use pnpm 9")

    expect(toast(page, "Do its guards stay?")).to_have_count(0)


def test_undo_withdraws_the_offer_to_guard_the_rule(live, owner, browse):
    owner.remembers("Never run `docker system prune`")
    page = browse(live, owner, "/review")
    tap(page, "l")
    expect(toast(page, "Guard this rule")).to_be_visible()

    tap(page, "z")

    expect(toast(page, "Guard this rule")).to_have_count(0)
