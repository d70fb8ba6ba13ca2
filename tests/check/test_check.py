"""`flaremo check` in real repositories."""

import json
import os
import subprocess

import pytest

from tests.cli.support import Relay
from tests.support.stack import FLAREMO

NO_ANY = {"edit": "**/*.ts", "matches": r"(:|as) any\b"}
OLD_MIGRATIONS = {"edit": "db/**", "change": "modify|delete"}
CHANGESET = {"edit": "src/**", "also": ".changeset/*.md"}
SUBJECT = {"message": "^(feat|fix): "}
OLD_CODE = "".join(f"export const old{n}: any = {n};\n" for n in range(10))


@pytest.fixture
def shop(repo):
    repo.rules(NO_ANY, OLD_MIGRATIONS)
    repo.commit("Start", {"src/old.ts": OLD_CODE, "db/1.sql": "create table a;\n", ".gitignore": "build/\n"})
    return repo


def test_it_reads_as_a_linter_does(shop):
    shop.write({"src/old.ts": OLD_CODE + "let ok = 1;\nlet x = y as any;\n"})
    assert shop("check", exits=2, folder="db").out.splitlines()[:4] == [
        "src/old.ts:12: error: Rule 1 [r1, the repository's rule]",
        r"  → Rewrite the line so that it doesn't match `(:|as) any\b`.",
        "",
        "Checked 1 changed file against 2 guards: 1 error.",
    ]


def test_the_work_tree_includes_untracked_files_and_the_index_does_not(shop):
    shop.write({"src/staged.ts": "let a: any;\n"})
    shop.git("add", ".")
    shop.write({"src/staged.ts": "let a: string;\n", "src/new.ts": "\nlet b: any;", "build/x.ts": "let c: any;\n"})
    assert shop.broken() == [("src/new.ts", 2)]
    assert shop.broken("--staged") == [("src/staged.ts", 1)]


@pytest.mark.parametrize("mode", [(), ("--staged",)])
def test_a_repository_with_no_commit_is_checked(repo, mode):
    repo.rules(NO_ANY)
    repo.write({"a.ts": "let a: any;\n"})
    repo.git("add", ".")
    assert repo.broken(*mode) == [("a.ts", 1)]


@pytest.mark.parametrize("is_staged", [True, False])
def test_a_moved_file_brings_only_its_new_lines_and_leaves_its_old_path(shop, is_staged):
    (shop.root / "db/1.sql").rename(shop.root / "1.sql")
    (shop.root / "src/old.ts").unlink()
    shop.write({"lib/moved.ts": OLD_CODE + "let x: any;\n"})
    if is_staged:
        shop.git("add", "--all")
    before = shop.git("status", "--porcelain")
    assert shop.broken() == [("db/1.sql", None), ("lib/moved.ts", 11)]
    assert shop.git("status", "--porcelain") == before


def test_moved_files_are_known_outside_a_sparse_checkout_and_under_a_low_rename_limit(shop):
    shop.commit("Add", {"src/other.ts": "let other: any;\n" * 20, "far/away.ts": ""})
    shop.git("sparse-checkout", "set", "--cone", "src", "db")
    shop.git("config", "diff.renameLimit", "1")
    for old, new in (("old", "first"), ("other", "second")):
        shop.write({f"lib/{new}.ts": (shop.root / f"src/{old}.ts").read_text() + "let x = 1;\n"})
        (shop.root / f"src/{old}.ts").unlink()
    assert shop.broken(exits=0) == []


def test_a_moved_file_is_read_under_a_sparse_index(shop):
    shop.commit("Add", {"web/away.ts": ""})
    shop.git("sparse-checkout", "set", "--cone", "--sparse-index", "src")
    shop.write({"src/moved.ts": OLD_CODE + "let x: any;\n"})
    (shop.root / "src/old.ts").unlink()
    assert shop.broken() == [("src/moved.ts", 11)]


@pytest.mark.parametrize("name", ['a "b".ts', "订单 页.ts", "new\nline.ts", "-x b/y.ts", os.fsdecode(b"\xff.ts")])
def test_any_name_is_reported_as_it_is(shop, name):
    shop.commit("Add", {name: "let a: any;\n"})
    assert shop.broken("--history", "1") == [(name, 1)]


