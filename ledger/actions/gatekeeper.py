"""Takes one agent's claim through the decision table and carries the decision out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.guards import proposals, spec
from flaremo_common.text import strip_markers, visible
from ledger import policy
from ledger.actions import doubts, inbox_cap, restating
from ledger.actions.change import ON_NO_BRANCH, Change
from ledger.actions.existing import ExistingMatches, overtaken_by
from ledger.claims import Citation, Claim, Guard, clean_guards
from ledger.errors import Forbidden
from ledger.gate.orders import Order, is_order_label
from ledger.gate.screening import EmbeddedText, Screening, screen
from ledger.language.identifiers import differ_in_case
from ledger.models import Batch, Event, Fact, Level, Origin, Outcome, Reason, State, Withdrawal
from ledger.reads import clashes, queries
from ledger.reads.in_force import in_force
from ledger.scopes import access
from ledger.scopes.access import ScopeStack
from ledger.vocabulary import DREAMED

_KEPT_IN_A_MERGE = ("user", "agent", "batch_id", "seen_count")
_SEEDED = (Origin.SEEDED, Origin.ON_REQUEST)


@dataclass
class Result:
    outcome: Outcome
    reason: str | None = None
    fact: Fact | None = None
    # In words: why it was refused, or which part of it was not stored.
    message: str = ""
    # The human facts that it clashes with, and those it is close to but was let past.
    rules: list[Fact] = field(default_factory=list)
    near_rules: list[Fact] = field(default_factory=list)
    similar_keys: list[str] = field(default_factory=list)
    # What `actions.undo` takes.
    change: UUID | None = None
    # Its idempotency key was seen before, so nothing was written this time.
    replayed: bool = False


class Gatekeeper:
    """Writes into `stack.home`, which the caller has locked. `reach` is every scope whose rules the write must obey."""

    def __init__(
        self, change: Change, stack: ScopeStack, reach: list[int], *, explicit: bool = True, batch: Batch | None = None
    ) -> None:
        self.change = change
        self.stack = stack
        self.scope = stack.home
        self.branch = stack.branch
        self.reach = reach
        self.explicit = explicit
        self.batch = batch

    def submit(
        self,
        claim: Claim,
        prepared: EmbeddedText,
        *,
        contradicts: list[UUID] | None = None,
        found: Screening | None = None,
        existing: ExistingMatches | None = None,
        earlier: Fact | None = None,
    ) -> Result:
        """`contradicts` adds a model's findings to the gate's own; it can hold a write, never pass one.

        `found` and `existing` are from before the lock, if the ledger hasn't changed since. `earlier` is the same
        statement on a branch that is being merged, whose author it keeps.
        """
        kept = {name: getattr(earlier, name) for name in _KEPT_IN_A_MERGE} if earlier else {"batch": self.batch}
        fact = self.change.draft(self.scope, claim, **kept)
        existing = existing or ExistingMatches(self.stack, self.reach, claim)
        same_text, holders, key_rules, hidden = (
            existing.same_text,
            existing.holders,
            existing.key_rules,
            existing.hidden,
        )
        if self.branch and same_text:  # Saying it again takes back the branch's `forget`.
            self.change.end_withdrawals(Withdrawal.objects.filter(fact__in=same_text, branch=self.branch))
            hidden = in_force(self.stack).hidden
        repeated = self._repeated(fact, same_text, hidden)
        redated = (
            [repeated] if repeated and self.explicit and restating.asks_for_another_last_day(fact, repeated) else []
        )
        if redated:  # Accepting gives just what the card shows, so it shows the rest of the rule too.
            fact.paths, fact.error_text = fact.paths or redated[0].paths, redated[0].error_text or fact.error_text
        elif repeated and repeated.is_human and claim.guards:
            return self._ask_for_guards(repeated, claim)
        if claim.guards or redated:  # The same text with a guard is no duplicate of an observed fact.
            repeated = None
        turned_down = self._turned_down(claim, same_text)
        waiting = self._waiting(fact, same_text)
        holder = self._observed_holder(holders)
        # What an agent chooses to write is its word now, whatever was forgotten before.
        newer = _if_seen_later(holder, fact) or (None if self.explicit else overtaken_by(fact, self.branch))
        found = found or screen(prepared, scope_ids=self.reach, hidden_ids=hidden, under_lock=True)
        if found.partial:  # The worker will look again, with the model.
            prepared = replace(prepared, missed_the_model=True)
        contradicted = list(dict.fromkeys(redated or [*found.contradicts, *self._rules(contradicts, hidden)]))
        if waiting:
            contradicted = clashes.not_dropped(waiting, contradicted)

        situation = policy.Situation(
            repeats_human_fact=bool(repeated and repeated.is_human),
            repeats_observed_fact=bool(repeated and not repeated.is_human),
            turned_down_ago=self.change.now - (turned_down.decided_at or self.change.now) if turned_down else None,
            was_corrected=any(other.state == State.SUPERSEDED for other in same_text),
            explicit=self.explicit,
            key_held_by_human=bool(key_rules),
            contradicts_human_fact=bool(contradicted),
            is_order=prepared.order == Order.CERTAIN or bool(claim.guards) or _has_an_order_as_label(claim),
            seems_an_order=prepared.order == Order.SUSPECTED,
            is_guess=claim.guess,
            waiting_for=Reason(waiting.reason) if waiting and waiting.reason else None,
            key_held_by_observed=bool(holder),
            is_outdated=bool(newer),
        )
        decision = policy.decide(situation)
        result = Result(decision.outcome, decision.reason, fact, change=self.change.id)
        if repeated:
            result.fact = repeated
            # Another branch's documents leave the project's statements as they are.
            is_aside = self.branch and claim.origin in _SEEDED and not self._is_own(repeated)
            if repeated == earlier:  # Merging a branch doesn't count as seeing the fact again.
                self.change.update(repeated, Event.Kind.REBRANCHED, **ON_NO_BRANCH)
            elif not (repeated.is_human or is_aside) and access.may_write(self.change.actor, repeated.scope):
                self.see_again(repeated, fact, claim, **({} if self.branch else ON_NO_BRANCH))
        elif turned_down and decision.outcome == Outcome.REFUSED:
            return _refusal(turned_down)
        elif decision.outcome == Outcome.PROPOSED:
            # Under its key, the rule is the one clash that matters; looking further only adds false ones.
            result.rules = [rule for rule in key_rules if rule.pk not in hidden] or key_rules or contradicted
            # A card finds its key's holder in its own scope by itself, but can't know all that the writer saw.
            elsewhere = [rule for rule in key_rules if rule.pk not in hidden and rule.scope_id != self.scope.pk]
            challenged = elsewhere if key_rules else contradicted
            fact.holds, fact.held_on_branch = policy.holds(situation), self.branch
            result = self.propose(result, fact, claim, challenged, waiting, prepared)
            if result.fact:
                doubts.note(result.fact, prepared.order, [] if key_rules or redated else contradicted)
        elif newer and decision.outcome == Outcome.BACKFILLED:
            self._backfill(fact, claim, newer, prepared)
        else:
            fields = self._take_place(fact, holders, same_text)
            for name, value in fields.items():
                setattr(fact, name, value)
            self.change.insert(fact, Event.Kind.CREATED, prepared)
            self.change.cite(fact, claim.evidence)
            doubts.note(fact, prepared.order)
            result.near_rules = found.near_rules
            if self.explicit and not holder:
                result.similar_keys = existing.similar_keys
        if claim.error_text and result.fact and not restating.is_brought_by(result.fact.error_text, claim.error_text):
            result.message = _(
                "This error text was not stored, and won't bring the fact back. "
                "To keep it, write it with a statement in other words."
            )
        return result

    def release(self, proposal: Fact) -> bool:
        """Put in force, as observed, a proposal that nothing holds any more. False if the ledger has moved on."""
        existing = ExistingMatches(self.stack, self.reach, Claim(proposal.content, proposal.key))
        same_text = [other for other in existing.same_text if other != proposal]
        holder = self._observed_holder(existing.holders)
        if (
            existing.key_rules
            or self._repeated(proposal, same_text, existing.hidden)
            or any(other.state in (State.REJECTED, State.DELETED, State.SUPERSEDED) for other in same_text)
            or _if_seen_later(holder, proposal)
            or overtaken_by(proposal, self.branch)
        ):
            return False
        fields = self._take_place(proposal, existing.holders, same_text)
        self.change.update(proposal, Event.Kind.RELEASED, reason="", snoozed_until=None, **fields)
        return True

    def propose(
        self,
        result: Result,
        fact: Fact,
        claim: Claim,
        challenged: list[Fact],
        waiting: Fact | None,
        prepared: EmbeddedText | None = None,
    ) -> Result:
        """File `fact` in the inbox, or add to the card that is already `waiting` there."""
        if waiting:
            fact.holds = restating.holds_after(waiting, fact)
        if waiting and restating.says_more(fact, waiting):
            # A card never changes under the person who is reading it, so new terms make a new card.
            kept = proposals.not_replaced(waiting.guards, fact.guards)
            fact.guards = list(clean_guards([*fact.guards, *kept][: spec.MAX_GUARDS]))
            fact.key, fact.normalised_key, fact.supersedes = (
                fact.key or waiting.key,
                fact.normalised_key or waiting.normalised_key,
                waiting,
            )
            if not fact.until:
                fact.until, fact.expires_at = waiting.until, waiting.expires_at
            fact.error_text = restating.error_after(waiting.error_text, fact.error_text)
            self.change.retire(waiting, fact)
            challenged, waiting = [*challenged, *waiting.challenges.all()], None
        if waiting:
            self.see_again(waiting, fact, claim, reason=result.reason, holds=fact.holds)
            result.fact = fact = waiting
        elif not fact.supersedes and not inbox_cap.make_room(self.change, fact, result.reason or "", self.batch):
            message = _("%(limit)s proposals already await review in this project. Ask the user to clear the inbox.")
            return Result(Outcome.REFUSED, Reason.INBOX_FULL, message=message % {"limit": limits.PENDING})
        else:
            fact.level, fact.state, fact.reason = Level.INFERRED, State.PENDING, result.reason or ""
            self.change.insert(fact, Event.Kind.PROPOSED, prepared)
            self.change.cite(fact, claim.evidence)
        fact.challenges.add(*challenged)
        return result

    def ask(self, rule: Fact, reason: Reason, *, note: str = "", guards: Sequence[Guard] = ()) -> Result:
        """Ask the person to forget one of their rules, or to add guards to it."""
        guards = [guard for guard in guards if guard not in rule.guards]
        if reason == Reason.GUARD and not guards:
            return Result(Outcome.DUPLICATE, fact=rule)
        requests = list(queries.against(rule).filter(reason=reason, state__in=(State.PENDING, State.REJECTED)))
        for request in requests:
            is_recent = request.decided_at and self.change.now - request.decided_at < policy.REJECTION_HOLDS_FOR
            if is_recent and all(guard in request.guards for guard in guards):
                message = _("The user already chose to keep this rule as it is.") + f" {visible(request.verdict_note)}"
                return Result(Outcome.REFUSED, Reason.REJECTED_BEFORE, message=message.strip())
        claim = Claim(rule.content, evidence=(Citation(excerpt=note),) if note else (), guards=tuple(guards))
        request = self.change.draft(rule.scope, claim)
        waiting = next((request for request in requests if request.state == State.PENDING), None)
        result = Result(Outcome.PROPOSED, reason, request, rules=[rule], change=self.change.id)
        return self.propose(result, request, claim, [rule], waiting)

    def see_again(self, known: Fact, sighting: Fact, claim: Claim, **fields: object) -> None:
        if known.state == State.ACTIVE:  # A card isn't changed, since the person may be reading it.
            fields |= {
                "tags": list(dict.fromkeys([*known.tags, *claim.tags]))[: limits.TAGS],
                "paths": restating.paths_after(known, claim),
                "error_text": restating.error_after(known.error_text, claim.error_text),
            }
            if claim.expiry:
                fields |= {"until": sighting.until, "expires_at": sighting.expires_at}
        self.change.update(
            known,
            Event.Kind.SEEN_AGAIN,
            note="",
            seen_count=known.seen_count + 1,
            observed_at=max(known.observed_at, sighting.observed_at),
            origin=Origin.WRITTEN if self.explicit and known.origin in DREAMED else known.origin,
            **fields,
        )
        self.change.cite(known, claim.evidence)

    def _ask_for_guards(self, rule: Fact, claim: Claim) -> Result:
        if rule.scope.is_organisation and not access.may_write(self.change.actor, rule.scope):
            message = _("This token is limited to projects, so it can't write to their organisation.")
            return Result(Outcome.REFUSED, Forbidden.code, message=message)
        return self.ask(rule, Reason.GUARD, guards=claim.guards)

    def _repeated(self, fact: Fact, same_text: list[Fact], hidden: frozenset[UUID]) -> Fact | None:
        seen = set(self.stack.scope_ids)
        same_text = [other for other in same_text if not differ_in_case(fact.content, other.content)]
        for other in same_text:
            is_shown = other.state == State.ACTIVE and other.scope_id in seen and other.pk not in hidden
            if is_shown and (other.is_human or fact.normalised_key in ("", other.normalised_key)):
                return other
        # An observed fact that a higher level shadows is still the same fact, if it is in this very scope.
        own = (f for f in same_text if f.state == State.ACTIVE and self._may_replace(f))
        return None if fact.normalised_key else next(own, None)

    def _turned_down(self, claim: Claim, same_text: list[Fact]) -> Fact | None:
        gone = [
            f for f in same_text if f.state in (State.REJECTED, State.DELETED) and not restating.mends_guards(claim, f)
        ]
        return max(gone, key=lambda fact: fact.decided_at or fact.created_at, default=None)

    def _waiting(self, fact: Fact, same_text: list[Fact]) -> Fact | None:
        cards = (f for f in same_text if f.scope_id == self.scope.pk and f.state == State.PENDING)
        key = fact.normalised_key
        return next((card for card in cards if not key or card.normalised_key in ("", key)), None)

    def _observed_holder(self, holders: list[Fact]) -> Fact | None:
        return next((holder for holder in holders if self._is_own(holder) and not holder.is_human), None)

    def _rules(self, ids: list[UUID] | None, hidden: frozenset[UUID]) -> list[Fact]:
        if not ids:
            return []
        return [rule for rule in queries.active(self.reach).filter(pk__in=set(ids) - hidden) if rule.is_human]

    def _is_own(self, fact: Fact) -> bool:
        return fact.scope_id == self.scope.pk and fact.side_branch == self.branch

    def _may_replace(self, old: Fact) -> bool:
        return old.scope_id == self.scope.pk and old.side_branch in ("", self.branch) and not old.is_human

    def _take_place(self, fact: Fact, holders: list[Fact], same_text: list[Fact]) -> dict[str, Any]:
        """Retire what the fact replaces, and return the fields that put it in force."""
        holder = self._observed_holder(holders)
        # The same words without a key, or as a guess, are this fact's earlier form.
        earlier = [
            other
            for other in same_text
            if self._may_replace(other)
            and other.normalised_key in ("", fact.normalised_key)
            and (other.state == State.ACTIVE or (other.state == State.PENDING and other.reason == Reason.GUESS))
        ]
        replaced = list(dict.fromkeys([*([holder] if holder else []), *earlier]))
        retired = [old for old in replaced if self._is_own(old) or old.state == State.PENDING]
        for old in replaced:
            if old in retired:
                self.change.retire(old, fact)
            else:
                self.change.withdraw(old, self.branch)
        fields: dict[str, Any] = {"level": Level.OBSERVED, "state": State.ACTIVE}
        fields["supersedes_id"] = retired[0].pk if retired else None
        for old in earlier:
            fields["error_text"] = restating.error_after(old.error_text, fact.error_text)
        if not self.branch:
            return fields
        # A fact that replaces one of the project's stays hidden from other branches until the merge.
        key_is_taken = any(not other.side_branch for other in holders)
        displaces = key_is_taken or retired != replaced or any(old.branch_only for old in retired)
        return fields | {"side_branch": self.branch, "branch_only": displaces or fact.origin in _SEEDED}

    def _backfill(self, fact: Fact, claim: Claim, holder: Fact, prepared: EmbeddedText) -> None:
        # It never was in force, so it gets a place in history but no tenure.
        fact.level, fact.state, fact.superseded_by = Level.OBSERVED, State.SUPERSEDED, holder
        fact.side_branch, fact.branch_only = holder.side_branch, holder.branch_only
        fact.valid_from = fact.valid_to = min(fact.observed_at, holder.valid_from or fact.observed_at)
        self.change.insert(fact, Event.Kind.BACKFILLED, prepared)
        self.change.cite(fact, claim.evidence)


def _if_seen_later(holder: Fact | None, fact: Fact) -> Fact | None:
    return holder if holder and holder.observed_at > fact.observed_at else None


def _has_an_order_as_label(claim: Claim) -> bool:
    """The lens prints keys and paths too, so a sentence can't get in by posing as one."""
    return any(map(is_order_label, filter(None, [claim.key, *claim.paths])))


def _refusal(turned_down: Fact) -> Result:
    message = rejected_before()
    if turned_down.verdict_note:
        message += " " + _("Their reason: %(reason)s") % {"reason": strip_markers(turned_down.verdict_note)}
    return Result(Outcome.REFUSED, Reason.REJECTED_BEFORE, message=message)


def rejected_before() -> str:
    return _("The user rejected or deleted this text before. Don't write it again.")
