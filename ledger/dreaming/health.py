from ledger.dreaming.models import Source


def backlog() -> int:
    """How many sources await the worker."""
    return Source.objects.filter(state=Source.State.WAITING).count()
