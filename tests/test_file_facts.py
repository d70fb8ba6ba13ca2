"""Which files a statement names."""

import pytest

from flaremo_common.file_facts import named_in
from flaremo_common.lens import Recipient
from ledger.delivery import timely

NAMING = [
    ("退款逻辑在src/支付/退款.py里", "src/支付/退款.py"),
    ("CI/CD的配置在ci.yml", "ci.yml"),
    ("The cart's state is kept by a page (app/(shop)/cart.tsx).", "app/(shop)/cart.tsx"),
    ("The Dockerfile pins glibc", "Dockerfile"),
    ("wasm/Makefile builds the bundle", "wasm/Makefile"),
    ("Every variable is listed in .env.example.", ".env.example"),
    ("镜像地址写在 .npmrc 里", ".npmrc"),
]


@pytest.mark.parametrize(("statement", "path"), NAMING)
def test_a_fact_is_given_for_the_file_that_it_names(account, statement, path):
    account.confirms(statement)

    assert [entry["content"] for entry in timely.about_files(account.view(), [path], Recipient())] == [statement]


@pytest.mark.parametrize("statement", ["Settings come from process.env", "It runs on .NET", "Dockerfiles are linted"])
def test_a_word_that_looks_like_a_file_names_none(statement):
    assert named_in(statement) == []
