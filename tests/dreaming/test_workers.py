"""Exactly once, with real Celery workers on Redis and on the default broker."""

import subprocess
import sys
import threading
from urllib.parse import quote

import psycopg
import pytest
from django.core.management import call_command
from django.db import connection

from flaremo_site import postgres
from ledger.dreaming import health, intake
from ledger.dreaming.extract.base import Turn
from ledger.dreaming.models import Finding, ModelDay, Source
from ledger.models import Fact
from ledger.scopes.access import ProjectRef
from tests.dreaming.support import ChatServer, asked_in, quoting_everything
from tests.support.ledger import Account
from tests.support.stack import clean_environment, free_port, wait_for

WORKER = [sys.executable, "-m", "celery", "-A", "flaremo_site.celery", "worker", "--pool=threads", "--concurrency=2"]
QUIET = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
CALL_CAP = 16
BLOCKED = """
    SELECT count(*) FROM pg_locks waits JOIN pg_locks holds USING (pid)
    WHERE NOT waits.granted AND holds.relation = 'ledger_fact'::regclass AND holds.mode = 'RowExclusiveLock'
"""


class Cluster:
    """A database, a broker and workers, each of which a test may kill."""

    def __init__(self, folder, database_url, redis):
        self.folder, self.processes, self.chat = folder, [], ChatServer()
        self.redis_port = free_port() if redis else None
        settings = {"REDIS_URL": f"redis://127.0.0.1:{self.redis_port}/0"} if redis else {}
        self.env = clean_environment(
            DATABASE_URL=database_url,
            FLAREMO_DATA_DIR=folder / "data",
            FLAREMO_EMBEDDINGS="off",
            FLAREMO_DREAMING_SWEEP=1,
            FLAREMO_LLM_DAILY_CALLS=CALL_CAP,
            **self.chat.settings | settings,
        )

    def start(self, command):
        with open(self.folder / f"{len(self.processes)}.log", "w") as log:
            self.processes.append(subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=log, stderr=log))
        return self.processes[-1]

    def start_broker(self):
        if self.redis_port:
            self.redis = self.start(
                ["redis-server", "--bind", "127.0.0.1", "--port", str(self.redis_port), "--save", ""]
            )

    def lose_broker(self):
        """Every message that it holds is gone."""
        if self.redis_port:
            self.redis.kill()
            self.redis.wait()
            self.start_broker()
        else:
            for message in (self.folder / "data/broker/queue").iterdir():
                message.unlink(missing_ok=True)

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.chat.close()


@pytest.fixture(params=[pytest.param("redis", marks=pytest.mark.services), "filesystem"])
def cluster(request, tmp_path, django_db_modify_db_settings, django_db_blocker, monkeypatch):
    """Workers need committed rows, so they get a database of their own."""
    host, name = connection.settings_dict["HOST"], f"workers_{request.param}"
    # This process is not on the workers' broker, so every wake-up is lost and only their schedule is left.
    monkeypatch.setattr(intake, "wake", lambda task: None)
    with psycopg.connect(host=host, user=postgres.NAME, dbname="postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    with django_db_blocker.unblock():
        connection.close()
        monkeypatch.setitem(connection.settings_dict, "NAME", name)
        running = Cluster(
            tmp_path, f"postgres://{postgres.NAME}@{quote(host, safe='')}/{name}", request.param == "redis"
        )
        try:
            call_command("migrate", verbosity=0)
            yield running
        finally:
            running.stop()
            connection.close()


def test_each_source_is_processed_once_whatever_dies(cluster):
    account, said = Account(), []

    def queue(count):
        for number in range(len(said), len(said) + count):
            said.append(f"Never move shard {number}.")
            # A plain order, in a project of its own: no question about facts then takes a share of the cap.
            intake.add_conversation(account.agent, ProjectRef.of(f"example.com/p{number}"), [Turn("user", said[-1])])

    def assert_each_landed_once():
        wait_for(lambda: health.backlog() == 0, "the backlog to clear")
        assert sorted(Fact.objects.values_list("content", "seen_count")) == sorted((text, 1) for text in said)
        assert Finding.objects.exclude(source=None).count() == Source.objects.filter(state="done").count() == len(said)

    # A worker is killed with its facts written but not committed: a lock on the findings holds it just there.
    queue(1)
    with psycopg.connect(cluster.env["DATABASE_URL"]) as blocker:
        blocker.execute("LOCK dreaming_finding IN SHARE MODE")
        cluster.start_broker()
        doomed = cluster.start(WORKER + QUIET)
        wait_for(lambda: blocker.execute(BLOCKED).fetchone()[0], "the worker to be mid-run")
        doomed.kill()
        doomed.wait()
    assert (Fact.objects.count(), health.backlog()) == (0, 1)

    # Two workers share the next sources. Each has two threads, so three calls at once prove that both took part.
    together = threading.Barrier(3)

    def answer_once_three_are_asking(asked):
        together.wait(90)
        cluster.chat.answer = quoting_everything
        return quoting_everything(asked)

    cluster.chat.answer = answer_once_three_are_asking
    queue(8)
    for _ in range(2):
        cluster.start(WORKER + QUIET)
    assert_each_landed_once()
    assert not together.broken
    asked_about = [asked_in(request)["conversation"][0]["text"] for request in cluster.chat.requests]
    assert sorted(asked_about) == sorted([said[0], *said])

    queue(3)
    cluster.lose_broker()
    assert_each_landed_once()

    # The cap is one allowance for both workers.
    queue(9)
    wait_for(lambda: Source.objects.filter(state="done").count() == CALL_CAP - 1, "the cap to be reached")
    wait_for(lambda: not Source.objects.filter(state="waiting", problem="").exists(), "the rest to be put off")
    assert len(cluster.chat.requests) == ModelDay.objects.get().calls == CALL_CAP
