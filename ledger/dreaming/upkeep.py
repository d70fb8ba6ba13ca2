"""Tidies each project, and picks the pairs to ask a reader about. Each round is a run that can be undone."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from uuid import UUID

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from ledger.actions import recheck
from ledger.actions.change import changing
from ledger.actors import Agent
from ledger.dreaming import conf, llm, neighbours, readers, subjects
from ledger.dreaming.models import Finding, ModelDay, Run, Source, Statement, Subject
from ledger.dreaming.questions import pairs
from ledger.dreaming.writing import AUTHOR
from ledger.gate import late_clashes
from ledger.models import ActiveDay, Event, Fact, Level, Membership, Reason, Scope, State, Tenure
from ledger.reads import clashes, versions
from ledger.runtime.locks import Job, exclusively

# A bulk import would otherwise keep the worker busy for hours. Its older facts still count as neighbours.
MAX_EXAMINED = 1000
ARCHIVED_A_STEP = 100


def schedule(scopes: Iterable[Scope] | None = None) -> None:
    """Queue a round for these projects, or for every one that is due."""
    rounds = Run.objects.filter(kind=Run.Kind.UPKEEP)
    if scopes is None:
        recent = rounds.filter(scope=OuterRef("pk"), created_at__gt=timezone.now() - conf.UPKEEP_EVERY)
        scopes = Scope.objects.filter(Exists(Fact.objects.filter(scope=OuterRef("pk"))), ~Exists(recent))
    for scope in scopes:
        with changing(Agent(scope.owner, AUTHOR)):
            own = rounds.filter(scope=scope)
            if not own.filter(finished_at=None).exists():
                newest = Tenure.objects.filter(fact__scope=scope, end=None).order_by("-pk").values_list("pk", flat=True)
                position = max(own.aggregate(last=Max("position"))["last"] or 0, newest[MAX_EXAMINED:].first() or 0)
                Run.objects.create(scope=scope, user=scope.owner, kind=Run.Kind.UPKEEP, position=position)


def schedule_for_readers() -> None:
    """Where a reader is on, a change doesn't wait for the daily round."""
    scopes = Scope.objects.all()
    if not llm.in_use():
        members = Membership.objects.filter(user__in=readers.live().values("token__user"))
        scopes = scopes.filter(pk__in=members.values("scope"))
    schedule(subjects.changed_since_last_round(scopes))


def work(seconds: float) -> bool:
    """Carry on with queued rounds for about this long. True if time ran out first."""
    queued = Run.objects.filter(kind=Run.Kind.UPKEEP, finished_at=None).select_related("scope__owner")
    deadline = time.monotonic() + seconds
    for pk, scope_id in queued.order_by("updated_at").values_list("pk", "scope_id"):
        with exclusively(Job.UPKEEP, scope_id) as mine:
            run = queued.filter(pk=pk).first() if mine else None
            if run and not Round(run).advance(deadline):
                return True
    return False


def expire_sources() -> None:
    """Drop raw text that is past its time. Excerpts that facts cite are evidence, and stay."""
    cutoff = timezone.now() - conf.SOURCES_KEPT_FOR
    old = Source.objects.filter(created_at__lt=cutoff, expired_at=None).exclude(state=Source.State.WAITING)
    Finding.objects.filter(source__in=old).exclude(text="").update(text="")
    old.update(turns=[], expired_at=timezone.now())
    fruitless = Run.objects.filter(finished_at__lt=cutoff).exclude(kind__in=(Run.Kind.UPKEEP, Run.Kind.LEARN))
    fruitless.exclude(Exists(Finding.objects.filter(run=OuterRef("pk"), change__isnull=False))).exclude(
        Exists(Statement.objects.filter(Q(added_by=OuterRef("pk")) | Q(removed_by=OuterRef("pk"))))
    ).delete()
    # Of a conversation that taught something, only the findings that undo needs stay, with their sources.
    over = Run.objects.filter(kind=Run.Kind.CAPTURE, finished_at__lt=cutoff)
    Finding.objects.filter(run__in=over, change=None).delete()
    Source.objects.filter(run__in=over, findings=None).delete()
    ModelDay.objects.filter(day__lt=(timezone.now() - conf.MODEL_DAYS_KEPT_FOR).date()).delete()


