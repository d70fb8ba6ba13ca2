"""For the queries that hooks, the lens, recall and `remember` run, and for recursive ones.

The ORM takes longer to build such a query than PostgreSQL to run it (`benchmarks.framework`). Use the ORM elsewhere.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.postgresql.base import ServerBindingCursor
from django.db.backends.utils import CursorWrapper
from django.db.models import Field, Model

from ledger.models import Fact, Scope

Parameters = Sequence[Any] | Mapping[str, Any]

SCOPE_FIELDS = [field.attname for field in Scope._meta.concrete_fields]
_FACT_FIELDS = [field.attname for field in Fact._meta.concrete_fields]
_FACTS = f"""
    SELECT {", ".join(f"f.{name}" for name in _FACT_FIELDS)}, s.owner_id, s.kind, s.key, s.name, u.username,
        EXISTS (SELECT FROM ledger_evidence WHERE fact_id = f.id)
    FROM ledger_fact f JOIN ledger_scope s ON s.id = f.scope_id JOIN auth_user u ON u.id = f.user_id
    WHERE
"""


def prepared() -> CursorWrapper:
    """A cursor whose statements PostgreSQL keeps. Django's own binds on the client, so it can't prepare."""
    connection = connections[DEFAULT_DB_ALIAS]
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    wrap = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
    with connection.wrap_database_errors:
        return wrap(ServerBindingCursor(connection.connection))  # type: ignore[call-arg, arg-type]


def rows(statement: str, parameters: Parameters) -> list[tuple[Any, ...]]:
    with prepared() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall()


def insert(*new: Model) -> None:
    """`save(force_insert=True)` for each row in one statement. For models with no signals or database defaults."""
    database, models = connections[DEFAULT_DB_ALIAS], tuple(map(type, new))
    values = [
        field.get_db_prep_save(getattr(row, field.attname), database) for row in new for field in _given(type(row))
    ]
    for row, pk in zip(new, rows(_insertion(models), values)[0], strict=True):
        row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


@cache
def _given(model: type[Model]) -> list[Field]:
    return [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]


@cache
def _insertion(models: tuple[type[Model], ...]) -> str:
    parts = {}
    for place, model in enumerate(models):
        columns = ", ".join(f'"{field.column}"' for field in _given(model))
        values = ", ".join(["%s"] * len(_given(model)))
        parts[f"row{place}"] = f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({values}) RETURNING id"
    return f"WITH {', '.join(f'{name} AS ({part})' for name, part in parts.items())} SELECT * FROM {', '.join(parts)}"


def array(values: Iterable[object]) -> str:
    """Numbers, UUIDs or plain words as a parameter that the statement casts. Its type is the same when it is empty."""
    return "{" + ",".join(map(str, values)) + "}"


def facts_where(condition: str, parameters: Parameters) -> list[Fact]:
    """Facts `f` with their scope and user, as `select_related` gives them, in a quarter of its time."""
    scope = cache(lambda *values: Scope.from_db("default", ["id", "owner_id", "kind", "key", "name"], values))
    user = cache(lambda *values: User.from_db("default", ["id", "username"], values))
    facts = []
    for *values, owner_id, kind, key, name, username, has_evidence in rows(_FACTS + condition, parameters):
        fact = Fact.from_db("default", _FACT_FIELDS, values)
        fact.attributes, fact.guards = json.loads(fact.attributes), json.loads(fact.guards)
        fact.scope, fact.user = scope(fact.scope_id, owner_id, kind, key, name), user(fact.user_id, username)
        fact.lacks_evidence = not has_evidence
        facts.append(fact)
    return facts
