"""What Dreaming has to read, and the record of what it did. Facts themselves are written by `ledger.actions`."""

import uuid

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from flaremo_common import limits
from ledger.models import Batch, Episode, Fact, Scope, Token


class Run(models.Model):
    """One piece of work that a person can inspect and undo: a sitting with an agent, a seed, a round of upkeep."""

    class Kind(models.TextChoices):
        CAPTURE = "capture"
        NOTE = "note"
        SEED = "seed"
        IMPORT = "import"
        UPKEEP = "upkeep"
        LEARN = "learn"
        # What came of a reader's answers about facts.
        ANSWERS = "answers"
        # Only 0.2 made these.
        CLEAR_OUT = "clear_out"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="dreaming_runs", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    agent = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    session = models.CharField(max_length=limits.KEY_CHARS, blank=True)
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True, help_text="Empty while it has work left.")
    undone_at = models.DateTimeField(null=True, blank=True)
    read_after = models.DateTimeField(default=timezone.now, help_text="Until then, its conversation may go on.")
    position = models.BigIntegerField(default=0, help_text="Upkeep only: the last tenure that it has examined.")

    class Meta:
        indexes = [models.Index(fields=["scope", "kind", "-updated_at"], name="run_latest")]

    def __str__(self) -> str:
        return f"{self.kind} {self.id.hex[:8]}"


class Source(models.Model):
    """Text to learn from. A waiting row is the job itself; the broker only says that there is one."""

    class Kind(models.TextChoices):
        CONVERSATION = "conversation"
        EPISODE = "episode"
        NOTE = "note"
        COMMIT = "commit"
        DOCUMENT = "document"
        MEMORY = "memory", "Another agent's memory file"

    class State(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    run = models.ForeignKey(Run, models.CASCADE, related_name="sources")
    kind = models.CharField(max_length=16, choices=Kind)
    name = models.CharField(max_length=limits.PROJECT_CHARS, blank=True)
    # Who held a past conversation. Other sources have their run's agent.
    agent = models.CharField(max_length=limits.NAME_CHARS, blank=True, db_default="")
    branch = models.CharField(max_length=limits.KEY_CHARS, blank=True)
    side_branch = models.CharField(max_length=limits.KEY_CHARS, blank=True, help_text="Unless it was the default.")
    episode = models.ForeignKey(Episode, models.SET_NULL, null=True, blank=True, related_name="+")
    # [{role, text}]; a document is one turn. Emptied when it expires.
    turns = models.JSONField(default=list)
    chars = models.PositiveIntegerField()
    # Tells a resent source from a new one. Null where resending is meant to be read again.
    digest = models.CharField(max_length=64, null=True, blank=True, unique=True)
    observed_at = models.DateTimeField()
    created_at = models.DateTimeField(default=timezone.now)
    expired_at = models.DateTimeField(null=True, blank=True)

    state = models.CharField(max_length=16, choices=State, default=State.WAITING)
    # Turns read so far. It moves in the transaction that writes their facts, so none is written twice.
    position = models.PositiveIntegerField(default=0)
    # Rises with every change to the row. A worker commits only against the version that it read.
    version = models.PositiveIntegerField(default=0)
    attempts = models.PositiveSmallIntegerField(default=0, help_text="Starts since it last made progress.")
    bad_replies = models.PositiveSmallIntegerField(default=0, db_default=0, help_text="Since it last made progress.")
    not_before = models.DateTimeField(default=timezone.now)
    problem = models.CharField(max_length=32, blank=True, help_text="Why it waits, failed or was read locally.")
    extractor = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    unchanged = models.PositiveIntegerField(default=0, help_text="Statements that an earlier reading already took.")

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["not_before"], condition=Q(state="waiting"), name="source_waiting"),
            models.Index(fields=["created_at"], condition=Q(expired_at=None), name="source_unexpired"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    @property
    def is_past_conversation(self) -> bool:
        """It is whole, and `name` is its session."""
        return self.kind == self.Kind.CONVERSATION and self.run.kind == Run.Kind.LEARN


DOCUMENTS = (Source.Kind.DOCUMENT, Source.Kind.MEMORY)


class Finding(models.Model):
    """What came of one statement in a run."""

    class Outcome(models.TextChoices):
        ADDED = "added"
        PROPOSED = "proposed"
        KNOWN = "known"
        SKIPPED = "skipped"
        ARCHIVED = "archived"
        FLAGGED = "flagged"
        OFFERED = "offered"

    run = models.ForeignKey(Run, models.CASCADE, related_name="findings")
    source = models.ForeignKey(Source, models.CASCADE, null=True, blank=True, related_name="findings")
    outcome = models.CharField(max_length=16, choices=Outcome)
    reason = models.CharField(max_length=32, blank=True)
    fact = models.ForeignKey(Fact, models.SET_NULL, null=True, blank=True, related_name="+")
    text = models.TextField(blank=True, help_text="Only for what became no fact; it expires with its source.")
    line = models.PositiveIntegerField(null=True, blank=True)
    change = models.UUIDField(null=True, blank=True, help_text="The ledger change that undo reverses.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Finding {self.pk}: {self.outcome}"


class Statement(models.Model):
    """A statement that a document held when last read, so that the next reading acts only on the difference."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+", db_index=False)
    document = models.CharField(max_length=limits.PROJECT_CHARS)
    fingerprint = models.CharField(max_length=64)
    fact = models.ForeignKey(Fact, models.SET_NULL, null=True, blank=True, related_name="+")
    added_by = models.ForeignKey(Run, models.CASCADE, related_name="+")
    removed_by = models.ForeignKey(Run, models.CASCADE, null=True, blank=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["scope", "document"], name="statement_of_document")]

    def __str__(self) -> str:
        return f"Statement {self.fingerprint[:8]}"


class Flag(models.Model):
    """Two facts in force that seem to contradict each other. It changes neither; a person decides."""

    first = models.ForeignKey(Fact, models.CASCADE, related_name="+")
    second = models.ForeignKey(Fact, models.CASCADE, related_name="+", help_text="The newer of the two.")
    run = models.ForeignKey(Run, models.CASCADE, related_name="flags")
    created_at = models.DateTimeField(default=timezone.now)
    dismissed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second"], name="one_flag_per_pair")]

    def __str__(self) -> str:
        return f"Flag {self.pk}"


class Reader(models.Model):
    """A machine that answers its owner's questions, as it last described itself."""

    token = models.OneToOneField(Token, models.CASCADE, primary_key=True, related_name="+")
    program = models.CharField(max_length=32, blank=True)
    model = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    daily_cap = models.PositiveIntegerField(null=True, blank=True)
    problem = models.CharField(max_length=32, blank=True, help_text="Why it last stopped with questions left.")
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.program


class Question(models.Model):
    """One call to a reader, about a passage or a batch of subjects. Its words are not stored."""

    class State(models.TextChoices):
        LEASED = "leased"
        ANSWERED = "answered"
        CLOSED = "closed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=16)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    reader = models.ForeignKey(Reader, models.SET_NULL, null=True, blank=True, related_name="questions")
    source = models.ForeignKey(Source, models.CASCADE, null=True, blank=True, related_name="questions")
    # The ids of what was shown, in order, since an answer refers to them by number.
    shown = models.JSONField(default=dict)
    state = models.CharField(max_length=16, choices=State, default=State.LEASED)
    created_at = models.DateTimeField(default=timezone.now)
    leased_until = models.DateTimeField()
    answer = models.JSONField(default=list, help_text="The reply's items, until the worker has acted on them.")
    tokens = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["state"], condition=~Q(state="closed"), name="question_open")]

    def __str__(self) -> str:
        return f"{self.kind} {self.id.hex[:8]}"


