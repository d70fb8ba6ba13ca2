"""The table of a project's or an organisation's rules, each with its stops, last use and missing files."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, Exists, Max, OuterRef, Q
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy

from flaremo_common import file_facts
from ledger.models import HUMAN_LEVELS, Evidence, Fact, Firing, GoneFiles, Scope, Usage
from ledger.reads import queries, versions

DEFAULT_ORDER = "-stops"


@dataclass
class Row:
    """The figures cover all the rule's versions."""

    rule: Fact
    # None if it names no file, or is a global rule.
    has_its_files: bool | None
    # For an organisation's rule, the names of the projects that have lost its files.
    gone_from: list[str]
    stops: int = 0
    wrong_stops: int = 0
    last_used_at: datetime | None = None

    @property
    def is_guarded(self) -> bool:
        return any(not guard.get("paused") for guard in self.rule.guards)

    def note_use(self, moment: datetime) -> None:
        self.last_used_at = max(moment, self.last_used_at or moment)


class Column(NamedTuple):
    label: Promise
    value: Callable[[Row], Any]
    # Whether the first click on it puts the highest first.
    starts_descending: bool


COLUMNS = {
    "rule": Column(gettext_lazy("Rule"), lambda row: row.rule.content.casefold(), False),
    "guarded": Column(gettext_lazy("Guarded"), lambda row: row.is_guarded, True),
    "stops": Column(gettext_lazy("Stops"), lambda row: row.stops, True),
    "wrong": Column(gettext_lazy("Called wrong"), lambda row: row.wrong_stops, True),
    "used": Column(
        gettext_lazy("Last use"), lambda row: row.last_used_at.timestamp() if row.last_used_at else 0, False
    ),
    "files": Column(gettext_lazy("Its files"), lambda row: (False, True, None).index(row.has_its_files), False),
}
ORDERS = [*COLUMNS, *(f"-{name}" for name in COLUMNS)]


class Heading(NamedTuple):
    label: Promise
    # What a click sorts by, and the value of `aria-sort`.
    order: str
    direction: str


def headings(order: str) -> list[Heading]:
    found = []
    for name, column in COLUMNS.items():
        direction = {name: "ascending", f"-{name}": "descending"}.get(order, "")
        descends_next = direction == "ascending" if direction else column.starts_descending
        found.append(Heading(column.label, f"-{name}" if descends_next else name, direction))
    return found


def rows(scope: Scope, order: str) -> list[Row]:
    gone = Evidence.objects.filter(fact=OuterRef("pk"), kind=Evidence.Kind.PATH)
    rules = queries.active([scope.pk]).filter(level__in=HUMAN_LEVELS).annotate(lacks_files=Exists(gone))
    rules = rules.only("content", "key", "level", "paths", "guards", "until").order_by("-level", "-created_at", "pk")
    gone_from = defaultdict(list)
    lost = GoneFiles.objects.filter(project__organisation=scope).order_by("project__name")
    for pk, project in lost.values_list("rule", "project__name"):
        gone_from[pk].append(project)
    by_id = {
        rule.pk: Row(rule, _has_its_files(scope, rule, rule.lacks_files or rule.pk in gone_from), gone_from[rule.pk])
        for rule in rules
    }
    # A rule that was lifted has its earlier versions in the organisation's projects.
    earlier = Fact.objects.filter(Q(scope=scope) | Q(scope__organisation=scope), level__in=HUMAN_LEVELS)
    stops = Firing.objects.filter(rule__in=earlier).values_list("rule")
    figures = stops.annotate(
        count=Count("pk", filter=Q(action="deny")), wrong=Count("pk", filter=Q(was_wrong=True)), last=Max("at")
    )
    for row, (count, wrong, last) in _by_rule(by_id, figures):
        row.stops, row.wrong_stops = row.stops + count, row.wrong_stops + wrong
        row.note_use(last)
    for row, (last,) in _by_rule(by_id, Usage.objects.filter(fact__in=earlier).values_list("fact", "last_used_at")):
        row.note_use(last)
    return sorted(by_id.values(), key=COLUMNS[order.removeprefix("-")].value, reverse=order.startswith("-"))


def _has_its_files(scope: Scope, rule: Fact, is_marked: bool) -> bool | None:
    names_files = is_marked or (not scope.is_global and (rule.paths or file_facts.named_in(rule.content)))
    return not is_marked if names_files else None


def _by_rule(by_id: dict[UUID, Row], figures: Iterable[tuple[Any, ...]]) -> list[tuple[Row, list[Any]]]:
    """Pairs figures that begin with any version's id with the row of its rule, if that is in the table."""
    figures = list(figures)
    latest = versions.latest({pk for pk, *_rest in figures} - by_id.keys())
    return [(row, rest) for pk, *rest in figures if (row := by_id.get(latest.get(pk, pk)))]
