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
