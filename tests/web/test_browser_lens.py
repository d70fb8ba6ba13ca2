"""The Lens page beside the real hook, and what a redraw or a long name does to a page."""

import json

import pytest
from playwright.sync_api import expect

from ledger.actions import projects
from tests.hooks.machine import Machine

pytestmark = pytest.mark.browser


def given_by_the_hook(machine):
    event = {"session_id": "one", "cwd": str(machine.repository), "source": "startup"}
    said = machine.flaremo("hook", "claude-code", "session-start", stdin=json.dumps(event).encode()).stdout
    return json.loads(said)["hookSpecificOutput"]["additionalContext"]


def test_the_page_shows_exactly_the_hooks_block(live, browse, tmp_path):
    machine = Machine(tmp_path)
    owner = machine.sign_in(live)
    machine.run("git checkout -qb main && git -c user.name=A -c user.email=a@example.com commit -qm A --allow-empty")
    for branch in ("main", "spike"):
        where = {"project": machine.project, "branch": branch, "default_branch": "main"}
        owner.post("/api/v1/checkpoints", where | {"summary": f"Worked on {branch}."})
    page = browse(live, owner, f"/lens?project={owner.scope(machine.project).pk}")
    shown = page.locator("#lens-text")
    assert "Worked on main" in shown.text_content()
    assert shown.text_content() == given_by_the_hook(machine)

    machine.run("git checkout -qb spike")
    page.get_by_label("Branch").fill("spike")
    page.keyboard.press("Enter")
    expect(shown).to_contain_text("Worked on spike")
    assert shown.text_content() == given_by_the_hook(machine)

    for number in range(24):  # A hook's JSON doubles each quote.
        owner.locks(f"Rule {number}: " + 'say "yes", ' * 30, project=machine.project)
    page.reload()
    assert "more locked rules" in shown.text_content()
    assert shown.text_content() == given_by_the_hook(machine)


def test_a_phone_keeps_its_selection_and_its_width(live, owner, browse):
    projects.rename(owner.person, owner.scope(), "w" * 100)
    page = browse(live, owner, "/connect", viewport={"width": 360, "height": 740})
    page.locator("#connect-command").select_text()
    selected = page.evaluate("getSelection().toString()")
    assert "connect --url" in selected

    page.evaluate("new Promise((done) => document.addEventListener('live:drawn', () => done()))")
    assert page.evaluate("getSelection().toString()") == selected

    page.goto("/settings")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
