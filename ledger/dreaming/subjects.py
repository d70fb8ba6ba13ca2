"""Facts that wait for a reader's opinion, and what a kind of question about them consists of."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from ledger.actors import Agent
from ledger.dreaming.models import Run, Subject
from ledger.models import Event, Scope
from ledger.runtime.background import wake


@dataclass(frozen=True)
class Kind:
    """A question that is asked about many subjects at once. List it in `questions/kinds.py`.

    The message is `{"items": [{"number": 1, …}]}`, and the reply `{"answers": [{"number": 1, …}]}`.
    """

    name: str
    instructions: str
    # The JSON schema of each field of an answer, beside `number`.
    fields: Mapping[str, Any]
    # A subject's item in the message, or None if it no longer matters. It is asked again before `apply`.
    describe: Callable[[Subject], dict[str, Any] | None]
    # Checks one answer and acts on it, inside `changing(agent)` with every scope locked. It records each effect as a
    # `Finding` of the run, with the change that undo reverses. It raises `Unreadable` to have the subject asked again.
    apply: Callable[[Agent, Run, Subject, dict[str, Any]], None]
    batch_size: int = 20


def ask(subjects: Iterable[Subject]) -> None:
    """Queue unsaved subjects. One that was ever queued before is left out."""
    if Subject.objects.bulk_create(subjects, ignore_conflicts=True):
        wake("ledger.dreaming.tasks.dream")


def more_may_come(scopes: QuerySet[Scope]) -> bool:
    """Whether a round of upkeep may yet find pairs to ask about in one of these."""
    under_way = Run.objects.filter(kind=Run.Kind.UPKEEP, finished_at=None, scope__in=scopes.values("pk"))
    return under_way.exists() or changed_since_last_round(scopes).exists()


def changed_since_last_round(scopes: QuerySet[Scope]) -> QuerySet[Scope]:
    last_change = Event.objects.filter(pk=OuterRef("revision")).values("at")
    since = Run.objects.filter(kind=Run.Kind.UPKEEP, scope=OuterRef("pk"), created_at__gte=OuterRef("changed_at"))
    return scopes.annotate(changed_at=Subquery(last_change)).filter(~Exists(since), changed_at__isnull=False)
