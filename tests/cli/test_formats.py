"""Files that version 0.1.0 wrote. Users' disks hold ones like them, so the fixture is never regenerated."""

import shutil
from pathlib import Path

import pytest

from tests.cli.support import OFFLINE, Command
from tests.support.ledger import PROJECT

FIXTURES = Path(__file__).parent / "fixtures"
# The server and token that the files were written for. The address is only ever shown to a mock proxy.
SERVER, TOKEN = "http://memory.example.test", "fixture"


@pytest.fixture
def upgraded(request, tmp_path, mock):
    machine = Command(tmp_path, FLAREMO_URL=SERVER, FLAREMO_PAT=TOKEN, FLAREMO_PROJECT=PROJECT, HTTP_PROXY=mock.url)
    shutil.copytree(FIXTURES / getattr(request, "param", "home-format-1"), machine.home)
    return machine


@pytest.mark.parametrize("upgraded", ["home-format-1", "home-format-2"], indirect=True)
def test_a_released_snapshot_opens(upgraded):
    lens = upgraded("lens")

    assert OFFLINE in lens.stderr
    assert [line for line in lens.stdout.splitlines() if line.startswith("- ")] == [
        "- 📌 [db.engine] 主库是 PostgreSQL",
        "- ✅ [port] The port is 8080",
        "- 👀 The cache is Redis",
    ]
    assert "The cache is Redis" in upgraded("recall", "infra").stdout


def test_a_format_1_outbox_is_listed_and_delivered(upgraded, mock, live, owner):
    def as_the_fixtures_account(request):
        request.headers.replace_header("Authorization", f"Bearer {owner.token}")
        del request.headers["X-FlareMo-Account"]
        request.answer(*request.ask_upstream()[:2])

    assert "rejected_before" in upgraded("outbox").stdout
    mock.upstream, mock.behaviour = live.url, as_the_fixtures_account

    assert "Sent 3, set aside 0, waiting 0." in upgraded("outbox", "flush").stdout
    assert "[jobs.broker] 任务队列走 Kafka" in owner.lens()
    assert "Logs are kept for a week" in owner.lens()
