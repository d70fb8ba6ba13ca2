"""Writes that couldn't be delivered wait on disk, and are replayed in order, once, to whom they were meant for."""

from flaremo_cli.remote.outbox.delivery import Queued, Report, catch_up, flush, key_for, queue, refuse_credentials, send
from flaremo_cli.remote.outbox.store import Entry, has_pending, pending, set_aside

__all__ = [
    "Entry",
    "Queued",
    "Report",
    "catch_up",
    "flush",
    "has_pending",
    "key_for",
    "pending",
    "queue",
    "refuse_credentials",
    "send",
    "set_aside",
]
