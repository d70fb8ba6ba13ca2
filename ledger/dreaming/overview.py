"""What Dreaming did, as one person may see it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from ledger.actors import Agent, Person
from ledger.dreaming import conf, llm, meter, readers
from ledger.dreaming.extract.local import LocalExtractor
from ledger.dreaming.models import DOCUMENTS, Finding, Flag, Reader, Run, Source
from ledger.models import Membership, Scope, State
from ledger.scopes import access


@dataclass(frozen=True)
class Summary:
    run: Run
    sources: int
    chars: int
    unchanged: int
    waiting: int
    failed: int
    problem: str
    added: int
    proposed: int
    known: int
    skipped: int
    archived: int
    flagged: int
    offered: int
    # What is left of it is for its author's machine to answer.
    awaits_reader: bool = False

    @property
    def awaits_quiet(self) -> bool:
        return bool(self.waiting) and self.run.read_after > timezone.now()

    @property
    def can_undo(self) -> bool:
        return not self.run.undone_at and bool(
            self.added or self.proposed or self.archived or self.offered or self.waiting
        )


@dataclass(frozen=True)
class ModelUsage:
    """Today's figures (UTC), for the whole server. `model` is empty when only the local extractor runs."""

    model: str = ""
    calls: int = 0
    call_cap: int = 0
    tokens: int = 0
    token_cap: int = 0
    failures: int = 0
    paused_until: datetime | None = None
    problem: str = ""
    # The installed agent that serves as the model, if one does.
    program: str = ""


def runs(user: User, scope: Scope | None = None) -> QuerySet[Run]:
    """The person's own runs, and every run in the projects that they adjudicate."""
    own = Q(user=user, scope__in=access.scopes_of(Person(user)).values("pk"))
    found = Run.objects.filter(own | Q(scope__in=access.adjudicated_by(user)))
    return (found.filter(scope=scope) if scope else found).select_related("scope", "user").order_by("-updated_at", "pk")


def summarise(page: Iterable[Run]) -> list[Summary]:
    page = list(page)
    outcomes: dict[object, Counter[str]] = defaultdict(Counter)
    for run_id, outcome, count in (
        Finding.objects.filter(run__in=page).values_list("run", "outcome").annotate(Count("pk"))
    ):
        outcomes[run_id][outcome] = count
    groups = defaultdict(list)
    kinds = Source.objects.filter(run__in=page).values("run", "state", "problem")
    for group in kinds.annotate(count=Count("pk"), size=Sum("chars"), same=Sum("unchanged")).order_by("-state"):
        groups[group["run"]].append(group)
    unfinished = [run for run in page if not run.finished_at]
    left = Source.objects.filter(readers.awaits_reader(), run__in=unfinished, state=Source.State.WAITING)
    for_readers = set(left.values_list("run", flat=True)) if unfinished and not llm.in_use() else set()
    return [_summary(run, groups[run.pk], outcomes[run.pk], run.pk in for_readers) for run in page]


def _summary(run: Run, groups: list, outcomes: Counter[str], awaits_reader: bool) -> Summary:
    return Summary(
        run,
        sources=sum(group["count"] for group in groups),
        chars=sum(group["size"] for group in groups),
        unchanged=sum(group["same"] for group in groups),
        waiting=sum(group["count"] for group in groups if group["state"] == Source.State.WAITING),
        failed=sum(group["count"] for group in groups if group["state"] == Source.State.FAILED),
        problem=next((group["problem"] for group in groups if group["problem"]), ""),
        awaits_reader=awaits_reader,
        **{outcome: outcomes[outcome] for outcome in Finding.Outcome.values},
    )


def sources(run: Run) -> QuerySet[Source]:
    return run.sources.defer("turns")


def findings(user: User, run: Run) -> QuerySet[Finding]:
    """What a teammate said that became no fact is theirs alone to see, as are their global facts."""
    rows = run.findings.select_related("fact__scope", "source").defer("source__turns")
    visible = Q(fact__scope__in=access.scopes_of(Person(user)).values("pk"))
    return rows.filter(visible | Q(fact=None) if run.user_id == user.pk else visible)


def flags(user: User, scope: Scope | None = None) -> QuerySet[Flag]:
    mine = access.scopes_of(Person(user)).values("pk")
    found = Flag.objects.filter(
        run__in=runs(user, scope).filter(scope__in=access.adjudicated_by(user)).values("pk"),
        dismissed_at=None,
        first__state=State.ACTIVE,
        second__state=State.ACTIVE,
        first__scope__in=mine,
        second__scope__in=mine,
    )
    return found.select_related("first__scope", "first__user", "second__scope", "second__user").order_by("-pk")


def model_usage() -> ModelUsage:
    if not (model := llm.in_use()):
        return ModelUsage()
    day = meter.today()
    return ModelUsage(
        model.name,
        day.calls,
        model.daily_calls,
        day.tokens,
        model.daily_tokens,
        day.failures,
        day.paused_until if day.paused_until and day.paused_until > timezone.now() else None,
        meter.obstacle(model, day),
        model.program if isinstance(model, conf.Program) else "",
    )


@dataclass(frozen=True)
class ProgramChoice:
    """What an admin is asked: which agents could be turned on, and whose conversations they would read."""

    programs: list[str]
    usernames: list[str]


def program_choice(user: User) -> ProgramChoice | None:
    """None unless the choice is this person's to make."""
    if not user.is_superuser or conf.is_model_set():
        return None
    accounts = User.objects.filter(is_active=True).order_by("username")
    return ProgramChoice(llm.on_offer(), list(accounts.values_list("username", flat=True)))


@dataclass(frozen=True)
class Backlog:
    """Of one person's conversations, notes and checkpoints."""

    sources: int
    # Of those whose text is still kept.
    read_without_model: int


def backlog(agent: Agent) -> Backlog:
    own = Source.objects.filter(run__user=agent.user, run__scope__in=access.scopes_of(agent).values("pk"), chars__gt=0)
    counts = own.exclude(kind__in=DOCUMENTS).aggregate(
        sources=Count("run", distinct=True, filter=Q(state=Source.State.WAITING)),
        read_without_model=Count("run", distinct=True, filter=Q(extractor=LocalExtractor.name, expired_at=None)),
    )
    return Backlog(**counts)


def own_readers(user: User) -> QuerySet[Reader]:
    """The person's machines, each with today's (UTC) `calls`, those of them `approved` in `learn`, and `tokens`."""
    today = Q(questions__created_at__gte=timezone.now().replace(hour=0, minute=0, second=0, microsecond=0))
    spent = {
        "calls": Count("questions", filter=today),
        "approved": Count("questions", filter=today & Q(questions__source__run__kind=Run.Kind.LEARN)),
        "tokens": Sum("questions__tokens", filter=today, default=0),
    }
    return readers.live().filter(token__user=user).select_related("token").annotate(**spent).order_by("token__name")


def teammates_reading(user: User, scope: Scope | None = None) -> list[tuple[str, bool]]:
    """The other people in the person's projects, and whether each has a reader."""
    shared = access.scopes_of(Person(user)).filter(**({"pk": scope.pk} if scope else {}))
    members = Membership.objects.filter(scope__in=shared.values("pk")).exclude(user=user).values("user")
    has_reader = Exists(readers.live().filter(token__user=OuterRef("pk")))
    people = User.objects.filter(pk__in=members, is_active=True).annotate(has_reader=has_reader)
    return list(people.order_by("username").values_list("username", "has_reader"))
