"""Daily tidying of each project. It never changes a human fact, and each round is a run that can be undone."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from uuid import UUID

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from flaremo_common import limits
from ledger.actions import recheck
from ledger.actions.change import changing
from ledger.actors import Agent
from ledger.dreaming import conf, flags
from ledger.dreaming.models import Finding, ModelDay, Run, Source, Statement
from ledger.dreaming.worker import MODEL_LOAD_SECONDS
from ledger.dreaming.writing import AUTHOR
from ledger.gate.contradiction import compare
from ledger.gate.repeats import is_repeat
from ledger.models import ActiveDay, Event, Fact, Level, Reason, Scope, State, Tenure
from ledger.reads import exceptions, versions
from ledger.runtime.locks import Job, exclusively
from ledger.scopes import access
from ledger.search.embedding import embedder
from ledger.search.recall import recall

NEIGHBOURS = 4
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


def work(seconds: float) -> bool:
    """Carry on with queued rounds for about this long. True if time ran out first."""
    queued = Run.objects.filter(kind=Run.Kind.UPKEEP, finished_at=None).select_related("scope__owner")
    if queued.exists():
        embedder().wait(MODEL_LOAD_SECONDS)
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
    fruitless = Run.objects.filter(finished_at__lt=cutoff).exclude(kind=Run.Kind.UPKEEP)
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
        self.stack = access.stack_from(self.agent, run.scope)
        self._open = Run.objects.filter(pk=run.pk, finished_at=None)

    def advance(self, deadline: float) -> bool:
        """True once the round is over."""
        while self._archive(self._stale_guesses(), "expired") or self._archive(self._dormant(), "dormant"):
            if time.monotonic() > deadline:
                return False
        # Each fact is compared with its neighbours once, when it has come into force.
        tenures = Tenure.objects.filter(fact__scope=self.scope, end=None).select_related("fact").order_by("pk")
        while page := list(tenures.filter(pk__gt=self.run.position)[:50]):
            for tenure in page:
                self._examine(tenure.fact)
            self.run.position = page[-1].pk
            if not self._open.update(position=self.run.position, updated_at=timezone.now()):
                return True
            if time.monotonic() > deadline:
                return False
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

    def _examine(self, fact: Fact) -> None:
        hits = recall(self.stack, fact.content[: limits.QUERY_CHARS], limit=NEIGHBOURS + 1, episodes=False)
        # Under one key, the ledger has already settled which fact prevails.
        near = [
            hit.fact
            for hit in hits
            if hit.fact
            and hit.fact != fact
            and not (fact.normalised_key and hit.fact.normalised_key == fact.normalised_key)
        ]
        encoder = embedder().gate_encoder()
        repeats = [other for other in near if is_repeat(fact.content, other.content, encoder)]
        if any(self._fold(fact, other) == fact for other in repeats):
            return
        rest = [other for other in near if other not in repeats and not _meant_to_differ(fact, other)]
        relations = compare(fact.content, [other.content for other in rest], encoder) if rest else []
        for other, relation in zip(rest, relations, strict=True):
            if relation.contradicts:
                flags.raise_for(self.agent, self.run, other, fact)

    def _fold(self, one: Fact, other: Fact) -> Fact | None:
        """The fact that was folded away, if any. The one with a key stays, else the older."""
        keep, repeat = sorted([one, other], key=lambda fact: (not fact.normalised_key, fact.created_at))
        with changing(self.agent) as change:
            change.lock_all()
            brought_back = repeat.events.filter(agent="", kind__in=(Event.Kind.UNDONE, Event.Kind.RESTORED)).exists()
            if (
                brought_back
                or not self._open.exists()
                or not (change_id := recheck.fold(self.agent, keep.pk, repeat.pk))
            ):
                return None
            self._record([repeat], "repeat", change_id)
        return repeat

    def _record(self, facts: list[Fact], reason: str, change: UUID) -> None:
        outcome = Finding.Outcome.ARCHIVED
        Finding.objects.bulk_create(
            Finding(run=self.run, outcome=outcome, reason=reason, fact=f, change=change) for f in facts
        )


def _meant_to_differ(one: Fact, other: Fact) -> bool:
    """They are on different branches, or lines of one seed as in a table, or a rule and a project's exception to it."""
    seeded_together = one.batch_id is not None and one.batch_id == other.batch_id and one.agent != ""
    if seeded_together or one.side_branch != other.side_branch:
        return True
    rules = [row.rule_id for rows in exceptions.held_by([one, other]).values() for row in rows]
    return not {one.pk, other.pk}.isdisjoint(versions.latest(rules).values())
