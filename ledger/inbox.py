"""A proposal beside the rules it would displace, as one person may see them."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from flaremo_common.text import bare_key
from ledger import policy
from ledger.actors import Person
from ledger.claims import Claim, Guard, claim_of, distinct
from ledger.gate import late_clashes
from ledger.models import Fact, Level, Membership, Reason, Scope, State
from ledger.reads import clashes, queries, suspensions, versions
from ledger.reads.clashes import Certainty
from ledger.reads.in_force import in_force
from ledger.runtime import sql
from ledger.scopes import access
from ledger.vocabulary import ADJUDICATORS, HUMAN_LEVELS, RANK, REQUESTS

_COUNT = """
    SELECT count(*) FROM ledger_fact f JOIN ledger_membership m USING (scope_id)
    WHERE scope_id = ANY(%s::bigint[]) AND f.state = 'pending' AND m.user_id = %s AND m.role = ANY(%s::text[])
        AND (f.snoozed_until > %s) IS NOT TRUE AND NOT EXISTS (
            SELECT FROM ledger_fact_challenges c JOIN ledger_fact rule ON rule.id = c.to_fact_id
                JOIN ledger_scope s ON s.organisation_id = rule.scope_id AND s.id = f.scope_id
                LEFT JOIN ledger_membership above ON above.scope_id = rule.scope_id AND above.user_id = m.user_id
            WHERE c.from_fact_id = f.id AND coalesce(above.role, 'member') = 'member'
        )
