"""Pages of a list in the API."""

from typing import Any
from urllib.parse import parse_qs, urlsplit

from django.db.models import QuerySet
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from ledger.api.base import origin_of
from ledger.errors import Invalid
from ledger.reads.cursors import Cursor


def page(request: Request, rows: QuerySet[Any], cursor: str | None, size: int) -> tuple[list[Any], str | None]:
    """The newest rows after `cursor`, and the URL of the next page. That URL is also taken as a cursor."""
    if cursor:
        try:
            last = Cursor.parse(parse_qs(urlsplit(cursor).query).get("cursor", [cursor])[0])
        except ValueError:
            raise Invalid("The cursor is not one that this server gave.") from None
        rows = rows.filter(last.following())
    found = list(rows.order_by("-created_at", "pk")[: size + 1])
    if len(found) <= size:
        return found, None
    end = found[size - 1]
    url = origin_of(request) + request.get_full_path()
    return found[:size], replace_query_param(url, "cursor", str(Cursor(end.created_at, end.pk)))
