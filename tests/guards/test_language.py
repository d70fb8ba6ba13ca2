"""The fields about a whole change: what is accepted, how it is worded, and how a list of changes is judged."""

import pytest

from flaremo_common.guards.changes import FileChange
from flaremo_common.guards.judge import judge
from flaremo_common.guards.spec import BadGuard, clean
from flaremo_common.guards.words import describe

SENTENCES = [
    (
        {"edit": "db/migrations/**", "change": "modify|delete"},
        "Stops the agent from modifying or deleting `db/migrations/**`.",
        "阻止 Agent 改动或删除 `db/migrations/**`。",
    ),
    (
        {"edit": "**/*.ts", "matches": r"(:|as) any\b"},
        r"Stops the agent from adding a line that matches `(:|as) any\b` to `**/*.ts`.",
        r"阻止 Agent 向 `**/*.ts` 加入匹配 `(:|as) any\b` 的行。",
    ),
    (
        {"edit": "src/**/*.go", "run": "make test"},
        "After changing `src/**/*.go`, the agent must run `make test` successfully before it ends its turn.",
        "Agent 修改 `src/**/*.go` 后，必须在结束本轮之前成功运行 `make test`。",
    ),
    (
        {"edit": "packages/**", "also": ".changeset/*.md", "before": "git commit"},
        "After changing `packages/**`, the agent must also change `.changeset/*.md` "
        "before it runs `git commit` or ends its turn.",
        "Agent 修改 `packages/**` 后，必须在运行 `git commit` 或结束本轮之前同时修改 `.changeset/*.md`。",
    ),
    (
        {"message": r"^(feat|fix|docs)(\(.+\))?: "},
        r"Stops the agent from committing with a first line that doesn't match `^(feat|fix|docs)(\(.+\))?: `.",
        r"阻止 Agent 提交首行不匹配 `^(feat|fix|docs)(\(.+\))?: ` 的提交说明。",
    ),
    (
        {"read": ".env*", "unless": ".env.example"},
        "Stops the agent from reading `.env*`, except `.env.example`.",
        "阻止 Agent 读取 `.env*`，`.env.example` 除外。",
    ),
    (
        {"tool": "github/merge_pull_request", "action": "ask"},
        "Asks you before the agent goes ahead with calling the MCP tool `github/merge_pull_request`.",
        "先询问你，再让 Agent 调用 MCP 工具 `github/merge_pull_request`。",
    ),
]


@pytest.mark.parametrize(("guard", "english", "chinese"), SENTENCES)
def test_each_kind_is_stored_as_written_and_is_a_sentence(guard, english, chinese):
    assert clean(guard) == {"action": "deny"} | guard
    assert describe(guard, "en") == english
    assert describe(guard, "zh") == chinese


@pytest.mark.parametrize(
    ("guard", "field", "reason"),
    [
        ({"run": "make test"}, "edit", "needs `edit`"),
        ({"edit": "a/**", "run": "make", "also": "b"}, "run", "one guard"),
        ({"edit": "a/**", "before": "git commit"}, "before", "goes with `run` or `also`"),
        ({"command": "make", "matches": "x"}, "matches", "goes with `edit`"),
        ({"edit": "a/**", "change": "rename"}, "change", "create, modify or delete"),
        ({"edit": "a/**", "change": "delete", "adds": "x"}, "change", "no added lines"),
        ({"edit": "a/**", "run": "make lint && make test"}, "run", "one command"),
        ({"edit": "a/**", "also": "**"}, "also", "never act"),
        ({"edit": "a/**", "also": "../b"}, "also", "path pattern"),
        ({"edit": "a/**", "matches": "foo("}, "matches", "not a valid regular expression"),
        ({"edit": "a/**", "matches": "(?<=a+)b"}, "matches", "not a valid regular expression"),
        ({"edit": "a/**", "matches": "a{99999999999}"}, "matches", "not a valid regular expression"),
        ({"edit": "a/**", "matches": "x*"}, "matches", "every line"),
        ({"message": ".*"}, "message", "every line"),
        ({"read": "**"}, "read", "nearly every file"),
        ({"tool": "merge_pull_request"}, "tool", "server and its tool"),
        ({"tool": "*/*"}, "tool", "every tool"),
        ({"read": ".env", "tool": "a/b"}, "", "exactly one"),
    ],
)
def test_a_bad_guard_is_refused_with_its_field_and_the_reason(guard, field, reason):
    with pytest.raises(BadGuard) as refusal:
        clean(guard)
    assert refusal.value.field == field
    assert reason in str(refusal.value)


