"""What becomes of a branch's facts when it is merged, goes away or moves. None of it can touch a human fact."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import Enum, auto

from django.db.models import QuerySet
from django.utils import timezone

from ledger.actions.agent import CheckedClaim, check_claims
from ledger.actions.change import Change, changing
from ledger.actions.gatekeeper import Gatekeeper
from ledger.actions.recheck import citations_of
from ledger.actors import Actor
from ledger.claims import Claim, Expiry
from ledger.models import BranchCopy, Event, Evidence, Fact, Level, Outcome, Reason, State, Withdrawal
from ledger.reads import queries
from ledger.reads.paths import file_of
from ledger.scopes.access import ScopeStack

# Agents' writes wait while a step commits.
_FACTS_A_STEP = 20
# After this long, a clone that has said nothing no longer keeps a branch open.
_COPY_COUNTS_FOR = timedelta(days=90)


@dataclass(frozen=True)
class Branch:
    """A side branch of the project in `stack`. With `before`, only what it held by then: its name was used again."""

    stack: ScopeStack
    name: str
    before: datetime | None = None

    @property
    def scope_ids(self) -> list[int]:
        return [scope.pk for scope in self.stack.own_projects]

    def facts(self) -> QuerySet[Fact]:
        facts = queries.active(self.scope_ids).filter(side_branch=self.name).order_by("observed_at", "pk")
        return facts.filter(observed_at__lt=self.before) if self.before else facts

    def withdrawals(self) -> QuerySet[Withdrawal]:
        spans = Withdrawal.objects.filter(fact__scope_id__in=self.scope_ids, branch=self.name, end=None)
        return spans.filter(start__lt=self.before) if self.before else spans

    def proposals(self) -> QuerySet[Fact]:
        """The proposals written on it, which come into force there if a reader releases them."""
        return Fact.objects.filter(scope_id__in=self.scope_ids, state=State.PENDING, held_on_branch=self.name)

    def copies(self) -> QuerySet[BranchCopy]:
        return BranchCopy.objects.filter(scope_id__in=self.scope_ids, branch=self.name)


class Fate(Enum):
    """What a merge did with one of the branch's changes."""

    MERGED = auto()
    PROPOSED = auto()
    OUTDATED = auto()
    REFUSED = auto()
    # It is still on the branch.
    LEFT = auto()


@dataclass(frozen=True)
class Merged:
    facts: dict[Fate, list[Fact]] = field(default_factory=lambda: {fate: [] for fate in Fate})

    @property
    def changed(self) -> int:
        return sum(len(facts) for fate, facts in self.facts.items() if fate != Fate.LEFT)


def note_copy(branch: Branch, clone: str, commit: str, default_commit: str) -> None:
    known = {"commit": commit, "default_commit": default_commit, "seen_at": timezone.now()}
    BranchCopy.objects.update_or_create(scope=branch.stack.home, branch=branch.name, clone=clone, defaults=known)


def prune_copies() -> None:
    BranchCopy.objects.filter(seen_at__lt=timezone.now() - _COPY_COUNTS_FOR).delete()


def merge(actor: Actor, branch: Branch) -> Merged:
    """Make its facts the project's, each by the decision table."""
    with changing(actor) as change:
        change.lock(branch.scope_ids)
        forgotten = [fact for fact in change.end_withdrawals(branch.withdrawals()) if _is_observed(fact)]
        for fact in forgotten:
            change.update(fact, Event.Kind.ARCHIVED, detail={"why": "forgotten_on_branch"}, state=State.ARCHIVED)
        branch.copies().delete()
        branch.proposals().update(held_on_branch="")
    merged, own = Merged(), branch.stack.own_projects
    merged.facts[Fate.MERGED] += forgotten
    for scope in own:  # What was written in one's own project stays there, beside a team's.
        twins = tuple(other for other in own if other != scope)
        stack = replace(branch.stack, address=replace(branch.stack.address, side_branch=""), project=scope, twins=twins)
        ids = list(branch.facts().filter(scope=scope).values_list("pk", flat=True))
        for start in range(0, len(ids), _FACTS_A_STEP):
            facts = list(branch.facts().filter(pk__in=ids[start : start + _FACTS_A_STEP]))
            ready = check_claims(map(_claim_of, facts), stack=stack)
            for fact, fate in _merge_some(actor, stack, branch, dict(zip(facts, ready, strict=True))):
                merged.facts[fate].append(fact)
    return merged


def discard(actor: Actor, branch: Branch) -> int:
    """Archive all that it wrote, whichever clones still have it."""
    with changing(actor) as change:
        change.lock(branch.scope_ids)
        branch.copies().delete()
        branch.proposals().update(holds=[])
        facts = list(branch.facts())
        for fact in facts:
            change.update(fact, Event.Kind.ARCHIVED, detail={"why": "branch_gone"}, state=State.ARCHIVED)
        return len(facts) + sum(map(_is_observed, change.end_withdrawals(branch.withdrawals())))


