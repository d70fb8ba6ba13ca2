"""Conversations that hooks sent and that no model read, for `learn` to have read again.

The server's copy is used, since a machine's transcript also has the turns that capture kept back.
"""

import re
from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import Max, QuerySet, Sum

from ledger.dreaming.extract.base import Turn
from ledger.dreaming.extract.local import LocalExtractor
from ledger.dreaming.models import Run, Source
from ledger.models import Scope

# It stands where a transcript's part has its number, in `SESSION:PART:END`.
PART = "captured"


@dataclass(frozen=True)
class Sitting:
    name: str
    agent: str
    observed_at: datetime
    chars: int


def read_with_no_model(user: User, scope: Scope | None, since: datetime) -> list[Sitting]:
    sources = _sources(user, scope).values("run", "run__session", "run__agent")
    rows = sources.annotate(last=Max("pk"), at=Max("observed_at"), size=Sum("chars")).filter(at__gte=since)
    return [
        Sitting(f"{row['run__session'] or row['run']}:{PART}:{row['last']}", row["run__agent"], row["at"], row["size"])
        for row in rows.order_by("at")
    ]


def turns_of(user: User, scope: Scope | None, name: str) -> list[Turn] | None:
    """None if the name is not that of a `Sitting`."""
    if not (named := re.search(rf":{PART}:([0-9]{{1,18}})$", name)):
        return None
    sources, last = _sources(user, scope), int(named[1])
    pieces = sources.filter(run__in=sources.filter(pk=last).values("run"), pk__lte=last)
    return [Turn(**turn) for turns in pieces.values_list("turns", flat=True) for turn in turns]


def _sources(user: User, scope: Scope | None) -> QuerySet[Source]:
    runs = Run.objects.filter(scope=scope, user=user, kind=Run.Kind.CAPTURE, undone_at=None)
    read = Source.objects.filter(run__in=runs, state=Source.State.DONE, extractor=LocalExtractor.name)
    return read.filter(kind=Source.Kind.CONVERSATION, expired_at=None, chars__gt=0)
