from functools import cached_property

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from flaremo_common import limits
from flaremo_common.project_key import covers
from ledger.vocabulary import Role, ScopeKind


class Scope(models.Model):
    """Where facts live: a project, an organisation, or its owner's global scope."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="owned_scopes")
    kind = models.CharField(max_length=16, choices=ScopeKind, default=ScopeKind.PROJECT)
    key = models.CharField(max_length=limits.PROJECT_CHARS, blank=True)
    name = models.CharField(max_length=limits.PROJECT_CHARS, blank=True)
    organisation = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="projects")
    # Its other keys: the path it had before it got a remote, other remotes, and the keys of projects merged into it.
    aliases = ArrayField(models.TextField(), default=list, blank=True)
    # Its repository's first commit. Copies of a template share one, so it only suggests a link.
    root_commit = models.CharField(max_length=64, blank=True, default="")
    # A merged project stays behind, empty and without members, because audit events point at it.
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="absorbed")
    # The id of its latest audit event.
    revision = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "project"
        constraints = [
            models.CheckConstraint(
                condition=models.Q(kind="person", key="") | ~models.Q(kind="person") & ~models.Q(key=""),
                name="only_a_persons_scope_has_no_key",
            ),
            models.CheckConstraint(
                condition=models.Q(organisation=None) | models.Q(kind="project", merged_into=None),
                name="only_projects_are_in_organisations",
            ),
            # An organisation's owner may keep a project to themselves while a member starts the same repository's.
            models.UniqueConstraint(
                "owner",
                Lower("key"),
                condition=models.Q(merged_into=None, organisation=None),
                name="one_scope_per_owner_and_key",
            ),
            models.UniqueConstraint("organisation", Lower("key"), name="one_project_per_organisation_and_key"),
        ]

    def __str__(self) -> str:
        return self.key or "(global)"

    @property
    def is_global(self) -> bool:
        return self.kind == ScopeKind.PERSON

    @property
    def is_organisation(self) -> bool:
        return self.kind == ScopeKind.ORGANISATION

    @property
    def is_project(self) -> bool:
        return self.kind == ScopeKind.PROJECT

    @cached_property
    def is_private(self) -> bool:
        """Nobody but its owner reaches it, or will on joining an organisation."""
        return not self.organisation_id and not self.memberships.exclude(user=self.owner_id).exists()

    def covers(self, *keys: str) -> bool:
        """Whether it is an organisation, and one of these keys is under its prefix."""
        return self.is_organisation and any(covers(self.key, key) for key in keys)

    def answers_to(self, *keys: str) -> bool:
        return not {key.lower() for key in keys}.isdisjoint(map(str.lower, [self.key, *self.aliases]))


class Organisation(Scope):
    """Gives organisations a list and a form of their own in Django admin."""

    class Meta:
        proxy = True


class Membership(models.Model):
    """Who may reach a scope. Its owner has a row too, so that one join answers every question of access."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    # The higher of `own_role` and the role in the project's organisation.
    role = models.CharField(max_length=16, choices=Role)
    own_role = models.CharField(max_length=16, choices=Role, blank=True, help_text="The role given in this very scope.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "scope"], name="one_membership_per_user_and_scope")]

    def __str__(self) -> str:
        return f"{self.user} in {self.scope}"


class Invitation(models.Model):
    """A link that admits one person to a project, or several to an organisation. Only its secret's hash is stored."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=16, choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation to {self.scope}"
