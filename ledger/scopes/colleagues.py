"""Where a team's memory of a repository is, and whom to ask. It draws only on the asker's own projects."""

from dataclasses import replace

from django.contrib.auth.models import User
from django.db.models.functions import Coalesce

from flaremo_common.project_key import is_path, organisation_key_for, project_name
from ledger.actors import Actor
from ledger.models import Scope, ScopeKind
from ledger.runtime import sql
from ledger.scopes import access
from ledger.scopes.access import ProjectRef, ScopeStack

# Raw, because every lens of a person who works alone runs it.
_HAS_JOINED_ANY = """
    SELECT 1 FROM ledger_membership m JOIN ledger_scope s ON s.id = m.scope_id
    WHERE m.user_id = %(user)s AND s.owner_id <> m.user_id LIMIT 1
"""


def owner_of_organisation(stack: ScopeStack) -> str:
    return User.objects.get(pk__in=Scope.objects.filter(projects=stack.home).values("owner")).username


def whom_to_ask(actor: Actor, stack: ScopeStack) -> str | None:
    """Who can give the person rules that they lack here.

    For a guest, the organisation's owner. In an unshared repository, the owner of a project under the same prefix.
    """
    if stack.is_guest:
        return owner_of_organisation(stack)
    prefix = organisation_key_for(stack.address.key).removesuffix("*")
    if not prefix or stack.organisations or (stack.project and not stack.project.is_private):
        return None
    if not sql.rows(_HAS_JOINED_ANY, {"user": actor.user.pk}):
        return None
    siblings = access.scopes_of(actor).filter(key__istartswith=prefix).exclude(owner=actor.user)
    owner = Coalesce("organisation__owner__username", "owner__username")
    return siblings.order_by("organisation", "pk").values_list(owner, flat=True).first()


def with_other_remotes(actor: Actor, address: ProjectRef) -> ProjectRef:
    """For a client that can send only one key. One's own project may know the others, such as a fork's upstream."""
    own = access.stack_of(actor, address).project
    if not (own and own.is_private):
        return address
    return replace(address, also=tuple(key for key in (own.key, *own.aliases) if not is_path(key)))


def shared_namesake(actor: Actor, stack: ScopeStack) -> str | None:
    """The key of a team's project that this repository, which is shared with nobody, may be a fork or a folder of."""
    is_new = stack.project_unknown and not stack.organisations
    if not (is_new or (stack.home.is_project and stack.home.is_private)):
        return None
    named = access.scopes_of(actor).filter(kind=ScopeKind.PROJECT, key__iendswith=f"/{project_name(stack.address.key)}")
    return next((scope.key for scope in named.order_by("pk") if not scope.is_private), None)
