import pytest

from tests.cli.support import Relay
from tests.hooks.machine import Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def person(machine, live):
    """The account with which `machine` is signed in to the shared server."""
    return machine.sign_in(live)


@pytest.fixture
def proxy(live):
    """Relays to the shared server, so that a test can see its `requests` or have it `go_down`."""
    with Relay(live.url) as relay:
        yield relay