def test_a_refusal_can_call_fields_what_a_form_calls_them():
    with pytest.raises(BadGuard) as refusal:
        clean({"edit": "a/**", "before": "git commit"})
    assert refusal.value.worded("en", {"before": "Due at", "run": "Run"}) == "“Due at” goes with “Run” or `also`."


@pytest.mark.parametrize(
    "expression",
    [
        *(r"(a+)+$", r"(a*)*b", r"(a|aa)+$", r"(a|a)*b", r"(\w+\s?)*$", r"(.*a){20}", r"^(\d+)*x", r"(x+x+)+y"),
        *(
            r".*.*=.*;",
            r"\s*\s*x$",
            r"a.*b.*c.*d",
            r"(\w+) \1",
            "a?" * 30 + "a" * 30,
            r"(?i)(a|Ab?)+$",
            r"(é+)+$",
            r"\w+[ab].+[!?]",
        ),
        *(
            r"([\u0400-\u04ff]+)+$",
            r"(?=(a+)+b)",
            r"(a{1,9}){1,9}b",
            "(a|a)" * 30 + "b",
            r"(\w|\d\d)+$",
            "(|)" * 40 + "x",
        ),
    ],
)
def test_an_expression_that_could_backtrack_badly_is_refused(expression):
    with pytest.raises(BadGuard, match="backtrack"):
        clean({"edit": "**", "matches": expression})


@pytest.mark.parametrize(
    "expression",
    [
        *(r"^\s*except\s*:", r"console\.(log|debug)\(", r"import .* from ['\"].*lodash", r"\s+$", r"^.{121,}$"),
        *(r"^(feat|fix|chore|ci|docs)(\([\w-]+\))?!?: .{1,72}$", r"^[a-z]+(-[a-z]+)*: .+", r"(\w+\.)+unwrap\(\)"),
        *(r"(?i)todo(?!\(\w+\))", r"[\u4e00-\u9fff]", r"^from\s+\S+\s+import\s+\*", r"(\d{1,3}\.){3}\d{1,3}"),
        *(r"^\[[A-Z]+-\d+\] \S.*", r"password\s*=\s*['\"][^'\"]+['\"]", r".*foo.*", r"(foo|far|bar)+x"),
    ],
)
def test_an_everyday_expression_is_accepted(expression):
    assert clean({"edit": "**", "matches": expression})["matches"] == expression


def broken(guard, *changes, paths=(), **options):
    rules = [{"guards": [clean(guard)], "paths": paths}]
    return [(each.path, each.line) for each in judge(rules, changes, **options)]


def edit(old, new, path="src/a.py", kind="modify"):
    return FileChange.between(path, kind, old, new)


