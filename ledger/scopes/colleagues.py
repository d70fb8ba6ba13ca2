"""Where a team's memory of a repository is, and whom to ask. It draws only on the asker's own projects."""

from dataclasses import replace

from flaremo_common.project_key import is_path, organisation_key_for, project_name
from ledger.actors import Actor
from ledger.models import ScopeKind
from ledger.scopes import access
from ledger.scopes.access import ProjectRef, ScopeStack


def whom_to_ask(actor: Actor, stack: ScopeStack) -> str | None:
    """The owner of a sibling repository's project or of its organisation, if this repository is shared with nobody."""
    prefix = organisation_key_for(stack.address.key).removesuffix("*")
    if not prefix or stack.organisations or (stack.project and not stack.project.is_private):
        return None
    siblings = access.scopes_of(actor).filter(key__istartswith=prefix).exclude(owner=actor.user)
    sibling = siblings.select_related("owner", "organisation__owner").order_by("organisation", "pk").first()
    return (sibling.organisation or sibling).owner.username if sibling else None


def with_other_remotes(actor: Actor, address: ProjectRef) -> ProjectRef:
    """For a client that can send only one key. One's own project may know the others, such as a fork's upstream."""
    own = access.stack_of(actor, address).project
    if not (own and own.is_private):
        return address
    return replace(address, also=tuple(key for key in (own.key, *own.aliases) if not is_path(key)))


def shared_namesake(actor: Actor, stack: ScopeStack) -> str | None:
    """The key of a team's project that this repository, which is shared with nobody, may be a fork or a folder of."""
    if not (stack.project and stack.project.is_project and stack.project.is_private):
        return None
    named = access.scopes_of(actor).filter(kind=ScopeKind.PROJECT, key__iendswith=f"/{project_name(stack.project.key)}")
    return next((scope.key for scope in named.order_by("pk") if not scope.is_private), None)
