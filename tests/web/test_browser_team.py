"""A new team goes from nothing to one locked rule that stops a command in two repositories for two people."""

import uuid

import pytest
from django.contrib.auth.models import User
from django.utils import translation
from playwright.sync_api import expect

from ledger.actions import accounts
from ledger.actors import Person
from tests.cli.support import repository
from tests.hooks.machine import Machine
from tests.hooks.payloads import ClaudeCode
from tests.support.ledger import PASSWORD

pytestmark = pytest.mark.browser
RULES = {"en": "Never run `git push --force`", "zh-hans": "禁止运行 `git push --force`"}
LOCALES = {"en": "en-US", "zh-hans": "zh-CN"}


def say(language, english):
    with translation.override(language):
        return translation.gettext(english)


def press(page, language, english, role="button"):
    control = page.get_by_role(role, name=say(language, english)).first
    expect(control).to_be_visible()  # The last press may still be loading its page.
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    control.click()


@pytest.mark.parametrize(("width", "ours", "theirs"), [(1280, "en", "zh-hans"), (390, "zh-hans", "en")])
def test_one_rule_stops_a_command_in_two_repositories_for_two_people(
    live, owner, browse, tmp_path, width, ours, theirs
):
    screen, name = {"width": width, "height": 740}, f"colleague-{uuid.uuid4().hex[:8]}"
    page = browse(live, owner, "/projects", viewport=screen, locale=LOCALES[ours])
    page.locator("summary", has_text=say(ours, "New project")).click()
    page.get_by_placeholder("github.com/owner/repo").fill("git@git.example:acme/shop.git")
    page.keyboard.press("Enter")
    press(page, ours, "Create an organisation", "link")
    expect(page.locator("#organisation-key")).to_have_value("git.example/acme/*")
    expect(page.get_by_label("git.example/acme/shop")).to_be_checked()
    press(page, ours, "Create")
    press(page, ours, "Invite a member")
    link = page.inner_text("#invitation")
    press(page, ours, "Overview", "link")
    page.fill("#new-rule", RULES[ours])
    press(page, ours, "Add and lock")
    press(page, ours, "Guard this rule")
    expect(page.locator("#rules tbody td").first).to_have_text(say(ours, "Yes"))

    invited = browse(live, None, link, viewport=screen, locale=LOCALES[theirs])
    for field, value in (("username", name), ("password1", PASSWORD), ("password2", PASSWORD)):
        invited.fill(f"[name={field}]", value)
    press(invited, theirs, "Create an account and join")
    expect(invited.locator("#connect-command")).to_have_text(f"flaremo connect --url {live.url}")

    tokens = [owner.token, accounts.issue_token(Person(User.objects.get(username=name)), "laptop")[1]]
    for number, token in enumerate(tokens):
        machine = Machine(tmp_path / str(number))
        machine.connect(live.url, token)
        for project in ("shop", "blog"):  # Nobody has written in the blog, so it has no project.
            machine.repository = repository(machine.home / project, f"https://git.example/acme/{project}")
            agent = ClaudeCode(machine)
            agent.start()
            decision, reason = agent.runs("git push --force origin main")
            assert decision == "deny"
            assert RULES[ours] in reason
    machine.repository = repository(machine.home / "hobby", "https://git.example/colleague/hobby")
    assert ClaudeCode(machine).runs("git push --force origin main") == (None, "")
