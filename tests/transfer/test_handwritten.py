import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from ledger.actions import erasure, person, undo, verdicts
from ledger.actions.importing import bundles
from ledger.errors import Forbidden, Invalid
from ledger.models import Event, Fact, Scope
from ledger.transfer.formats import files
from tests.transfer.helpers import facts_of, fake_token, here, history, in_force, lines, load, remarks

ENGINES = [
    here("We use MySQL", key="db.engine", valid_from="2024-01-01"),
    here("We use Postgres 16", key="DB.Engine", valid_from="2025年6月1日", level="locked"),
    here("We use Postgres 15", key="db.engine", valid_from="2024/9/1"),
]
TWO = [here("提交信息用中文，第一行不超过五十个字", key="git.style", tags=["git"]), here("Deploys go out on Tuesdays")]


def test_a_line_needs_only_content_and_is_then_a_confirmed_global_fact(account):
    load(account, lines({"content": "Answer in Chinese"}))

    assert in_force(account, project="") == [("Answer in Chinese", "confirmed")]


def test_dated_lines_under_one_key_become_its_history_in_any_order(account):
    load(account, lines(*ENGINES))

    assert [state for _, state in history(account, "db.engine")] == ["superseded", "superseded", "active"]
    assert in_force(account, "2023-12-31") == []
    assert in_force(account, "2024-08-31") == [("We use MySQL", "confirmed")]
    assert in_force(account, "2025-01-01") == [("We use Postgres 15", "confirmed")]
    assert in_force(account) == [("We use Postgres 16", "locked")]


def test_importing_the_same_lines_one_file_at_a_time_gives_the_same_past(account):
    for row in sorted(ENGINES, key=lambda row: row["content"]):
        load(account, lines(row))

    assert in_force(account, "2024-08-31") == [("We use MySQL", "confirmed")]
    assert in_force(account, "2025-01-01") == [("We use Postgres 15", "confirmed")]


def test_an_older_line_is_filed_as_history(account):
    load(account, lines(ENGINES[2]))

    report = load(account, lines(ENGINES[0]))

    assert remarks(report) == {"older": [1]}
    assert in_force(account, "2024-02-01") == [("We use MySQL", "confirmed")]
    assert in_force(account) == [("We use Postgres 15", "confirmed")]


def test_undated_lines_keep_the_order_of_the_file(account):
    rules = [f"Rule number {number}" for number in range(12)]
    load(account, lines(*map(here, rules), *(here(text, key="k") for text in ("A", "A", "B", "A"))))

    assert sorted(rules, key=lambda rule: account.lens().index(rule + "\n")) == rules
    assert history(account, "k") == [("A", "superseded"), ("B", "superseded"), ("A", "active")]


def test_importing_twice_adds_nothing_and_leaves_later_decisions_alone(account):
    data = lines(*ENGINES, *TWO, TWO[1], here("Maybe Redis", level="inferred"))
    load(account, data)
    account.locks("We use CockroachDB", "db.engine")
    before = facts_of(account).count(), Event.objects.count(), account.lens()

    report = load(account, data)

    assert report.added == 0
    assert remarks(report)["retired"] == [2]
    assert (facts_of(account).count(), Event.objects.count(), account.lens()) == before


@pytest.mark.parametrize(
    ("holder", "line", "stays", "remark"),
    [
        ("remembers", "confirmed", "new", "replaced"),
        ("confirms", "confirmed", "new", "replaced"),
        ("locks", "locked", "new", "replaced"),
        ("locks", "confirmed", "old", "conflict"),
        ("confirms", "observed", "old", "conflict"),
    ],
)
def test_a_line_takes_a_key_only_from_its_own_level_or_below(account, holder, line, stays, remark):
    getattr(account, holder)("The old port is 80", "port")

    report = load(account, lines(here("The new port is 81", key="port", level=line)))

    [(content, _level)] = in_force(account)
    assert stays in content
    assert remarks(report) == {remark: [1]}
    assert report.pending == (stays == "old")


def test_a_line_that_repeats_a_fact_raises_its_level_instead_of_adding_one(account):
    account.remembers("The API is versioned by date")

    report = load(account, lines(here("the API is versioned by date.", level="locked")))

    assert (report.added, remarks(report)) == (0, {"promoted": [1]})
    assert in_force(account) == [("The API is versioned by date", "locked")]


