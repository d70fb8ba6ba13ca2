import contextlib
import fcntl
import os
import signal

import pytest
from django.db import connection

from benchmarks import limits
from benchmarks.visitor import Visitor
from tests.support.ledger import PROJECT, Account
from tests.support.stack import wait_for

TEXT = "The zebra cluster is rebuilt nightly"


@contextlib.contextmanager
def database_down(stack):
    """`serve` would restart the database at once, but has to wait for the lock that this holds."""
    connection.close()
    pid_file = stack.data_dir / "postgres" / "postmaster.pid"
    with open(stack.data_dir / "postgres.starting", "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        os.kill(int(pid_file.read_text().split()[0]), signal.SIGQUIT)
        wait_for(lambda: not pid_file.exists(), "PostgreSQL to end")
        yield
    wait_for(lambda: stack.get("/healthz").status == 200, "PostgreSQL to be restarted")


@contextlib.contextmanager
def inserts_fail_with(condition):
    """PostgreSQL raises its own error code, with a message that quotes the row, as many of its real ones do."""
    connection.cursor().execute(f"""
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE {condition} USING DETAIL = NEW.content; END $$;
        CREATE TRIGGER fail BEFORE INSERT ON ledger_fact FOR EACH ROW EXECUTE FUNCTION fail()
    """)
    try:
        yield
    finally:
        connection.cursor().execute("DROP FUNCTION fail CASCADE")


def command_line(stack, account, home):
    return lambda *arguments: stack.cli(*arguments, token=account.token, home=home, FLAREMO_PROJECT=PROJECT)


def stored(stack, account):
    return [fact["content"] for fact in stack.get("/api/v1/facts", account.token, project=PROJECT).json["results"]]


def test_with_the_database_down_everything_answers_503_and_the_command_line_works_offline(breakable, tmp_path):
    account, person = Account(), Visitor(breakable.url)
    account.locks("We use Postgres")
    flaremo = command_line(breakable, account, tmp_path)
    person.log_in(account.username, account.password)
    assert flaremo("snapshot", "refresh").returncode == 0

    with database_down(breakable):
        replies = [
            *(breakable.get(path, account.token, q="x") for path in ("/healthz", "/api/v1/recall", "/api/v1/export")),
            breakable.post("/api/v1/facts", account.token, {"content": TEXT}),
            breakable.post("/memory/mcp", account.token, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
        ]
        page, lens, write = person.send("GET", "/memory"), flaremo("lens"), flaremo("remember", TEXT)

    assert {(reply.status, reply.json["error"]["code"]) for reply in replies} == {(503, "unavailable")}
    assert page.status == 503
    assert (lens.returncode, write.returncode) == (0, 3)
    assert "We use Postgres" in lens.stdout
    assert "离线模式" in lens.stderr
    assert flaremo("outbox", "flush").returncode == 0
    assert sorted(stored(breakable, account)) == [TEXT, "We use Postgres"]


def test_with_the_disk_full_a_write_is_queued_and_lands_once_there_is_room(breakable, tmp_path):
    account = Account()
    flaremo = command_line(breakable, account, tmp_path)

    with inserts_fail_with("disk_full"):
        reply = breakable.post("/api/v1/facts", account.token, {"content": TEXT, "project": PROJECT})
        write = flaremo("remember", TEXT)

    assert (reply.status, reply.headers["Retry-After"], write.returncode) == (503, "5", 3)
    assert flaremo("outbox", "flush").returncode == 0
    assert stored(breakable, account) == [TEXT]


def test_logs_hold_no_memory_text_or_token_even_when_a_request_fails(breakable):
    account = Account()

    with inserts_fail_with("data_corrupted"):
        reply = breakable.post("/api/v1/facts", account.token, {"content": TEXT})
    breakable.get("/api/v1/recall", account.token, q=TEXT, as_of=TEXT)
    breakable.get(f"/api/v1/{account.token}", account.token + "x")
    Visitor(breakable.url).log_in(account.password, account.password)

    logs = breakable.log + (breakable.data_dir / "postgres.log").read_text()
    assert reply.status == 500
    assert "XX001" in logs
    assert not [secret for secret in ("zebra", account.token, account.password) if secret in logs]


@pytest.mark.parametrize("excess", limits.EXCESSES, ids=lambda excess: excess.name)
def test_every_limit_is_refused_by_name_under_a_memory_cap(breakable, excess):
    token = Account().token

    with limits.memory_cap(breakable.process.pid):
        status, message = excess.send(breakable.port, token)

    assert status in (400, 413)
    assert excess.named in message
