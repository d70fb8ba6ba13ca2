"""Projects in figures, read from the tallies that the ledger keeps."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Q

from ledger.models import State, Tally
from review.requests import Place


@dataclass(frozen=True)
class Figures:
    place: Place
    # Facts in force by level, and proposals under "pending". An organisation's inbox has its projects' too.
    counts: Counter[str]


def figures(places: list[Place]) -> list[Figures]:
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    ids = [place.id for place in places]
    wanted = Q(scope__in=ids, state=State.ACTIVE) | Q(
        Q(scope__in=ids) | Q(scope__organisation__in=ids), state=State.PENDING
    )
    rows = Tally.objects.filter(wanted).values_list("scope", "scope__organisation", "state", "level", "count")
    for pk, organisation_id, state, level, count in rows:
        counts[pk][level if state == State.ACTIVE else state] += count
        if organisation_id and state == State.PENDING:
            counts[organisation_id][state] += count
    return [Figures(place, counts[place.id]) for place in places]