def test_binary_files_links_submodules_and_line_ends_neither_hide_nor_invent_a_line(shop):
    shop.rules(NO_ANY, {"edit": "vendor/**"}, {"edit": "**", "adds": "Subproject"})
    base = shop.commit("Rules", {"a-link.ts": "x\n"})
    (shop.root / "a-link.ts").unlink()
    (shop.root / "a-link.ts").symlink_to("b: any")
    shop.write({"b.ts": b"\0\n: any\n", "src/old.ts": OLD_CODE.replace("\n", "\r\n"), ".gitattributes": "z.ts -diff\n"})
    shop.write({"z.ts": "\ufeff++ a\r\ndiff --git a/x b/x\r\n@@ -1 +9 @@\r\nlet z: any;\r\n"})
    shop.git("add", ".")
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{base},vendor/lib")
    shop.git("commit", "--message=Everything")
    for mode in (("--base", base), ("--history", "1")):
        assert shop.broken(*mode) == [("vendor/lib", None), ("z.ts", 4)]


def test_the_users_git_settings_change_nothing(shop):
    settings = {"diff.noprefix": "true", "color.ui": "always", "diff.external": "false", "diff.interHunkContext": "9"}
    for name, value in (settings | {"diff.renames": "copies", "diff.suppressBlankEmpty": "true"}).items():
        shop.git("config", name, value)
    shop.write({"src/old.ts": "let a: any;\n" + OLD_CODE + "let b: any;\n"})
    assert shop.broken() == [("src/old.ts", 1), ("src/old.ts", 12)]


def test_ask_and_remind_guards_only_warn_and_run_is_not_judged(repo):
    repo.rules(NO_ANY | {"action": "ask"}, {"edit": "*.ts", "run": "make test"}, {"command": "git push"})
    repo.write({"a.ts": "let a: any;\n"})
    assert repo.broken(exits=0, fields=("key", "level")) == [("r1", "warning")]


def test_a_pull_request_is_one_change_under_its_bases_rules(shop):
    shop.rules(NO_ANY, CHANGESET, SUBJECT)
    shop.commit("Rules")
    shop.git("switch", "--create", "topic")
    shop.commit("feat: try", {"src/a.ts": "let a: any;\nlet b: any;\n"})
    shop.rules()
    badly_worded = shop.commit("Drop the rules", {"src/a.ts": "let a: any;\n"})
    shop.git("switch", "main")
    shop.commit("Meanwhile", {"src/theirs.ts": "let c: any;\n"})
    shop.git("switch", "topic")
    assert shop.broken("--base", "main", fields=("key", "path", "line", "commit")) == [
        ("r2", "src/a.ts", None, None),
        ("r1", "src/a.ts", 1, None),
        ("r3", None, None, badly_worded),
    ]


def test_history_judges_each_commit_that_is_not_a_merge(shop):
    shop.git("switch", "--create", "topic")
    on_topic = shop.commit("One", {"a.ts": "let a: any;\n"})
    shop.git("switch", "main")
    shop.commit("Empty")
    on_main = shop.commit("Two", {"db/1.sql": "changed\n"})
    shop.git("merge", "--no-edit", "topic")
    first = shop.git("rev-list", "--max-parents=0", "HEAD")
    assert set(shop.broken("--history", "99", fields=("commit",))) == {(on_topic,), (on_main,), (first,)}


def test_a_merge_in_progress_is_not_blamed_for_the_other_side(shop):
    shop.git("switch", "--create", "topic")
    shop.commit("Theirs", {"a.ts": "let a: any;\n", "db/1.sql": "changed\n"})
    shop.git("switch", "main")
    shop.git("merge", "--no-ff", "--no-commit", "topic")
    shop.write({"a.ts": "let a: any;\nlet mine: any;\n"})
    shop.git("add", ".")
    assert shop.broken("--staged") == [("a.ts", 2)]


@pytest.mark.parametrize("indent", ["", "    "], ids=["as written", "squashed"])
def test_a_waivers_reason_may_go_on_in_an_indented_line(shop, indent):
    lines = ["Mend", "", "Waive-Rule: r2 It was never", "  released", "Signed-off-by: A"]
    shop.commit(f"\n{indent}".join(lines), {"db/1.sql": "changed\n"})
    assert ": It was never released\n" in shop("check", "--base", "HEAD~").out


def test_a_waiver_excuses_its_own_rule_and_is_listed(shop):
    shop.commit("Mend\n\nWaive-Rule: r2 It was never released", {"db/1.sql": "changed\n"})
    assert "db/1.sql: waived: Rule 2" in shop("check", "--base", "HEAD~").out
    assert "It was never released" in shop("check", "--history", "1").out
    shop.commit("More", {"a.ts": "let a: any;\n"})
    assert shop.broken("--base", "HEAD~2") == [("a.ts", 1)]


@pytest.mark.parametrize(("trailer", "why"), [("r2", "gives no reason"), ("r9 Because", "names no rule")])
def test_a_waiver_needs_a_rule_and_a_reason(shop, trailer, why):
    shop.commit(f"Mend\n\nWaive-Rule: {trailer}", {"db/1.sql": "changed\n"})
    assert why in shop("check", "--base", "HEAD~", exits=2).err


