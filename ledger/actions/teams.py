"""Who belongs to a project or organisation. Each request checks access, so a removal cuts off tokens at once."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.actions import organisations
from ledger.actions.accounts import digest_of
from ledger.actions.change import changing
from ledger.actions.projects import check_owner
from ledger.actions.ruling import ruling
from ledger.actors import Person
from ledger.errors import Forbidden, Invalid, NotFound
from ledger.models import Event, Invitation, Membership, Role, Scope, Token
from ledger.runtime import locks
from ledger.vocabulary import ADJUDICATORS

INVITATION_LASTS = timedelta(days=7)


def invite(person: Person, scope: Scope, role: str) -> str:
    """The secret for a link. A project's admits one person, and an organisation's any number."""
    secret = secrets.token_urlsafe(24)
    with ruling(person) as act:
        check_owner(act, scope)
        expires_at = act.change.now + INVITATION_LASTS
        Invitation.objects.create(scope=scope, role=_guest_role(role), digest=digest_of(secret), expires_at=expires_at)
    return secret


def withdraw(person: Person, scope: Scope, invitation_id: int) -> None:
    with ruling(person) as act:
        check_owner(act, scope)
        scope.invitations.filter(pk=invitation_id).delete()


def withdraw_all(owner: User) -> None:
    """For a deactivated account, whose links must not work again if it is reactivated."""
    Invitation.objects.filter(scope__owner=owner).delete()


def invitation_for(secret: str, *, hold: bool = False) -> Invitation:
    """With `hold`, others who ask the same wait until this transaction ends."""
    if hold:
        locks.wait_in_transaction(locks.Job.JOINING, int(digest_of(secret)[:8], 16))
    open_ones = Invitation.objects.filter(expires_at__gt=timezone.now(), scope__owner__is_active=True)
    if not (invitation := open_ones.select_related("scope__owner").filter(digest=digest_of(secret)).first()):
        raise NotFound(_("This invitation has been used, withdrawn or has expired. Ask for a new one."))
    return invitation


def join(person: Person, secret: str) -> Scope:
    with changing(person) as change:
        organisations.lock_with_projects(change, invitation_for(secret).scope_id)
        invitation = invitation_for(secret)
        scope, role = invitation.scope, invitation.role
        given = {"role": role, "own_role": role}
        membership, is_new = Membership.objects.get_or_create(scope=scope, user=person.user, defaults=given)
        # Someone who already has that role, or a higher one, doesn't use the link up.
        if is_new or (membership.role, role) == (Role.MEMBER, Role.MAINTAINER):
            _give_role(scope, membership, role)
            if not scope.is_organisation:
                invitation.delete()
            change.log(scope.pk, Event.Kind.JOINED, detail={"role": role})
        return scope


def set_role(person: Person, scope: Scope, user: User, role: str) -> None:
    with ruling(person) as act:
        check_owner(act, scope)
        membership = _guest(scope, user)
        if role == Role.MEMBER and _inherited_role(scope, user) in ADJUDICATORS:
            raise Invalid(_("This person maintains the whole organisation. Change their role there."))
        _give_role(scope, membership, _guest_role(role))
        act.change.log(scope.pk, Event.Kind.ROLE_CHANGED, detail={"user": user.pk, "role": role})


def remove(person: Person, scope: Scope, user: User) -> None:
    """The owner removes someone, or someone leaves. What they wrote stays.

    Out of an organisation, they lose all its projects, and those that they owned become its owner's.
    """
    with ruling(person) as act:
        if user != person.user:
            check_owner(act, scope)
        membership = _guest(scope, user)
        if _inherited_role(scope, user):
            raise Invalid(_("Everyone in the organisation is in this project. Use the organisation's Team page."))
        membership.delete()
        if scope.is_organisation:
            scope.refresh_from_db()
            organisations.pass_on_projects(scope, user.pk)
            Membership.objects.filter(scope__organisation=scope, user=user).update(own_role="")
            organisations.pass_down_roles(scope)
            if user != person.user:  # They may still have a link, and it would let them in again.
                scope.invitations.all().delete()
        Token.scopes.through.objects.filter(scope=scope, token__user=user).delete()
        act.change.log(scope.pk, Event.Kind.LEFT, detail={"user": user.pk})


def hand_over(person: Person, scope: Scope, user: User) -> None:
    """Make a teammate the owner, and the owner a maintainer.

    The owner does it. Once that account is deactivated, a maintainer or the server's admin may.
    """
    with changing(person) as change:
        organisations.lock_with_projects(change, scope.pk)
        scope.refresh_from_db()
        if person.user != scope.owner and not may_pass_on(person.user, scope):
            raise Forbidden(_("Only a project's owner can do that."))
        heir = _guest(scope, user)
        if not user.is_active:
            raise Invalid(_("This account is deactivated."))
        if scope.organisation_id and not _inherited_role(scope, user):
            raise Invalid(_("Only someone in the organisation can own one of its projects."))
        if user.owned_scopes.filter(key__iexact=scope.key, merged_into=None, organisation=scope.organisation).exists():
            message = _("%(name)s owns a project with the same key, and has to merge it into this one first.")
            raise Invalid(message % {"name": user.username})
        scope.memberships.filter(role=Role.OWNER).update(role=Role.MAINTAINER, own_role=Role.MAINTAINER)
        scope.invitations.all().delete()
        former_owner_id, scope.owner = scope.owner_id, user
        scope.save(update_fields=["owner"])
        organisations.pass_on_projects(scope, former_owner_id)
        _give_role(scope, heir, Role.OWNER)
        change.log(scope.pk, Event.Kind.ROLE_CHANGED, detail={"user": user.pk, "role": Role.OWNER})


def may_pass_on(user: User, scope: Scope) -> bool:
    """Whether this person may find a new owner for a project whose own is deactivated."""
    if scope.owner.is_active:
        return False
    return user.is_superuser or scope.memberships.filter(user=user, role=Role.MAINTAINER).exists()


def _give_role(scope: Scope, membership: Membership, role: str) -> None:
    membership.role = membership.own_role = role
    membership.save(update_fields=["role", "own_role"])
    if scope.is_organisation:
        organisations.pass_down_roles(scope)


def _inherited_role(project: Scope, user: User) -> str | None:
    return Membership.objects.filter(scope__projects=project, user=user).values_list("role", flat=True).first()


def _guest(scope: Scope, user: User) -> Membership:
    if not (membership := scope.memberships.filter(user=user).exclude(role=Role.OWNER).first()):
        raise NotFound(_("This person is not a maintainer or member of the project."))
    return membership


def _guest_role(role: str) -> Role:
    if role not in (Role.MAINTAINER, Role.MEMBER):
        raise Invalid(_("The role must be maintainer or member."))
    return Role(role)