"""


@dataclass
class Card:
    proposal: Fact
    # The facts that it replaces, the highest level first.
    retires: list[Fact] = field(default_factory=list)
    # Those of them that only seem to clash with it. They go only if the person chooses so.
    suspects: list[Fact] = field(default_factory=list)
    # A reader has confirmed a clash.
    is_confirmed: bool = False
    # Suspended rules that wait for one of `retires` to end, by its id. A lasting replacement ends them too.
    waiting: dict[UUID, list[Fact]] = field(default_factory=dict)
    # Clashing rules that stay in force whatever the verdict: another project's, or one this person can't adjudicate.
    stays: list[Fact] = field(default_factory=list)
    # Clashes with a teammate's global rules, which are private.
    private_clashes: int = 0
    # The levels of those among them that hold its key. In this project it outranks one at its own level or below.
    private_key_levels: list[str] = field(default_factory=list)
    # A teammate's agent wrote it, so it can't take the place of this person's global rule: accept is project-only.
    from_teammate: bool = False
    # It challenges a rule of its project's organisation, in which this person can't adjudicate.
    awaits_organisation: bool = False
    # This person may accept it for its project's whole organisation.
    may_lift: bool = False

    @property
    def claim(self) -> Claim:
        """The rule as it will be, unless the person edits it or keeps the guards of a rule that it replaces."""
        proposal = self.proposal
        is_for_rule = proposal.reason == Reason.GUARD and bool(self.retires)
        worded = self.retires[0] if is_for_rule else proposal
        same = (rule for rule in (*self.retires, *self._ended) if rule.fingerprint == worded.fingerprint)
        guards = distinct(guard for holder in (proposal, *same) for guard in holder.guards)
        return replace(claim_of(worded), guards=tuple(guards))

    @property
    def is_rewording(self) -> bool:
        """It is a new line of a document from which the rule on the card was removed."""
        return policy.REWORDING in self.proposal.holds

    @property
    def displaced(self) -> list[Fact]:
        """`retires`, less the global rules that a teammate's or an organisation's rule can only set aside."""
        spared = self.global_rules if self.from_teammate or self.organisation_rules else []
        return [rule for rule in self.retires if rule not in spared]

    @property
    def suspends(self) -> list[Fact]:
        """Those that come back after its last day."""
        return [rule for rule in self._in_other_words if suspensions.outlasts(rule, self.proposal.expires_at)]

    @property
    def ends_for_good(self) -> list[Fact]:
        """Suspended rules that would no longer come back. One in the proposal's own words comes back as that."""
        return [rule for rule in self._ended if rule.fingerprint != self.proposal.fingerprint]

    @property
    def _ended(self) -> list[Fact]:
        if self.proposal.reason in REQUESTS:
            return []
        waiting = (rule for old in self.displaced if old not in self.suspends for rule in self.waiting.get(old.pk, ()))
        return [rule for rule in waiting if not suspensions.outlasts(rule, self.proposal.expires_at)]

    @property
    def brings_back(self) -> list[Fact]:
        """Suspended rules that come back at once, because it asks to forget their replacement."""
        forgotten = self.retires if self.proposal.reason == Reason.FORGET else []
        return [rule for old in forgotten for rule in self.waiting.get(old.pk, ()) if rule.suspended_by_id == old.pk]

    @property
    def guards_at_stake(self) -> list[Guard]:
        """Guards that were written for other words. The person chooses whether they stay."""
        own, suspended = self.claim.guards, self.suspends
        rules = [rule for rule in (*self._in_other_words, *self.ends_for_good) if rule not in suspended]
        guards = (guard for rule in rules for guard in rule.guards)
        return [guard for guard in distinct(guards) if guard not in own]

    @property
    def _in_other_words(self) -> list[Fact]:
        if self.proposal.reason in REQUESTS:
            return []
        return [rule for rule in self.displaced if rule.fingerprint != self.proposal.fingerprint]

    @property
    def global_rules(self) -> list[Fact]:
        """Those that "this project only" leaves in force everywhere else."""
        if not self.proposal.scope.is_project or self.proposal.reason in REQUESTS:
            return []
        return [rule for rule in self.retires if rule.scope.is_global and rule.is_human]

    @property
    def organisation_rules(self) -> list[Fact]:
        """Accepting changes these for the whole organisation, unless the project is granted an exception."""
        if not self.proposal.scope.is_project or self.proposal.reason in REQUESTS:
            return []
        return [rule for rule in self.retires if rule.scope.is_organisation and rule.is_human]

    @property
    def rule_was_reworded(self) -> bool:
        """A request was made about other words than the rule has now."""
        proposal = self.proposal
        return proposal.reason in REQUESTS and any(rule.fingerprint != proposal.fingerprint for rule in self.retires)

    @property
    def keeps_lock(self) -> bool:
        return self.proposal.was_locked or any(rule.level == Level.LOCKED for rule in self.retires)

    @property
    def outranks_private_rule(self) -> bool:
        return bool(self.private_key_levels) and (self.keeps_lock or Level.CONFIRMED in self.private_key_levels)

    @property
    def key_is_held(self) -> bool:
        """Then keeping both needs another key."""
        return any(has_key_of(rule, self.proposal) for rule in self.retires)

    @property
    def challenges_human(self) -> bool:
        return bool(self.private_clashes) or any(rule.is_human for rule in [*self.retires, *self.stays])

    @property
    def seen(self) -> str:
        """A digest of the card's rules and its `terms`. A verdict sends it back, so that a stale card is refused."""
        rules = [*self.retires, *(rule for waiting in self.waiting.values() for rule in waiting)]
        state = sorted(f"{rule.pk}:{rule.level}:{rule in self.suspects}" for rule in rules)
        return f"{_digest(state)}.{terms(self.proposal)}"

    def sparing(self, kept: Iterable[Fact]) -> "Card":
        """The card as if it did not clash with these."""
        spared = set(kept)
        retires, suspects = ([rule for rule in rules if rule not in spared] for rules in (self.retires, self.suspects))
        return replace(self, retires=retires, suspects=suspects)


