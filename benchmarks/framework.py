"""Times each shortcut on the agents' routes beside Django's own way: python -m benchmarks.framework

Both sides answer the same request in this process, in turn. A shortcut that stops being quicker should be deleted.
"""

# ruff: noqa: E402
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from unittest.mock import patch

import django

_data = tempfile.TemporaryDirectory(prefix="flaremo-bench-", ignore_cleanup_errors=True)
os.environ.pop("DATABASE_URL", None)
os.environ.update(
    DJANGO_SETTINGS_MODULE="flaremo_site.settings",
    FLAREMO_DATA_DIR=_data.name,
    FLAREMO_EMBEDDINGS="off",
    FLAREMO_RATE_LIMIT="0",
)
django.setup()

from django.contrib.auth.models import User
from django.db import connections
from django.db.models import Model
from django.test import Client
from django.urls import resolve

from benchmarks import synthetic
from benchmarks.harness import Row, medians, ratio, show, timed
from flaremo_site import manage, postgres
from ledger.actions import accounts
from ledger.actors import Person
from ledger.api import base
from ledger.models import Fact, Tally
from ledger.reads import queries
from ledger.runtime import sql

PROJECT = "example.com/acme/shop"
ROUNDS = 200

Way = Callable[[], AbstractContextManager[Any]]


def measure() -> Iterator[Row]:
    manage.prepare_database()
    token = accounts.issue_token(Person(User.objects.create_user("owner")), "benchmark")[1]
    client = Client(headers={"Authorization": f"Bearer {token}"}, SERVER_NAME="localhost")
    samples = itertools.cycle(synthetic.samples(3 * ROUNDS))

    def remember() -> None:
        body = {"project": PROJECT, "content": next(samples).content}
        assert client.post("/api/v1/facts", body, content_type="application/json").status_code == 200

    def lens() -> None:
        assert client.get("/api/v1/lens", {"project": PROJECT}).status_code == 200

    for _ in range(50):
        remember()
    yield _compare("The lens on a held connection, over Django's pool", lens, _pooled())
    yield _compare("The lens past the pages' middleware, over through it", lens, _through_middleware)
    yield _compare("The lens with one serializer, over a new one", lens, _new_serializers)
    yield _compare("`remember` with one INSERT, over `save`", remember, lambda: patch.object(sql, "insert", _save))

    ids = list(Fact.objects.values_list("pk", flat=True)[:8])
    yield _compare_queries(
        "Eight facts by `facts_where`, over the ORM",
        lambda: sql.facts_where("f.id = ANY(%s::uuid[])", [sql.array(ids)]),
        lambda: list(Fact.objects.filter(pk__in=ids).select_related("scope", "user")),
    )
    yield _compare_queries(
        "A small prepared statement, over the ORM",
        lambda: queries.tally([1, 2]),
        lambda: list(Tally.objects.filter(scope__in=[1, 2]).values_list("state", "level", "count")),
    )


def _compare(name: str, request: Callable[[], None], djangos_way: Way) -> Row:
    def side(way: Way) -> Callable[[object], float]:
        def once(item: object) -> float:
            with way():
                return timed(lambda _: request())(item)

        return once

    ours, theirs = medians([side(nullcontext), side(djangos_way)], range(ROUNDS))
    return ratio(name, ours, theirs, at_most=1)


def _compare_queries(name: str, prepared: Callable[[], object], orm: Callable[[], object]) -> Row:
    ours, theirs = medians([timed(lambda _: prepared()), timed(lambda _: orm())], range(ROUNDS))
    return ratio(name, ours, theirs, at_most=1)


def _pooled() -> Way:
    held, pooled = connections["default"], connections.create_connection("default")
    options = held.settings_dict["OPTIONS"] | {"pool": {"min_size": 1}}
    pooled.settings_dict = held.settings_dict | {"CONN_MAX_AGE": 0, "OPTIONS": options}

    @contextmanager
    def way() -> Iterator[None]:
        connections["default"] = pooled
        yield
        pooled.close()
        connections["default"] = held

    return way


@contextmanager
def _through_middleware() -> Iterator[None]:
    with (
        patch("flaremo_site.middleware.is_agent_route", lambda _: False),
        patch.object(resolve("/api/v1/lens").func, "login_required", False, create=True),
    ):
        yield


def _new_serializers() -> AbstractContextManager[Any]:
    return patch.object(base, "_validator", base._validator.__wrapped__)


def _save(*rows: Model) -> None:
    for row in rows:
        row.save(force_insert=True)


if __name__ == "__main__":
    with postgres.running():
        raise SystemExit(not show(measure()))
