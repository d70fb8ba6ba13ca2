import pytest

from tests.cli.support import Command, Relay
from tests.support.ledger import PROJECT, Account


@pytest.fixture
def owner(live):
    return Account()


@pytest.fixture
def relay(live):
    with Relay(live.url) as running:
        yield running


@pytest.fixture
def flaremo(tmp_path, owner, relay):
    """The command, logged in as `owner`, working in PROJECT, and reaching the real server through `relay`."""
    return Command(tmp_path, FLAREMO_URL=relay.url, FLAREMO_PAT=owner.token, FLAREMO_PROJECT=PROJECT)


@pytest.fixture
def mock():
    """A relay with no server behind it."""
    with Relay() as running:
        running.go_down()
        yield running


@pytest.fixture
def alone(tmp_path, mock):
    """The command with only `mock` to talk to."""
    return Command(tmp_path, FLAREMO_URL=mock.url, FLAREMO_PAT="flaremo_pat_" + "k7" * 20, FLAREMO_PROJECT=PROJECT)
