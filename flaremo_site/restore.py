"""`flaremo restore`. The backup is loaded beside the live database, which it replaces only once it is whole."""

import fcntl
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from django.core.management import call_command
from django.db import DatabaseError, OperationalError, connection
from pydantic import TypeAdapter

from flaremo_site import backup, folder, postgres
from flaremo_site.supervisor import Supervisor
from ledger.runtime.environment import StartupError

_STAGING = "flaremo_restoring"
_OUTGOING = "flaremo_replaced_"
_LOCK = "restore.lock"
_SWAP_ATTEMPTS = 6


@dataclass
class Restored:
    facts: int = 0
    # Erased after the backup was made, and so erased again.
    erased: int = 0
    # Where the data that it replaced is now.
    replaced: str = ""


def run(path: Path, *, with_erased: bool = False) -> Restored:
    if not path.is_file():
        raise StartupError(f"{path} is not a file.")
    with backup.opened(), open(folder.ensure() / _LOCK, "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        backup.check_migrations(_migrations_in(path), str(path))
        if postgres.in_use():
            return _replace_embedded(path, with_erased)
        if connection.introspection.table_names():
            raise StartupError(
                "The database that DATABASE_URL names is not empty. Nothing was changed. "
                "Create an empty one, restore into it, and then point the servers at it."
            )
        _load(path)
        return _resume(Restored())


def _migrations_in(path: Path) -> list[tuple[str, str]]:
    try:
        rows = backup.run_program("pg_restore", "--data-only", "--table=django_migrations", "--file=-", str(path))
    except StartupError as error:
        raise StartupError(
            f"{path} can't be read as a backup ({error}). Nothing was changed. "
            "For a ledger file, use `flaremo manage import_ledger`."
        ) from None
    applied = re.findall(r"^\d+\t(\w+)\t(\w+)\t", rows, re.MULTILINE)
    if ("ledger", "0001_initial") not in applied:
        raise StartupError(f"{path} is not a backup of FlareMo. Nothing was changed.")
    return applied


def finish_interrupted() -> None:
    """Clear up after a restore that was killed outright. The live database is whole either way."""
    if postgres.in_use() and (folder.data_dir() / _LOCK).exists():
        with open(folder.data_dir() / _LOCK, "w") as turn, suppress(BlockingIOError):
            fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _clear_up()


def _replace_embedded(path: Path, with_erased: bool) -> Restored:
    from ledger.actions import restoring
    from ledger.dreaming import off_record

    restored = Restored()
    _clear_up()
    try:
        _administer(f"CREATE DATABASE {_STAGING}")
        with _using(_STAGING):
            _load(path)
        # An earlier restore replaced the database that knew some of it.
        record, shape = folder.data_dir() / "withdrawn.json", TypeAdapter(restoring.Withdrawn)
        earlier = shape.validate_json(record.read_bytes()) if record.exists() else restoring.Withdrawn()
        withdrawn, open_access = earlier | restoring.withdrawn(), restoring.open_access()
        if with_erased:
            withdrawn = replace(withdrawn, erased_facts=[], erasures=[], erased_projects=[], fingerprints=[])
        with _using(_STAGING):
            backed_up_at = restoring.last_change()
            off_record.repeat(withdrawn.conversations)  # While their authors are still in the projects.
            restoring.revoke_again(withdrawn, backed_up_at)
            restored.erased = restoring.erase_again(withdrawn)
            restoring.close_again(open_access)
            _resume(restored)
        with _to_the_end():
            record.with_suffix(".new").write_bytes(shape.dump_json(withdrawn))
            record.with_suffix(".new").replace(record)
            _swap(f"{_OUTGOING}{time.time_ns() // 1_000_000}")
            # They hold the old search index in memory. `serve` starts them again.
            for record in folder.data_dir().glob("*.pids"):
                Supervisor(record).clear_leftovers()
    finally:
        with _to_the_end():
            restored.replaced = _clear_up()
    return restored


def _to_the_end() -> AbstractContextManager[None]:
    return backup.on_stop_signals(lambda *_: print("Finishing this step first.", file=sys.stderr))


def _clear_up() -> str:
    """Drop the half-loaded database, and turn a replaced one into a backup. Returns where that data now is."""
    # The first release shut the live database while it swapped, and could be stopped there.
    _administer(
        f"DROP DATABASE IF EXISTS {_STAGING} WITH (FORCE)", f"ALTER DATABASE {postgres.NAME} ALLOW_CONNECTIONS true"
    )
    with _using("postgres"), connection.cursor() as cursor:
        cursor.execute("SELECT datname FROM pg_database WHERE starts_with(datname, %s) ORDER BY 1", [_OUTGOING])
        replaced = [name for (name,) in cursor.fetchall()]
    kept_in = ""
    for name in replaced:
        try:
            with _using(name):
                if connection.introspection.table_names():
                    kept_in = str(backup.create_automatic("before-restoring"))
            _administer(f"DROP DATABASE {name} WITH (FORCE)")
        except (StartupError, DatabaseError) as error:
            kept_in = f"the database {name}, since it could not be backed up ({error})"
    return kept_in


def _load(path: Path) -> None:
    options = ["--single-transaction", "--no-owner", "--no-privileges", "--no-comments"]
    try:
        # Older backups ask for pgvector, which may be missing or crash. Text stands in for its type until we migrate.
        entries = backup.run_program("pg_restore", "--list", str(path)).splitlines(keepends=True)
        wanted = [entry for entry in entries if "EXTENSION - vector" not in entry]
        with tempfile.NamedTemporaryFile("w") as listing, connection.cursor() as cursor:
            listing.writelines(wanted)
            listing.flush()
            if wanted != entries:
                cursor.execute("SELECT to_regtype('public.halfvec')")
                if not cursor.fetchone()[0]:
                    cursor.execute("CREATE DOMAIN public.halfvec AS text")
            backup.run_on_database("pg_restore", *options, f"--use-list={listing.name}", str(path))
    except StartupError as error:
        raise StartupError(f"{path} could not be restored ({error}). Nothing was changed.") from None
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def _resume(restored: Restored) -> Restored:
    from ledger.actions import restoring
    from ledger.transfer.models import Upload

    Upload.objects.only("pk").delete()
    restored.facts = restoring.resume()
    return restored


def _swap(outgoing: str) -> None:
    """One transaction, so that however it ends there is a live database."""
    statements = f"""
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname IN ('{postgres.NAME}', '{_STAGING}');
        ALTER DATABASE {postgres.NAME} RENAME TO {outgoing};
        ALTER DATABASE {_STAGING} RENAME TO {postgres.NAME}
    """
    # Renaming keeps new sessions out, but one may slip in just before it.
    for _ in range(_SWAP_ATTEMPTS):
        with suppress(OperationalError):
            return _administer(statements)
    raise StartupError("The database stayed in use. Nothing was changed. Stop the server and try again.")


def _administer(*statements: str) -> None:
    with _using("postgres"), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


@contextmanager
def _using(database: str) -> Iterator[None]:
    """Point Django at another database of the embedded server."""
    connection.close()
    connection.settings_dict["NAME"] = database
    try:
        yield
    finally:
        connection.close()
        connection.settings_dict["NAME"] = postgres.NAME
