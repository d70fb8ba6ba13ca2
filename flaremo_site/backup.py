"""Backups, and the check that keeps a release away from a database it doesn't understand.

A backup is a PostgreSQL custom-format archive, so `pg_restore` can read it without FlareMo.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from types import FrameType

import django
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from psycopg.conninfo import make_conninfo
from psycopg.pq import Conninfo

from flaremo_common import __version__
from flaremo_site import folder, postgres, release
from ledger.runtime import environment
from ledger.runtime.environment import StartupError

AUTOMATIC_KEPT = 3
_DRAFT = ".flaremo-backup-"


def before_migrating() -> None:
    """Refuse a database from a newer release, and back up one that is about to be migrated."""
    executor = MigrationExecutor(connection)
    check_migrations(executor.loader.applied_migrations, "The database")
    pending = executor.migration_plan(executor.loader.graph.leaf_nodes())
    if pending and executor.loader.applied_migrations and environment.number("FLAREMO_BACKUP_BEFORE_MIGRATING", 1):
        try:
            path = create_automatic("before-migrating")
        except StartupError as error:
            raise StartupError(
                f"{error}\nThe database was not migrated. Mend this, or make a backup of your own and start again "
                "with FLAREMO_BACKUP_BEFORE_MIGRATING=0."
            ) from None
        print(f"Backed up to {path} before migrating.", file=sys.stderr)
    release.note()


def check_migrations(applied: Iterable[tuple[str, str]], what: str) -> None:
    on_disk = MigrationLoader(None).disk_migrations
    known = {*on_disk, *(squashed for migration in on_disk.values() for squashed in migration.replaces)}
    if unknown := sorted(set(applied) - known):
        raise StartupError(
            f"{what} comes from a newer release than FlareMo {__version__}: it has the migration "
            f"{'.'.join(unknown[0])}. " + release.way_forward("that release or a later one")
        )


def run(target: Path | None) -> Path:
    """`flaremo backup`. It migrates nothing, so it also works on an older release's data."""
    if postgres.in_use() and not postgres.cluster_dir().exists():
        raise StartupError(f"There is no database in {folder.data_dir()}. Set FLAREMO_DATA_DIR as the server has it.")
    with opened():
        return create(target)


@contextmanager
def opened() -> Iterator[None]:
    """Django and the database, whether or not a server is running on them."""
    release.check_folder()
    postgres.check_major_version()
    django.setup()
    with on_stop_signals(lambda number, _frame: sys.exit(128 + number)), postgres.running(), closing(connection):
        yield


@contextmanager
def on_stop_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """By default these signals end Python at once, with no `finally` run."""
    watched = [n for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in watched}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def create(target: Path | None = None) -> Path:
    """Dump one consistent snapshot to `target`, a new file or a folder. Writers are not held up."""
    target = target or _ready_folder()
    path = target / _file_name("flaremo") if target.is_dir() else target
    if path.exists():
        raise StartupError(f"{path} already exists. Choose another name.")
    try:
        _remove_abandoned_drafts(path.parent)
        # Written aside and renamed, so that a full disk leaves nothing that looks like a backup.
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=_DRAFT) as aside:
            draft = Path(aside, path.name)
            draft.touch(mode=0o600)
            run_on_database("pg_dump", "--format=custom", "--no-owner", "--no-privileges", f"--file={draft}")
            draft.replace(path)
    except OSError as error:
        raise StartupError(f"The backup could not be written to {path}: {error.strerror}.") from None
    return path


def create_automatic(occasion: str) -> Path:
    """A backup in the data folder. Only the latest few of each occasion are kept."""
    backups = _ready_folder()
    path = create(backups / _file_name(occasion))
    for old in sorted(backups.glob(f"{occasion}-*.dump"))[:-AUTOMATIC_KEPT]:
        old.unlink()
    return path


def run_on_database(program: str, *arguments: str) -> None:
    """Run `pg_dump` or `pg_restore` against the database that Django is set to use."""
    parameters = connection.get_connection_params()
    known = {option.keyword.decode() for option in Conninfo.get_defaults()} - {"password"}
    plain = {name: value for name, value in parameters.items() if name in known and value}
    # The password goes by the environment, where other accounts can't read it.
    secret = {"PGPASSWORD": parameters["password"]} if parameters.get("password") else {}
    run_program(program, "--no-password", f"--dbname={make_conninfo(**plain)}", *arguments, **secret)


def run_program(program: str, *arguments: str, **variables: str) -> str:
    command, variables = [str(postgres.binary(program)), *arguments], os.environ | {"LC_ALL": "C"} | variables
    done = subprocess.run(command, env=variables, capture_output=True, text=True, errors="replace")
    if done.returncode:
        # Later lines may quote a row.
        raise StartupError(done.stderr.strip().partition("\n")[0] or f"{program} ended with status {done.returncode}.")
    return done.stdout


def _remove_abandoned_drafts(place: Path) -> None:
    """Those of a backup that was killed outright. One that is under way is written to all the time."""
    for draft in place.glob(f"{_DRAFT}*/*"):
        if draft.stat().st_mtime < time.time() - 600:
            shutil.rmtree(draft.parent, ignore_errors=True)


def _ready_folder() -> Path:
    path = folder.backups()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StartupError(f"The backup folder {path} can't be made: {error.strerror}.") from None
    return path


def _file_name(prefix: str) -> str:
    return f"{prefix}-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3] + "Z.dump"
