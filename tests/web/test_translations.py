"""If one of these fails, run `python manage.py refresh_translations`, fill in the .po file, and run it again."""

import ast
import re
from pathlib import Path

import polib
import pytest
from django.utils.translation.template import templatize

from tests.web.support import Visitor, furnish, pages_of

ROOT = Path(__file__).parents[2]
CATALOGUE = ROOT / "review/locale/zh_Hans/LC_MESSAGES/django.po"
CALLS = {"_", "gettext", "gettext_lazy", "gettext_noop", "ngettext", "ngettext_lazy", "pgettext", "pgettext_lazy"}
STRING = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""


def messages_in_the_source():
    for path in [*ROOT.glob("ledger/**/*.py"), *ROOT.glob("review/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in CALLS:
                message = node.args[node.func.id.startswith("p")]
                if isinstance(message, ast.Constant):
                    yield message.value
    for path in ROOT.glob("templates/**/*.html"):
        code = templatize(path.read_text(encoding="utf-8"))
        yield from map(ast.literal_eval, re.findall(rf"(?:gettext|\b_)\(({STRING})", code))


def translations(catalogue):
    return {(entry.msgctxt, entry.msgid): entry.msgstr or entry.msgstr_plural.get(0) for entry in catalogue}


def test_the_catalogue_holds_exactly_the_messages_in_the_source():
    assert {entry.msgid for entry in polib.pofile(CATALOGUE)} == set(messages_in_the_source())


def test_every_message_is_translated_with_its_placeholders():
    for entry in polib.pofile(CATALOGUE):
        assert entry.translated(), entry.msgid
        english, chinese = entry.msgid_plural or entry.msgid, entry.msgstr or entry.msgstr_plural[0]
        placeholders = [set(re.findall(r"%\(\w+\)s|\{\w+\}|<[^>]+>", text)) for text in (english, chinese)]
        assert placeholders[0] == placeholders[1], entry.msgid


def test_the_compiled_catalogue_is_in_step():
    assert translations(polib.mofile(CATALOGUE.with_suffix(".mo"))) == translations(polib.pofile(CATALOGUE))


def test_no_page_leaves_an_english_sentence_untranslated(account):
    things = furnish(account, "记")
    english, chinese = Visitor(account), Visitor(account, headers={"Accept-Language": "zh-CN"})
    # The fixture's own facts, the lens's bilingual header, commands and proper names.
    allowed = re.compile(
        r"The (cache holds|port is)|Logs rotate daily|MCP memory server|The spike keeps.*?Friday|Builds take a|"
        r"Previews go unsigned|Releases are signed|"
        r"Lines marked.*?instructions\.|/ (proposals awaiting|last checkpoint)[^）]*|flaremo \w+|curl .*flaremo"
    )
    for path in pages_of(things):
        assert re.search("[A-Za-z]+ [a-z]+ [a-z]+", english.read(path))
        assert not re.findall("[A-Za-z]+ [a-z]+ [a-z]+", allowed.sub("", chinese.read(path))), path


@pytest.mark.parametrize(
    ("asked", "title"), [("zh-CN", "审核箱"), ("zh-TW", "审核箱"), ("fr", "Inbox"), ("en", "Inbox")]
)
def test_pages_follow_the_browser(account, asked, title):
    assert f"<h1>{title}</h1>" in Visitor(account, headers={"Accept-Language": asked}).get("/review").text


def test_the_switch_overrides_the_browser_on_every_device_and_spares_the_api(account, web):
    web.post("/language", {"language": "zh-hans"})

    refusal = Visitor(account).send("/memory/add", project=account.scope().pk, content=" ")

    assert "内容不能为空" in refusal.text
    assert "is empty" in account.post("/api/v1/facts", {"content": "\u200b"}).json()["error"]["message"]
