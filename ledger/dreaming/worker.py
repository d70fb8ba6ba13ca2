"""Finds waiting sources and sees each through. Any number of workers may run this at once.

One worker at a time has a project, by an advisory lock that PostgreSQL frees when its holder dies, so a project's
sources are read in order and no model call is paid for twice. Correctness doesn't rest on that lock: a step commits
only against the version of the source that it read (see `writing.Writer.step`).
"""

import logging
import time
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from flaremo_common import backoff
from ledger.dreaming import conf, conversations, llm, meter, readers, seeding
from ledger.dreaming.extract.base import Postponed
from ledger.dreaming.models import DOCUMENTS, Question, Source
from ledger.dreaming.questions import answers
from ledger.dreaming.writing import Overtaken, settle
from ledger.models import Membership, Scope
from ledger.runtime.locks import Job, exclusively
from ledger.search.embedding import embedder

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 6
MODEL_LOAD_SECONDS = 20


def work(seconds: float) -> bool:
    """Read sources for about this long. True if time ran out first."""
    if not (_due().exists() or answers.has_work()):
        return False
    embedder().wait(MODEL_LOAD_SECONDS)
    deadline = time.monotonic() + seconds
    progress = True
    while progress:
        progress = answers.apply_all()
        # One source of each project in turn, so that a busy project doesn't starve the others.
        for scope_id in _due().values_list("run__scope", flat=True).annotate(first=Min("pk")).order_by("first"):
            with exclusively(Job.READING_SOURCES, scope_id) as mine:
                if mine and (source := _claim(scope_id)):
                    _read(source, deadline)
                    progress = True
            if progress and time.monotonic() > deadline:
                return True
        # Last, so that conversations have the first call on the model's allowance.
        progress = progress or answers.ask_servers_model()
        if progress and time.monotonic() > deadline:
            return True
    return False


def _due() -> QuerySet[Source]:
    now = timezone.now()
    due = readers.next_in_line().filter(not_before__lte=now, run__read_after__lte=now)
    due = due.exclude(questions__state=Question.State.ANSWERED)
    if not (model := llm.in_use()):
        return due.exclude(readers.awaits_reader())
    if problem := meter.obstacle(model, meter.today()):
        held_up = ~Q(kind__in=DOCUMENTS) & Q(created_at__gte=now - conf.MODEL_PATIENCE, chars__gt=0)
        unmarked = due.filter(held_up).exclude(problem=problem)
        with transaction.atomic():
            ids = list(unmarked.select_for_update(skip_locked=True).values_list("pk", flat=True))
            Source.objects.filter(pk__in=ids).update(problem=problem)
        due = due.exclude(held_up)
    return due


def _claim(scope_id: int) -> Source | None:
    """The attempt is counted before it starts, so a source that kills its worker is set aside in the end."""
    source = _due().filter(run__scope_id=scope_id).select_related("run__scope", "run__user", "episode").first()
    if source:
        _update(source, attempts=source.attempts + 1, version=source.version + 1)
        source.attempts, source.version = source.attempts + 1, source.version + 1
    return source


def _read(source: Source, deadline: float) -> None:
    if not Membership.objects.filter(scope=source.run.scope, user=source.run.user).exists():
        _close(source, state=Source.State.CANCELLED)
    elif source.attempts > MAX_ATTEMPTS:
        _close(source, state=Source.State.FAILED, problem="crashed")
    else:
        try:
            for _ in (seeding if source.kind in DOCUMENTS else conversations).steps(source):
                if time.monotonic() > deadline:
                    break
        except Overtaken:
            pass
        except Postponed as delay:
            # Waiting for a model is no fault of the source's, though a time-out may be.
            attempts = F("attempts") if delay.problem == "timeout" else 0
            wait = 60 if delay.problem == "cap_reached" else delay.seconds or 1
            _update(source, problem=delay.problem, attempts=attempts, not_before=_after(wait))
        except (InterfaceError, OperationalError):
            raise
        except Exception:
            logger.exception("Dreaming could not read source %s.", source.pk)
            _update(source, problem="crashed", not_before=_after(backoff.delay(source.attempts, first=2, longest=3600)))


def _after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def _update(source: Source, **fields: object) -> None:
    Source.objects.filter(pk=source.pk, version=source.version, state=Source.State.WAITING).update(**fields)


def _close(source: Source, **fields: object) -> None:
    with transaction.atomic():
        # Intake adds to a run under its project's lock, so the run can't be marked finished as a source arrives.
        list(Scope.objects.select_for_update(no_key=True).filter(pk=source.run.scope_id))
        _update(source, **fields)
        settle(source.run)
