"""PostgreSQL's advisory locks. They belong to a connection, so a worker that dies frees its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from django.db import OperationalError, connection
from psycopg.errors import LockNotAvailable


class Job(IntEnum):
    READING_SOURCES = 0x44524D31
    UPKEEP = 0x44524D32
    INDEXING = 0x5EA2C4
    UPLOAD = 0x55504C44
    DIGEST = 0x44475354
    LEASING = 0x44524D33
    JOINING = 0x4A4F494E


# One number and not a pair, as released servers take it.
_MIGRATING = 0x466C6172654D6F


def wait_to_migrate() -> None:
    """Several servers may start at once on one database. The lock is held until the connection closes."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATING])


def wait_in_transaction(job: Job, subject: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [job.value, subject % 2**31])


@contextmanager
def exclusively(job: Job, subject: int = 0) -> Iterator[bool]:
    """Whether this connection now has the job to itself, for a `subject` such as a scope's id. It never waits."""
    key = [job.value, subject % 2**31]
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s, %s)", key)
        [held] = cursor.fetchone()
    try:
        yield held
    finally:
        if held:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s, %s)", key)


@contextmanager
def unless_busy() -> Iterator[None]:
    """Skip the block if it waits too long for a row's lock. For the tidying that a read does on its way."""
    try:
        yield
    except OperationalError as error:
        if not isinstance(error.__cause__, LockNotAvailable):
            raise
