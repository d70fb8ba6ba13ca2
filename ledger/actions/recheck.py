"""What background work may do to agents' facts after they were written. None of it can touch a human fact."""

from collections.abc import Sequence
from uuid import UUID

from ledger.actions.change import Change, changing, ruling
from ledger.actors import Agent, Person
from ledger.claims import Citation
from ledger.models import Event, Fact, Level, Reason, State


def hold(agent: Agent, fact_id: UUID, reason: Reason, rules: Sequence[Fact] = ()) -> UUID | None:
    """Move an observed fact to the inbox, because the gate would have held it. Returns the change, if any."""
    with changing(agent) as change:
        found = _agents_facts(change, [fact_id])
        if not found or found[0].state != State.ACTIVE:
            return None
        [fact] = found
        if fact.decided_by_id:  # A person restored it, knowing what it says.
            return None
        change.update(fact, Event.Kind.PROPOSED, state=State.PENDING, level=Level.INFERRED, reason=reason)
        fact.challenges.add(*rules)
        _reinstate_predecessor(change, fact)
    return change.id


def archive(agent: Agent, fact_ids: Sequence[UUID], *, why: str) -> tuple[UUID, list[Fact]]:
    """Archive observed facts and proposals. `why` is a code such as "unused", kept in each event's detail."""
    with changing(agent) as change:
        facts = _agents_facts(change, fact_ids)
        for fact in facts:
            change.update(fact, Event.Kind.ARCHIVED, detail={"why": why}, state=State.ARCHIVED)
    return change.id, facts


def fold(agent: Agent, keep_id: UUID, repeat_id: UUID) -> UUID | None:
    """Let one observed fact stand for another that says the same, taking its evidence and sightings."""
    with changing(agent) as change:
        facts = {fact.pk: fact for fact in _agents_facts(change, [keep_id, repeat_id]) if fact.state == State.ACTIVE}
        if len(facts) < 2:
            return None
        keep, repeat = facts[keep_id], facts[repeat_id]
        if (keep.scope_id, keep.side_branch) != (repeat.scope_id, repeat.side_branch) or repeat.normalised_key:
            return None
        change.retire(repeat, keep)
        seen = {
            "seen_count": keep.seen_count + repeat.seen_count,
            "observed_at": max(f.observed_at for f in facts.values()),
        }
        change.update(keep, Event.Kind.SEEN_AGAIN, note="", detail={"folded": str(repeat.pk)}, **seen)
        change.cite(keep, citations_of(repeat))
    return change.id


def dispute(agent: Agent, fact_id: UUID, rival_id: UUID) -> None:
    """Have the lens mark a fact that another contradicts. Neither fact changes."""
    with changing(agent) as change:
        facts = Fact.objects.filter(scope_id__in=change.lock_all(), state=State.ACTIVE).in_bulk([fact_id, rival_id])
        if len(facts) == 2:
            change.dispute(facts[fact_id], facts[rival_id])


def end_dispute(person: Person, one: Fact, other: Fact) -> None:
    """The person holds both to be true."""
    with ruling(person) as act:
        act.change.end_dispute(one, other)


def citations_of(fact: Fact) -> list[Citation]:
    return [Citation(e.kind, e.ref, e.excerpt, e.commit, e.episode) for e in fact.evidence.select_related("episode")]


def _agents_facts(change: Change, ids: Sequence[UUID]) -> list[Fact]:
    facts = Fact.objects.filter(pk__in=ids, scope_id__in=change.lock_all())
    return list(facts.filter(level__in=(Level.OBSERVED, Level.INFERRED), state__in=(State.ACTIVE, State.PENDING)))


def _reinstate_predecessor(change: Change, fact: Fact) -> None:
    # A proposal changes nothing that is in force, so what it replaced comes back.
    old = fact.supersedes
    if old and old.level == Level.OBSERVED and old.state == State.SUPERSEDED and old.fingerprint != fact.fingerprint:
        change.update(fact, Event.Kind.UNDONE, supersedes_id=None)
        change.update(old, Event.Kind.RESTORED, state=State.ACTIVE, superseded_by_id=None)
