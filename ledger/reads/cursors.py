"""A place in a list that runs from newest to oldest, for the API and the pages alike.

DRF's cursor falls back to offsets on ties, and an import gives thousands of rows one timestamp.
"""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Cursor(NamedTuple):
    """The last row that was shown. Rows of one moment run by rising id."""

    at: datetime
    pk: UUID

    def __str__(self) -> str:
        return f"{(self.at - _EPOCH) // _MICROSECOND}_{self.pk.hex}"

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        """Raises `ValueError`."""
        microseconds, _, pk = text.partition("_")
        try:
            return cls(_EPOCH + int(microseconds) * _MICROSECOND, UUID(pk))
        except OverflowError:
            raise ValueError(text) from None

    def following(self, field: str = "created_at") -> Q:
        # The first condition alone lets PostgreSQL start from its index.
        return Q(**{f"{field}__lte": self.at}) & (Q(**{f"{field}__lt": self.at}) | Q(pk__gt=self.pk))