def drop(actor: Actor, branch: Branch, *, clone: str, missing_files: Collection[str] = ()) -> int:
    """It is gone unmerged. Archive what was true only there; the rest stays, marked.

    With `clone`, nothing changes while another clone still has the branch.
    """
    with changing(actor) as change:
        change.lock(branch.scope_ids)
        branch.copies().filter(clone=clone).delete()
        if branch.copies().exists():
            return 0
        branch.proposals().update(holds=[])
        facts = list(branch.facts())
        cited = Evidence.objects.filter(fact__in=facts, kind=Evidence.Kind.FILE).values_list("fact", "ref")
        orphans = {pk for pk, ref in cited if file_of(ref) in missing_files}
        held = queries.active(branch.stack.scope_ids).filter(
            side_branch="", normalised_key__in={f.normalised_key for f in facts} - {""}
        )
        taken = set(held.values_list("normalised_key", flat=True))
        for fact in facts:
            if fact.branch_only or fact.normalised_key in taken or fact.pk in orphans:
                change.update(fact, Event.Kind.ARCHIVED, detail={"why": "branch_gone"}, state=State.ARCHIVED)
            else:
                change.update(fact, Event.Kind.REBRANCHED, side_branch="", abandoned=True)
        return len(facts) + len(change.end_withdrawals(branch.withdrawals()))


def move(actor: Actor, branch: Branch, into: str) -> int:
    """It was renamed, or merged into another side branch. Under one key the later value stays."""
    with changing(actor) as change:
        change.lock(branch.scope_ids)
        facts = list(branch.facts())
        there = {
            (fact.scope_id, fact.normalised_key): fact
            for fact in Branch(branch.stack, into).facts().exclude(normalised_key="")
        }
        for fact in facts:
            rival = there.get((fact.scope_id, fact.normalised_key))
            if rival and rival.observed_at > fact.observed_at:
                change.retire(fact, rival)
                continue
            if rival:
                change.retire(rival, fact)
            only = fact.branch_only or bool(rival and rival.branch_only)
            change.update(fact, Event.Kind.REBRANCHED, side_branch=into, branch_only=only)
        forgotten = change.end_withdrawals(branch.withdrawals())
        for fact in forgotten:
            change.withdraw(fact, into)
        branch.copies().delete()
        branch.proposals().update(held_on_branch=into)
        return len(facts) + len(forgotten)


def _merge_some(
    actor: Actor, stack: ScopeStack, branch: Branch, ready: dict[Fact, CheckedClaim]
) -> list[tuple[Fact, Fate]]:
    with changing(actor) as change:
        change.lock(stack.scope_ids)
        gate = Gatekeeper(change, stack, stack.scope_ids, explicit=False)
        # Another clone may be reporting the same merge.
        facts = list(branch.facts().filter(pk__in=[fact.pk for fact in ready]))
        return [(fact, _merge_one(change, gate, fact, ready[fact])) for fact in facts]


def _merge_one(change: Change, gate: Gatekeeper, fact: Fact, ready: CheckedClaim) -> Fate:
    if not ready.prepared:  # Today's checks refuse it. It stays on the branch, for a person to see.
        return Fate.LEFT
    # The merge makes it true now, unless the project has had a newer value since it was written.
    newer = queries.active([fact.scope_id]).filter(
        normalised_key=fact.normalised_key, side_branch="", created_at__gt=fact.observed_at
    )
    claim = replace(ready.claim, observed_at=fact.observed_at if fact.normalised_key and newer.exists() else None)
    result = gate.submit(claim, ready.prepared, earlier=fact)
    if result.reason == Reason.INBOX_FULL:
        return Fate.LEFT
    if not result.fact:
        change.update(fact, Event.Kind.ARCHIVED, detail={"why": result.reason}, state=State.ARCHIVED)
        return Fate.REFUSED
    if result.fact != fact:
        change.retire(fact, result.fact)
    if result.fact.state == State.PENDING:
        return Fate.PROPOSED
    return Fate.OUTDATED if result.outcome == Outcome.BACKFILLED else Fate.MERGED


def _claim_of(fact: Fact) -> Claim:
    labels = {name: getattr(fact, name) for name in ("branch", "attributes", "origin", "position", "error_text")}
    labels |= {"paths": tuple(fact.paths), "expiry": Expiry.of(fact)}
    return Claim(fact.content, fact.key, tuple(fact.tags), tuple(citations_of(fact)), **labels)


def _is_observed(fact: Fact) -> bool:
    return fact.state == State.ACTIVE and fact.level == Level.OBSERVED
