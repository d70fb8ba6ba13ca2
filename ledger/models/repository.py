"""What checkouts have told the server about a repository's files and history."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from flaremo_common import limits
from ledger.models.facts import Fact
from ledger.models.scopes import Scope


class SeededDocument(models.Model):
    """When a document was last read on the default branch, so that only a checkout with a later one sends it again."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=limits.PROJECT_CHARS)
    commit = models.CharField(max_length=64, blank=True)
    read_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "name"], name="one_seeded_document_per_name")]

    def __str__(self) -> str:
        return f"Seeded document {self.pk}"


class GoneFiles(models.Model):
    """The files and globs of an organisation's rule that have left one of its projects.

    They are no evidence of the rule's, since a mark on it would show in every other project too.
    """

    rule = models.ForeignKey(Fact, models.CASCADE, related_name="gone_files", db_index=False)
    project = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    names = ArrayField(models.TextField())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rule", "project"], name="one_gone_files_row_per_project")]

    def __str__(self) -> str:
        return f"Gone files {self.pk}"


class GuardTrial(models.Model):
    """How many of a repository's recent commits a proposed guard would have stopped."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64, help_text="Of the guard and its rule's paths.")
    project = models.CharField(max_length=limits.PROJECT_CHARS, help_text="Where it was tried.")
    commits = models.PositiveIntegerField()
    stopped = models.PositiveIntegerField()
    # [{commit, subject, path, line}]
    examples = models.JSONField(default=list)
    tried_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "digest"], name="one_trial_per_guard")]

    def __str__(self) -> str:
        return f"{self.stopped} of {self.commits}"
