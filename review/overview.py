"""Projects in figures, read from the tallies that the ledger keeps."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ledger.models import State, Tally
from review.requests import Place


@dataclass(frozen=True)
class Figures:
    place: Place
    # Facts in force by level, and proposals under "pending".
    counts: Counter[str]


def figures(places: list[Place]) -> list[Figures]:
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    ids = [place.id for place in places]
    for tally in Tally.objects.filter(scope_id__in=ids, state__in=(State.ACTIVE, State.PENDING)):
        counts[tally.scope_id][tally.level if tally.state == State.ACTIVE else tally.state] += tally.count
    return [Figures(place, counts[place.id]) for place in places]
