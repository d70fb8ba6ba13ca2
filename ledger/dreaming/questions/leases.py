"""Hands out questions and takes their answers in.

A question is worded when it is claimed. A batch is then as full as it can be, and no stored copy of the text can
outlive an erasure, an undo or the loss of a project.
"""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, Min, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from flaremo_common import limits
from ledger.actors import Agent
from ledger.dreaming import conf, conversations, intake, readers
from ledger.dreaming.extract import prompt
from ledger.dreaming.extract.model import facts_in
from ledger.dreaming.extract.replies import items_in
from ledger.dreaming.models import Question, Reader, Run, Source, Subject
from ledger.dreaming.questions.kinds import EXTRACT, KINDS
from ledger.dreaming.subjects import Kind, more_may_come
from ledger.errors import NotFound
from ledger.runtime.background import wake
from ledger.runtime.locks import Job, wait_in_transaction
from ledger.scopes import access

# How deep an answer's values go: items, an item, its guards, a guard, a field.
MAX_DEPTH = 5


@dataclass(frozen=True)
class Lease:
    question: Question
    instructions: str
    message: str


def claim(
    agent: Agent, reader: Reader | None, *, run_id: UUID | None = None, passages_only: bool = False
) -> Lease | None:
    """The next question for this person. With no `reader` it is the server's model that asks, for a batch.

    The sources of `flaremo learn` are handed out only to a claim that names their run.
    """
    with transaction.atomic():
        wait_in_transaction(Job.LEASING, agent.user.pk)
        source = _next_source(agent, run_id) if reader else None
        # A passage that failed before goes last, so that it can't hold up the rest.
        if not (run_id or passages_only or (source and not source.problem)):
            batches = (_batch(agent, reader, kind) for kind in KINDS.values())
            if lease := next(filter(None, batches), None):
                return lease
        if not source:
            return None
        # A late answer counts only until the same thing is asked again.
        source.questions.update(state=Question.State.CLOSED)
        message, shown = conversations.next_question(source, agent)
        question = _lease(agent, reader, kind=EXTRACT, scope=source.run.scope, source=source, shown=shown)
        return Lease(question, prompt.INSTRUCTIONS, message)


def next_due(agent: Agent, run_id: UUID | None = None) -> timedelta | None:
    """How soon another claim may succeed: the worker has answers or new facts, or a conversation is going quiet."""
    if _own(agent).filter(state=Question.State.ANSWERED).exists():
        return timedelta()
    if not run_id and more_may_come(access.scopes_of(agent)):
        wake("ledger.dreaming.tasks.dream")
        return timedelta()
    now = timezone.now()
    first = _sources(agent, run_id).filter(run__read_after__gt=now).aggregate(at=Min("run__read_after"))["at"]
    return first - now if first else None


def answer(agent: Agent, question_id: UUID, text: str, *, tokens: int = 0) -> str:
    """Keep a reply for the worker. Returns why it doesn't count, if it doesn't: `closed` or `bad_reply`."""
    with transaction.atomic():
        question = _locked(agent, question_id)
        if question.state != Question.State.LEASED:
            return "closed"
        question.tokens = tokens
        items = facts_in(text) if question.kind == EXTRACT else items_in(text, "answers", "number")
        if items is None or len(text) > limits.ANSWER_CHARS:
            _end_lease(question, "bad_reply")
            return "bad_reply"
        question.state, question.answer = Question.State.ANSWERED, _storable(items, MAX_DEPTH)
        question.save()
        Source.objects.filter(questions=question).update(problem="")
        wake("ledger.dreaming.tasks.dream")
    return ""


def release(agent: Agent, question_id: UUID, problem: str) -> None:
    """Give a question back unanswered."""
    with transaction.atomic():
        if (question := _locked(agent, question_id)).state == Question.State.LEASED:
            _end_lease(question, problem)


def unasked() -> QuerySet[Subject]:
    return Subject.objects.filter(settled_at=None, kind__in=KINDS).exclude(question__in=_taken())


def describe(subject: Subject) -> dict[str, Any] | None:
    """Its item in a message. None if there is no longer anything to ask."""
    facts = [fact for fact in (subject.fact, subject.other) if fact]
    needed = {subject.scope_id, *(fact.scope_id for fact in facts)}
    is_in_reach = access.scopes_of(Agent(subject.user)).filter(pk__in=needed).count() == len(needed)
    is_spent = subject.bad_replies >= conf.MAX_BAD_REPLIES or any(fact.erased_at for fact in facts)
    return KINDS[subject.kind].describe(subject) if is_in_reach and not is_spent else None


