"""Finds the facts in force whose stored error a command's output has."""

from collections import defaultdict
from functools import lru_cache
from uuid import UUID

from django.db import connection

from flaremo_common import error_text
from ledger.models import Fact, State
from ledger.reads.in_force import in_force
from ledger.scopes.access import ScopeStack


def met_in(stack: ScopeStack, output: str) -> list[UUID]:
    """The fullest quotation first."""
    # What a transaction sees may yet be rolled back, so it isn't cached.
    read = _by_error.__wrapped__ if connection.in_atomic_block else _by_error
    stored = [read(scope.pk, scope.revision) for scope in stack.scopes]
    errors = error_text.found_in(output, (error for by_error in stored for error in by_error))
    hidden = in_force(stack, cached=True).hidden
    return [pk for error in errors for by_error in stored for pk in by_error.get(error, ()) if pk not in hidden]


@lru_cache(maxsize=64)
def _by_error(scope_id: int, revision: int) -> dict[str, list[UUID]]:
    """Every committed change moves a scope's revision, which is why it is an argument."""
    facts = Fact.objects.filter(scope_id=scope_id, state=State.ACTIVE).exclude(error_text="")
    by_error = defaultdict(list)
    for pk, error in facts.order_by("-weight").values_list("pk", "error_text"):
        by_error[error].append(pk)
    return by_error
