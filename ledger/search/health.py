"""What /healthz and `flaremo status` say about search by meaning."""

from django.db.models import Q, QuerySet

from ledger.search.embedding import embedder
from ledger.search.models import Entry


def semantic_state() -> str:
    """`ready`, `loading`, `off` or `failed`. Asking also retries a failed model, when its time has come."""
    source = embedder()
    source.start()
    return source.state


def backlog() -> int:
    """How many facts and episodes wait to be embedded or rechecked."""
    source = embedder()
    if source.state == "off":
        return 0
    return (unembedded(source.space()) | Entry.objects.filter(unscreened=True)).count()


def unembedded(space: str) -> QuerySet[Entry]:
    # Two ranges, because an index can't serve `<>`.
    return Entry.objects.filter(Q(space__lt=space) | Q(space__gt=space))
