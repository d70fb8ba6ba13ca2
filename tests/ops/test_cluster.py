"""Two web servers and two workers on external PostgreSQL and Redis, behind deploy/nginx.conf."""

import json
import re
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest
from django.db import connection
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.visitor import Visitor
from flaremo_site import postgres
from ledger.transfer import integrity
from tests.support.ledger import PROJECT, Account
from tests.support.stack import FLAREMO, ROOT, Stack, free_port, wait_for

pytestmark = pytest.mark.services

RATE_LIMIT = 40
DATABASE = "cluster"
NGINX = """
daemon off;
pid nginx.pid;
events {}
http {
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    include site.conf;
}
"""


@dataclass
class Cluster:
    url: str
    folder: Path
    webs: list[Stack]
    workers: list[Stack]

    def visitor(self, **headers):
        return Visitor(self.url, ssl.create_default_context(cafile=self.folder / "tls" / "fullchain.pem"), **headers)

    def agent(self, token):
        return self.visitor(Authorization=f"Bearer {token}")


def background(cleanup, *command, cwd):
    process = cleanup.enter_context(subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL))
    cleanup.callback(process.terminate)


def start_nginx(cleanup, folder, port, webs):
    """The shipped configuration, with only its port and paths changed."""
    (folder / "tls").mkdir()
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
    subprocess.run(
        ["openssl", *certificate.split(), *files.split()], cwd=folder / "tls", check=True, capture_output=True
    )
    site = (ROOT / "deploy" / "nginx.conf").read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    (folder / "site.conf").write_text(re.sub("/etc/nginx/flaremo|/var/log/nginx", str(folder), site))
    (folder / "upstream.conf").write_text("".join(f"server 127.0.0.1:{web.port} max_fails=0;\n" for web in webs))
    (folder / "nginx.conf").write_text(NGINX)
    background(cleanup, "nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr", cwd=folder)
    wait_for((folder / "nginx.pid").exists, "nginx")


@pytest.fixture(scope="module")
def running(django_db_setup, django_db_blocker, tmp_path_factory):
    folder, port, redis_port = tmp_path_factory.mktemp("cluster"), free_port(), free_port()
    shared = {
        # To these servers the test's own PostgreSQL is an external one.
        "DATABASE_URL": f"postgres://{postgres.NAME}@{quote(str(postgres.socket_dir()), safe='')}/{DATABASE}",
        "REDIS_URL": f"redis://127.0.0.1:{redis_port}/0",
        "FLAREMO_SECRET_KEY": "only for this test " * 4,
        "FLAREMO_PUBLIC_URL": f"https://127.0.0.1:{port}",
        "FLAREMO_TRUSTED_PROXIES": 1,
        "FLAREMO_RATE_LIMIT": RATE_LIMIT,
    }
    webs = [Stack(folder / f"web{n}", "--only=web", FLAREMO_WEB_PROCESSES=n, **shared) for n in (1, 2)]
    workers = [Stack(folder / f"worker{n}", "--only=worker", **shared) for n in (1, 2)]
    with django_db_blocker.unblock():
        connection.cursor().execute(f"CREATE DATABASE {DATABASE}")
    with ExitStack() as cleanup, ThreadPoolExecutor(4) as together:
        background(cleanup, "redis-server", "--bind", "127.0.0.1", "--port", str(redis_port), "--save", "", cwd=folder)
        try:
            # All at once on an empty database, as compose starts them.
            list(together.map(cleanup.enter_context, webs + workers, timeout=300))
            start_nginx(cleanup, folder, port, webs)
            yield Cluster(shared["FLAREMO_PUBLIC_URL"], folder, webs, workers)
        finally:
            list(together.map(Stack.stop, webs + workers))


@pytest.fixture
def cluster(running, django_db_blocker):
    with django_db_blocker.unblock():
        connection.close()
        own, connection.settings_dict["NAME"] = connection.settings_dict["NAME"], DATABASE
        # This process caches search indexes by scope id, so they must differ from those of its other databases.
        connection.cursor().execute(
            "SELECT setval('ledger_scope_id_seq', nextval('ledger_scope_id_seq') + 1e9::bigint)"
        )
        yield running
        connection.close()
        connection.settings_dict["NAME"] = own


def logged_in(cluster, account):
    person = cluster.visitor()
    assert person.log_in(account.username, account.password).status in (302, 303)
    return person


def test_a_lock_made_through_one_server_shows_at_once_in_every_lens_and_recall(cluster):
    account = Account()
    account.remembers("The database is SQLite", "db")
    person = logged_in(cluster, account)

    for engine in ("MySQL", "Postgres", "Oracle"):
        person.submit("/memory/add", content=f"The database is {engine}", key="db", project=PROJECT, lock="on")

        for web in cluster.webs:
            assert (
                f"📌 [db] The database is {engine}"
                in web.get("/api/v1/lens", account.token, project=PROJECT).json["text"]
            )
            hits = web.get("/api/v1/recall", account.token, project=PROJECT, q="database").json["results"]
            assert [hit["content"] for hit in hits] == [f"The database is {engine}"]


