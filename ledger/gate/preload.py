"""Embeds a scope's rules for the gate before the first write needs them.

Agents read before they write, so there is time.
"""

import contextlib
from collections.abc import Iterable
from queue import SimpleQueue

from django.db import DatabaseError, connection

from ledger.gate.contradiction import compare
from ledger.models import HUMAN_LEVELS
from ledger.reads import queries
from ledger.search.embedding import embedder

# About a third of what the encoder remembers.
MAX_RULES = 250
LONGEST_RULE = 300

_noted: set[int] = set()
_waiting: SimpleQueue[int] = SimpleQueue()


def note(scope_ids: Iterable[int]) -> None:
    """Ask for these scopes to be loaded, once in the life of a process."""
    if embedder().gate_encoder():
        for scope_id in set(scope_ids) - _noted:
            _noted.add(scope_id)
            _waiting.put(scope_id)


def serve_forever() -> None:
    while True:
        scope_id = _waiting.get()
        # It only saves time, so a failure can wait for the write to meet it.
        with contextlib.suppress(DatabaseError), contextlib.closing(connection):
            _load(scope_id)


def _load(scope_id: int) -> None:
    rules = queries.active([scope_id]).filter(level__in=HUMAN_LEVELS).order_by("-level", "-weight")
    # One at a time, as a write would, which also leaves the model free for requests in between.
    for rule in list(rules.values_list("content", flat=True)[:MAX_RULES]):
        if len(rule) <= LONGEST_RULE:
            compare(rule, [rule], embedder().gate_encoder())
