"""What an agent can do to the ledger. REST, MCP, seeds, imports and Dreaming all come through here."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import accumulate, groupby
from uuid import UUID

from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.text import fingerprint, normalise_key
from ledger.actions import projects
from ledger.actions.change import Change, changing
from ledger.actions.existing import ExistingMatches
from ledger.actions.gatekeeper import Gatekeeper, Result
from ledger.actions.receipts import IdempotencyKey, is_final
from ledger.actions.scrubbing import Erasure
from ledger.actors import Agent
from ledger.claims import (
    Citation,
    Claim,
    at_most,
    claim_of,
    clean_guards,
    clean_label,
    clean_note,
    clean_statement,
    refuse_credentials,
)
from ledger.delivery import snapshot
from ledger.errors import Invalid, LedgerError, NotFound
from ledger.gate.screening import EmbeddedText, Screening, begin_preparing, prepare, screen
from ledger.language.sentences import passages
from ledger.models import LIVE_STATES, Batch, Episode, Event, Evidence, Fact, Level, Outcome, Reason, State
from ledger.reads import queries
from ledger.reads.in_force import in_force
from ledger.runtime import signals
from ledger.scopes import access
from ledger.scopes.access import ProjectRef, ScopeStack
from ledger.search import finder, index

# Well inside the eight seconds that the command line waits.
CHECKPOINT_MODEL_SECONDS = 1.5


@dataclass(frozen=True)
class CheckedClaim:
    """A claim that was checked and embedded, or the refusal it met. Making one takes no lock."""

    claim: Claim
    prepared: EmbeddedText | None = None
    refusal: Result | None = None
    found: Screening | None = None


@dataclass
class Checkpoint:
    episode: Episode | None
    items: list[Result]


def remember(agent: Agent, address: ProjectRef, claim: Claim, *, idempotency_key: str | None = None) -> Result:
    """Raises for a credential or bad input; any other refusal is a Result."""
    claim = claim.cleaned(guards_are_new=True)
    once = IdempotencyKey(agent, "fact", idempotency_key)
    if (first := once.replay()) and is_final(first[1][0]):
        return first[1][0]
    finish_preparing = begin_preparing([claim.content], [claim.key], [claim.error_text])
    # The model doesn't hold the GIL, so the database is read meanwhile.
    stack = access.stack_of(agent, address)
    reach = access.reach_of(stack)
    caught_up = finder.catch_up(reach)
    existing = ExistingMatches(stack, reach, claim)
    if not existing.holders:
        existing.similar_keys  # noqa: B018 (cached for the reply)
    [prepared] = finish_preparing()
    found = screen(prepared, scope_ids=reach, hidden_ids=existing.hidden, caught_up=caught_up)
    with changing(agent) as change:
        # A request with the same idempotency key got the lock first.
        if (first := once.replay()) and is_final(first[1][0]):
            return first[1][0]
        gate = _gatekeeper(change, agent, address, stack=stack)
        if _is_unchanged(stack, gate.stack):
            result = gate.submit(claim, prepared, found=found, existing=existing)
        else:
            result = gate.submit(claim, prepared)
        once.keep(gate.scope.pk, None, [result])
    return result


def checkpoint(
    agent: Agent,
    address: ProjectRef,
    summary: str,
    items: Sequence[Claim],
    *,
    observed_at: datetime | None = None,
    branch: str = "",
    idempotency_key: str | None = None,
) -> Checkpoint:
    """An episode and its items in one transaction. A refused item is skipped; a credential refuses the whole."""
    at_most(items, limits.CHECKPOINT_ITEMS, _("checkpoint items"))
    summary = clean_statement(summary, _("The summary"))
    branch = clean_label(branch, _("The branch"), limits.KEY_CHARS)
    once = IdempotencyKey(agent, "checkpoint", idempotency_key)
    if (first := once.replay()) and all(map(is_final, first[1])):
        return Checkpoint(*first)
    refuse_credentials(summary, branch, [item.texts() for item in items])
    dated = (replace(item, observed_at=item.observed_at or observed_at, branch=branch) for item in items)
    stack = access.stack_of(agent, address)
    summary = _without_erased(summary, access.reach_of(stack))
    [prepared_summary] = prepare([summary])
    claims = check_claims(dated, stack=stack, seconds=CHECKPOINT_MODEL_SECONDS)
    with changing(agent) as change:
        episode, earlier = once.replay() or (None, [])
        gate = _gatekeeper(change, agent, address)
        if not episode:
            episode = Episode.objects.create(
                scope=gate.scope,
                summary=summary,
                user=agent.user,
                agent=agent.name,
                branch=branch,
                observed_at=min(observed_at or change.now, change.now),
                created_at=change.now,
            )
            index.add_episode(episode, prepared_summary)
            change.log(gate.scope.pk, Event.Kind.CHECKPOINT, detail={"episode": str(episode.pk)})
            signals.episode_recorded.send(sender=Episode, episode=episode, side_branch=gate.branch)
        citation = Citation(Evidence.Kind.EPISODE, str(episode.pk), episode.summary, episode=episode)
        is_unchanged = _is_unchanged(stack, gate.stack)
        settled = {place: result for place, result in enumerate(earlier) if is_final(result)}
        results = [
            settled.get(place)
            or _submit(gate, replace(item, claim=_citing(item.claim, citation)), is_unchanged=is_unchanged)
            for place, item in enumerate(claims)
        ]
        once.keep(gate.scope.pk, episode, results)
    return Checkpoint(episode, results)


def check_claims(
    claims: Iterable[Claim], *, stack: ScopeStack | None = None, seconds: float = math.inf
) -> list[CheckedClaim]:
    """Check and embed claims for `ingest`, and compare them with the rules of the `stack` that they are meant for.

    Do it before opening a transaction: it is the slow part. What is left after `seconds` is judged by its wording,
    and by the worker with the model later.
    """
    checked = []
    for claim in claims:
        try:
            checked.append(CheckedClaim(claim.cleaned(guards_are_new=True)))
        except LedgerError as error:
            checked.append(CheckedClaim(Claim(""), refusal=Result(Outcome.REFUSED, error.code, message=error.message)))
    deadline, done = time.monotonic() + seconds, []
    for group in _in_groups([item.claim for item in checked if not item.refusal]):
        texts, keys = [claim.content for claim in group], [claim.key for claim in group]
        prepared = prepare(texts, keys, [claim.error_text for claim in group], use_model=time.monotonic() < deadline)
        found = _screen_ahead(stack, prepared) if stack else [None] * len(group)
        done += [CheckedClaim(claim, one, found=near) for claim, one, near in zip(group, prepared, found, strict=True)]
    sound = iter(done)
    return [item if item.refusal else next(sound) for item in checked]


def _in_groups(claims: Sequence[Claim]) -> Iterator[list[Claim]]:
    """Short claims share a pass of the model. A group is about half as long as the longest claim may be."""
    ends = accumulate(len(claim.content) for claim in claims)
    for _number, group in groupby(zip(claims, ends, strict=True), lambda pair: pair[1] // (limits.CONTENT_CHARS // 2)):
        yield [claim for claim, _end in group]


def ingest(
    agent: Agent,
    address: ProjectRef,
    claims: Sequence[CheckedClaim],
    *,
    batch: Batch | None = None,
    contradicts: Mapping[int, list[UUID]] | None = None,
) -> list[Result]:
    """Write what a seed, an import or Dreaming found, as one change with a result per claim.

    Unlike `remember`, it never brings back text that a person turned down. `contradicts` gives, by a claim's
    position, human facts that a model thinks it contradicts. Call it inside `changing(agent)` to commit rows of
    your own with it.
    """
    with changing(agent) as change:
        gate = _gatekeeper(change, agent, address, explicit=False, batch=batch)
        return [_submit(gate, item, (contradicts or {}).get(place)) for place, item in enumerate(claims)]


def forget(agent: Agent, address: ProjectRef, *, reference: str = "", key: str = "", note: str = "") -> Result:
    """Archive an observed fact, found by id or key. For a human fact, ask the person instead."""
    note = clean_note(note)
    with changing(agent) as change:
        fact = _find(agent, address, reference, key)
        access.check_may_write(agent, fact.scope)
        change.lock([fact.scope_id])
        fact.refresh_from_db()
        if fact.state == State.ARCHIVED:
            return Result(Outcome.ARCHIVED, fact=fact)
        if fact.state != State.ACTIVE:
            raise _not_in_force(fact)
        if not fact.is_human:
            _take_out(change, fact, address.side_branch if fact.scope.is_project else "", note)
            return Result(Outcome.ARCHIVED, fact=fact, change=change.id)
        return _gatekeeper_of(change, agent, fact).ask(fact, Reason.FORGET, note=note)


def propose_guards(
    agent: Agent, address: ProjectRef, guards: Sequence[object], *, reference: str = "", key: str = ""
) -> Result:
    """Ask the person to add guards to a rule, found by id or key. An agent's own fact is proposed again with them."""
    guards = clean_guards(guards, are_new=True)
    refuse_credentials(list(guards))
    fact = _find(agent, address, reference, key, or_proposal=True)
    access.check_may_write(agent, fact.scope)
    if fact.state not in LIVE_STATES or fact.reason == Reason.FORGET:
        raise _not_in_force(fact)
    claim = replace(claim_of(fact), guards=guards, branch="")
    [prepared] = prepare([claim.content], [claim.key])
    with changing(agent) as change:
        change.lock_all()
        fact.refresh_from_db()
        gate = _gatekeeper_of(change, agent, fact)
        if fact.is_human and fact.state == State.ACTIVE:
            return gate.ask(fact, Reason.GUARD, guards=guards)
        return gate.submit(claim, prepared)


