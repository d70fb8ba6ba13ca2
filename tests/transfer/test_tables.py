"""A table is read as it was meant, or refused at the line that is in doubt."""

from datetime import UTC, date, datetime

import pytest

from ledger.errors import Invalid
from ledger.transfer.formats import files


def facts_in(text):
    return files.read(text.encode()).facts


@pytest.mark.parametrize(
    "text",
    [
        ",content,type\n0,Use pnpm,rule\n1,Be brief,fact",
        "content,type,scope\nUse pnpm,rule,project\nBe brief,fact,project",
        "Rules, March\ncontent,level\nUse pnpm\nBe brief",
        "Rules\nRule,Owner\nUse pnpm,Dana\nBe brief,Lee Chen",
        "content,,\nUse pnpm,,\nBe brief,,",
        "Rules\ncontent\nUse pnpm\nBe brief",
    ],
)
def test_the_header_is_told_from_titles_and_rows(text):
    assert [fact.content for fact in facts_in(text)] == ["Use pnpm", "Be brief"]


def test_a_single_column_keeps_its_commas():
    assert [fact.content for fact in facts_in("Rules\nUse pnpm, not yarn")] == ["Use pnpm, not yarn"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("Description,Type,Level\nUse pnpm,rule,locked\nBe brief,fact,locked", "Line 1: .*Description, Type, Level"),
        ("Rules\nDescription,Owner\nUse pnpm,Dana", "Line 2: .*Description, Owner"),
        ("说明,类型\n提交信息用中文,规则\n端口是 8080,事实", "Line 1: .*说明, 类型"),
        ("Use pnpm,rule\nBe brief,lesson", "Line 1: “rule” may not head"),
        ("Rules,March\ncontent,owner\nUse pnpm,Dana", "Line 2: “content” is a column's name"),
        ("content,until\nUse pnpm,2099-01-01\nBe brief,01/02/2099", "Line 3: .*2099-01-02 or 2099-02-01"),
        ("content,until\nUse pnpm,31/12/2099\nBe brief,12/31/2099", "Line 3: .*another order"),
        ("Description\nUse pnpm\nRules\nBe brief", "Line 3: .*this line or line 1"),
        ("content;level\nUse pnpm,locked", "Line 2: “,” seems to part"),
        ("content,paths\nUse pnpm,docs/Meeting *.md", "Line 2: .*one path or several"),
        ("content,paths\nUse pnpm,web api", "Line 2: .*one path or several"),
        ("content,paths\nUse pnpm,web/src api/src", "Line 2: .*one path or several"),
        ("content,guards\nUse pnpm,npm or yarn", "Line 2: It is unclear"),
        ('{"content": "Use pnpm", "guards": ["npm, yarn"]}', "Line 1: .*takes one pattern"),
        ('content,guards\nUse pnpm,"npm install,yarn add"', "Line 2: It is unclear"),
        ('content,guards\nUse pnpm,"git push --force, -f"', "Line 2: It is unclear"),
    ],
)
def test_a_doubt_is_named_with_its_line(text, complaint):
    with pytest.raises(Invalid, match=complaint):
        facts_in(text)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2/1/2060", "12/31/2060"),
        ("01.02.2060", "31.12.2060"),
        ("2/1/60 0:00", "12/31/60 12:00 AM"),
        ("1-Feb-60", '"Friday, December 31, 2060"'),
        ("2060-02-01 00:00:00", "2060/12/31"),
    ],
)
def test_dates_are_read_where_the_file_settles_their_order(first, second):
    facts = facts_in(f"content,until\nUse pnpm,{first}\nBe brief,{second}")

    assert [fact.until for fact in facts] == [date(2060, 2, 1), date(2060, 12, 31)]


def test_a_date_keeps_its_time():
    [fact] = facts_in("content,ValidFrom\nUse pnpm,3/14/2024 2:30 PM")

    assert fact.valid_from == datetime(2024, 3, 14, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize("cell", ["npm, yarn", "npm,yarn", "ｎｐｍ、yarn。", "npm\nyarn", '[""npm"", ""yarn""]'])
def test_a_cell_may_list_commands(cell):
    [fact] = facts_in(f'content,guards\nUse pnpm,"{cell}"')

    assert [guard["command"] for guard in fact.guards] == ["npm", "yarn"]


@pytest.mark.parametrize(
    ("cell", "paths"),
    [
        ("web/** api/**", ["web/**", "api/**"]),
        ("README.md *.{ts, tsx} src/web src/api", ["README.md", "*.{ts,tsx}", "src/web", "src/api"]),
        ("docs/User Guide/**", ["docs/User Guide/**"]),
        ('""docs/Meeting *.md"", `web/**`', ["docs/Meeting *.md", "web/**"]),
        ('[""web api"", ""docs/Meeting *.md""]', ["web api", "docs/Meeting *.md"]),
        ("[id]/page.tsx|{web,api}/**", ["[id]/page.tsx", "{web,api}/**"]),
    ],
)
def test_a_space_parts_paths_unless_it_is_in_a_name(cell, paths):
    assert facts_in(f'content,paths\nUse pnpm,"{cell}"')[0].paths == paths
