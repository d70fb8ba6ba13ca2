"""Makes a bundle a sound ledger on its own: dated, one holder to a key, every chain whole. No database."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from uuid import UUID

from ledger.actions.importing import tenures
from ledger.actions.importing.records import FactRecord, ImportBundle, Span
from ledger.claims import Expiry
from ledger.vocabulary import RANK, Level, State

_TICK = timedelta(microseconds=1)


def tidy(bundle: ImportBundle, now: datetime) -> None:
    groups: dict[tuple[str, tuple[str, str], str], list[FactRecord]] = defaultdict(list)
    for place, fact in enumerate(bundle.facts):
        _date(fact, now, place * _TICK)
        if fact.normalised_key or fact.handwritten:
            groups[fact.project, fact.place, "" if fact.normalised_key else fact.fingerprint].append(fact)
    for group in groups.values():
        if len(group) > 1:
            group.sort(key=tenures.since)
            _choose_holder(bundle, group)
            group[:] = [fact for fact in group if fact.id not in bundle.gaps]
            _find_successors(group)
            tenures.take_turns(group)
    bundle.facts = [fact for fact in bundle.facts if fact.id not in bundle.gaps]


def close_chains(bundle: ImportBundle, outside: set[UUID]) -> None:
    """Drop links that lead nowhere or in a circle. `outside` holds the ids of facts that the ledger has already."""
    facts = {fact.id: fact for fact in bundle.facts}
    present = outside | set(facts)
    for fact in bundle.facts:
        successor = _across_gaps(fact.superseded_by, bundle.gaps)
        fact.superseded_by = successor if successor in present and fact.state != State.ACTIVE else None
        fact.supersedes = fact.supersedes if fact.supersedes in present else None
        fact.challenges = [pk for pk in dict.fromkeys(fact.challenges) if pk in present]
        fact.overrides = [pk for pk in fact.overrides if pk in present]
    walked_from: dict[UUID, UUID] = {}
    for first in bundle.facts:
        fact = first
        while fact.id not in walked_from:
            walked_from[fact.id] = first.id
            if not fact.superseded_by or fact.superseded_by not in facts:
                break
            if walked_from.get(fact.superseded_by) == first.id:
                fact.superseded_by = None
            else:
                fact = facts[fact.superseded_by]
    for fact in bundle.facts:
        if fact.state == State.SUPERSEDED and not fact.superseded_by:
            fact.state = State.ARCHIVED
        if not _may_wait(fact, facts.get(fact.suspended_by or fact.id), outside):
            fact.suspended_by = None


def _may_wait(rule: FactRecord, replacement: FactRecord | None, outside: set[UUID]) -> bool:
    """Each replacement ends before the rule that it suspends, so no chain of them runs in a circle."""
    if rule.state != State.ARCHIVED or not rule.is_human or rule.superseded_by:
        return False
    if not replacement:
        return rule.suspended_by in outside
    end = replacement.expires_at
    return end is not None and (rule.expires_at is None or rule.expires_at > end)


def _date(fact: FactRecord, now: datetime, offset: timedelta) -> None:
    """Nothing lies in the future. Undated lines are a tick apart, so history and the lens keep the file's order."""
    moment = now + offset
    fact.created_at = min(fact.created_at or moment, moment)
    fact.observed_at = min(fact.observed_at or fact.valid_from or now - offset, now)
    fact.valid_from = fact.valid_from and min(fact.valid_from, moment)
    fact.valid_to = fact.valid_from and fact.valid_to and min(fact.valid_to, moment)
    fact.expires_at = (fact.expires_at or Expiry.after(fact.until, UTC).at) if fact.until else None
    if fact.handwritten and fact.is_human:
        fact.decided_at = now
    if not fact.tenures and (fact.state == State.ACTIVE or (fact.handwritten and fact.valid_from)):
        fact.tenures = [Span(fact.level, tenures.since(fact), fact.valid_to)]
    fact.tenures = sorted((span for span in fact.tenures if span.level != Level.INFERRED), key=lambda s: s.start)
    limit = moment
    for span in reversed(fact.tenures):
        span.start, span.end = min(span.start, limit), min(span.end or limit, limit)
        limit = span.start
    if fact.state == State.ACTIVE:
        fact.tenures[-1:] = [Span(fact.level, fact.tenures[-1].start if fact.tenures else moment)]
        # It expired after it was exported, and must not replace anything here.
        if fact.expires_at and fact.expires_at <= now:
            fact.state, fact.tenures[-1].end = State.ARCHIVED, max(fact.expires_at, fact.tenures[-1].start)
    tenures.measure(fact)


def _choose_holder(bundle: ImportBundle, group: list[FactRecord]) -> None:
    holder = None
    for fact in sorted(group, key=lambda fact: fact.private):
        if fact.state != State.ACTIVE:
            continue
        if holder and fact.fingerprint == holder.fingerprint and RANK[fact.level] <= RANK[holder.level]:
            bundle.gaps[fact.id] = holder.id
            bundle.report.remark("repeat", fact.line, fact.key)
        elif holder and fact.private and not holder.private and RANK[fact.level] <= RANK[holder.level]:
            # The team's fact hid it, so it needs no verdict.
            tenures.supersede(fact, holder.id, tenures.since(holder))
        elif holder and not _follows(fact, holder):
            tenures.send_to_inbox(fact)
            bundle.report.remark("conflict", fact.line, fact.key)
        else:
            if holder:
                tenures.supersede(holder, fact.id, tenures.since(fact))
                fact.supersedes = fact.supersedes or holder.id
            holder = fact


def _follows(later: FactRecord, holder: FactRecord) -> bool:
    """Whether `later` replaces `holder` unasked. Between two rules it must be hand-written or of a higher level."""
    return not holder.is_human or RANK[later.level] > RANK[holder.level] or (later.handwritten and later.is_human)


def _find_successors(group: list[FactRecord]) -> None:
    following = None
    for fact in reversed(group):
        if following and fact.state == State.SUPERSEDED and not fact.superseded_by:
            fact.superseded_by, following.supersedes = following.id, following.supersedes or fact.id
        if fact.tenures:
            following = fact


def _across_gaps(successor: UUID | None, gaps: dict[UUID, UUID | None]) -> UUID | None:
    crossed = []
    while successor is not None and successor in gaps:
        crossed.append(successor)
        successor = gaps.pop(successor)
    # The next walk over these gaps takes one step.
    gaps.update(dict.fromkeys(crossed, successor))
    return successor