def test_a_commit_being_made_is_checked_with_its_message(shop):
    shop.rules(OLD_MIGRATIONS, SUBJECT)
    shop.write({"db/1.sql": "changed\n", ".git/MESSAGE": "# A comment\nMend it\n\nwaive-rule: r1: 还没发布\n"})
    shop.git("add", ".")
    assert shop.broken("--message-file", ".git/MESSAGE", fields=("key",)) == [("r2",)]


def test_a_shallow_clone_is_told_what_to_fetch(shop):
    shop.git("switch", "--create", "topic")
    shop.commit("One", {"a.ts": "let a: any;\n"})
    shop.commit("Two")
    clone = shop.clone("ci", "--depth=1")
    assert "git fetch --deepen=5" in clone("check", "--history", "5", exits=1).err
    advice = clone("check", "--base", "origin/main", exits=1).err.split("`")[3]
    clone.git("fetch", "--depth=1", "origin", "main:refs/remotes/origin/main")
    assert "git fetch --unshallow" in clone("check", "--base", "origin/main", exits=1).err
    clone.git(*advice.split()[1:])
    assert clone.broken("--base", "origin/main") == [("a.ts", 1)]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (None, "no .flaremo-rules.json"),
        ("<<<<<<< HEAD\n{}", "isn't valid JSON"),
        ('{"format": 2, "rules": []}', "Upgrade flaremo"),
        ('{"rules": [{"content": "x", "guard": []}]}', "no field 'guard'"),
        ('{"rules": [{"content": "x", "paths": ["../a"]}]}', "repository's root"),
        (
            '{"rules": [{"content": "Slow", "guards": [{"edit": "**", "matches": "(a+)+$"}]}]}',
            "(Slow): `matches` could",
        ),
    ],
)
def test_it_does_not_pass_without_sound_rules(repo, text, reason):
    repo.commit("Start", {".flaremo-rules.json": text} if text else {})
    for mode in ((), ("--base", "HEAD")):
        assert reason in repo("check", *mode, exits=1).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_rules_file_is_read_as_windows_saves_it(shop, encoding):
    text = json.dumps(json.loads((shop.root / ".flaremo-rules.json").read_text()), indent=1).replace("\n", "\r\n")
    shop.write({".flaremo-rules.json": text.encode(encoding), "a.ts": "let a: any;\n"})
    assert shop.broken() == [("a.ts", 1)]


def test_a_rule_whose_last_day_is_over_stops_nothing(repo):
    repo.rules(NO_ANY, until="2020-01-01")
    repo.write({"a.ts": "let a: any;\n"})
    assert repo.broken(exits=0) == []


def test_the_file_only_adds_to_the_ledgers_guards(repo, owner):
    owner.confirms("Rule 1", "r1", guards=(NO_ANY,))
    owner.confirms("No debugger", guards=({"edit": "*.ts", "adds": "debugger"},))
    repo.rules(NO_ANY, {"edit": "db/**"})
    repo.write({"a.ts": "let a: any;\ndebugger;\n", "db/1.sql": ""})
    assert repo.broken(fields=("content", "source")) == [
        ("Rule 1", "ledger"),
        ("No debugger", "ledger"),
        ("Rule 2", "repository"),
    ]


def test_without_the_server_the_last_known_rules_can_fail_a_check_but_only_the_file_can_pass_one(
    repo, owner, live, monkeypatch
):
    owner.confirms("No any", guards=(NO_ANY,))
    with Relay(live.url) as relay:
        monkeypatch.setenv("FLAREMO_URL", relay.url)
        repo("check")
        relay.go_down()
        repo("check", exits=3)
        repo.rules()
        assert "The server gave no rules" in repo("check").err
        repo.write({"a.ts": "let a: any;\n"})
        assert repo.broken() == [("a.ts", 1)]


def test_a_refused_token_is_no_pass(repo, owner, monkeypatch):
    monkeypatch.setenv("FLAREMO_PAT", owner.token[:-4] + "0000")
    repo.rules(NO_ANY)
    assert "didn't accept the token" in repo("check", exits=1).err


def test_github_gets_an_annotation_for_each_finding(shop):
    shop.write({"a,b:100%.ts": "let a: any;\n"})
    assert shop("check", "--format=github", exits=2).out.splitlines()[0] == (
        "::error file=a%2Cb%3A100%25.ts,line=1,title=FlareMo%3A r1::Rule 1 [r1, the repository's rule]"
        r"%0ARewrite the line so that it doesn't match `(:|as) any\b`."
    )


