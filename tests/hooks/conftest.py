import pytest

from tests.hooks.machine import Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def person(machine, live):
    """The account with which `machine` is signed in to the shared server."""
    return machine.sign_in(live)
