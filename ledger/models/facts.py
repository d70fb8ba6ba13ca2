import uuid

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Length
from django.db.models.lookups import LessThanOrEqual
from django.utils import timezone

from flaremo_common import limits
from ledger.models.scopes import Scope
from ledger.vocabulary import HUMAN_LEVELS, Level, Origin, Reason, State

# Narrows the search for `file_facts.named_in` to what an index holds.
MAY_NAME_A_FILE = Q(content__regex=r"\.[A-Za-z]|/[a-z]|(Docker|Container|Make|Gem|Rake|Jenkins|Proc|[Jj]ust)file")


class Batch(models.Model):
    """Facts that arrived together, from a seed or an import. Its proposals count once against the inbox's cap."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="batches")
    kind = models.CharField(max_length=16, choices=[("seed", "Seed"), ("import", "Import")])
    label = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "batches"

    def __str__(self) -> str:
        return f"{self.kind} {self.id.hex[:8]}"


class Episode(models.Model):
    """A checkpoint's report. It can be recalled, and the latest one closes the lens."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="episodes", db_index=False)
    summary = models.TextField()
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    agent = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    branch = models.CharField(max_length=limits.KEY_CHARS, blank=True)
    observed_at = models.DateTimeField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["scope", "-created_at"], name="episode_timeline")]

    def __str__(self) -> str:
        return f"Episode {self.id.hex[:8]}"