class Round:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.scope = run.scope
        self.agent = Agent(run.scope.owner, AUTHOR)
        self._open = Run.objects.filter(pk=run.pk, finished_at=None)

    def advance(self, deadline: float) -> bool:
        """True once the round is over."""
        while self._archive(self._stale_guesses(), "expired") or self._archive(self._dormant(), "dormant"):
            if time.monotonic() > deadline:
                return False
        # Each fact is compared with its neighbours once, when it has come into force.
        tenures = (
            Tenure.objects.filter(fact__scope=self.scope, end=None)
            .select_related("fact__scope", "fact__user")
            .order_by("pk")
        )
        while page := list(tenures.filter(pk__gt=self.run.position)[:50]):
            self._ask_about([tenure.fact for tenure in page])
            self.run.position = page[-1].pk
            if not self._open.update(position=self.run.position, updated_at=timezone.now()):
                return True
            if time.monotonic() > deadline:
                return False
        self._ask_about_cards()
        self._ask_about_repeated_cards()
        self._open.update(finished_at=timezone.now(), updated_at=timezone.now())
        # Only the latest round that found nothing is worth listing.
        Run.objects.filter(scope=self.scope, kind=Run.Kind.UPKEEP, findings=None).exclude(pk=self.run.pk).delete()
        return True

    def _stale_guesses(self) -> QuerySet[Fact]:
        cutoff = timezone.now() - conf.GUESSES_KEPT_FOR
        guesses = Fact.objects.filter(scope=self.scope, state=State.PENDING, reason=Reason.GUESS, created_at__lt=cutoff)
        touched = Event.objects.filter(fact=OuterRef("pk"), at__gte=cutoff).exclude(kind=Event.Kind.PROPOSED)
        return guesses.exclude(Exists(touched)).exclude(snoozed_until__gte=cutoff)

    def _dormant(self) -> QuerySet[Fact]:
        """Days on which nobody worked here don't count, so a project left alone for a year loses nothing."""
        days = ActiveDay.objects.filter(scope=self.scope).order_by("-day").values_list("day", flat=True)
        if not (first := days[conf.DORMANT_AFTER_ACTIVE_DAYS - 1 : conf.DORMANT_AFTER_ACTIVE_DAYS].first()):
            return Fact.objects.none()
        since = datetime(first.year, first.month, first.day, tzinfo=UTC)
        observed = Fact.objects.filter(
            scope=self.scope, state=State.ACTIVE, level=Level.OBSERVED, observed_at__lt=since
        )
        came_in = Tenure.objects.filter(fact=OuterRef("pk"), start__gte=since)
        return observed.exclude(usage__last_used_at__gte=since).exclude(Exists(came_in))

    def _archive(self, facts: QuerySet[Fact], reason: str) -> bool:
        with changing(self.agent) as change:
            change.lock_all()
            ids = list(facts.values_list("pk", flat=True)[:ARCHIVED_A_STEP])
            if not ids or not self._open.exists():
                return False
            change_id, archived = recheck.archive(self.agent, ids, why=reason)
            self._record(archived, reason, change_id)
        return bool(archived)

    def _ask_about(self, facts: list[Fact]) -> None:
        found = (_newer_first(fact, other) for fact in facts for other in neighbours.worth_comparing(fact))
        subjects.ask(pairs.subjects(pairs.PAIR, found))

    def _ask_about_cards(self) -> None:
        """The gate asks about the clashes that it sees. Others come from an import, or from a later rule."""
        waiting = Fact.objects.filter(scope=self.scope, state=State.PENDING).select_related("scope")
        cards = {card.pk: card for card in waiting}
        links = list(Fact.challenges.through.objects.filter(from_fact__in=cards).values_list("from_fact", "to_fact"))
        late = late_clashes.find(self.scope.owner, list(cards.values()))
        links += [(pk, rule_id) for pk, rule_ids in late.items() for rule_id in rule_ids]
        latest = versions.latest({rule_id for _, rule_id in links})
        rules = Fact.objects.filter(state=State.ACTIVE).select_related("scope").in_bulk(latest.values())
        found = [(cards[pk], rule) for pk, rule_id in links if (rule := rules.get(latest.get(rule_id)))]
        certainty = clashes.certainty(found)
        suspected = [(card, rule) for card, rule in found if certainty[card.pk, rule.pk] == clashes.Certainty.SUSPECTED]
        subjects.ask(pairs.subjects(pairs.CLASH, suspected))

    def _ask_about_repeated_cards(self) -> None:
        """An agent and Dreaming often word one correction differently. Each card is compared when it is new."""
        earlier = Run.objects.filter(scope=self.scope, kind=Run.Kind.UPKEEP).exclude(pk=self.run.pk)
        cards = Fact.objects.filter(scope=self.scope, state=State.PENDING, batch=None).select_related("scope", "user")
        if since := earlier.aggregate(at=Max("created_at"))["at"]:
            cards = cards.filter(Exists(Event.objects.filter(fact=OuterRef("pk"), at__gte=since)))
        # The answer about a clash folds a card too.
        asked = set(Subject.objects.filter(kind=pairs.CLASH.name, fact__in=cards).values_list("fact", "other"))
        found = (
            _newer_first(card, other)
            for card in cards
            for other in neighbours.may_say_the_same(card)
            if (card.pk, other.pk) not in asked
        )
        subjects.ask(pairs.subjects(pairs.CARDS, found))

    def _record(self, facts: list[Fact], reason: str, change: UUID) -> None:
        outcome = Finding.Outcome.ARCHIVED
        Finding.objects.bulk_create(
            Finding(run=self.run, outcome=outcome, reason=reason, fact=f, change=change) for f in facts
        )


def _newer_first(one: Fact, other: Fact) -> tuple[Fact, Fact]:
    return (one, other) if (one.created_at, one.pk) > (other.created_at, other.pk) else (other, one)
