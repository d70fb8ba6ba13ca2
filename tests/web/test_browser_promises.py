"""Typed text is never a verdict and never lost, at desktop and phone width."""

import pytest
from playwright.sync_api import expect

from tests.web.support import batch_of, standing
from tests.web.test_browser_inbox import card, guesses, tap, toast

pytestmark = pytest.mark.browser


def is_uncovered(locator):
    return locator.evaluate(
        """element => {
            const box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        }"""
    )


def test_a_reason_for_ticked_cards_rejects_them_and_stray_typing_decides_nothing(owner, visit):
    facts = guesses(owner, 3)
    page = visit("/review")
    page.keyboard.type("xjx")

    page.keyboard.type("bad idea")
    page.wait_for_timeout(2100)
    assert {standing(fact)[0] for fact in facts} == {"pending"}
    tap(page, "n", then="bad idea\n")

    expect(toast(page, "Rejected 2 proposals")).to_be_visible()
    assert [(standing(fact)[0], fact.verdict_note) for fact in facts] == [
        *[("rejected", "bad idea")] * 2,
        ("pending", ""),
    ]


def test_the_focus_is_kept_after_going_back(owner, visit):
    facts = guesses(owner, 3)
    page = visit("/review")
    tap(page, "jjo")
    page.wait_for_url(f"**/memory/{facts[2].pk}")

    page.go_back()
    expect(card(page, facts[2])).to_be_focused()
    page.keyboard.press("a")

    expect(card(page, facts[2])).to_have_count(0)
    assert [standing(fact)[0] for fact in facts] == ["pending", "pending", "active"]


def test_the_last_cards_edit_can_be_reached_and_accept_does_not_discard_it(owner, visit):
    facts = guesses(owner, 6)
    page = visit("/review")
    page.keyboard.press("a")
    expect(card(page, facts[0])).to_have_count(0)
    last = card(page, facts[-1])

    last.locator("summary", has_text="Edit").click()
    last.locator("textarea").fill("My own words.")
    save = last.get_by_role("button", name="Save and accept")
    assert is_uncovered(save)
    assert is_uncovered(last.locator("textarea"))
    last.locator("[data-key=a]").click()
    expect(toast(page, "throw away")).to_be_visible()
    save.click()

    expect(last).to_have_count(0)
    assert standing(facts[-1])[0] == "superseded"
    assert "My own words." in owner.lens()


def test_unticked_lines_of_a_batch_keep_waiting(owner, visit):
    batch, facts = batch_of(owner, "One.", "Two.", "Three.")
    page = visit("/review")

    page.get_by_label("Tick all lines").uncheck()
    page.get_by_label("One.").check()
    page.get_by_label("Three.").check()
    page.get_by_role("button", name="Accept the ticked").click()

    expect(card(page, batch)).to_have_count(0)
    assert [standing(fact)[0] for fact in facts] == ["active", "pending", "active"]


def test_all_matches_are_offered_beyond_the_page(owner, visit):
    for number in range(45):
        owner.confirms(f"Zebra{number} grazes by the kiosk")
    page = visit("/memory?q=kiosk")

    page.locator(".pick").first.check()
    page.get_by_label("All 45 that match").check()
    expect(page.locator("#picked")).to_have_text("45")
    page.locator("#bulk").get_by_role("button", name="Delete").click()

    expect(toast(page, "Deleted 45 facts")).to_be_visible()


def test_keys_during_an_input_methods_composition_give_no_verdict(owner, visit):
    [fact] = guesses(owner, 1)
    page = visit("/review")
    keyboard = page.context.new_cdp_session(page)
    tap(page, "n")

    keyboard.send("Input.imeSetComposition", {"text": "bu dui", "selectionStart": 6, "selectionEnd": 6})
    for key in ("a", "Escape", "Enter"):
        keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key, "windowsVirtualKeyCode": 229})
    keyboard.send("Input.insertText", {"text": "不对"})
    expect(page.locator(f"#note-{fact.pk}")).to_have_value("不对")
    page.keyboard.press("Enter")

    expect(card(page, fact)).to_have_count(0)
    assert (standing(fact)[0], fact.verdict_note) == ("rejected", "不对")


def test_the_past_offers_a_time_and_no_add(owner, visit):
    owner.confirms("Logs rotate")
    page = visit("/memory?as_of=2999-01-01")

    expect(page.get_by_label("Time", exact=True)).to_be_visible()
    expect(page.locator("#composer")).to_be_hidden()
