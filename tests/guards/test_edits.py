import pytest

from flaremo_common.guards.disk import Disk
from flaremo_common.guards.edits import FileEdit, patch_edits
from flaremo_common.guards.matching import Call, matches, touched_files
from flaremo_common.guards.spec import clean

GENERATED = {"edit": "src/generated/**"}
SUPPRESSION = {"edit": "**/*.ts", "adds": "@ts-ignore|as any"}
ENVELOPE = """*** Begin Patch
*** Add File: src/generated/a.ts
+// @ts-ignore
+*** Delete File: quoted.txt
*** Update File: old name.py
*** Move to: new.py
@@ def f():
-gone
-kept
+    kept
+fresh
 context
*** Delete File: b.py
*** End Patch"""


def stops(guard, command="", edits=(), **call):
    call = Call(command, edits, **{"cwd": "/repo", "root": "/repo", **call})
    return bool(matches([{"guards": [clean(guard)]}], call))


@pytest.mark.parametrize(
    ("path", "cwd", "root", "is_stopped"),
    [
        ("/repo/src/generated/a.ts", "/repo", "/repo", True),
        ("generated/deep/a.ts", "/repo/src", "/repo/", True),
        ("../src/./generated/a.ts", "/repo/web", "/repo", True),
        ("src/generated/a.ts", "", "", True),
        ("c:\\repo\\src\\generated\\a.ts", "C:\\repo", "C:/repo", True),
        ("src/generated/a.ts", "/repo/web", "/repo", False),
        ("src/generated.ts", "/repo", "/repo", False),
        ("/repo-two/src/generated/a.ts", "/repo", "/repo", False),
    ],
)
def test_an_edit_is_placed_in_the_repository(path, cwd, root, is_stopped):
    assert stops(GENERATED, edits=[(path, "")], cwd=cwd, root=root) is is_stopped


def test_an_empty_name_is_not_the_current_folder():
    assert not stops(GENERATED, 'scratch=; rm -rf "$scratch"')
    assert stops(GENERATED, 'scratch=.; rm -rf "$scratch"')


