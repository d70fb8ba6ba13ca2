import pytest

from ledger.gate.repeats import is_repeat


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("The package manager is pnpm.", "We use pnpm as the package manager"),
        ("Sessions are stored in Postgres.", "sessions are saved in PostgreSQL"),
        ("Drafts expire after 30 minutes.", "Drafts expire after half an hour."),
        ("The worker doesn't retry.", "The worker does not retry"),
        ("缓存使用 Redis。", "缓存用的是 Redis"),
        ("資料庫每天備份", "数据库每天备份。"),
    ],
)
def test_a_rewording_is_a_repeat(a, b):
    assert is_repeat(a, b)
    assert is_repeat(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("The API port is 8080.", "The API port is 8081."),
        ("The API port is 8080.", "The admin API port is 8080."),
        ("The cache is Redis.", "The cache is Valkey."),
        ("The cache is Redis.", "The cache was Redis."),
        ("The worker retries.", "The worker never retries."),
        ("导出支持 CSV", "导出不支持 CSV"),
        ("保留三天", "保留五天"),
        ("Debug is on.", "Debug is off."),
        ("Tracing is on in production.", "Tracing is in production."),
        ("The limit is -1.", "The limit is 1."),
        ("Python 3.1 is supported.", "Python 3.10 is supported."),
        ("It needs node >= 20.", "It needs node <= 20."),
        ("Billing calls search.", "Search calls billing."),
        ("The worker uses the cache.", "The cache uses the worker."),
        ("We moved from MySQL to SQLite.", "We moved from SQLite to MySQL."),
        ("Lint runs before tests.", "Lint runs after tests."),
        ("Plan A is the default.", "The plan is the default."),
        ("The field is userId.", "The field is userID."),
        ("The table is named user.", "The table is named users."),
        ("The callback uses http.", "The callback uses https."),
        ("The code is in C.", "The code is in C++."),
        ("Secrets are managed in Vault.", "Secrets are written in Vault."),
        ("用户表很大", "户表很大"),
        ("", ""),
    ],
)
def test_a_different_value_name_number_or_negation_is_never_a_repeat(a, b):
    assert not is_repeat(a, b)
    assert not is_repeat(b, a)