def terms(proposal: Fact) -> str:
    """A digest of all that can change about a proposal while a person is reading it."""
    return _digest([proposal.key, proposal.paths, proposal.tags, str(proposal.until), proposal.guards])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def pending(user: User, *, snoozed: bool = False) -> QuerySet[Fact]:
    """Proposals that await this person, or with `snoozed` those put off until later."""
    decided = access.adjudicated_by(user)
    # What challenges an organisation's rule is for the organisation's maintainers, and not the project's.
    above = Fact.challenges.through.objects.filter(
        from_fact=OuterRef("pk"), to_fact__scope=OuterRef("scope__organisation")
    ).exclude(to_fact__scope__in=decided)
    facts = Fact.objects.filter(~Exists(above), scope__in=decided, state=State.PENDING)
    later = Q(snoozed_until__gt=timezone.now())
    return facts.filter(later) if snoozed else facts.exclude(later)


def count_in(stack: access.ScopeStack) -> int:
    """How many of `pending` are in this stack. Every lens asks, and the ORM would add a sixth to its time."""
    arguments = [sql.array(stack.scope_ids), stack.user.pk, sql.array(ADJUDICATORS), timezone.now()]
    return sql.rows(_COUNT, arguments)[0][0]


def has_key_of(rule: Fact, proposal: Fact) -> bool:
    return bool(proposal.key) and bare_key(rule.key) == bare_key(proposal.key)


def cards(user: User, proposals: Iterable[Fact], late: late_clashes.Clashes | None = None) -> list[Card]:
    """One card per proposal (fetched with its `scope`), against the rules as they now stand.

    Under a lock, pass the `late` clashes that were found before it was taken.
    """
    proposals = list(proposals)
    late = late_clashes.find(user, proposals) if late is None else late
    roles = dict(Membership.objects.filter(user=user).values_list("scope_id", "role"))
    active = Fact.objects.filter(state=State.ACTIVE).select_related("scope", "user", "decided_by")
    holders: defaultdict[str, list[Fact]] = defaultdict(list)
    challenged: defaultdict[UUID, list[Fact]] = defaultdict(list)
    for fact in active.filter(
        scope_id__in=roles, side_branch="", normalised_key__in={p.normalised_key for p in proposals if p.normalised_key}
    ):
        holders[fact.normalised_key].append(fact)
    namesakes = queries.rules_under(roles, [proposal.key for proposal in proposals])
    stacks = cache(lambda: access.stacks_from(Person(user), {proposal.scope for proposal in proposals}))
    hidden_in = cache(lambda scope: in_force(stacks()[scope], cached=True).hidden)
    key_holders = {
        p.pk: _key_rivals(p, _key_holders(p, holders[p.normalised_key], namesakes), hidden_in) for p in proposals
    }
    links = list(Fact.challenges.through.objects.filter(from_fact__in=proposals).values_list("from_fact", "to_fact"))
    # As at the gate: under its key, the rule is the one clash that matters, and looking further only adds false ones.
    unkeyed = (p for p in proposals if not any(rule.is_human for rule in key_holders[p.pk]))
    links += [(proposal.pk, rule_id) for proposal in unkeyed for rule_id in late.get(proposal.pk, ())]
    latest = versions.latest({rule_id for _, rule_id in links})
    rules = active.in_bulk(latest.values())
    for proposal_id, rule_id in links:
        if (rule := rules.get(latest.get(rule_id))) and rule.pk != proposal_id:
            challenged[proposal_id].append(rule)
    twins = list(active.filter(level__in=HUMAN_LEVELS, scope_id__in=roles, fingerprint__in=_wordings(proposals)))
    at_stake = {p: _at_stake(p, [*key_holders[p.pk], *challenged[p.pk]], twins) for p in proposals}
    sureness = clashes.certainty((p, rule) for p, rules in at_stake.items() for rule in rules)
    waiting = suspensions.behind([rule for rules in at_stake.values() for rule in rules])
    return [_card(user, roles, p, {rule: sureness[p.pk, rule.pk] for rule in at_stake[p]}, waiting) for p in proposals]