def test_erased_and_rejected_texts_stay_out(account):
    erasure.erase(account.person, [account.confirms("Dana lives on Elm Street").pk])
    verdicts.reject(account.person, [account.remembers("The cache is optional", guess=True).fact.pk])

    report = load(account, lines(here("Dana lives on Elm Street"), here("The cache is optional", level="observed")))

    assert remarks(report) == {"erased": [1], "turned_down": [2]}
    assert in_force(account) == []


@pytest.mark.parametrize("field", ["content", "key", "tags", "project", "agent"])
def test_a_row_with_a_credential_is_skipped_and_reported_without_it(account, field):
    report = load(account, lines(TWO[0], here("Harmless") | {field: fake_token()}, TWO[1]))

    assert (report.added, remarks(report)) == (2, {"credential": [2]})
    assert fake_token() not in repr(report)
    assert not Scope.objects.filter(key=fake_token()).exists()


def test_a_preview_gives_the_same_report_and_changes_nothing(account):
    old = account.confirms("We use SQLite", "db.engine")
    data = lines(*ENGINES, {"content": "Elsewhere", "project": "other"})

    previewed = load(account, data, preview=True)

    assert list(facts_of(account).filter(state="active")) == [old]
    assert not Scope.objects.filter(key="other").exists()
    assert previewed == load(account, data)


def test_a_failure_half_way_leaves_nothing(account):
    def fail(_done):
        raise OSError

    with pytest.raises(OSError):
        bundles.run(account.person, files.read(lines(*TWO)), progress=fail)

    assert not facts_of(account).exists()
    assert Scope.objects.filter(owner=account.user).count() == 1


def test_an_import_can_be_undone_and_its_facts_edited_like_any_other(account):
    account.confirms("We use SQLite", "db.engine")
    load(account, lines(here("We use MySQL", key="db.engine")))

    undo.undo(account.person, [Event.objects.get(kind="imported", scope=account.scope()).change])

    assert in_force(account) == [("We use SQLite", "confirmed")]
    person.restore(account.person, [facts_of(account).get(state="archived").pk], replace_holder=True)
    assert in_force(account) == [("We use MySQL", "confirmed")]


def test_an_agent_cannot_import(account):
    with pytest.raises(Forbidden):
        bundles.run(account.agent, files.read(lines(*TWO)))


