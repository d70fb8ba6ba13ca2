import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from flaremo_common import limits
from ledger.models.scopes import Scope


class Profile(models.Model):
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="profile")
    # Clients file snapshots and queued writes under this, so that neither can cross to another account.
    public_id = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    language = models.CharField(max_length=16, blank=True, help_text="Empty follows the browser.")
    time_zone = models.CharField(max_length=64, blank=True, help_text="Empty follows the browser.")
    self_guard = models.BooleanField(db_default=True, help_text="Agents must ask before they change FlareMo itself.")

    def __str__(self) -> str:
        return str(self.user)


class Token(models.Model):
    """An agent's credential. Only its hash is stored."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=limits.NAME_CHARS)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=4, help_text="The token's last characters.")
    read_only = models.BooleanField(default=False)
    # Apart from `scopes`, so that losing its last project leaves a token with none instead of all.
    limited = models.BooleanField(default=False)
    scopes = models.ManyToManyField(Scope, blank=True, related_name="tokens", verbose_name="projects")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True, help_text="To the minute.")

    def __str__(self) -> str:
        return f"{self.name} (…{self.hint})"


class Machine(models.Model):
    """One that uses a token. Several may share it."""

    token = models.ForeignKey(Token, models.CASCADE, related_name="machines", db_index=False)
    key = models.CharField(max_length=limits.NAME_CHARS, blank=True, help_text="Empty until `init` has made one.")
    name = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    harnesses = models.CharField(max_length=limits.NOTE_CHARS, blank=True, help_text="Set up by `init`.")
    removed_harnesses = models.CharField(max_length=limits.NOTE_CHARS, blank=True)
    guards_fetched_at = models.DateTimeField(null=True, blank=True, help_text="To the minute.")
    has_old_cli = models.BooleanField(default=False, help_text="It can't read every kind of guard.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "key"], name="one_machine_per_token_and_key")]

    def __str__(self) -> str:
        return self.name


class TokenWindow(models.Model):
    """Requests in a token's current minute. The table is unlogged: every web process shares it, at no disk cost."""

    token_id = models.BigIntegerField(primary_key=True)
    opened_at = models.DateTimeField()
    requests = models.IntegerField()

    def __str__(self) -> str:
        return f"{self.requests} requests since {self.opened_at}"


class DeviceLogin(models.Model):
    """A `flaremo login` that waits for a person's approval."""

    digest = models.CharField(max_length=64, unique=True)
    user_code = models.CharField(max_length=9, unique=True)
    name = models.CharField(max_length=limits.NAME_CHARS)
    approved_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="+")
    denied = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.user_code
