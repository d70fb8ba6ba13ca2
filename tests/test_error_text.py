"""When a stored error counts as met again."""

import pytest

from benchmarks.harness import DATA, read_lines
from flaremo_common.error_text import found_in, is_recognisable

ROWS = read_lines(DATA / "recurring_errors.jsonl")
ERRORS = [row["error"] for row in ROWS]
MISSING_MODULE = "Cannot find module '{}' or its corresponding type declarations."
SHELLS = ["bash:", "bash: line 1:", "/usr/bin/bash: line 12:"]


@pytest.mark.parametrize("row", ROWS, ids=range(len(ROWS)))
def test_an_error_is_known_with_other_details_and_told_from_its_neighbour(row):
    assert found_in(row["again"], ERRORS) == [row["error"]]
    assert found_in(row["other"], ERRORS) == []


def test_the_fullest_quotation_comes_first():
    errors = ["database is locked", "OperationalError: database is locked"]

    assert found_in("sqlite3.OperationalError: database is locked", errors) == errors[::-1]


@pytest.mark.parametrize("error", ["Error", "Command failed with exit code 1", "1234", "FAILED ...", "???"])
def test_words_that_any_failure_prints_bring_nothing(error):
    assert not is_recognisable(error)
    assert found_in(f"make: {error}", [error]) == []


@pytest.mark.parametrize(
    ("error", "output", "is_same"),
    [
        (
            "cart.c:(.text+0x1f): undefined reference to `sqrt'",
            "tax.c:(.text+0x2): undefined reference to `sqrt'",
            True,
        ),
        ("tar: in/may.tgz: Unexpected EOF in archive", "tar: june.tgz: Unexpected EOF in archive", True),
        ("deploy.sh: 3: set: Illegal option -o pipefail", "./ci/lint.sh: 1: set: Illegal option -o pipefail", True),
        ("bash: setup.sh: No such file or directory", "bash: deploy.sh: No such file or directory", False),
        ("TypeError: db.sql is not a function", "TypeError: history.go is not a function", False),
    ],
)
def test_a_file_named_without_a_folder_is_a_path_like_any_other(error, output, is_same):
    assert found_in(output, [error]) == ([error] if is_same else [])


@pytest.mark.parametrize(
    ("error", "again", "other"),
    [
        ("no such table: auth_user", "no such table: auth_user", "no such table: auth_user_groups"),
        ("DATABASE_URL is not set", "env: DATABASE_URL is not set", "TEST_DATABASE_URL is not set"),
        ("could not lock job_<id>", "could not lock job_nightly", "could not lock queue_nightly"),
        ("evicted pod web-7d9f8", "evicted pod web-audio", "evicted pod db-7d9f8"),
        ('Missing script: "lint"', "Missing script: 'lint'", 'Missing script: "lint:fix"'),
        ("No module named 'psycopg2'", "No module named 'psycopg2'", "No module named 'psycopg'"),
        ("worker 'gw1' crashed", "worker 'gw7' crashed", "worker 'main' crashed"),
        ('relation "user" does not exist', 'relation "user" does not exist', 'relation "users" does not exist'),
        ("unknown option --cov=/tmp/a1/src", "unknown option --cov=/tmp/b2/src", "unknown option --reruns=3"),
        ("Cannot find /tmp/a1/index.js", "Cannot find /tmp/b2/index.js", "Cannot find /tmp/b2/worker.js"),
        ("Cannot find /tmp/a1/up_x7k2q.csv", "Cannot find /tmp/b2/up_qwert.csv", "Cannot find /tmp/b2/up.png"),
        ("Cannot find templates/cart.html", "Cannot find /app/templates/cart.html", "Cannot find templates/tax.html"),
    ],
)
def test_a_name_is_told_from_one_that_is_nearly_the_same(error, again, other):
    assert found_in(again, [error]) == [error]
    assert found_in(other, [error]) == []


@pytest.mark.parametrize(
    ("error", "stored", "again", "other"),
    [
        (MISSING_MODULE, "./generated/client", "../../generated/client", "./Button"),
        (MISSING_MODULE, "./generated/client", "../src/generated/client", "./api/client"),
        (MISSING_MODULE, "./generated/client", "./generated/client", "../utils/date"),
        (
            "make: *** No rule to make target '{}', needed by 'build'.",
            "proto/api.pb.go",
            "./proto/api.pb.go",
            "a/b.png",
        ),
        ("Could not open requirements {} here", "deps/dev.txt", "/srv/shop/deps/dev.txt", "deps/prod.txt"),
        ("Checksum mismatch for 'out/{}'", "app-3f9a1c0b.js", "app-77be01aa.js", "vendor-3f9a1c0b.js"),
        ('Failed to resolve import "{}', './a" from "src/x.ts"', './a" from "src/y.ts"', './b" from "src/x.ts"'),
    ],
)
def test_a_relative_path_is_what_an_error_is_about(error, stored, again, other):
    assert found_in(error.format(again), [error.format(stored)])
    assert not found_in(error.format(other), [error.format(stored)])


@pytest.mark.parametrize(
    ("error", "stored", "again"),
    [
        ("CONFLICT (content): Merge conflict in {}", "src/cart.py", "web/tax.ts"),
        ("FAIL {}\nReferenceError: fetch is not defined", "src/cart.test.ts", "src/tax.test.ts"),
        ("Can't resolve 'fs' in '{}'", "./src/cart", "./web/tax"),
        ("detected dubious ownership of '{}'", "/home/ann/shop", "/srv/我的 博客"),
        ("Checksum mismatch for '{}'", "tmp/a1/part.zip", "tmp/b2/rest.zip"),
    ],
)
def test_any_other_path_is_only_where_it_happened(error, stored, again):
    assert found_in(error.format(again), [error.format(stored)])


@pytest.mark.parametrize(
    "folder",
    [
        "/home/张三/项目",
        "/Users/Bob Smith/My Projects",
        "/home/josé",
        "/home/jose\u0301/my work",
        r"C:\Program Files (x86)\OneDrive - Acme Corp",
        "~/项目",
    ],
)
@pytest.mark.parametrize(
    "error",
    ["fatal: Unable to create '{}/shop/.git/{}.lock': File exists.", "failed to open {}/shop/{}.lock for write"],
)
def test_a_folder_may_have_spaces_and_any_letters(error, folder):
    plain, odd = error.format("/home/ann", "index"), error.format(folder, "index")

    assert found_in(odd, [plain]) == [plain]
    assert found_in(plain, [odd]) == [odd]
    assert found_in(error.format(folder, "HEAD"), [plain, odd]) == []


@pytest.mark.parametrize(
    ("error", "other"),
    [
        ("Error: /usr/bin/foo cannot parse conf/app.yml", "Error: /usr/bin/foo has overwritten conf/app.yml"),
        ("Permission denied: '/srv/shop/报表.csv'", "Permission denied: '/srv/shop/订单.csv'"),
        ("无法读取/etc/shop/app.conf，权限不足", "无法读取/etc/shop/app.conf，格式错误"),
    ],
)
def test_the_words_beside_a_path_are_no_part_of_it(error, other):
    assert found_in(error, [error]) == [error]
    assert found_in(other, [error]) == []


@pytest.mark.parametrize("stored", SHELLS)
@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_may_give_its_folder_and_a_line(stored, shell):
    error = f"{stored} ./scripts/deploy.sh: Permission denied"

    assert found_in(f"{shell} ./scripts/deploy.sh: Permission denied", [error]) == [error]
    assert found_in(f"{shell} ./gradlew: Permission denied", [error]) == []