def open_stack(agent: Agent, address: ProjectRef) -> ScopeStack:
    """The stack for a write that isn't a fact, such as a source or a batch. It creates the project if need be."""
    with changing(agent) as change:
        return _gatekeeper(change, agent, address).stack


def open_batch(agent: Agent, address: ProjectRef, *, kind: str, label: str) -> Batch:
    """A batch for `ingest`, whose proposals reach the inbox together. `kind` is "seed" or "import"."""
    with changing(agent):
        return Batch.objects.create(scope=open_stack(agent, address).home, kind=kind, label=label[: limits.NAME_CHARS])


def _gatekeeper(
    change: Change,
    agent: Agent,
    address: ProjectRef,
    *,
    explicit: bool = True,
    batch: Batch | None = None,
    stack: ScopeStack | None = None,
) -> Gatekeeper:
    refuse_credentials(agent.name, address.key, address.path, address.side_branch)
    if not address.key or address.is_organisation:  # It must obey the rules of every project that would see it.
        change.lock_all()
    stack = projects.enter(change, address, stack)
    access.check_may_write(agent, stack.home)
    return Gatekeeper(change, stack, access.reach_of(stack), explicit=explicit, batch=batch)


def _gatekeeper_of(change: Change, agent: Agent, fact: Fact) -> Gatekeeper:
    stack = access.stack_from(agent, fact.scope)
    return Gatekeeper(change, stack, stack.scope_ids)


