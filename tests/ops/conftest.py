import pytest

from tests.support.ledger import database_of
from tests.support.stack import Stack


@pytest.fixture(scope="session")
def breakable_stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("breakable"), FLAREMO_RATE_LIMIT=0, FLAREMO_LOG_LEVEL="debug") as running:
        yield running


@pytest.fixture
def breakable(breakable_stack, django_db_blocker):
    """A server that tests may break, as long as they leave it working."""
    with django_db_blocker.unblock(), database_of(breakable_stack):
        yield breakable_stack