class Subject(models.Model):
    """A fact, or a pair of facts, to ask a reader about. It stays once settled, so that it is asked about once."""

    kind = models.CharField(max_length=16)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", help_text="Whose reader.")
    fact = models.ForeignKey(Fact, models.CASCADE, related_name="+")
    other = models.ForeignKey(Fact, models.CASCADE, null=True, blank=True, related_name="+")
    question = models.ForeignKey(Question, models.SET_NULL, null=True, blank=True, related_name="subjects")
    bad_replies = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    settled_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "fact", "other"], condition=~Q(other=None), name="one_per_pair"),
            models.UniqueConstraint(fields=["kind", "fact"], condition=Q(other=None), name="one_per_fact"),
        ]
        indexes = [models.Index(fields=["user"], condition=Q(settled_at=None), name="subject_unsettled")]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"


class GuardOffer(models.Model):
    """The guards that a reader would give a rule. They are kept apart from it, so that no card changes."""

    fact = models.OneToOneField(Fact, models.CASCADE, primary_key=True, related_name="+")
    guards = models.JSONField()
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"{len(self.guards)} guards"


class ModelDay(models.Model):
    """What the language model was asked on one day (UTC), by all workers together."""

    day = models.DateField(primary_key=True)
    calls = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
    failures_in_a_row = models.PositiveIntegerField(default=0)
    paused_until = models.DateTimeField(null=True, blank=True)
    problem = models.CharField(max_length=32, blank=True)

    def __str__(self) -> str:
        return str(self.day)


class ProgramSwitch(models.Model):
    """An admin's consent to spend an installed agent's quota on Dreaming. There is one row, or none."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    program = models.CharField(max_length=32)

    def __str__(self) -> str:
        return self.program
