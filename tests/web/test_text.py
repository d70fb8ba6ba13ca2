import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review import diff, text
from review.templatetags.review import changes, highlight


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("We use Postgres 15.4 here", "We use Postgres 16.1 here", [("15.4", "16.1")]),
        ("Deploy on Tuesday morning only", "Deploy on Friday evening only", [("Tuesday morning", "Friday evening")]),
        (
            "主数据库使用MySQL，部署在北京机房",
            "主数据库使用Postgres，部署在上海机房",
            [("MySQL", "Postgres"), ("北京", "上海")],
        ),
        ("可以直接推送", "不可以直接推送", [("", "不")]),
    ],
)
def test_the_diff_marks_only_what_changed(old, new, changed):
    assert [(piece.old, piece.new) for piece in diff.compare(old, new) if not piece.same] == changed


@settings(max_examples=150, derandomize=True, deadline=None)
@given(*[st.text("ab 1.，。库数\n👩\u200d", max_size=30)] * 2)
def test_the_pieces_of_a_diff_add_up_to_both_texts(old, new):
    pieces = diff.compare(old, new)
    assert ("".join(piece.old for piece in pieces), "".join(piece.new for piece in pieces)) == (old, new)


def test_long_texts_are_compared_by_clause_and_lose_nothing():
    old = "".join(f"第{n}条规则有效。" for n in range(150))
    new = old.replace("第1条", "第一条").replace("第148条", "末条")
    pieces = diff.compare(old, new)
    assert "".join(piece.new for piece in pieces) == new
    assert sum(len(piece.new) for piece in pieces if not piece.same) < 30


def test_search_words_are_marked_without_touching_markup():
    assert (
        highlight("Use <b> & C++ 数据库", "c++ amp 数据")
        == "<bdi>Use &lt;b&gt; &amp; <mark>C++</mark> <mark>数据</mark>库</bdi>"
    )


def test_unrelated_texts_are_not_marked_at_all():
    assert "<ins>" not in changes("Tabs are four wide", "部署走内网", "new")


@pytest.mark.parametrize("hidden", ["\u202e", "\u2066", "\u200b", "\u200d", "\u3164", "\U000e0041", "\x1b", "\r"])
def test_an_invisible_character_is_shown_by_its_code_point(hidden):
    shown = text.reveal(f"rm{hidden} -rf")
    assert hidden not in shown
    assert f"U+{ord(hidden):04X}" in shown


@pytest.mark.parametrize("ordinary", ["👩‍💻 ⚠️ ❤️‍🔥", "café Tiếng Việt", "全角　空格，“引号”", "שלום", "a\tb\nc"])
def test_ordinary_text_is_left_alone(ordinary):
    assert text.reveal(ordinary) == ordinary


def test_a_message_smuggled_in_invisible_characters_is_counted():
    assert "+37" in text.reveal("ok" + "\U000e0041" * 40)


def test_blank_lines_cannot_push_text_out_of_sight():
    assert text.reveal("harmless" + "\n \n" * 200 + "and an order") == "harmless\n\nand an order"


@pytest.mark.parametrize(
    "ref",
    [
        "javascript:alert(1)",
        " javascript:alert(1)",
        "data:text/html,x",
        "file:///etc/hosts",
        "//example.com",
        "https://good.example@evil.example/",
        "https://evil.example\\.good.example/",
        "https://example.com/\u202efdp.exe",
        "http://[",
    ],
)
def test_only_plain_web_addresses_are_linked(ref):
    assert text.web_address(ref) == ""
    assert text.web_address("https://example.com/文档?a=1") == "https://example.com/文档?a=1"
