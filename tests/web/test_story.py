"""The product's promise from end to end, on a fresh server, with the real command line and a real browser."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.ledger import PASSWORD, PROJECT
from tests.support.stack import Stack

pytestmark = pytest.mark.browser
OLD, NEW = "The primary database is PostgreSQL.", "The primary database is MySQL."


def test_a_persons_rule_stands_until_they_accept_the_agents_proposal(browse, tmp_path):
    with Stack(tmp_path / "server") as server:
        page = browse(server, None, re.search(r"/setup/\w+", server.log)[0])
        page.get_by_label("Username").fill("owner")
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password again").fill(PASSWORD)
        page.get_by_role("button", name="Create the account").click()
        expect(page.get_by_text(f" connect --url {server.url}")).to_be_visible()
        expect(page.locator(".steps .done")).to_have_count(0)

        settings = page.context.new_page()
        settings.goto("/settings")
        settings.get_by_label("Name").fill("laptop")
        settings.get_by_role("button", name="Create the token").click()
        token = settings.inner_text("#secret")
        settings.close()

        def flaremo(*arguments, home=tmp_path, token=token):
            return server.cli(*arguments, "--project", PROJECT, token=token, home=home)

        assert server.cli("connect", "--harness", "codex", token=token, home=tmp_path).returncode == 0
        expect(page.locator(".steps .done")).to_have_text([re.compile("Connected: laptop"), re.compile("in Codex")])

        assert flaremo("remember", "The shop is written in Python.").returncode == 0
        expect(page.get_by_text("The first write has arrived")).to_be_visible()

        page.get_by_label("Add a rule or a fact").fill(OLD)
        page.get_by_label("Add to").select_option(label="shop")
        page.locator("#composer").get_by_label("Key").fill("db.primary_engine")
        page.get_by_role("button", name="Add and lock").click()
        expect(page.get_by_text("Added to “shop” and locked.")).to_be_visible()
        before = flaremo("lens").stdout
        assert f"📌 [db.primary_engine] {OLD}" in before

        written = flaremo("remember", NEW, "--key", "db.primary_engine")
        assert written.returncode == 0
        assert "💡 已作为提案递交至审核箱 (需人类确认)" in written.stdout
        *rules, waiting, end = flaremo("lens").stdout.splitlines()
        assert [*rules, end] == before.splitlines()
        assert "review: 1" in waiting

        page.get_by_role("link", name="Inbox").click()
        expect(page.locator("[data-item]")).to_be_focused()
        moment = datetime.now(UTC).isoformat()
        page.keyboard.press("a")
        expect(page.get_by_text("All clear")).to_be_visible()
        after = flaremo("lens").stdout
        assert f"📌 [db.primary_engine] {NEW}" in after
        assert OLD not in after

        then = flaremo("recall", "primary database", "--as-of", moment).stdout
        assert OLD in then
        assert NEW not in then
        assert flaremo("lens", token=token[:-4] + "0000").returncode == 1
        page.close()

    offline = flaremo("lens")
    assert offline.returncode == 0
    assert NEW in offline.stdout
    assert "⚠️ [离线模式] 记忆服务不可达，已降级使用缓存快照" in offline.stderr
    (tmp_path / "elsewhere").mkdir()
    assert flaremo("lens", home=tmp_path / "elsewhere").returncode == 3
