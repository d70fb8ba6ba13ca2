"""An agent relates one of its facts to another fact or to a resource."""

from django.utils.translation import gettext as _

from ledger.actions import recheck
from ledger.actions.agent import forget
from ledger.actions.change import changing
from ledger.actors import Agent
from ledger.claims import Citation, clean_citation, refuse_credentials
from ledger.errors import Forbidden, Invalid
from ledger.models import LIVE_STATES, Event, Fact, Outcome, Reason, State
from ledger.scopes.access import ProjectRef, check_may_write


def link(agent: Agent, fact: Fact, *, other: Fact | None, relation: str, resource: Citation | None) -> str:
    """Record the link, and say what came of it.

    Two relations have an effect. `supersedes` is a `forget` of the other fact, and `contradicts` a human fact sends
    this one to the inbox.
    """
    if other == fact or not (other or resource):
        raise Invalid(_("A link needs another fact or a resource."))
    check_may_write(agent, fact.scope)
    with changing(agent) as change:
        change.lock_all()
        fact.refresh_from_db()
        if fact.is_human or fact.state not in LIVE_STATES:
            raise Forbidden(_("A link must start from an agent's fact that is in force or awaits review."))
        if resource:
            refuse_credentials(resource.ref)
            change.cite(fact, [clean_citation(resource)])
        detail = {"relation": relation, "other": other and str(other.pk)}
        change.log(fact.scope_id, Event.Kind.LINKED, fact=fact, detail=detail)
        change.flush()
        if other and relation == "supersedes":
            if other.scope_id != fact.scope_id or fact.state != State.ACTIVE:
                raise Forbidden(_("Only a fact in force can supersede another, and only in its own scope."))
            if forget(agent, ProjectRef(), reference=str(other.pk)).outcome != Outcome.ARCHIVED:
                return _("Linked. The other fact is the user's own, so it stays in force unless they retire it.")
            return _("Linked, and the other fact was archived.")
        if other and relation == "contradicts" and other.is_human:
            if recheck.hold(change, fact, [Reason.CONTRADICTION.value]):
                fact.challenges.add(other)
            return _("Linked. It contradicts the user's rule, so it now waits in their inbox.")
    return _("Linked.")