class Fact(models.Model):
    """One statement. Only `ledger.actions` writes it; triggers keep its text, and a person's facts, from changing."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="facts", db_index=False, verbose_name="project")
    content = models.TextField()
    fingerprint = models.CharField(max_length=64)
    key = models.CharField(max_length=limits.KEY_CHARS, blank=True)
    normalised_key = models.TextField(blank=True, db_collation="C")
    tags = ArrayField(models.CharField(max_length=limits.TAG_CHARS), default=list, blank=True)
    # Globs from the repository's root. Empty means the whole project.
    paths = ArrayField(models.CharField(max_length=limits.PATH_CHARS), default=list, blank=True)
    # A pitfall's error in the program's own words. When a command's output has them, the fact comes back.
    error_text = models.CharField(max_length=limits.ERROR_CHARS, blank=True)
    # Its last day in force, and the moment at which that day ends where it was written.
    until = models.DateField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    # See `flaremo_common.guards`. They act only on a person's fact in force, and change only with a new version.
    guards = models.JSONField(default=list, blank=True)
    level = models.CharField(max_length=16, choices=Level)
    state = models.CharField(max_length=16, choices=State)

    # Who wrote it: a person (`agent` is empty), or that person's agent.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    agent = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    branch = models.CharField(max_length=limits.KEY_CHARS, blank=True)
    # The unmerged branch that holds an agent's fact. With `branch_only`, no other branch sees it.
    side_branch = models.CharField(max_length=limits.KEY_CHARS, blank=True)
    branch_only = models.BooleanField(default=False)
    # Its branch went away unmerged. It is the project's now, and stays marked until it is seen again.
    abandoned = models.BooleanField(default=False)
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, blank=True, related_name="facts")
    origin = models.CharField(max_length=16, choices=Origin, default=Origin.WRITTEN)
    # Orders seeded facts as their documents do, lowest first. From 0 to 1,000.
    position = models.FloatField(default=0)
    # Labels that other tools attach and we only hand back, such as `kind` and `importance`.
    attributes = models.JSONField(default=dict, blank=True)

    created_at = models.DateTimeField(default=timezone.now)
    observed_at = models.DateTimeField(help_text="When it was last seen.")
    seen_count = models.PositiveIntegerField(default=1)
    # Its place within its level in the lens. Reads never move it, so an unchanged ledger gives the same block.
    weight = models.FloatField(default=0)
    # The span of its tenures.
    valid_from = models.DateTimeField(null=True, blank=True)
    valid_to = models.DateTimeField(null=True, blank=True)

    # One fact may retire several; `supersedes` names the one whose place it took. See `ledger.reads.versions`.
    supersedes = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")
    superseded_by = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="predecessors")
    # An archived rule that comes back when this replacement ends. See `ledger.reads.suspensions`.
    suspended_by = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+", db_index=False)

    reason = models.CharField(max_length=32, choices=Reason, blank=True, help_text="Why it was held.")
    # The `policy.holds` of an agent's write. A reader can release it only if all were suspicions.
    holds = ArrayField(models.CharField(max_length=32), default=list, blank=True)
    held_on_branch = models.CharField(max_length=limits.KEY_CHARS, blank=True, help_text="Where it would go live.")
    # Rules that a proposal clashes with or asks to forget. Its key's holder in its own scope is looked up live.
    challenges = models.ManyToManyField("self", symmetrical=False, blank=True, related_name="challenged_by")
    was_locked = models.BooleanField(default=False, help_text="A merge or an import sent it to the inbox while locked.")
    snoozed_until = models.DateTimeField(null=True, blank=True)
    decided_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    decided_at = models.DateTimeField(null=True, blank=True)
    verdict_note = models.CharField(max_length=limits.NOTE_CHARS, blank=True)
    erased_at = models.DateTimeField(null=True, blank=True)

    # Set by code that already knows, which saves `citations` a query.
    lacks_evidence = False

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["scope", "normalised_key", "side_branch"],
                condition=Q(state="active") & ~Q(normalised_key=""),
                name="one_active_fact_per_key",
            ),
            models.CheckConstraint(
                condition=Q(side_branch="", branch_only=False) | Q(level="observed") & ~Q(side_branch=""),
                name="only_observed_facts_are_on_branches",
            ),
            models.CheckConstraint(condition=Q(level__in=Level.values, state__in=State.values), name="known_values"),
            models.CheckConstraint(condition=~Q(state="active", level="inferred"), name="guesses_are_not_in_force"),
            models.CheckConstraint(condition=~Q(state="pending") | Q(level="inferred"), name="proposals_are_inferred"),
            models.CheckConstraint(
                condition=~Q(state="active") | Q(valid_from__isnull=False, valid_to=None, superseded_by=None),
                name="active_facts_are_open_ended",
            ),
            models.CheckConstraint(condition=Q(valid_from__lte=models.F("valid_to")), name="validity_runs_forward"),
            models.CheckConstraint(
                condition=Q(erased_at=None) | Q(content="", state="deleted"), name="erased_facts_hold_no_text"
            ),
            models.CheckConstraint(
                condition=Q(LessThanOrEqual(Length("content"), limits.CONTENT_CHARS)), name="content_fits"
            ),
            models.CheckConstraint(
                condition=Q(suspended_by=None) | Q(state="archived"), name="suspended_rules_are_archived"
            ),
            models.CheckConstraint(condition=Q(guards=[]) | ~Q(level="observed"), name="observed_facts_guard_nothing"),
        ]
        indexes = [
            models.Index(fields=["fingerprint", "scope"], name="fact_same_text"),
            models.Index(fields=["normalised_key", "scope"], condition=~Q(normalised_key=""), name="fact_key_history"),
            models.Index(fields=["scope", "level", "-weight", "id"], condition=Q(state="active"), name="fact_lens"),
            models.Index(fields=["scope", "state", "-created_at", "id"], name="fact_listing"),
            models.Index(fields=["scope", "agent", "-created_at"], name="fact_by_agent"),
            models.Index(fields=["scope"], condition=Q(state="active") & ~Q(paths=[]), name="fact_paths"),
            models.Index(
                fields=["scope", "-weight"], condition=Q(state="active") & MAY_NAME_A_FILE, name="fact_naming"
            ),
            models.Index(fields=["scope"], condition=Q(state="active") & ~Q(guards=[]), name="fact_guards"),
            models.Index(fields=["scope"], condition=Q(state="active") & ~Q(error_text=""), name="fact_errors"),
            models.Index(fields=["scope"], condition=Q(state="active", origin="seeded"), name="fact_seeded"),
            models.Index(fields=["scope"], condition=Q(state="active", origin="on_request"), name="fact_on_request"),
            models.Index(
                fields=["expires_at"],
                condition=Q(state__in=["active", "pending"], expires_at__isnull=False),
                name="fact_expiry",
            ),
            models.Index(fields=["suspended_by"], condition=Q(suspended_by__isnull=False), name="fact_suspended"),
            models.Index(fields=["scope", "side_branch"], condition=~Q(side_branch=""), name="fact_side_branch"),
        ]

    def __str__(self) -> str:
        # No text: Django admin copies this into its own log, which erasure would have to chase.
        return f"Fact {self.short_id}"

    @property
    def short_id(self) -> str:
        return self.id.hex[:8]

    @property
    def is_human(self) -> bool:
        return self.level in HUMAN_LEVELS

    @property
    def citations(self) -> "list[Evidence]":
        return [] if self.lacks_evidence else list(self.evidence.all())

    @property
    def unmerged_branch(self) -> str:
        """The branch that it is marked with, because the default branch may lack what it is about."""
        return self.branch if self.abandoned else self.side_branch


class Tenure(models.Model):
    """A span in which a fact was in force at one level. As-of reads are answered from these alone."""

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="tenures")
    level = models.CharField(max_length=16, choices=Level)
    start = models.DateTimeField(db_index=True)
    end = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["fact"], condition=Q(end=None), name="one_open_tenure_per_fact"),
            models.CheckConstraint(condition=Q(start__lte=models.F("end")), name="tenure_runs_forward"),
        ]

    def __str__(self) -> str:
        return f"{self.level} from {self.start}"


class Dispute(models.Model):
    """A reader says that `rival` contradicts `fact`. While both are in force, the lens marks `fact`."""

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="disputes", db_index=False)
    rival = models.ForeignKey(Fact, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["fact", "rival"], name="one_dispute_per_pair")]

    def __str__(self) -> str:
        return f"Dispute {self.pk}"


class Evidence(models.Model):
    class Kind(models.TextChoices):
        FILE = "file"
        URL = "url"
        EPISODE = "episode"
        CONVERSATION = "conversation"
        DOCUMENT = "document"
        NOTE = "note"
        # A file or glob of the fact's own that has left the work tree. The row goes when it is back.
        PATH = "path"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    fact = models.ForeignKey(Fact, models.CASCADE, related_name="evidence")
    kind = models.CharField(max_length=16, choices=Kind)
    ref = models.CharField(max_length=limits.REF_CHARS, blank=True)
    excerpt = models.TextField(blank=True)
    commit = models.CharField(max_length=64, blank=True)
    episode = models.ForeignKey(Episode, models.SET_NULL, null=True, blank=True, related_name="citations")
    changed_at = models.DateTimeField(null=True, blank=True, help_text="When its excerpt was found to be gone.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at", "id"]
        verbose_name_plural = "evidence"
        indexes = [
            models.Index(fields=["fact"], condition=Q(changed_at__isnull=False), name="evidence_changed"),
            models.Index(fields=["fact"], condition=Q(kind="file"), name="evidence_files"),
        ]

    def __str__(self) -> str:
        return f"Evidence {self.id.hex[:8]}"


class Tally(models.Model):
    """How many facts a scope has in each state and level. A trigger keeps it, so no page or lens has to count."""

    scope = models.ForeignKey(Scope, models.DO_NOTHING, related_name="tallies", db_constraint=False, db_index=False)
    state = models.CharField(max_length=16, choices=State)
    level = models.CharField(max_length=16, choices=Level)
    count = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "state", "level"], name="one_tally_per_kind")]

    def __str__(self) -> str:
        return f"{self.count} {self.state} {self.level}"
