"""Stores what checkouts report about a repository. No fact changes, so there is no audit event."""

from collections.abc import Iterable
from datetime import datetime

from ledger.models import GuardTrial, Scope, SeededDocument


def record_readings(scope: Scope, names: Iterable[str], commit: str, read_at: datetime) -> None:
    rows = [SeededDocument(scope=scope, name=name, commit=commit, read_at=read_at) for name in names]
    SeededDocument.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["scope", "name"], update_fields=["commit", "read_at"]
    )


def record_trials(trials: list[GuardTrial]) -> None:
    """If two machines report on one guard, the first report stays."""
    GuardTrial.objects.bulk_create(trials, ignore_conflicts=True)
