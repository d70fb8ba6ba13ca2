"""What stands beside guards without being part of a rule's version."""

from django.conf import settings
from django.db import models

from ledger.models.facts import Fact
from ledger.models.scopes import Scope


class GuardPause(models.Model):
    """A rule whose guards leave one person's agents alone for a while."""

    rule = models.ForeignKey(Fact, models.CASCADE, related_name="pauses")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    until = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "rule"], name="one_pause_per_user_and_rule")]

    def __str__(self) -> str:
        return f"Paused until {self.until}"


class ShellChange(models.Model):
    """A change made from the server's shell, which the inbox shows until a person keeps or undoes it."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="shell_changes")
    change = models.UUIDField(help_text="As in its audit events.")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["change", "scope"], name="one_shell_change_per_scope")]

    def __str__(self) -> str:
        return f"Shell change {self.change}"
