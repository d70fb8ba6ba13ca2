"""Keeps a record's state, tenures and validity in step, as `Change.update` does for a stored fact."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from uuid import UUID

from ledger.actions.importing.records import FactRecord, Span
from ledger.vocabulary import Level, Reason, State

FOREVER = datetime.max.replace(tzinfo=UTC)


def since(fact: FactRecord) -> datetime:
    return fact.valid_from or fact.created_at or FOREVER


def supersede(fact: FactRecord, successor: UUID, at: datetime) -> None:
    fact.state, fact.superseded_by = State.SUPERSEDED, successor
    fact.tenures[-1].end = max(at, fact.tenures[-1].start)
    measure(fact)


def send_to_inbox(fact: FactRecord, reason: Reason = Reason.KEY_CONFLICT) -> None:
    """For a fact in force in its file, whose place is taken here."""
    fact.was_locked = fact.level == Level.LOCKED
    fact.state, fact.level, fact.reason = State.PENDING, Level.INFERRED, reason
    fact.side_branch, fact.branch_only, fact.abandoned = "", False, False
    fact.decided_at, fact.supersedes, fact.overrides = None, None, []
    fact.tenures.pop()
    fact.valid_from = fact.valid_to = None
    measure(fact)


def measure(fact: FactRecord) -> None:
    if fact.tenures:
        fact.valid_from, fact.valid_to = fact.tenures[0].start, fact.tenures[-1].end
    elif fact.valid_from:
        # It has a place in history, but never was in force.
        fact.valid_to = max(fact.valid_from, fact.valid_to or fact.valid_from)


def take_turns(facts: Sequence[FactRecord]) -> None:
    """Make the tenures of facts under one key follow each other: each ends when the next begins."""
    spans = sorted((span for fact in facts for span in fact.tenures), key=lambda span: (span.start, _end(span)))
    for span, following in pairwise(spans):
        if _end(span) > following.start:
            span.end = following.start
    for fact in facts:
        if fact.state == State.ACTIVE and fact.tenures[-1].end:
            fact.tenures.append(Span(fact.level, _end(spans[-1])))
        measure(fact)


def remove_overlaps(fact: FactRecord, taken: Sequence[tuple[datetime, datetime]]) -> None:
    """Remove the times at which other facts held its key. `taken` is in order and without overlaps."""
    fact.tenures = [piece for span in fact.tenures for piece in _free_parts(span, taken)]
    if not fact.tenures:
        fact.valid_to = fact.valid_from
    measure(fact)


def _free_parts(span: Span, taken: Sequence[tuple[datetime, datetime]]) -> Iterator[Span]:
    start, place = span.start, bisect_right(taken, span.start, key=lambda period: period[1])
    while place < len(taken) and taken[place][0] < _end(span):
        if start < taken[place][0]:
            yield Span(span.level, start, taken[place][0])
        start, place = taken[place][1], place + 1
    if start < _end(span):
        yield Span(span.level, start, span.end)


def _end(span: Span) -> datetime:
    return span.end or FOREVER
