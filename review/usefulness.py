"""What memory did for a project, and where it fell short."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice

from django.contrib.auth.models import User
from django.core.cache import cache
from django.db.models import Count, DateField, Exists, OuterRef, Q
from django.db.models.functions import Length, TruncWeek
from django.utils import timezone

from ledger.actors import Person
from ledger.models import LIVE_STATES, ActiveDay, Fact, Firing, LensRecord, Level, Miss, State
from ledger.reads import versions
from ledger.scopes import access
from ledger.search.recall import recall
from review.requests import Place

WEEKS = 12
# In a chart's units: a week has a bar of each kind.
WEEK_WIDTH, HEIGHT, _SHORTEST_BAR = 10, 100, 4
LISTED = 8
_SEARCHED_AGAIN = 3 * LISTED
# A fact is called unused once it has had this long, and this many lenses, to be of use.
_TRIAL, _TRIAL_LENSES = timedelta(days=7), 10


@dataclass(frozen=True)
class Bar:
    count: int
    x: int
    height: int

    @property
    def y(self) -> int:
        return HEIGHT - self.height


@dataclass(frozen=True)
class Week:
    monday: date
    stops: Bar
    pitfalls: Bar


@dataclass(frozen=True)
class Chart:
    weeks: list[Week]
    stops: int
    pitfalls: int
    width: int = WEEKS * WEEK_WIDTH


@dataclass(frozen=True)
class Gaps:
    searches: list[Miss]
    # Each with the latest version of its `fact`, or none if that has left force.
    corrections: list[Miss]
    # Corrections that are close to a fact and don't repeat it, so that the fact may be wrong.
    objections: list[Miss]
    unused: list[Fact]

    def __bool__(self) -> bool:
        return bool(self.searches or self.corrections or self.objections or self.unused)


def chart(place: Place) -> Chart:
    mondays = [_monday_of(timezone.localdate()) - timedelta(weeks=back) for back in reversed(range(WEEKS))]
    since = timezone.make_aware(datetime.combine(mondays[0], time.min))
    scopes = [place.id, *place.scope.projects.values_list("pk", flat=True)]
    fired = Firing.objects.filter(scope__in=scopes, at__gte=since, action="deny")
    # A call that broke several rules has a firing for each.
    same_call = fired.filter(at=OuterRef("at"), call=OuterRef("call"), rule__lt=OuterRef("rule"))
    fired = fired.exclude(Exists(same_call))
    stops = Counter(dict(fired.values_list(TruncWeek("at", output_field=DateField())).annotate(Count("pk"))))
    pitfalls: Counter[date] = Counter()
    for day in ActiveDay.objects.filter(scope__in=scopes, day__gte=mondays[0], pitfalls__gt=0):
        pitfalls[min(_monday_of(day.day), mondays[-1])] += day.pitfalls  # A UTC day may be the reader's tomorrow.
    most = max([*stops.values(), *pitfalls.values()], default=0)

    def bar(count: int, x: int) -> Bar:
        return Bar(count, x, max((HEIGHT - _SHORTEST_BAR) * count // most, _SHORTEST_BAR) if count else 0)

    weeks = [
        Week(monday, bar(stops[monday], n * WEEK_WIDTH + 1), bar(pitfalls[monday], n * WEEK_WIDTH + 5))
        for n, monday in enumerate(mondays)
    ]
    return Chart(weeks, stops.total(), pitfalls.total())


def gaps(user: User, place: Place, reach: list[int]) -> Gaps:
    """Searches and corrections are from a person's own conversations, so nobody else is shown them."""
    misses = Miss.objects.filter(scope=place.scope, user=user).order_by("-times", "-last_at")
    searches = _unanswered(list(misses.filter(kind=Miss.Kind.SEARCH)[:_SEARCHED_AGAIN]), user, place)
    repeated = Q(times__gt=1) | Q(fact__isnull=False)
    corrections = _unmended(list(misses.filter(repeated, kind=Miss.Kind.CORRECTION)), reach)
    objections = [miss for miss in corrections if miss.fact and not miss.repeats_fact]
    repeats = [miss for miss in corrections if miss not in objections and (miss.times > 1 or miss.repeats_fact)]
    return Gaps(searches, repeats[:LISTED], objections[:LISTED], _unused(user, place))


def _unanswered(searches: list[Miss], user: User, place: Place) -> list[Miss]:
    """Each is searched for again, once for each state of the ledger."""
    if not searches:
        return []
    stack = access.stack_from(Person(user), place.scope)
    revision = max(scope.revision for scope in stack.scopes)

    def finds_nothing(miss: Miss) -> bool:
        key = f"miss-{place.id}-{miss.pk}-{revision}"
        return bool(cache.get_or_set(key, lambda: all(hit.weak for hit in recall(stack, miss.text))))

    return list(islice(filter(finds_nothing, searches), LISTED))


def _unmended(corrections: list[Miss], reach: list[int]) -> list[Miss]:
    """Any verdict on a correction's fact takes it off the list, until it is repeated once more."""
    latest = versions.latest({miss.fact_id for miss in corrections if miss.fact_id})
    facts = Fact.objects.filter(scope_id__in=reach).in_bulk(latest.values())
    unmended = []
    for miss in corrections:
        fact = facts.get(latest.get(miss.fact_id)) if miss.fact_id else None
        if not (fact and fact.decided_at and fact.decided_at > miss.last_at):
            miss.fact = fact if fact and fact.state in LIVE_STATES else None
            unmended.append(miss)
    return unmended


def _unused(user: User, place: Place) -> list[Fact]:
    """The longest first. A locked or guarded rule has its place by a person's choice."""
    served = LensRecord.objects.filter(scope=place.scope, user=user).order_by("-first_at")
    in_lens = {pk for ids in served.values_list("fact_ids", flat=True)[:_TRIAL_LENSES] for pk in ids}
    facts = Fact.objects.filter(pk__in=in_lens, scope=place.scope, state=State.ACTIVE, guards=[], paths=[])
    facts = facts.filter(created_at__lt=timezone.now() - _TRIAL, seen_count=1).exclude(level=Level.LOCKED)
    facts = facts.filter(usage__recalls=0, usage__lenses__gte=_TRIAL_LENSES, usage__kept=False)
    return list(facts.select_related("usage").order_by(Length("content").desc(), "pk")[:LISTED])


def _monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())