@pytest.mark.parametrize(
    "data",
    [
        lines(*TWO).decode().encode("utf-16"),
        lines(*TWO).decode().encode("gbk"),
        b"\xef\xbb\xbf" + lines(*TWO).replace(b"\n", b"\r\n\r\n"),
        json.dumps(TWO, indent=2).encode(),
        b"```json\n// our rules\n" + lines(*TWO).replace(b"\n", b",\n") + b"```",
        lines({"Content": TWO[0]["content"], " Key ": "git.style", "tags": "git", "level": None}, TWO[1]),
    ],
    ids=["utf-16", "gbk", "bom and crlf", "an indented array", "comments and commas", "loose field names"],
)
def test_files_are_read_as_people_save_them(data):
    facts = files.read(data).facts

    assert [(fact.content, fact.key, fact.tags) for fact in facts] == [
        (row["content"], row.get("key", ""), row.get("tags", [])) for row in TWO
    ]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (b'{"content": "no closing brace"', "not valid JSON"),
        ("{“content”: “curly”}".encode(), "straight double quotes"),
        (b'{"content": "a",}', "','"),
        (b'"just a string"', "must be a JSON object"),
        (b'{"text": "wrong name"}', "no “content”"),
        (b'{"content": " "}', "empty"),
        (b'{"content": ["a"]}', "must be text"),
        (b'{"content": "a", "content": "b"}', "given twice"),
        (b'{"content": "a\\u0000"}', "NUL"),
        (b'{"content": "a", "level": "pinned"}', "not a level"),
        (b'{"content": "a", "state": "rejected"}', "can't set “state”"),
        (b'{"content": "a", "valid_from": "01/02/2026"}', "ambiguous"),
        (b'{"content": "a", "valid_from": "2999-01-01"}', "in the future"),
        (b'{"content": "caf\xff"}', "Save it as UTF-8"),
        (lines(here("x" * 4001)).strip(), "4,000"),
        (lines(here("a", tags=list(map(str, range(33))))).strip(), "32"),
        (b"[" * 100_000, "nested more than 32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_names_its_line(line, complaint):
    with pytest.raises(Invalid) as raised:
        files.read(lines(*TWO) + line + b"\n" + lines(*TWO))

    assert raised.value.message.startswith("Line 3: ")
    assert complaint in raised.value.message


@pytest.mark.parametrize(
    "data",
    [
        'content,level,paths\n"Be brief, always",locked,"web/**,*.{ts,tsx}"\n提交信息用中文,,\n'.encode(),
        "Rules\r\n\r\n规则;级别;路径\r\nBe brief, always;Locked;web/,*.{ts,tsx}\r\n;;\r\n提交信息用中文\r\n".encode(
            "gbk"
        ),
        '```csv\ncontent,level,paths\n"Be brief, always",locked,"web/**,*.{ts,tsx}"\n提交信息用中文\n```\n'.encode(),
        "Rule\tLevel\tPaths\nBe brief, always\tlocked\tweb/**; *.{ts,tsx}\n提交信息用中文\n".encode("utf-16"),
        lines(
            {"content": "Be brief, always", "level": "locked", "paths": ["web/**", "*.{ts,tsx}"]},
            {"content": "提交信息用中文"},
        ),
    ],
    ids=["commas", "semicolons under a title", "fenced", "tabs", "json"],
)
def test_a_table_of_rules_is_read(data):
    assert [(fact.content, fact.level, fact.paths) for fact in files.read(data).facts] == [
        ("Be brief, always", "locked", ["web/**", "*.{ts,tsx}"]),
        ("提交信息用中文", "confirmed", []),
    ]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"key,content\na,Be brief\nb,Use pnpm, not yarn", "Line 3: It has more cells"),
        (b'content,key\n"Be brief,a\nUse pnpm,b', "Line 2: This is not valid CSV"),
        (b"Be brief,locked", "needs a header"),
        (b"content,paths\nBe brief,../web", "Line 2: .* is not a pattern"),
        (b'{"results": ["Be brief"]}', "Line 1: “results” is not the list"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(data, complaint):
    with pytest.raises(Invalid, match=complaint):
        files.read(data)


def test_other_tools_memories_arrive_as_an_agents_facts_once(account):
    graph = lines(
        {"type": "entity", "name": "shop", "entityType": "service", "observations": ["Runs on Fly", "用 Go 写的"]},
        {"type": "relation", "from": "shop", "to": "billing", "relationType": "depends_on"},
    )
    memory = {"id": "1", "memory": "Prefers pnpm", "metadata": None, "created_at": "2025-03-01T09:00:00.123456-08:00"}
    for data in [graph, json.dumps({"results": [memory]}, indent=2).encode(), json.dumps([memory]).encode(), graph]:
        load(account, data)

    assert sorted(Fact.objects.filter(user=account.user).values_list("content", "level", "agent")) == [
        ("Prefers pnpm", "observed", "mem0"),
        ("shop (service): Runs on Fly", "observed", "mcp-memory"),
        ("shop (service): 用 Go 写的", "observed", "mcp-memory"),
        ("shop depends on billing", "observed", "mcp-memory"),
    ]


def test_the_command_reports_what_it_did_or_why_it_did_nothing(account, tmp_path):
    path, out = tmp_path / "rules.jsonl", StringIO()
    path.write_bytes(lines(*TWO, {"level": "locked"}))
    with pytest.raises(CommandError, match=r"Line 3: .* Nothing was imported"):
        call_command("import_ledger", account.username, path)
    path.write_bytes(lines(*ENGINES, here(fake_token())))

    call_command("import_ledger", account.username, path, "--time-zone=Asia/Shanghai", stdout=out)

    assert "Imported 3 facts (1 locked, 2 in history)." in out.getvalue()
    assert "credential (1): line 4" in out.getvalue()
    assert in_force(account, "2023-12-31T16:00") == [("We use MySQL", "confirmed")]


def test_the_command_imports_a_csv_file_in_a_legacy_encoding(account, tmp_path):
    (path := tmp_path / "rules.csv").write_bytes("rule;level\nПеред выкладкой запускайте тесты;locked".encode("cp1251"))
    call_command("import_ledger", account.username, str(path), stdout=StringIO())
    assert in_force(account) == [("Перед выкладкой запускайте тесты", "locked")]
