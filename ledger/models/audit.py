from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from flaremo_common import limits
from ledger.models.facts import Fact
from ledger.models.scopes import Scope


class Event(models.Model):
    """The audit log. A trigger lets nothing but erasure rewrite it. Only `note` may hold a person's words."""

    class Kind(models.TextChoices):
        CREATED = "created"
        PROPOSED = "proposed"
        SEEN_AGAIN = "seen_again"
        BACKFILLED = "backfilled"
        SUPERSEDED = "superseded"
        LOCKED = "locked"
        UNLOCKED = "unlocked"
        CONFIRMED = "confirmed"
        ACCEPTED = "accepted"
        REJECTED = "rejected"
        # A reader answered about a proposal, which stayed in the inbox or went live.
        READ = "read"
        RELEASED = "released"
        SNOOZED = "snoozed"
        ARCHIVED = "archived"
        EXPIRED = "expired"
        SUSPENDED = "suspended"
        RETURNED = "returned"
        DELETED = "deleted"
        RESTORED = "restored"
        ERASED = "erased"
        UNDONE = "undone"
        MOVED = "moved"
        LINKED = "linked"
        WITHDRAWN = "withdrawn"
        REBRANCHED = "rebranched"
        EXCEPTED = "excepted"
        UNEXCEPTED = "unexcepted"
        DISPUTED = "disputed"
        UNDISPUTED = "undisputed"
        PAUSED = "paused"
        RESUMED = "resumed"
        EVIDENCE_CHANGED = "evidence_changed"
        EVIDENCE_INTACT = "evidence_intact"
        # These concern a whole scope, and have no fact.
        CHECKPOINT = "checkpoint"
        IMPORTED = "imported"
        RENAMED = "renamed"
        ADOPTED = "adopted"
        MERGED = "merged"
        JOINED = "joined"
        ROLE_CHANGED = "role_changed"
        LEFT = "left"

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="events", db_index=False, verbose_name="project")
    fact = models.ForeignKey(Fact, models.CASCADE, null=True, blank=True, related_name="events")
    kind = models.CharField(max_length=32, choices=Kind)
    # Shared by the events of one action; undo works on it.
    change = models.UUIDField(db_index=True)
    at = models.DateTimeField(default=timezone.now)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    agent = models.CharField(max_length=limits.NAME_CHARS, blank=True, help_text="Empty when the person acted.")
    # The fact's standing before and after; `before` is null for a new fact.
    before = models.JSONField(null=True, blank=True)
    after = models.JSONField(null=True, blank=True)
    detail = models.JSONField(default=dict, blank=True)
    note = models.CharField(max_length=limits.NOTE_CHARS, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["scope", "id"], name="event_since"),
            models.Index(
                fields=["scope", "-id"], condition=models.Q(kind__in=["accepted", "rejected"]), name="event_verdicts"
            ),
        ]

    def __str__(self) -> str:
        return f"Event {self.pk}: {self.kind}"


class ErasureRecord(models.Model):
    """What an erasure did, for a restore to repeat. It holds ids, digests and positions, never text."""

    # A `ledger.actions.scrubbing.Record`.
    content = models.JSONField()

    def __str__(self) -> str:
        return f"Erasure {self.pk}"


class OffRecordSession(models.Model):
    """A conversation that went off the record. Nothing more of it is taken, and a restore takes it back again."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    session = models.CharField(max_length=limits.KEY_CHARS)
    start = models.DateTimeField()
    end = models.DateTimeField()
    # What it did to the ledger, through Dreaming or its agent.
    changes = ArrayField(models.UUIDField(), default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "session"], name="one_off_record_row_per_session")]

    def __str__(self) -> str:
        return f"Off the record {self.pk}"


class Receipt(models.Model):
    """What a write with an idempotency key came to. It holds ids and outcomes, never text."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)
    result = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "digest"], name="one_receipt_per_key")]

    def __str__(self) -> str:
        return f"Receipt {self.digest[:8]}"
