"""Exports as streamed responses, for the API and the web."""

from collections.abc import Iterator

from django.http import StreamingHttpResponse
from django.utils import timezone

from ledger.access import View
from ledger.actors import Actor
from ledger.models import Scope
from ledger.transfer import exporting, rules

LEDGER_TYPE = "application/x-ndjson"
RULES_TYPE = "text/markdown"


def whole_ledger(actor: Actor, project: Scope | None = None) -> StreamingHttpResponse:
    name = f"flaremo-{timezone.localdate().isoformat()}.jsonl"
    return _attachment(exporting.ledger_file(actor, project), LEDGER_TYPE, name)


def rules_in_force(actor: Actor, view: View | None = None, *, observed: bool = False) -> StreamingHttpResponse:
    return _attachment(rules.markdown(actor, view, observed=observed), RULES_TYPE, "flaremo-rules.md")


def _attachment(pieces: Iterator[bytes], kind: str, name: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return StreamingHttpResponse(pieces, content_type=f"{kind}; charset=utf-8", headers=headers)
