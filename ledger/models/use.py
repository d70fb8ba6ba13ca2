"""Records of reading and of running. They stand apart from facts, so that a read never changes the ledger."""

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models

from flaremo_common import limits
from ledger.models.facts import Fact
from ledger.models.scopes import Scope


class LensRecord(models.Model):
    """A lens that was served. The same block, to the same agent on the same day, adds to one row."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    # The global scope when the project was unknown.
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="lens_records", db_index=False)
    agent = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    text = models.TextField()
    fact_ids = ArrayField(models.UUIDField())
    omitted = models.IntegerField()
    loaded = models.TextField(db_default="", help_text="Globs, one a line, of the files that the agent loads itself.")
    times = models.IntegerField(default=1)
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["scope", "user", "-first_at"], name="lens_record_latest")]

    def __str__(self) -> str:
        return f"Lens {self.digest[:8]}"


class Usage(models.Model):
    """When a fact was last given to an agent, by recall or in a lens."""

    fact = models.OneToOneField(Fact, models.CASCADE, primary_key=True, related_name="usage", db_constraint=False)
    recalls = models.IntegerField(default=0)
    lenses = models.IntegerField(default=0, help_text="Lens records that hold it.")
    last_used_at = models.DateTimeField()
    kept = models.BooleanField(db_default=False, help_text="A person wants it in the lens, used or not.")

    def __str__(self) -> str:
        return f"Last used {self.last_used_at}"


class Firing(models.Model):
    """A tool call that a guard stopped, as a hook reported it."""

    rule = models.ForeignKey(Fact, models.CASCADE, related_name="firings")
    # Where the call was made: the global scope when the project was unknown.
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="firings", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    agent = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    guard = models.JSONField()
    action = models.CharField(max_length=16)
    call = models.CharField(max_length=limits.CALL_CHARS, help_text="With credentials masked.")
    at = models.DateTimeField()
    was_wrong = models.BooleanField(db_default=False, help_text="A person said that the call broke no rule.")
    # Tells a report that is sent again from a new one.
    digest = models.CharField(max_length=64, unique=True)

    class Meta:
        indexes = [models.Index(fields=["scope", "-at"], name="firing_latest")]

    def __str__(self) -> str:
        return f"Firing {self.pk}"


class Miss(models.Model):
    """A search that found nothing, or a correction that a person made. The same one again adds to its row."""

    class Kind(models.TextChoices):
        SEARCH = "search"
        CORRECTION = "correction"

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="misses")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=16, choices=Kind)
    text = models.CharField(max_length=limits.CORRECTION_CHARS, help_text="With credentials masked.")
    fact = models.ForeignKey(Fact, models.CASCADE, null=True, related_name="+", help_text="What it seems to be about.")
    repeats_fact = models.BooleanField(db_default=False, help_text="The fact already said so, in much the same words.")
    times = models.IntegerField(default=1)
    last_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Miss {self.pk}"


class ActiveDay(models.Model):
    """A day (UTC) on which an agent read or wrote in a scope."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="active_days", db_index=False, db_constraint=False)
    day = models.DateField()
    pitfalls = models.IntegerField(db_default=0, help_text="Failed commands for which a stored pitfall was given.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "day"], name="one_row_per_active_day")]

    def __str__(self) -> str:
        return str(self.day)


class Heartbeat(models.Model):
    """When a background service last showed that it is alive."""

    name = models.CharField(max_length=32, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
