"""When each seeded document was last read on the default branch, by which a checkout tells that it has changed."""

from typing import TypedDict

from django.db.models import Max

from ledger.actions import repository_notes
from ledger.dreaming.models import Run, Statement
from ledger.models import Scope, SeededDocument


class Reading(TypedDict):
    name: str
    # Empty if the sender had none.
    commit: str
    # In seconds since 1970.
    read_at: float


def record(run: Run, commit: str) -> None:
    names = sorted(set(run.sources.filter(side_branch="").values_list("name", flat=True)))
    repository_notes.record_readings(run.scope, names, commit, run.created_at)


def of(scope: Scope | None) -> list[Reading]:
    """Empty once every seed has been undone. A document that release 0.2 seeded is dated by its statements."""
    statements = Statement.objects.filter(scope=scope, added_by__kind=Run.Kind.SEED, added_by__undone_at=None)
    dated = statements.values_list("document").annotate(Max("added_by__created_at"))
    found = {name: Reading(name=name, commit="", read_at=at.timestamp()) for name, at in dated}
    if Run.objects.filter(scope=scope, kind=Run.Kind.SEED, undone_at=None).exists():
        for row in SeededDocument.objects.filter(scope=scope):
            found[row.name] = Reading(name=row.name, commit=row.commit, read_at=row.read_at.timestamp())
    return list(found.values())
