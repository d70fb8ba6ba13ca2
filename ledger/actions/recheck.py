"""What background work may do to agents' facts after they were written. None of it can touch a human fact."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any
from uuid import UUID

from ledger import policy
from ledger.actions import doubts
from ledger.actions.change import Change, changing
from ledger.actions.ruling import ruling
from ledger.actors import Agent, Person
from ledger.claims import Citation
from ledger.gate.orders import Order
from ledger.models import LIVE_STATES, Event, Evidence, Fact, Level, Origin, State
from ledger.reads import clashes
from ledger.vocabulary import Answer


def screen_again(agent: Agent, fact_id: UUID, order: Order, contradicted: list[Fact]) -> None:
    """Do with an observed fact what the gate would have done if it had had the model."""
    with changing(agent) as change:
        for fact in _agents_facts(change, [fact_id]):
            rules = clashes.not_dropped(fact, contradicted)
            is_cleared = fact.opinions.filter(answer__in=(Answer.PITFALL, Answer.FACT)).exists()
            found = policy.Situation(
                contradicts_human_fact=bool(rules),
                is_order=order == Order.CERTAIN,
                seems_an_order=order == Order.SUSPECTED and not is_cleared,
            )
            if (holds := policy.holds(found)) and hold(change, fact, holds):
                fact.challenges.add(*rules)
            doubts.note(fact, order, rules)


def hold(change: Change, fact: Fact, holds: list[str]) -> bool:
    """Move an observed fact to the inbox, unless a person restored it, knowing what it says."""
    if fact.state != State.ACTIVE or fact.level != Level.OBSERVED or fact.decided_by_id:
        return False
    held: dict[str, Any] = {
        "state": State.PENDING,
        "level": Level.INFERRED,
        "reason": policy.reason_for(holds[0]),
        "holds": holds,
    }
    change.update(fact, Event.Kind.PROPOSED, held_on_branch=fact.side_branch, **held)
    _reinstate_predecessor(change, fact)
    return True


def archive(agent: Agent, fact_ids: Sequence[UUID], *, why: str) -> tuple[UUID, list[Fact]]:
    """Archive observed facts and proposals. `why` is a code such as "unused", kept in each event's detail."""
    with changing(agent) as change:
        facts = _agents_facts(change, fact_ids)
        for fact in facts:
            change.update(fact, Event.Kind.ARCHIVED, detail={"why": why}, state=State.ARCHIVED)
    return change.id, facts


def fold(agent: Agent, one_id: UUID, other_id: UUID) -> tuple[UUID, Fact] | None:
    """Let one observed fact stand for another that says the same, taking its evidence and sightings.

    The older stays, if it can stand for the newer. Returns the change and the fact that went, if one did.
    """
    with changing(agent) as change:
        facts = [fact for fact in _agents_facts(change, [one_id, other_id]) if fact.state == State.ACTIVE]
        choices = permutations(sorted(facts, key=lambda fact: fact.created_at), 2)
        if not (choice := next((pair for pair in choices if _can_stand_for(*pair)), None)):
            return None
        keep, repeat = choice
        if Event.objects.filter(fact__in=facts, agent="", kind__in=(Event.Kind.UNDONE, Event.Kind.RESTORED)).exists():
            return None  # A person brought one of them back.
        change.retire(repeat, keep)
        seen = {
            "seen_count": keep.seen_count + repeat.seen_count,
            "observed_at": max(f.observed_at for f in facts),
        }
        change.update(keep, Event.Kind.SEEN_AGAIN, note="", detail={"folded": str(repeat.pk)}, **seen)
        change.cite(keep, citations_of(repeat))
    return change.id, repeat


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
    """For a new version. Marks of missing files are left out, since `verify` will look again."""
    pieces = fact.evidence.exclude(kind=Evidence.Kind.PATH).select_related("episode")
    return [Citation(piece.kind, piece.ref, piece.excerpt, piece.commit, piece.episode) for piece in pieces]


def _agents_facts(change: Change, ids: Sequence[UUID]) -> list[Fact]:
    facts = Fact.objects.filter(pk__in=ids, scope_id__in=change.lock_all())
    return list(facts.filter(level__in=(Level.OBSERVED, Level.INFERRED), state__in=LIVE_STATES))


def _can_stand_for(keep: Fact, repeat: Fact) -> bool:
    """Whether `keep` is given wherever and whenever `repeat` is, so that folding loses nothing."""
    return (
        (keep.scope_id, keep.side_branch) == (repeat.scope_id, repeat.side_branch)
        and keep.branch_only <= repeat.branch_only
        and not repeat.normalised_key
        and repeat.error_text in ("", keep.error_text)
        and (not keep.paths or (bool(repeat.paths) and set(repeat.paths) <= set(keep.paths)))
        and (not keep.until or bool(repeat.until and repeat.until <= keep.until))
        and keep.origin in (Origin.WRITTEN, repeat.origin)
    )


def _reinstate_predecessor(change: Change, fact: Fact) -> None:
    # A proposal changes nothing that is in force, so what it replaced comes back.
    old = fact.supersedes
    if old and old.level == Level.OBSERVED and old.state == State.SUPERSEDED and old.fingerprint != fact.fingerprint:
        change.update(fact, Event.Kind.UNDONE, supersedes_id=None)
        change.update(old, Event.Kind.RESTORED, state=State.ACTIVE, superseded_by_id=None)
