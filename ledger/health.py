"""How the server is doing."""

from datetime import datetime, timedelta
from typing import Literal, TypedDict

from django.db import connection
from django.utils import timezone

from ledger.dreaming import health as dreaming
from ledger.models import Heartbeat
from ledger.runtime.background import HEARTBEAT_SECONDS
from ledger.search import health as search


class Health(TypedDict):
    status: Literal["ok"]
    semantic: str
    backlog: int


class Worker(TypedDict):
    alive: bool
    seen_at: datetime | None


def report() -> Health:
    connection.ensure_connection()
    return {"status": "ok", "semantic": search.semantic_state(), "backlog": search.backlog() + dreaming.backlog()}


def beat() -> None:
    Heartbeat.objects.update_or_create(name="worker", defaults={"at": timezone.now()})


def worker() -> Worker:
    seen_at = Heartbeat.objects.filter(name="worker").values_list("at", flat=True).first()
    recently = timezone.now() - timedelta(seconds=4 * HEARTBEAT_SECONDS)
    return {"alive": seen_at is not None and seen_at > recently, "seen_at": seen_at}
