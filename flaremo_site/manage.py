"""`flaremo manage` and manage.py: Django's commands, with the embedded database found or started."""

import os
import sys
from collections.abc import Callable

import django
from django.core.management import call_command, execute_from_command_line
from django.db import OperationalError, connection

from flaremo_site import postgres, release
from ledger.runtime import locks
from ledger.runtime.environment import StartupError

_NEED_NO_DATABASE = {"help", "--help", "-h", "version", "--version", "check", "makemessages", "compilemessages"}
# These look at or change the schema themselves.
_LEAVE_SCHEMA_ALONE = {"makemigrations", "showmigrations", "sqlmigrate", "dbshell"}


def main(argv: list[str]) -> int:
    return run_reporting_errors(lambda: _run(argv))


def run_reporting_errors(run: Callable[[], int]) -> int:
    """Run a server command, turning what an operator can mend into one plain message."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flaremo_site.settings")
    try:
        return run()
    except StartupError as error:
        print(error, file=sys.stderr)
    except OperationalError as error:
        print(f"The database can't be used: {str(error).splitlines()[0]}", file=sys.stderr)
    return 1


def prepare_database() -> None:
    """Bring the schema up to date, after a backup, and create the owner if the environment names one."""
    from django.db.migrations.executor import MigrationExecutor

    from flaremo_site import backup

    locks.wait_to_migrate()
    try:
        backup.before_migrating()
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        _create_owner()
    finally:
        connection.close()


def _run(argv: list[str]) -> int:
    command = argv[0] if argv else "help"
    if command in _NEED_NO_DATABASE or "--help" in argv:
        execute_from_command_line(["flaremo manage", *argv])
        return 0
    from flaremo_site import backup

    release.check_folder()
    postgres.check_major_version()
    django.setup()
    from ledger.actors import IN_SHELL

    IN_SHELL.set(command == "shell")
    with postgres.running():
        try:
            if command == "migrate":
                backup.before_migrating()
            elif command not in _LEAVE_SCHEMA_ALONE:
                prepare_database()
            execute_from_command_line(["flaremo manage", *argv])
        finally:
            connection.close()
    return 0


def _create_owner() -> None:
    from ledger.actions import accounts

    username, password = (os.environ.get(f"DJANGO_SUPERUSER_{name}") for name in ("USERNAME", "PASSWORD"))
    if username and password and accounts.setup_secret() and "createsuperuser" not in sys.argv:
        accounts.create_owner(username, password)