@pytest.mark.parametrize(
    ("looks_for", "old", "new", "lines"),
    [
        ({"adds": "print("}, "", "Blueprint(x)\nprint(x)\n", [2]),
        ({"adds": "any"}, "", "company\nany_of\nx: any\n", [3]),
        ({"adds": "调试"}, "", "# 这是调试代码\n", [1]),
        ({"adds": "TODO"}, "", "# 这里TODO一下\n", [1]),
        ({"adds": "# noqa"}, "x = 1  # noqa\n", "x = 2  # noqa\n", []),
        ({"adds": "# noqa"}, "x = 1  # noqa\n", "import os  # noqa\nx = 2  # noqa\n", [1]),
        ({"adds": "@ts-ignore"}, "// @ts-ignore\n", "// @ts-ignore\n" * 3, [2, 3]),
        ({"adds": "foo|bar"}, "foo()\n", "bar()\n", [1]),
        ({"matches": r"log\(.*\)"}, "log(1)\n", "  log(2)\r\n", []),
        ({"matches": r";$"}, "", "a;\r\nb\r\n", [1]),
        ({"matches": r" $"}, "a\nb \n", "a \n  b \n", [1]),
        ({"matches": r"(?i)fixme"}, "", "ok\nFixMe\n", [2]),
        ({"matches": r"(:|as) any\b"}, "", "x" * 5000 + " as any;" + "y" * 5000, [1]),
        ({"matches": r"log\(.*\).*;$"}, "log(1);", "x" * 5000 + "log(2);\n" + "log(3); " * 500, []),
        ({"matches": r"log\(\w+\)\s*;"}, "log(1);", "x" * 5000 + "log(2); log(3);", [1]),
        ({"matches": r"a$"}, "", "a" * 5000 + "b", []),
    ],
)
def test_only_text_that_is_new_counts(looks_for, old, new, lines):
    assert broken({"edit": "src/**"} | looks_for, edit(old, new)) == [("src/a.py", line) for line in lines]


def test_an_expression_that_starts_with_any_text_gets_through_a_minified_file():
    text = "x" * 1_000_000 + "\n" + "x" * 5000 + "Secret = 1;"
    assert broken({"edit": "src/**", "matches": r"(?i).*secret\s*=.*;"}, edit("", text)) == [("src/a.py", 2)]


def test_many_guards_find_what_each_finds_alone():
    texts = [f"call{letter}(" for letter in "abcdefghijklmnopqrst"] + ["调试", "|| true", "llt("]
    rules = [{"guards": [{"edit": "**", "adds": text}]} for text in texts]
    found = judge(rules, [edit("", "callb()\nx.callt(1) || true\n# 去调试\n")])
    assert [each.guard["adds"] for each in found] == ["callb(", "callt(", "调试", "|| true"]


def test_change_tells_a_new_file_from_an_old_one():
    changes = [FileChange(f"db/{kind}.sql", kind) for kind in ("create", "modify", "delete")]
    found = broken({"edit": "db/**", "change": "modify|delete"}, *changes)
    assert found == [("db/modify.sql", None), ("db/delete.sql", None)]


def test_a_rules_paths_limit_its_guards():
    changes = [edit("", "print(1)", path) for path in ("web/a.py", "mobile/a.py")]
    assert broken({"edit": "*.py", "adds": "print("}, *changes, paths=["mobile/**"]) == [("mobile/a.py", 1)]


def test_also_is_owed_once_and_only_by_a_whole_change():
    guard, changes = {"edit": "src/**", "also": "NEWS"}, [edit("", "x"), edit("", "y", "src/b.py")]
    assert broken(guard, *changes) == [("src/a.py", None)]
    assert broken(guard, *changes, edit("", "z", "NEWS")) == []
    assert broken(guard, *changes, is_whole=False) == []


def test_run_is_judged_only_by_a_caller_that_knows_what_ran():
    guard = {"edit": "src/**", "run": "make test"}
    assert broken(guard, edit("", "x")) == []
    assert broken(guard, edit("", "x"), has_run=lambda guard, paths: False) == [("src/a.py", None)]
    assert broken(guard, edit("", "x"), has_run=lambda guard, paths: paths == ["src/a.py"]) == []


def test_message_reads_the_first_line():
    assert broken({"message": "^fix: "}, message="fix: it\n\nwhy") == []
    assert broken({"message": "^fix: "}, message="mend it\n\nfix: why") == [(None, None)]


def test_a_guard_with_a_field_from_a_later_release_is_not_taken_for_a_wider_one():
    assert judge([{"guards": [{"edit": "src/**", "larger_than": "1MB"}]}], [edit("", "x")]) == []