def test_a_work_tree_reached_through_a_link_is_still_guarded(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    places = {"cwd": f"{tmp_path}/link", "root": f"{tmp_path}/real", "disk": Disk()}
    assert stops(GENERATED, edits=[("src/generated/a.ts", "")], **places)


@pytest.mark.parametrize(
    "command",
    [
        "echo a > src/generated/a.ts",
        "make 2>>src/generated/log",
        "> src/generated/a.ts",
        "{ echo a; } &> src/generated/a.ts",
        "cat > 'src/generated/a b.ts' <<EOF\na\nEOF",
        "echo a | sudo tee -a src/generated/a.ts",
        "sed -i s/a/b/ README.md src/generated/a.ts",
        "sed -i '' -e s/a/b/ src/generated/a.ts",
        "sed -Ei.bak s/a/b/ src/generated/*.ts",
        "perl -pi -e s/a/b/ src/generated/a.ts",
        "cp a.ts src/generated/",
        "cp -r /tmp/generated src",
        "cp -t src/generated a.ts",
        "mv src/generated/a.ts /tmp",
        "git mv a.ts src/generated/a.ts",
        "git -C src rm generated/a.ts",
        "rm -rf src",
        "rm -rf src/*",
        "touch $PWD/src/generated/a.ts",
        "cd src && rm generated/a.ts",
        'cd web; cd "$(git rev-parse --show-toplevel)"; rm src/generated/a.ts',
        'DIR=src/generated; rm "$DIR/a.ts"',
        'for f in a.ts src/generated/a.ts; do rm "$f"; done',
        "rm src/generated/$NAME",
        "find src/generated -name '*.ts' -delete",
        "find src/generated -exec rm {} +",
        "curl -o src/generated/a.ts localhost",
        f"apply_patch <<'EOF'\n{ENVELOPE}\nEOF",
        f"apply_patch '{ENVELOPE}'",
        "git apply <<EOF\n--- a/src/generated/a.ts\n+++ b/src/generated/a.ts\n@@ -1 +1 @@\n-a\n+b\nEOF",
    ],
)
def test_a_change_through_the_shell_is_an_edit(command):
    assert stops(GENERATED, command)


@pytest.mark.parametrize(
    "command",
    [
        "cat src/generated/a.ts > /tmp/a.ts 2>&1",
        "sed -n 1,5p src/generated/a.ts",
        "sed -i s,src/generated/a,b, main.ts",
        "cp src/generated/a.ts a.ts",
        "cp a.ts src",
        "rm src/a.ts",
        "git rm --cached src/generated/a.ts",
        "echo 'a > src/generated/a.ts'",
        "[[ a > src/generated/a.ts ]]",
        "wc < src/generated/a.ts",
        "cd /tmp && rm -r src/generated",
        "cd $ELSEWHERE && rm -r src/generated",
        "rm -r $ELSEWHERE/src/generated",
        "(cd src); rm generated/a.ts",
        f"cat > a.patch <<'EOF'\n{ENVELOPE}\nEOF",
    ],
)
def test_reading_a_file_or_changing_another_is_not(command):
    assert not stops(GENERATED, command)


def test_adds_looks_only_at_new_text_in_the_files_covered():
    assert stops(SUPPRESSION, edits=[("a.ts", "x as any")])
    assert not stops(SUPPRESSION, edits=[("a.ts", "x"), ("a.md", "@ts-ignore")])
    assert stops(SUPPRESSION, "echo '// @ts-ignore' >> a.ts")
    assert stops(SUPPRESSION, "cat <<EOF | tee a.ts\n// @ts-ignore\nEOF")
    assert stops(SUPPRESSION, "sed -i '3i // @ts-ignore' a.ts")
    assert stops(SUPPRESSION, "sed -i 's/as Foo/as any/' a.ts")
    assert not stops(SUPPRESSION, "sed -i 's/as any/as Foo/; /@ts-ignore/d' a.ts")
    assert stops({"edit": "*.sh", "adds": "|| true"}, edits=[("a.sh", "make || true")])
    assert not stops({"edit": "*.sh", "adds": "|| true"}, edits=[("a.sh", "echo true")])


def test_an_edit_guard_is_lifted_by_a_path_or_by_added_text():
    guard = {**SUPPRESSION, "unless": "tests/**|REVIEWED"}
    assert stops(guard, edits=[("a.ts", "as any")])
    assert not stops(guard, edits=[("tests/a.ts", "as any"), ("a.ts", "as any // REVIEWED")])


def test_an_edit_guard_can_hold_on_one_branch():
    guard = {"edit": "**", "branch": "main"}
    assert stops(guard, edits=[("a", "")], branch=lambda folder: "main")
    assert not stops(guard, edits=[("a", "")], branch=lambda folder: "topic")
    assert not stops(guard, "git switch -c topic && touch a", branch=lambda folder: "main")


def described(patch):
    return [(edit.path, edit.kind, edit.new) for edit in patch_edits(patch)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_apply_patch_envelope_is_read(line_end):
    assert described(ENVELOPE.replace("\n", line_end)) == [
        ("src/generated/a.ts", "create", "// @ts-ignore\n*** Delete File: quoted.txt"),
        ("old name.py", "delete", ""),
        ("new.py", "create", "    kept\nfresh"),
        ("b.py", "delete", ""),
    ]


def test_a_unified_diff_is_read():
    diff = (
        "--- a/a.sql\t2020-01-01\n+++ b/a.sql\t2020-01-02\n@@ -1 +1,2 @@\n--- a comment\n+++ counter\n+b\n"
        '--- /dev/null\n+++ "b/\\344\\270\\255.md"\n@@ -0,0 +1 @@\n+中\n'
        "--- a/gone.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"
        "diff --git a/old b/new\nrename from old\nrename to new\n"
    )
    assert described(diff) == [
        ("a.sql", "modify", "++ counter\nb"),
        ("中.md", "create", "中"),
        ("gone.py", "delete", ""),
        ("old", "delete", ""),
        ("new", "create", ""),
    ]


@pytest.mark.parametrize(
    ("adds", "old", "new", "is_stopped"),
    [
        ("print(", "", "app = Blueprint(name)", False),
        ("print(", "", "    print(name)", True),
        ("# noqa", "a = 1  # noqa", "a = 2  # noqa", False),
        ("# noqa", "a = 1", "a = 1  # noqa", True),
        ("@ts-ignore", "// @ts-ignore", "// @ts-ignore\n" * 3, True),
    ],
)
def test_adds_counts_whole_words_that_the_changed_lines_lacked(adds, old, new, is_stopped):
    assert stops({"edit": "*.py", "adds": adds}, edits=[FileEdit("a.py", "modify", old, new)]) is is_stopped


@pytest.fixture
def tree(tmp_path):
    """A work tree on disk, as `stops` takes it."""
    (tmp_path / "db").mkdir()
    (tmp_path / "db/1.sql").write_text("select 1  -- noqa\n")
    (tmp_path / "link").symlink_to("db")
    (tmp_path / "latest.sql").symlink_to("db/1.sql")
    (tmp_path / "fix.patch").write_text("--- a/db/1.sql\n+++ b/db/1.sql\n@@ -1 +1 @@\n-a\n+b\n")
    return {"cwd": str(tmp_path), "root": str(tmp_path), "disk": Disk()}


@pytest.mark.parametrize(
    ("command", "kinds"),
    [
        ("echo a > db/2.sql", "create"),
        ("echo a > db/2.sql && sed -i s/a/b/ db/2.sql", "create"),
        ("echo a > db/$(date +%s).sql", "create"),
        ("cp new.sql db/", "create"),
        ("echo a >> db/1.sql", "modify"),
        ("echo a > link/1.sql", "modify"),
        ("echo a > latest.sql", "modify"),
        ("sed -i s/a/b/ d*/*.sql", "modify"),
        ("git restore db/1.sql", "modify"),
        ("git checkout HEAD~1 -- db", "modify"),
        ("git checkout db/1.sql", "modify"),
        ("git apply fix.patch", "modify"),
        ("patch -p1 < fix.patch", "modify"),
        ("rm -r db", "delete"),
        ("rm link/1.sql", "delete"),
        ("git mv db/1.sql db/2.sql", "create delete"),
        ("rm latest.sql link", ""),
        ("git restore --staged db/1.sql", ""),
        ("git checkout db", ""),
    ],
)
def test_a_command_creates_modifies_or_deletes(command, kinds, tree):
    found = [
        kind for kind in ("create", "modify", "delete") if stops({"edit": "db/**", "change": kind}, command, **tree)
    ]
    assert found == kinds.split()


@pytest.mark.parametrize(
    ("command", "is_stopped"),
    [
        ("echo 'select 2  -- noqa' > db/1.sql", False),
        ("sed -i 's/1  -- noqa/2  -- noqa/' db/1.sql", False),
        ("echo 'select 2  -- noqa' >> db/1.sql", True),
        ("echo 'select 2  -- noqa' | tee -a db/1.sql", True),
    ],
)
def test_a_command_adds_only_what_the_text_that_it_replaces_lacked(command, is_stopped, tree):
    assert stops({"edit": "db/**", "matches": "-- no(qa|lint)"}, command, **tree) is is_stopped


@pytest.mark.parametrize(
    ("command", "is_stopped"),
    [
        ("cat .env", True),
        ("cd web && grep -i key .env.local", True),
        ("base64 < .env", True),
        ("sed -n 1p /repo/.env", True),
        ("git show HEAD~2:.env", True),
        ("git diff main .env", True),
        ("git log -p -- .env", True),
        ("git grep KEY -- .env.local", True),
        ("git log --oneline -- .env", False),
        ("git diff --stat .env", False),
        ("grep -rn KEY . --include=.env", True),
        ("rg KEY -g '.env*'", True),
        ("grep -rn KEY . --include=.env.example", False),
        ("grep -rn KEY . --include '*.py' --exclude=.env", False),
        ("rg KEY -g '!.env'", False),
        ("git grep .env", False),
        ("cat .env.example", False),
        ("cat .env.example .env", True),
        ("ls -l .env", False),
        ("grep -n .env README.md", False),
        ("echo A=1 >> .env", False),
    ],
)
def test_a_read_guard_stops_a_plain_reader(command, is_stopped):
    assert stops({"read": ".env*", "unless": ".env.example"}, command) is is_stopped


def test_guards_on_the_whole_change_stop_no_single_edit():
    assert not stops({"edit": "src/**", "run": "make test"}, "touch src/a.go")
    assert not stops({"edit": "src/**", "also": "CHANGELOG.md"}, "touch src/a.go")


def test_a_rules_paths_limit_its_edit_guards():
    rules = [{"paths": ["mobile/**"], "guards": [clean({"edit": "**/*.lock"})]}]
    assert matches(rules, Call("touch mobile/a.lock"))
    assert not matches(rules, Call("touch web/a.lock"))


def test_touched_files_are_those_edited_or_plainly_read():
    command = (
        "cd src; cat a.py /etc/hosts *.md $X; sed -n 1,9p b.py | head -n 3; tail -n 5 ../log.txt; "
        "grep -n x.y c.py lib; echo d.py > e.py; python f.py < g.txt"
    )
    call = Call(command, [("/repo/h.py", "")], "/repo", "/repo")
    assert sorted(touched_files(call)) == [
        "h.py",
        "log.txt",
        "src/a.py",
        "src/b.py",
        "src/c.py",
        "src/e.py",
        "src/g.txt",
    ]