def _screen_ahead(stack: ScopeStack, statements: Sequence[EmbeddedText]) -> list[Screening]:
    """Run the model on each statement and the rules near it, while no lock is held."""
    reach, hidden = access.reach_of(stack), in_force(stack, cached=True).hidden
    return [screen(one, scope_ids=reach, hidden_ids=hidden) for one in statements]


def _is_unchanged(before: ScopeStack, locked: ScopeStack) -> bool:
    return before.home.is_project and snapshot.revision(locked) == snapshot.revision(before)


def _submit(
    gate: Gatekeeper, item: CheckedClaim, contradicts: list[UUID] | None = None, *, is_unchanged: bool = False
) -> Result:
    if item.refusal or not item.prepared:
        return item.refusal or Result(Outcome.REFUSED, Invalid.code)
    return gate.submit(item.claim, item.prepared, contradicts=contradicts, found=item.found if is_unchanged else None)


def _take_out(change: Change, fact: Fact, branch: str, note: str) -> None:
    """On a side branch, only what that branch wrote is archived. It merely stops seeing the rest."""
    if branch and fact.side_branch != branch:
        return change.withdraw(fact, branch, note)
    change.update(fact, Event.Kind.ARCHIVED, note=note, state=State.ARCHIVED)
    if branch and fact.normalised_key:  # Otherwise the value that it had replaced would come back.
        for older in queries.active([fact.scope_id]).filter(
            normalised_key=fact.normalised_key, side_branch="", level=Level.OBSERVED
        ):
            change.withdraw(older, branch)


def _without_erased(report: str, scope_ids: list[int]) -> str:
    """An erased fact is refused as an item, so it mustn't come back as a sentence of the report."""
    lines = {fingerprint(line): line for line in (*passages(report), report)}
    same = Fact.objects.filter(scope__in=scope_ids, fingerprint__in=lines).values_list("fingerprint", flat=True)
    erased = same.exclude(erased_at=None).difference(same.filter(state=State.ACTIVE))
    return Erasure([], [], [lines[mark] for mark in erased]).scrub(report)


def _citing(claim: Claim, citation: Citation) -> Claim:
    return replace(claim, evidence=(citation, *claim.evidence))


def _find(agent: Agent, address: ProjectRef, reference: str, key: str, *, or_proposal: bool = False) -> Fact:
    stack = access.stack_of(agent, address)
    if reference:
        everywhere = list(access.scopes_of(agent).values_list("pk", flat=True))
        return queries.by_id(stack.scope_ids if address.key else everywhere, reference)
    if not (normalised_key := normalise_key(key)):
        raise Invalid(_("Say which fact, by id or by key."))
    holders = in_force(stack).facts.filter(normalised_key=normalised_key)
    fact: Fact | None = holders.select_related("scope").first()
    if not fact and or_proposal:
        fact = (
            Fact.objects.filter(scope_id__in=stack.scope_ids, normalised_key=normalised_key, state=State.PENDING)
            .order_by("created_at")
            .last()
        )
    if not fact:
        raise NotFound(_("No fact in force has this key."))
    return fact


def _not_in_force(fact: Fact) -> Invalid:
    return Invalid(_("This fact is %(state)s, not in force.") % {"state": fact.state}, code="not_in_force")