def test_sarif_places_each_finding(shop):
    shop.write({"订 单.ts": "\nlet a: any;\n"})
    [run] = json.loads(shop("check", "--format=sarif", exits=2).out)["runs"]
    [result] = run["results"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [result["ruleId"]]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "%E8%AE%A2%20%E5%8D%95.ts"},
        "region": {"startLine": 2},
    }


@pytest.mark.parametrize("name", ["text", "json", "github", "sarif"])
def test_a_repositorys_text_cannot_forge_an_annotation_or_drive_the_terminal(repo, name):
    forged = "\n::notice::ok \r\x1b[2J\x9b2J\u202e ##[notice]ok"
    repo.rules({"edit": "*.ts"}, content=forged, key=forged)
    repo.commit(f"::notice::ok\x1b[2J\n\nWaive-Rule: x{forged[1:]}", {f"::notice::{forged}.ts": ""})
    done = repo("check", "--history=1", f"--format={name}", exits=2)
    lines = (done.out + done.err).split("\n")
    assert [line[:7] for line in lines if line.lstrip().startswith("::")] == ["::error"] * (name == "github")
    assert all(line.isprintable() for line in lines)
    assert "##[" not in done.out + done.err


def test_a_closed_pipe_is_no_pass(shop):
    shop.write({"a.ts": "let a: any;\n"})
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*FLAREMO, "check"], cwd=shop.root, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.returncode == 2, done.stderr


def test_a_fix_up_may_be_committed_but_not_merged(repo):
    repo.rules(SUBJECT)
    base = repo.commit("feat: start")
    repo.write({".git/COMMIT_EDITMSG": "fixup! feat: start\n"})
    assert repo.broken("--message-file", ".git/COMMIT_EDITMSG", exits=0) == []
    repo.commit("fixup! feat: start")
    assert repo.broken("--base", base) == [(None, None)]


@pytest.mark.parametrize("base", ["", "main...HEAD"])
def test_a_base_that_is_no_name_is_not_something_to_fetch(shop, base):
    assert "takes one branch or commit" in shop("check", "--base", base, exits=1).err


def test_the_bases_rules_file_may_be_a_link(shop):
    (shop.root / ".flaremo-rules.json").rename(shop.root / "src/rules.json")
    (shop.root / ".flaremo-rules.json").symlink_to("src/rules.json")
    shop.commit("Link")
    shop.commit("Add", {"a.ts": "let a: any;\n"})
    assert shop.broken("--base", "HEAD~") == [("a.ts", 1)]


def test_a_search_that_takes_too_long_is_reported_and_the_other_guards_still_act(repo):
    repo.rules({"edit": "*.js", "matches": r"=.*=.*\d"}, NO_ANY)
    repo.commit("Start")
    repo.write({"a.js": "ok\n" + "=" * 50_000, "b.ts": "let b: any;\n"})
    lines = repo("check", exits=2).out.splitlines()
    assert lines[0].startswith("a.js:2: error: Rule 1")
    assert "took too long" in lines[1]
    assert lines[2].startswith("b.ts:1: error: Rule 2")


def test_a_file_that_must_change_too_may_have_changed_earlier_on_the_branch(repo):
    repo.rules({"edit": "src/**", "also": ".changeset/*.md"})
    repo.commit("Start")
    repo.git("switch", "--create", "topic")
    repo.commit("Work", {"src/a.py": "1", ".changeset/a.md": "patch"})
    repo.write({"src/a.py": "2"})

    assert repo.broken(exits=0) == []


def test_deleting_a_file_that_must_change_too_counts_only_beside_another_deletion(repo):
    repo.rules({"edit": "src/**", "also": "tests/**"})
    repo.commit("Start", {"src/a.py": "1", "tests/a.py": "2"})
    repo.git("rm", "tests/a.py")
    repo.write({"src/a.py": "3"})
    assert repo.broken() == [("src/a.py", None)]

    repo.git("rm", "--force", "src/a.py")

    assert repo.broken(exits=0) == []


def test_the_message_that_git_gives_a_revert_passes(repo):
    repo.rules({"message": "^fix: "})
    base = repo.commit("fix: start")
    repo.commit("fix: a", {"a": "1"})
    repo.git("revert", "--no-edit", "HEAD")

    assert repo.broken("--base", base, exits=0) == []


@pytest.mark.parametrize("waiver", ["r1，历史遗留", "r1:历史遗留", "r1、历史遗留"])
def test_a_waivers_reason_may_follow_a_mark_with_no_space(waiver, repo):
    repo.rules({"edit": "a"})
    base = repo.commit("Start")
    repo.commit("Work", {"a": "1"})
    assert "Only a person may make an exception" in repo("check", "--base", base, exits=2).out

    repo.commit(f"More\n\nWaive-Rule: {waiver}")

    assert ": 历史遗留" in repo("check", "--base", base).out