def _next_source(agent: Agent, run_id: UUID | None) -> Source | None:
    """The one that has gone longest without being asked about."""
    now = timezone.now()
    due = _sources(agent, run_id).filter(run__read_after__lte=now, not_before__lte=now)
    free = due.exclude(Exists(_taken().filter(source=OuterRef("pk")))).select_related("run__scope", "run__user")
    last_asked = Question.objects.filter(source=OuterRef("pk")).order_by("-created_at").values("created_at")[:1]
    return free.order_by(Subquery(last_asked).asc(nulls_first=True), "pk").first()


def _batch(agent: Agent, reader: Reader | None, kind: Kind) -> Lease | None:
    waiting = unasked().filter(kind=kind.name, user=agent.user).select_related("user", "fact", "other")
    if agent.only is not None:
        readable = access.scopes_of(agent).values("pk")
        waiting = waiting.filter(Q(other=None) | Q(other__scope__in=readable), fact__scope__in=readable)
        waiting = waiting.filter(scope__in=agent.only)
    chosen: list[Subject] = []
    items: list[dict[str, Any]] = []
    stale, room = [], conf.passage_chars()
    for subject in waiting.order_by("scope", "pk").iterator(100):
        if chosen and (subject.scope_id != chosen[0].scope_id or len(chosen) == kind.batch_size or room <= 0):
            break
        if (item := describe(subject)) is None:
            stale.append(subject.pk)
        else:
            chosen.append(subject)
            items.append({"number": len(chosen), **item})
            room -= len(str(item))
    Subject.objects.filter(pk__in=stale).update(settled_at=timezone.now())
    if not chosen:
        return None
    ids = [subject.pk for subject in chosen]
    question = _lease(agent, reader, kind=kind.name, scope_id=chosen[0].scope_id, shown={"subjects": ids})
    Subject.objects.filter(pk__in=ids).update(question=question)
    return Lease(question, kind.instructions, json.dumps({"items": items}, ensure_ascii=False))


def _lease(agent: Agent, reader: Reader | None, **fields: Any) -> Question:
    return Question.objects.create(user=agent.user, reader=reader, leased_until=timezone.now() + conf.LEASE, **fields)


def _end_lease(question: Question, problem: str) -> None:
    now = timezone.now()
    # One lease is one bad reply at most, however often it is sent.
    bad_replies = F("bad_replies") + int(problem == "bad_reply" and question.leased_until > now)
    question.leased_until = now
    question.save()
    question.subjects.update(bad_replies=bad_replies)
    waiting = Source.objects.filter(questions=question, state=Source.State.WAITING)
    waiting.update(problem=problem, bad_replies=bad_replies)
    if problem == "hung":
        # `learn` reads in order, so one passage could hold up all the rest. It can be learned again later.
        waiting.filter(run__kind=Run.Kind.LEARN).update(bad_replies=F("bad_replies") + 1)
    wake("ledger.dreaming.tasks.dream")


def _taken() -> QuerySet[Question]:
    is_held = Q(state=Question.State.LEASED, leased_until__gt=timezone.now())
    return Question.objects.filter(is_held | Q(state=Question.State.ANSWERED))


def _sources(agent: Agent, run_id: UUID | None) -> QuerySet[Source]:
    own = readers.next_in_line().filter(readers.awaits_reader(), run__user=agent.user)
    if agent.only is not None:
        own = own.filter(run__scope__in=agent.only)
    return own.filter(run=run_id) if run_id else own.exclude(run__kind=Run.Kind.LEARN)


def _own(agent: Agent) -> QuerySet[Question]:
    own = Question.objects.filter(user=agent.user, scope__in=access.scopes_of(agent).values("pk"))
    return own if agent.only is None else own.filter(scope__in=agent.only)


def _locked(agent: Agent, question_id: UUID) -> Question:
    wait_in_transaction(Job.LEASING, agent.user.pk)
    if question := _own(agent).select_for_update().filter(pk=question_id).first():
        return question
    raise NotFound("No question has this id.")


def _storable(value: Any, depth: int) -> Any:
    """With credentials masked, and with nothing that PostgreSQL's JSON refuses."""
    if isinstance(value, str):
        return intake.safe_text(value)
    if isinstance(value, dict):
        return {intake.safe_text(name): _storable(one, depth - 1) for name, one in value.items()} if depth else None
    if isinstance(value, list):
        return [_storable(one, depth - 1) for one in value] if depth else None
    return value
