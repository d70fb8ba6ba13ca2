"""Fixtures for the whole suite.

`db` and `account` work in this process, on an embedded PostgreSQL, and roll back. `live` is a real `flaremo serve`
that tests share; while a test holds it the ORM writes to that server's database, so each makes its own `Account`.
"""

import gc
import os
import shutil
import tempfile
from pathlib import Path

import django
import django.conf
import pytest

if django.conf.settings.configured:
    pytest.exit("Unset DJANGO_SETTINGS_MODULE: with it, the tests would use your own data folder.", 4)

_models = os.environ.get("FLAREMO_MODEL_DIR") or str(Path.home() / ".cache" / "flaremo-test-models")
for _name in [name for name in os.environ if name.startswith(("FLAREMO_", "DJANGO_", "DATABASE_URL", "REDIS_URL"))]:
    del os.environ[_name]
_scratch = Path(tempfile.mkdtemp(prefix="flaremo-tests-"))
os.environ.update(
    DJANGO_SETTINGS_MODULE="flaremo_site.settings",
    FLAREMO_DATA_DIR=str(_scratch / "data"),
    FLAREMO_HOME=str(_scratch / "home"),
    FLAREMO_MODEL_DIR=_models,
    FLAREMO_EMBEDDINGS="off",
    # Playwright's sync API keeps an event loop in the test's thread.
    DJANGO_ALLOW_ASYNC_UNSAFE="1",
)
django.setup()
# Or each test client would list all the static files before its first request.
django.conf.settings.WHITENOISE_AUTOREFRESH = True

from django.db import connection  # noqa: E402

from flaremo_site import postgres  # noqa: E402
from tests.support.ledger import Account, database_of  # noqa: E402
from tests.support.stack import BROWSERS, Stack, copy_migrated_database, wait_for  # noqa: E402

# Parallel workers inherit this environment, and each needs a data folder of its own.
del os.environ["DJANGO_SETTINGS_MODULE"]

# A worker that starts runs every periodic task, so one replaced when idle would add runs to some test's project.
_SHARED = {"FLAREMO_RATE_LIMIT": 0, "FLAREMO_WORKER_IDLE": 0}
_SLOW_FIXTURES = {"stack", "semantic_stack", "breakable_stack", "encoder", "model_dir"}
# Their tests on the database would make `make test-fast` three times as long.
_LONG_ON_THE_DATABASE = ("web/", "dreaming/", "ops/", "state_machine", "test_round_trip", "test_erasure")
_STARTED_FIRST = ("ops/", "site/", "browser", "state_machine", "test_workers", "test_endpoint", "test_story")
_PROGRAMS = {
    "services": [("redis-server",), ("nginx",)],
    "browser": [BROWSERS],
}


def _unavailable():
    """On a machine with only Python, the markers whose programs are missing. CI leaves nothing out."""
    if os.environ.get("CI"):
        return {}
    path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    missing = {
        marker: [names[0] for names in needs if not any(shutil.which(name, path=path) for name in names)]
        for marker, needs in _PROGRAMS.items()
    }
    return {marker: names for marker, names in missing.items() if names}


def _is_in(item, places):
    return any(place in item.nodeid.partition("::")[0] for place in places)


def pytest_itemcollected(item):
    needs_a_server = _SLOW_FIXTURES.intersection(item.fixturenames) or hasattr(item.module, "Stack")
    needs_the_database = "django_db_modify_db_settings" in item.fixturenames
    if needs_a_server or (needs_the_database and _is_in(item, _LONG_ON_THE_DATABASE)):
        item.add_marker("slow")


def pytest_collection_modifyitems(config, items):
    markers = _unavailable()
    left_out = [item for item in items if any(map(item.get_closest_marker, markers))]
    config.hook.pytest_deselected(items=left_out)
    # The slowest files start first, so that no worker is left with one of them at the end.
    kept = (item for item in items if item not in left_out)
    items[:] = sorted(kept, key=lambda item: not _is_in(item, _STARTED_FIRST))


def pytest_collection_finish():
    # What is loaded by now lives to the end, and scanning it again and again takes a tenth of the run.
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    for marker, names in _unavailable().items():
        terminalreporter.line(f"The `{marker}` tests were left out: they need {' and '.join(names)}.")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped") and os.environ.get("CI"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure():
    shutil.rmtree(_scratch, ignore_errors=True)


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    copy_migrated_database(_scratch / "data")
    connection.settings_dict["TEST"]["TEMPLATE"] = postgres.NAME
    with postgres.running():
        yield
        connection.close()


@pytest.fixture
def account(db):
    return Account()


@pytest.fixture(scope="session")
def model_dir():
    """Where the embedding model is kept between runs. The first run downloads it."""
    return Path(_models)


@pytest.fixture(scope="session")
def encoder(model_dir):
    from ledger.embedding.encoder import load_encoder

    return load_encoder(model_dir)


@pytest.fixture(scope="session")
def stack():
    """The shared server, without embeddings. Tests that stop or break a server start a `Stack` of their own."""
    # With our key it takes the sessions that tests make, which spares each browser the password hash.
    with Stack(_scratch / "plain", **_SHARED, FLAREMO_SECRET_KEY=django.conf.settings.SECRET_KEY) as running:
        yield running


@pytest.fixture(scope="session")
def semantic_stack(encoder):
    """A shared server in the default configuration, with its model loaded."""
    with Stack(_scratch / "semantic", **_SHARED, FLAREMO_EMBEDDINGS="") as running:
        wait_for(lambda: running.get("/healthz").json["semantic"] == "ready", "the model")
        yield running


@pytest.fixture
def live(stack, django_db_blocker):
    with django_db_blocker.unblock(), database_of(stack):
        yield stack


@pytest.fixture
def live_semantic(semantic_stack, django_db_blocker):
    with django_db_blocker.unblock(), database_of(semantic_stack):
        yield semantic_stack
