"""Prepared statements, for the few queries that every request runs: planning them takes longer than running them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import connection
from django.db.backends.postgresql.base import ServerBindingCursor


def run(
    statement: str, parameters: Sequence[Any] | Mapping[str, Any], *, prepare: bool = True
) -> list[tuple[Any, ...]]:
    """The statement's rows, if it returns any. Django's own cursor binds on the client, so it can never prepare."""
    if not prepare:
        cursor = connection.cursor()
    else:
        connection.ensure_connection()
        wrap = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
        cursor = wrap(ServerBindingCursor(connection.connection))
    with cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.rownumber is not None else []


def uuid_array(ids: Iterable[bytes]) -> str:
    """A value for a `%s::uuid[]` parameter."""
    return "{" + ",".join(one.hex() for one in ids) + "}"
