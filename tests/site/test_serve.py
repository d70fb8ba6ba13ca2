import os
import re
import shutil
import signal
import socket
import subprocess

import psutil
import pytest

from flaremo_common import backoff
from tests.support.stack import FLAREMO, Stack, free_port, wait_for

OWNER = {"DJANGO_SUPERUSER_USERNAME": "owner", "DJANGO_SUPERUSER_PASSWORD": "a long enough phrase"}


def family(stack):
    return psutil.Process(stack.process.pid).children(recursive=True)


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]


def child(stack, word):
    children = alive(psutil.Process(stack.process.pid).children())
    return next((process for process in children if word in " ".join(process.cmdline())), None)


def attempt(stack, *arguments, **settings):
    command = [*FLAREMO, "serve", *map(str, arguments)]
    done = subprocess.run(command, env=stack.env | settings, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_serve_survives_its_childrens_deaths_and_its_own_and_stops_everything(tmp_path):
    # A private parent with a long name: too long for a socket's path, and closed to the database's account.
    stack = Stack(tmp_path / ("数据 " + "x" * 80), **OWNER)
    tmp_path.chmod(0o700)
    with stack:
        assert "/setup/" not in stack.log
        assert stack.url in stack.log
        token = stack.manage("issue_token", "owner").stdout.split()[-1]
        assert stack.post("/api/v1/facts", token, {"content": "The cache is Redis"}).status == 200
        wait_for(lambda: stack.get("/api/v1/status", token).json["worker"]["alive"], "the worker's heartbeat")
        assert tmp_path.stat().st_mode & 0o077 == stack.data_dir.stat().st_mode & 0o077 == 0

        for word in ("gunicorn", "celery", "bin/postgres"):
            victim = child(stack, word)
            victim.kill()
            wait_for(lambda: child(stack, word) not in (None, victim), f"{word} to restart")  # noqa: B023
        wait_for(lambda: b"Redis" in stack.get("/api/v1/lens", token).body, "the API to answer")

        orphans = family(stack)
        stack.stop(signal.SIGKILL)
        stack.start()
        assert b"Redis" in stack.get("/api/v1/lens", token).body
        everything = orphans + family(stack)
        assert stack.stop(signal.SIGINT) == 0
    assert alive(everything) == []


def test_a_worker_that_has_gone_idle_is_replaced_without_a_word(tmp_path):
    with Stack(tmp_path, FLAREMO_WORKER_IDLE=1, FLAREMO_DREAMING_SWEEP=1, **OWNER) as stack:
        token = stack.manage("issue_token", "owner").stdout.split()[-1]
        for text in ("The cache is Redis.", "The queue is RabbitMQ."):
            worker = wait_for(lambda: child(stack, "celery"), "a worker")
            body = {"project": "example.com/acme/shop", "kind": "document", "name": "AGENTS.md", "text": text}
            assert stack.post("/api/v1/sources", token, body).status == 202
            wait_for(lambda: not stack.get("/healthz").json["backlog"], "the document to be read")
            wait_for(lambda: child(stack, "celery") not in (None, worker), "its replacement")  # noqa: B023
        assert "restarting" not in stack.log


def test_a_child_that_dies_for_days_is_still_restarted():
    assert [backoff.delay(deaths, first=0.1, longest=30) for deaths in (0, 2, 1024, 10**6)] == [0.1, 0.4, 30, 30]


def test_the_databases_log_is_kept_short(stack):
    log = stack.data_dir / "postgres.log"
    with log.open("a") as file:
        file.write("An old line\n" * 100_000 + "The last line\n")
    wait_for(lambda: 0 < log.stat().st_size < 500_000, "the log to be cut")
    assert log.read_text().startswith("An old line\n")
    assert "The last line" in log.read_text()


def test_the_first_start_prints_a_set_up_link(stack):
    assert re.search(rf"{stack.url}/setup/\w{{32,}}", stack.log)


def test_the_worker_outlives_an_empty_message_and_the_loss_of_its_broker_folder(stack):
    worker, queue = child(stack, "celery"), stack.data_dir / "broker/queue"
    shutil.rmtree(queue, ignore_errors=True)
    wait_for(queue.exists, "the folder to come back")
    for number in range(2):
        (message := queue / f"{number}_empty.celery.msg").touch()
        wait_for(lambda: not message.exists(), "the worker to take the message")
    assert child(stack, "celery") == worker


def test_a_second_serve_on_the_same_folder_gets_a_plain_message(stack):
    assert "already running" in attempt(stack, "--port", free_port())
    assert stack.get("/healthz").json["status"] == "ok"


def test_a_busy_port_gets_a_plain_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"Port {port} is already in use" in attempt(Stack(tmp_path), "--port", port)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"FLAREMO_RATE_LIMIT": "lots"}, "FLAREMO_RATE_LIMIT must be a whole number"),
        ({"DATABASE_URL": "sqlite:///db"}, "PostgreSQL is the only database"),
        ({"DATABASE_URL": f"postgres://me:hunter2@127.0.0.1:{free_port()}/db"}, "The database can't be used"),
        ({"FLAREMO_DATA_DIR": os.devnull + "/data"}, "can't be used"),
    ],
)
def test_bad_settings_get_a_plain_message(tmp_path, settings, cause):
    message = attempt(Stack(tmp_path), "--port", free_port(), **settings)
    assert cause in message
    assert "hunter2" not in message
