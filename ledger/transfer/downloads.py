"""Exports as responses, for the API and the web."""

from django.http import HttpResponse, StreamingHttpResponse
from django.utils import timezone

from ledger.actors import Actor
from ledger.models import Scope
from ledger.scopes.access import ScopeStack
from ledger.transfer import exporting, rules

LEDGER_TYPE = "application/x-ndjson"
RULES_TYPE = "text/markdown"


def whole_ledger(actor: Actor, project: Scope | None = None) -> StreamingHttpResponse:
    name = f"flaremo-{timezone.localdate().isoformat()}.jsonl"
    return StreamingHttpResponse(exporting.ledger_file(actor, project), headers=_attachment(LEDGER_TYPE, name))


def rules_in_force(actor: Actor, stack: ScopeStack | None = None, *, observed: bool = False) -> HttpResponse:
    # Not streamed: Markdown has no end line, so only its length can show that all of it arrived.
    text = rules.markdown(actor, stack, observed=observed)
    return HttpResponse(text, headers=_attachment(RULES_TYPE, "flaremo-rules.md"))


def _attachment(kind: str, name: str) -> dict[str, str]:
    return {
        "Content-Type": f"{kind}; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{name}"',
        "Cache-Control": "no-store",
    }
