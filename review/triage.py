"""The inbox as a person works through it: clashes first, rivals side by side, and a batch as one card."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Exists, Min, OuterRef, QuerySet, Subquery

from flaremo_common import limits
from ledger import inbox
from ledger.actions import inbox_cap, shell_changes
from ledger.actors import Person
from ledger.claims import Guard
from ledger.models import REQUESTS, Batch, Event, Fact, Reason, State, Tally
from ledger.reads import queries
from ledger.vocabulary import ABOUT_A_RULE
from review import guards
from review.requests import Place

CARDS_ON_A_PAGE = 30
# Each line is up to three fields of a form, and Django takes a thousand.
BATCH_PREVIEW = 300
VERDICTS = (Event.Kind.ACCEPTED, Event.Kind.REJECTED)
_URGENCY: dict[str, int] = {**dict.fromkeys(ABOUT_A_RULE, 0), Reason.GUESS: 2}


class Stub(NamedTuple):
    """The columns of a proposal by which the inbox is grouped and sorted."""

    id: UUID
    scope_id: int
    normalised_key: str
    batch_id: UUID | None
    reason: str


@dataclass
class InboxRow:
    card: inbox.Card
    # Every agent that sent it, the first one first.
    senders: list[str]

    @property
    def offered(self) -> list[Guard]:
        card = self.card
        return [] if card.claim.guards or card.guards_at_stake else guards.suggested(card.proposal)

    @property
    def inherits_tags(self) -> bool:
        card = self.card
        replaced = [] if card.proposal.reason in REQUESTS else set(card.displaced) - set(card.suspends)
        return any(tag not in card.proposal.tags for rule in replaced if rule.is_human for tag in rule.tags)


@dataclass
class Group:
    """One proposal, several that want the same key, or a batch with a preview of its proposals."""

    size: int
    entries: list[InboxRow] = field(default_factory=list)
    batch: Batch | None = None
    preview: list[Fact] = field(default_factory=list)
    # The batch's facts that needed no verdict, or have had theirs.
    in_force: list[Fact] = field(default_factory=list)

    @property
    def lines(self) -> list[Fact]:
        """Those that need the verdict first, so that they show without scrolling."""
        return [*self.preview, *sorted(self.in_force, key=lambda fact: fact.position)]

    @cached_property
    def offers(self) -> dict[UUID, list[Guard]]:
        return {fact.pk: offered for fact in self.preview if (offered := guards.suggested(fact))}

    @property
    def unshown(self) -> int:
        return self.size - len(self.entries) - len(self.preview)


def waiting_count(user: User) -> int:
    # The tallies can't tell what is snoozed. The inbox's cap keeps this count short.
    return inbox.pending(user).count() + shell_changes.count(Person(user))


def full_inboxes(places: Iterable[Place]) -> list[Place]:
    by_id = {place.id: place for place in places}
    crowded = Tally.objects.filter(scope_id__in=by_id, state=State.PENDING, count__gte=limits.PENDING)
    return [by_id[pk] for pk in crowded.values_list("scope_id", flat=True) if inbox_cap.cards_in(pk) >= limits.PENDING]


def arrange(proposals: QuerySet[Fact], *, fold_batches: bool) -> list[list[Stub]]:
    """All proposals in groups, the most urgent first, then single cards before batches, then the oldest."""
    # A batch shares one time, so its audit events give the order of its document.
    first_event = Subquery(Event.objects.filter(fact=OuterRef("pk")).values("fact").annotate(n=Min("pk")).values("n"))
    stubs = [Stub(*row) for row in proposals.order_by("created_at", first_event, "id").values_list(*Stub._fields)]
    groups: dict[object, list[Stub]] = defaultdict(list)
    for stub in sorted(stubs, key=lambda stub: (_URGENCY.get(stub.reason, 1), bool(stub.batch_id))):
        # A clash needs its own look, so it is never folded away in its batch.
        if not fold_batches or _URGENCY.get(stub.reason) == 0:
            stub = stub._replace(batch_id=None)
        groups[stub.batch_id or (stub.scope_id, stub.normalised_key or stub.id)].append(stub)
    return list(groups.values())


def folded(proposals: QuerySet[Fact], batch_id: UUID) -> list[UUID]:
    """The proposals that a batch's card stands for."""
    groups = arrange(proposals.filter(batch_id=batch_id), fold_batches=True)
    return [stub.id for group in groups for stub in group if stub.batch_id]


def draw(user: User, groups: Iterable[list[Stub]]) -> list[Group]:
    """Fetch what these groups show, in the same number of queries however many there are."""
    shown = [(stubs, stubs[: BATCH_PREVIEW if _is_batch(stubs) else CARDS_ON_A_PAGE]) for stubs in groups]
    ids = [stub.id for _, stubs in shown for stub in stubs]
    facts = queries.detailed(Fact.objects.select_related("batch")).in_bulk(ids)
    carded = [facts[stub.id] for whole, stubs in shown if not _is_batch(whole) for stub in stubs if stub.id in facts]
    guards.load_offers(facts.values())
    senders = _senders(carded)
    entries = {card.proposal.pk: InboxRow(card, senders[card.proposal.pk]) for card in inbox.cards(user, carded)}
    batch_ids = [whole[0].batch_id for whole, _ in shown if _is_batch(whole)]
    in_force = list(queries.detailed(Fact.objects.filter(batch__in=batch_ids, state=State.ACTIVE))[:BATCH_PREVIEW])
    drawn = []
    for whole, stubs in shown:
        if not (members := [facts[stub.id] for stub in stubs if stub.id in facts]):
            continue
        if _is_batch(whole):
            live = [fact for fact in in_force if fact.batch_id == members[0].batch_id]
            drawn.append(Group(len(whole), batch=members[0].batch, preview=members, in_force=live))
        else:
            drawn.append(Group(len(whole), [entries[fact.pk] for fact in members]))
    return drawn


def verdicts(scope_ids: list[int], *, before: int | None, limit: int) -> list[Event]:
    """The latest verdicts, each with its fact and the person who made it."""
    events = Event.objects.filter(scope_id__in=scope_ids, fact__scope_id__in=scope_ids, kind__in=VERDICTS)
    if before:
        events = events.filter(pk__lt=before)
    others = Event.objects.filter(change=OuterRef("change"), kind__in=VERDICTS).exclude(pk=OuterRef("pk"))
    latest = events.annotate(is_joint=Exists(others)).select_related("fact__superseded_by", "user").order_by("-pk")
    return list(latest[:limit])


def _is_batch(stubs: list[Stub]) -> bool:
    return stubs[0].batch_id is not None and len(stubs) > 1


def _senders(proposals: list[Fact]) -> dict[UUID, list[str]]:
    senders = {proposal.pk: [proposal.agent] if proposal.agent else [] for proposal in proposals}
    repeats = Event.objects.filter(fact__in=proposals, kind=Event.Kind.SEEN_AGAIN).exclude(agent="")
    for fact_id, agent in repeats.values_list("fact_id", "agent").order_by("agent").distinct():
        if agent not in senders[fact_id]:
            senders[fact_id].append(agent)
    return senders
