"""When a stored error counts as met again."""

import pytest

from benchmarks.harness import DATA, read_lines
from flaremo_common.error_text import found_in, is_recognisable

ROWS = read_lines(DATA / "recurring_errors.jsonl")
ERRORS = [row["error"] for row in ROWS]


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
