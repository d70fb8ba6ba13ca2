"""No request starves the others."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta

import psutil
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from benchmarks import strain
from ledger.actions import projects
from ledger.actions.ruling import ruling
from ledger.models import Fact
from ledger.search.models import Entry
from tests.support.ledger import PROJECT, Account, backdate, blocked_backends
from tests.support.stack import wait_for


def test_reads_go_on_while_writes_wait_for_a_lock_and_the_waits_end_in_503(breakable):
    account = Account()
    token, today = account.token, timezone.now()
    account.locks("The database is PostgreSQL")
    backdate(account, account.confirms("The freeze is on"), until=today.date(), expires_at=today - timedelta(seconds=1))
    recall = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    recall["params"] = {"name": "memory_recall", "arguments": {"query": "database", "project_key": PROJECT}}

    def write(number):
        return breakable.post("/api/v1/facts", token, {"project": PROJECT, "content": f"Write {number}"})

    with ThreadPoolExecutor(20) as pool, ruling(account.person):
        writes = [pool.submit(write, number) for number in range(20)]
        wait_for(lambda: blocked_backends() >= 6, "writers to wait")

        assert "PostgreSQL" in breakable.get("/api/v1/lens", token, project=PROJECT).json["text"]
        assert breakable.get("/healthz").status == 200
        assert b"PostgreSQL" in breakable.post("/memory/mcp", token, recall).body
        assert not all(future.done() for future in writes)
        assert {(f.result().status, f.result().headers["Retry-After"]) for f in writes} == {(503, "5")}
    assert write(0).status == 200


def test_stalled_senders_hold_up_nobody_and_are_cut_off(breakable):
    account = Account()
    with ExitStack() as cleanup:
        uploads = [cleanup.enter_context(strain.stalled_upload(breakable.port, account.token)) for _ in range(30)]
        headless = cleanup.enter_context(socket.create_connection(("127.0.0.1", breakable.port), timeout=60))
        headless.sendall(b"GET /healthz HTTP/1.1\r\nHo")

        assert breakable.post("/api/v1/facts", account.token, {"project": PROJECT, "content": "Up"}).status == 200
        assert {upload.recv(12) for upload in uploads} == {b"HTTP/1.1 408"}
        assert not headless.recv(12).endswith(b"200")


def test_the_largest_checkpoint_lands_once_and_the_worker_finishes_its_checks(live_semantic):
    account = Account()
    for number in range(10):
        account.locks(f"The cache of service {number} holds at most {number}00 entries")
    body = strain.largest_checkpoint(PROJECT)

    first, again = (
        live_semantic.post("/api/v1/checkpoints", account.token, body, headers={"Idempotency-Key": "big"}).json
        for _ in range(2)
    )

    assert [item["fact"]["id"] for item in first["items"]] == [item["fact"]["id"] for item in again["items"]]
    assert Fact.objects.filter(scope=account.scope(), agent__gt="", seen_count=1, evidence__isnull=False).count() >= 50
    unfinished = Entry.objects.filter(Q(space="") | Q(unscreened=True), scope=account.scope())
    wait_for(lambda: not unfinished.exists(), "the worker's checks", 180)


def test_a_long_history_comes_in_pages(live, tmp_path):
    account = Account()
    for number in range(55):
        account.remembers(f"The build number is {number}", "build")

    def history(*arguments):
        return live.cli("history", "build", "--project", PROJECT, *arguments, token=account.token, home=tmp_path).stdout

    latest, older = history(), history("--page", 2)

    assert "--page 2" in latest
    assert latest.count("build number") == 50
    assert "is 54" in latest
    assert older.count("build number") == 5
    assert "--page" not in older


def test_a_refusal_is_in_the_commands_language(live, tmp_path):
    account = Account()
    done = live.cli(
        "forget", "--key", "none", "--project", PROJECT, token=account.token, home=tmp_path, FLAREMO_LANG="zh"
    )

    assert done.returncode == 1
    assert "键" in done.stderr
    assert "No fact" not in done.stderr


def test_erasing_a_project_outlasts_a_deadlock_with_a_background_writer(live):
    account = Account()
    fact, scope = account.remembers("The cache is Redis").fact, account.scope()

    def erase():
        with closing(connection):
            projects.remove(account.person, scope)

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic(), connection.cursor() as cursor:
            # As upkeep did: first a row about a fact, and only then the project. The eraser is the one to give way.
            cursor.execute("SET LOCAL deadlock_timeout = '60s'")
            cursor.execute("SELECT FROM ledger_fact WHERE id = %s FOR KEY SHARE", [fact.pk])
            erasing = pool.submit(erase)
            wait_for(blocked_backends, "the eraser to wait")
            cursor.execute("SELECT FROM ledger_scope WHERE id = %s FOR NO KEY UPDATE", [scope.pk])
        erasing.result()

    assert not Fact.objects.filter(pk=fact.pk)


def test_the_servers_children_may_fork_on_macos(live):
    children = [child for child in psutil.Process(live.process.pid).children() if "gunicorn" in child.cmdline()]

    assert [child.environ()["OBJC_DISABLE_INITIALIZE_FORK_SAFETY"] for child in children] == ["YES"]
