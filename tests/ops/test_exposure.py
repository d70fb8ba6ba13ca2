"""What a default installation shows to the network."""

import ipaddress
import subprocess

import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.visitor import Visitor
from ledger.actions import accounts
from tests.support.ledger import PROJECT, Account
from tests.support.stack import FLAREMO, clean_environment


def test_the_default_stack_has_one_listener_and_no_connection_beyond_loopback(live_semantic):
    token = Account().token
    live_semantic.post("/api/v1/checkpoints", token, {"project": PROJECT, "summary": "Moved the queue to Redis"})
    live_semantic.get("/api/v1/recall", token, project=PROJECT, q="queue")

    serve = psutil.Process(live_semantic.process.pid)
    sockets = [each for process in [serve, *serve.children(recursive=True)] for each in _sockets(process)]

    assert {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN} == {("127.0.0.1", live_semantic.port)}
    assert all(ipaddress.ip_address(each.raddr.ip).is_loopback for each in sockets if each.raddr)


def test_proxy_headers_are_ignored_unless_configured(live):
    account = Account()

    def attempt(number, password):
        forged = {"X-Forwarded-For": f"192.0.2.{number}", "X-Forwarded-Proto": "https", "X-Forwarded-Host": "evil.test"}
        return Visitor(live.url, **forged).log_in(account.username, password).status

    assert [attempt(number, "wrong") for number in range(8)][-2:] == [200, 429]
    assert attempt(9, account.password) == 429
    forged = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "evil.test"}
    assert live.post("/api/v1/device", body={"name": "x"}, headers=forged).json["verification_url"].startswith(live.url)


def test_djangos_deployment_check_is_clean_behind_tls(tmp_path):
    behind_tls = {"FLAREMO_PUBLIC_URL": "https://memory.example.com", "FLAREMO_TRUSTED_PROXIES": 1}
    command = [*FLAREMO, "manage", "check", "--deploy", "--fail-level=WARNING"]

    done = subprocess.run(
        command, env=clean_environment(FLAREMO_DATA_DIR=tmp_path, **behind_tls), capture_output=True, text=True
    )

    assert (done.returncode, done.stdout) == (0, "System check identified no issues (0 silenced).\n"), done.stderr


def test_metrics_need_the_owners_token_and_hold_nothing_that_a_user_wrote(account):
    owner = Account(is_superuser=True)
    owner.locks("The zebra cluster is ours")
    owner.api.get("/api/v1/facts/zebra")
    owner.api.generic("ZEBRA", "/zebra")
    limited = accounts.issue_token(owner.person, "ci", projects=[owner.scope()])[1]

    refusals = [
        owner.api.get("/metrics", headers={"Authorization": f"Bearer {token}"})
        for token in ("", account.token, limited)
    ]
    text = owner.api.get("/metrics").text

    assert [reply.status_code for reply in refusals] == [401, 403, 403]
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    assert ("flaremo_facts", {"state": "active", "level": "locked"}, 1) in [sample[:3] for sample in samples]
    assert "/api/v1/facts/<str:id>" in {sample.labels.get("route") for sample in samples}
    assert "zebra" not in text.lower()


def _sockets(process):
    try:
        return process.net_connections("inet")
    except psutil.NoSuchProcess:
        return []
