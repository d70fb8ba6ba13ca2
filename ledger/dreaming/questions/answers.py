"""The worker's side of the queue: it acts on answers, and puts batches to the server's own model."""

import logging
from typing import Any

from django.contrib.auth.models import User
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F
from django.utils import timezone

from flaremo_common import limits
from ledger.actions.change import changing
from ledger.actors import Agent
from ledger.dreaming import conf, conversations, llm, meter
from ledger.dreaming.extract.base import Postponed, Unreadable
from ledger.dreaming.extract.replies import schema_of
from ledger.dreaming.models import Question, Run, Source, Subject
from ledger.dreaming.questions import leases
from ledger.dreaming.questions.kinds import EXTRACT, KINDS
from ledger.dreaming.writing import AUTHOR, Overtaken
from ledger.runtime.locks import Job, exclusively

logger = logging.getLogger(__name__)


def has_work() -> bool:
    return Question.objects.filter(state=Question.State.ANSWERED).exists() or bool(_next_for_servers_model())


def apply_all() -> bool:
    """Act on the answers that have come in. True if there were any."""
    answered = Question.objects.filter(state=Question.State.ANSWERED).order_by("created_at")
    progress = False
    for pk, scope_id in answered.values_list("pk", "scope"):
        with exclusively(Job.READING_SOURCES, scope_id) as mine:
            if mine and (question := answered.select_related("user", "scope", "reader").filter(pk=pk).first()):
                _apply(question)
                progress = True
    return progress


def ask_servers_model() -> bool:
    """Put one batch to the endpoint or program that the admin set. True if there was one."""
    if not (found := _next_for_servers_model()):
        return False
    model, agent = found
    if not (lease := leases.claim(agent, None)):
        return True
    schema = schema_of("answers", {"number": {"type": "integer"}, **KINDS[lease.question.kind].fields})
    try:
        reply = llm.asker(model, meter.DailyMeter(model)).ask(lease.instructions, lease.message, schema)
    except Postponed:
        lease.question.delete()
        return False
    except Unreadable:
        leases.release(agent, lease.question.pk, "bad_reply")
    else:
        leases.answer(agent, lease.question.pk, reply.text)
    return True


def expire() -> None:
    cutoff = timezone.now() - conf.SOURCES_KEPT_FOR
    Question.objects.filter(created_at__lt=cutoff).delete()


def _next_for_servers_model() -> tuple[conf.Model, Agent] | None:
    model = llm.in_use()
    if not model or meter.obstacle(model, day := meter.today()):
        return None
    if day.calls >= limits.SHARE_FOR_BATCHES * model.daily_calls:
        return None
    user = User.objects.filter(pk__in=leases.unasked().order_by("pk").values("user")[:1]).first()
    return (model, Agent(user, AUTHOR)) if user else None


def _apply(question: Question) -> None:
    """If the worker dies before the question is closed, the source's version or `settled_at` stops a second effect."""
    try:
        if question.kind == EXTRACT:
            conversations.apply_answer(question.shown, question.answer, _name_of_reader(question))
        else:
            _apply_batch(question)
    except Overtaken:
        pass
    except (InterfaceError, OperationalError):
        raise
    except Exception:
        logger.exception("Dreaming could not act on the answer to question %s.", question.pk)
        Source.objects.filter(questions=question).update(bad_replies=F("bad_replies") + 1, problem="bad_reply")
    question.subjects.filter(settled_at=None).update(bad_replies=F("bad_replies") + 1, question=None)
    Question.objects.filter(pk=question.pk).update(state=Question.State.CLOSED, answer=[])


def _name_of_reader(question: Question) -> str:
    reader = question.reader
    return (reader and f"{reader.program} {reader.model}".strip()) or "reader"


def _apply_batch(question: Question) -> None:
    agent = Agent(question.user, AUTHOR)
    with changing(agent) as change:
        change.lock_all()
        if not Question.objects.filter(pk=question.pk, state=Question.State.ANSWERED).exists():
            raise Overtaken
        run = Run.objects.create(scope=question.scope, user=agent.user, kind=Run.Kind.ANSWERS, finished_at=change.now)
        # Each is fetched in its turn, as an answer may change the facts of the next.
        unsettled = question.subjects.filter(settled_at=None).select_related("user", "fact", "other")
        if not question.answer:  # The reader has nothing to say about any of them.
            unsettled.update(settled_at=change.now)
        for pk, answer in _by_subject(question).items():
            if subject := unsettled.filter(pk=pk).first():
                _settle(agent, run, subject, answer)
        if not run.findings.exists():
            run.delete()


def _by_subject(question: Question) -> dict[int, dict[str, Any]]:
    """Without the subjects that were left out or given two different answers, which are asked about again."""
    fields = KINDS[question.kind].fields
    found = {}
    for number, pk in enumerate(question.shown["subjects"], 1):
        given = [item for item in question.answer if str(item["number"]) == str(number)]
        # A model may repeat an item of the message before it answers.
        given = [item for item in given if item.keys() & fields] or given
        if given and all(item.get(name) == given[0].get(name) for item in given for name in fields):
            found[pk] = given[0]
    return found


def _settle(agent: Agent, run: Run, subject: Subject, answer: dict[str, Any]) -> None:
    try:
        with transaction.atomic():
            if leases.describe(subject) is not None:
                KINDS[subject.kind].apply(agent, run, subject, answer)
    except Unreadable:
        return
    Subject.objects.filter(pk=subject.pk).update(settled_at=timezone.now())