def _wordings(proposals: list[Fact]) -> set[str]:
    return {proposal.fingerprint for proposal in proposals if proposal.reason not in REQUESTS}


def _at_stake(proposal: Fact, clashing: list[Fact], twins: list[Fact]) -> list[Fact]:
    if proposal.reason == Reason.FORGET:  # It asks to forget these words, and not what has taken their place.
        return [rule for rule in clashing if rule.fingerprint == proposal.fingerprint]
    if proposal.reason == Reason.GUARD:
        return clashing
    same = (rule for rule in twins if (rule.scope_id, rule.fingerprint) == (proposal.scope_id, proposal.fingerprint))
    return [*clashing, *(rule for rule in same if not (rule.key and proposal.key))]


def _key_holders(proposal: Fact, exact: list[Fact], namesakes: list[Fact]) -> list[Fact]:
    """Keys that differ only in punctuation are two keys where a person has set a rule under each."""
    has_own_rule = {fact.scope_id for fact in exact if fact.is_human}
    return exact + [rule for rule in namesakes if has_key_of(rule, proposal) and rule.scope_id not in has_own_rule]


def _card(
    user: User, roles: dict[int, str], proposal: Fact, sureness: dict[Fact, Certainty], waiting: dict[UUID, list[Fact]]
) -> Card:
    card = Card(proposal, from_teammate=proposal.user_id != user.pk)
    if card.is_rewording:  # A reader that finds no conflict hasn't said that the old line should stay.
        sureness = {rule: Certainty.SUSPECTED if one == Certainty.DROPPED else one for rule, one in sureness.items()}
    rules = [rule for rule, certainty in sureness.items() if certainty != Certainty.DROPPED]
    rules.sort(key=lambda rule: (not has_key_of(rule, proposal), -RANK[rule.level], rule.created_at))
    # A new global rule takes the old one's place; projects that chose differently keep their choice.
    replaces_global = proposal.scope.is_global and any(rule.scope.is_global and rule.is_human for rule in rules)
    organisation_id = proposal.scope.organisation_id
    if organisation_id and roles.get(organisation_id) not in ADJUDICATORS:
        card.awaits_organisation = any(rule.scope_id == organisation_id for rule in rules)
    elif organisation_id:
        card.may_lift = proposal.reason not in REQUESTS
    for rule in rules:
        if rule.scope_id not in roles:
            card.private_clashes += 1
            card.private_key_levels += (
                [rule.level] if rule.normalised_key and rule.normalised_key == proposal.normalised_key else []
            )
        elif roles[rule.scope_id] not in ADJUDICATORS or _stays(rule, proposal, replaces_global):
            card.stays.append(rule)
        else:
            card.retires.append(rule)
    card.suspects = [rule for rule in card.retires if sureness[rule] == Certainty.SUSPECTED]
    card.is_confirmed = Certainty.CONFIRMED in sureness.values()
    card.waiting = {
        rule.pk: [one for one in waiting[rule.pk] if one.scope_id in roles]
        for rule in card.retires
        if rule.pk in waiting
    }
    return card


def _stays(rule: Fact, proposal: Fact, replaces_global: bool) -> bool:
    """An organisation's proposal retires only its own rules, and a private proposal none of an organisation's."""
    if rule.scope_id == proposal.scope_id or proposal.scope.is_project:
        return False
    return proposal.scope.is_organisation or rule.scope.is_organisation or replaces_global


def _key_rivals(proposal: Fact, holders: list[Fact], hidden_in: Callable[[Scope], frozenset[UUID]]) -> list[Fact]:
    own = [fact for fact in holders if fact.scope_id == proposal.scope_id]
    others = [fact for fact in holders if fact.is_human and fact not in own]
    others = [fact for fact in others if access.are_seen_together(fact.scope, proposal.scope)]
    if not proposal.scope.is_project:
        return own + others
    # A wider rule that is already overridden in the project is not affected.
    return own + [fact for fact in others if fact.pk not in hidden_in(proposal.scope)]
