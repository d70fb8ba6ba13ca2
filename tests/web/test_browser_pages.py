import re
from urllib.parse import parse_qs, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from ledger.actions import accounts
from ledger.models import Fact
from tests.support.ledger import PROJECT
from tests.web.support import furnish, pages_of, standing
from tests.web.test_browser_inbox import tap

pytestmark = pytest.mark.browser
MARKUP = "\"'></textarea></pre><x-evil hx-get=/x onclick=f()>{{7}}\u202e"
LOOKS = {
    "desktop, light, English": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light"},
    "phone, dark, Chinese": {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "locale": "zh-CN"},
}


def serious_findings(page):
    options = {"resultTypes": ["violations"]}
    violations = Axe().run(page, options=options).response["violations"]
    serious = [found for found in violations if found["impact"] in ("serious", "critical")]
    return [(page.url, found["id"], found["nodes"][0]["html"][:200]) for found in serious]


@pytest.mark.parametrize("look", LOOKS)
def test_every_page_keeps_markup_as_text_fits_the_screen_and_passes_axe(live, owner, browse, look):
    things = furnish(owner, MARKUP)
    login, _ = accounts.start_login(MARKUP)
    page = browse(live, None, "/login", **LOOKS[look])
    findings = serious_findings(page)
    page = browse(live, owner, "/review", **LOOKS[look])
    hosts, showing = set(), 0
    page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))

    for number, path in enumerate([*pages_of(things), f"/join/{things.secret}", f"/device?code={login.user_code}"]):
        assert page.goto(path).status == 200
        assert page.locator("x-evil, [onclick], a[href^=javascript]").count() == 0, path
        text = page.inner_text("body")
        assert "\u202e" not in text, path
        showing += "<x-evil" in text
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        if number % len(LOOKS) == list(LOOKS).index(look):  # Axe is slow, so the looks share the pages.
            findings += serious_findings(page)

    page.goto("/review")
    page.keyboard.press("a")
    expect(page.locator(".toast")).to_contain_text("<x-evil")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    tap(page, "e")
    findings += serious_findings(page)
    assert findings == []
    assert showing >= 20
    assert hosts == {urlsplit(live.url).netloc}


def test_search_runs_as_you_type_and_filters_live_in_the_address(live, owner, browse):
    owner.locks("数据库迁移先在预发环境演练", tags=("db",))
    owner.remembers("数据库连接池大小是 20")
    owner.remembers("The logo is orange.")
    page = browse(live, owner, "/memory")
    rows = page.locator("[data-item]")

    page.keyboard.type("/数据库")
    expect(rows).to_have_count(2)
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_label("Level").select_option("locked")
    expect(rows).to_have_count(1)
    assert parse_qs(urlsplit(page.url).query) == {"q": ["数据库"], "level": ["locked"]}

    page.reload()
    expect(rows).to_have_count(1)
    expect(page.get_by_role("searchbox")).to_have_value("数据库")
    page.get_by_label("As of").fill("2001-01-01")
    expect(page.get_by_text("No facts match")).to_be_visible()


def test_facts_are_added_confirmed_corrected_and_deleted_by_keyboard(live, owner, browse):
    older, newer = (owner.remembers(f"The {name} is 5.", name).fact for name in ("pool", "queue"))
    page = browse(live, owner, f"/memory?project={older.scope_id}")
    focused = page.locator("[data-item]:focus:not([aria-busy])")

    tap(page, "jc")
    expect(focused.get_by_role("img")).to_have_accessible_name("Confirmed")
    tap(page, "d")
    expect(focused).to_contain_text("The pool is 5.")
    tap(page, "z")
    expect(focused).to_contain_text("The queue is 5.")
    assert standing(newer) == ("active", "confirmed")

    tap(page, "e", then=" Or 6.")
    page.get_by_role("textbox", name="Key").locator("visible=true").fill("pool")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Replace it").click()
    expect(page.locator("[data-item]")).to_have_count(1)
    expect(page.locator(".toast.warning, .toast.error")).to_have_count(0)
    assert "[pool] The queue is 5. Or 6." in owner.lens()

    tap(page, "n", then="A new rule.\n")
    expect(page.locator("[data-item]")).to_have_count(2)
    expect(page.get_by_label("Add a rule or a fact")).to_be_empty()
    assert Fact.objects.get(scope=older.scope, content="A new rule.").level == "confirmed"


def test_a_pasted_note_becomes_a_run_that_can_be_undone(live, owner, browse):
    page = browse(live, owner, f"/dreaming?project={owner.scope().pk}")
    page.on("dialog", lambda dialog: dialog.accept())

    tap(page, "n")
    page.keyboard.insert_text("We chose Celery over RQ because we need scheduled jobs.")
    page.get_by_role("button", name="Learn from it").click()
    expect(page.locator("#runs")).to_contain_text("Added 1")
    assert "Celery" in owner.lens()

    page.locator("[data-item]", has_text="Added 1").get_by_role("link", name="Details").click()
    expect(page.locator("#findings")).to_contain_text("We chose Celery")
    page.get_by_role("button", name="Undo this run").click()
    expect(page.locator("h1")).to_contain_text("Undone")
    assert "Celery" not in owner.lens()


def test_an_import_is_previewed_then_confirmed_and_can_be_exported(live, owner, browse, tmp_path):
    file = tmp_path / "rules.jsonl"
    file.write_text(f'{{"content": "周五不发版", "level": "locked", "project": "{PROJECT}"}}\n', encoding="gbk")
    page = browse(live, owner, "/data")

    page.get_by_label("File").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#import")).to_contain_text("Facts that this would add: 1.")
    assert "周五" not in owner.lens()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#import")).to_contain_text("Imported. New facts: 1.")

    for button, pattern in (
        ("Download the rules", "- .*周五不发版"),
        ("Download the ledger", '"content": ?"周五不发版"'),
    ):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        assert re.search(pattern, download.value.path().read_text(encoding="utf-8"))