def test_the_rate_limit_is_shared_and_nginx_logs_no_query(cluster):
    agent = cluster.agent(token := Account().token)

    replies = [agent.send("GET", "/api/v1/recall?q=zebra") for _ in range(RATE_LIMIT + 2)]

    assert [reply.status for reply in replies] == [200] * RATE_LIMIT + [429] * 2
    assert replies[-1].headers["Retry-After"].isdecimal()
    log = (cluster.folder / "access.log").read_text()
    assert {line.split()[-1] for line in log.splitlines()[-10:]} == {f"127.0.0.1:{web.port}" for web in cluster.webs}
    assert "zebra" not in log
    assert token not in log


def test_log_in_is_throttled_across_servers_whatever_address_the_client_claims(cluster):
    account = Account()

    statuses = [
        cluster.visitor(**{"X-Forwarded-For": f"192.0.2.{number}"}).log_in(account.username, "wrong").status
        for number in range(8)
    ]

    assert statuses[-2:] == [200, 429]
    behind_the_proxy = {"X-Forwarded-For": "192.0.2.9", "X-Forwarded-Proto": "https", "Origin": cluster.url}
    elsewhere = Visitor(cluster.webs[0].url, **behind_the_proxy)
    assert elsewhere.log_in(account.username, account.password).status in (302, 303)
    assert elsewhere.cookies["flaremo_session"]["secure"]


def test_the_workers_do_each_job_once_whichever_server_took_it(cluster):
    account = Account()
    person = logged_in(cluster, account)

    person.upload("/data/import", b"".join(b'{"content": "Rule %d"}\n' % number for number in range(30)))
    form = wait_for(lambda: re.search(r"/data/import/[\w-]+/confirm", person.send("GET", "/data").text), "the preview")
    for _ in cluster.webs:
        person.submit(form[0])
    wait_for(lambda: "Rule 29" in account.lens(), "the import")

    lines = cluster.agent(account.token).send("GET", "/api/v1/export").text.splitlines()
    assert [json.loads(line)["record"] for line in lines] == ["header", *["fact"] * 30, *["event"] * 30, "end"]
    assert integrity.breaches() == []
    assert all(worker.process.poll() is None and "Traceback" not in worker.log for worker in cluster.workers)


def test_metrics_add_up_over_a_servers_processes(cluster):
    token, web = Account(is_superuser=True).token, cluster.webs[1]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: web.get("/api/v1/history", token, key="db"), range(24)))

    for _ in range(4):
        families = text_string_to_metric_families(web.get("/metrics", token).body.decode())
        [requests] = [family for family in families if family.name == "flaremo_requests"]
        assert [sample.value for sample in requests.samples if sample.labels["route"] == "/api/v1/history"] == [24]


def test_an_external_database_is_backed_up_and_restored_only_into_an_empty_one(cluster, tmp_path):
    Account().locks("We use Postgres")
    connection.cursor().execute("CREATE DATABASE empty")
    env = cluster.workers[0].env

    def flaremo(*arguments, database=DATABASE):
        url = env["DATABASE_URL"].removesuffix(DATABASE) + database
        return subprocess.run(
            [*FLAREMO, *arguments], env=env | {"DATABASE_URL": url}, input="", capture_output=True, text=True
        )

    path = flaremo("backup", tmp_path).stdout.strip()

    assert "is not empty" in flaremo("restore", path).stderr
    assert re.match(r"Restored [1-9]", flaremo("restore", path, database="empty").stdout)


def test_logging_in_and_joining_work_behind_tls_with_secure_cookies(cluster):
    account = Account()
    owner, newcomer = logged_in(cluster, account), cluster.visitor()
    page = owner.submit(f"/projects/{account.scope().pk}/team", role="member")
    path = re.search(rf"{cluster.url}(/join/[\w-]+)", page.text)[1]

    newcomer.send("GET", path)
    name = f"new-{account.username}"
    newcomer.submit(path, username=name, password1=account.password, password2=account.password)

    assert name in newcomer.send("GET", f"/projects/{account.scope().pk}/team").text
    for visitor in (owner, newcomer):
        session = visitor.cookies["flaremo_session"]
        assert session["secure"]
        assert session["httponly"]
        assert visitor.cookies["flaremo_csrf"]["secure"]
    owner.headers["Origin"] = "https://elsewhere.example"
    assert owner.submit("/memory/add", content="Forged", project=PROJECT).status == 403
