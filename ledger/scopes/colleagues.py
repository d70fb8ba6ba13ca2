"""Whom to ask for a team's memory of a repository. It draws only on projects that the asker is already in."""

from flaremo_common.project_key import organisation_key_for
from ledger.actors import Actor
from ledger.scopes import access
from ledger.scopes.access import ScopeStack


def whom_to_ask(actor: Actor, stack: ScopeStack) -> str | None:
    """The owner of a sibling repository's project or of its organisation, if this repository is shared with nobody."""
    prefix = organisation_key_for(stack.address.key).removesuffix("*")
    if not prefix or stack.organisations or (stack.project and not stack.project.is_private):
        return None
    siblings = access.scopes_of(actor).filter(key__istartswith=prefix).exclude(owner=actor.user)
    sibling = siblings.select_related("owner", "organisation__owner").order_by("organisation", "pk").first()
    return (sibling.organisation or sibling).owner.username if sibling else None
