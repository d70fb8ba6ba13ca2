"""Warnings for an action that succeeded, where an organisation keeps its rule from acting as the toast suggests."""

from collections.abc import Sequence

from django.urls import reverse
from django.utils.translation import gettext as _

from ledger.actions.ruling import Done
from ledger.models import HUMAN_LEVELS, Fact, Membership
from ledger.reads import queries
from ledger.reads.in_force import in_force
from ledger.scopes import access
from review import replies
from review.requests import Request


def warn_if_overridden(request: Request, facts: Sequence[Fact]) -> None:
    """Names the first project's rule that loses its key: one of these, or one that they now outrank."""
    keys, scope_ids = {fact.normalised_key for fact in facts} - {""}, {fact.scope_id for fact in facts}
    projects = [
        place.id
        for place in request.reach.projects
        if place.scope.organisation_id and scope_ids & {place.id, place.scope.organisation_id}
    ]
    rules = list(
        queries.active(projects).filter(normalised_key__in=keys, level__in=HUMAN_LEVELS).select_related("scope")
    )
    if not rules:
        return
    stacks = access.stacks_from(request.person, {rule.scope for rule in rules})
    shadowed = {pk for stack in stacks.values() for pk in in_force(stack).shadowed}
    if rule := next((rule for rule in rules if rule.pk in shadowed), None):
        text = _("“%(text)s” has no effect in “%(project)s”, where a wider rule holds its key.")
        names = {"text": replies.quote(rule), "project": request.reach.place(rule.scope_id).label}
        replies.warn(request, text % names, link=reverse("review:fact", args=[rule.pk]))


def warn_of_guests(request: Request, lifted: Done) -> None:
    """An organisation's rules don't reach those who were invited only to one of its projects."""
    people = Membership.objects.filter(scope__in={fact.scope_id for fact in lifted.facts}).values("user")
    guests = Membership.objects.filter(scope__in={fact.scope_id for fact in lifted.retired}).exclude(user__in=people)
    if names := sorted(set(guests.values_list("user__username", flat=True))):
        text = _("It no longer holds for those who are in the project and not in the organisation: %(names)s.")
        replies.warn(request, text % {"names": ", ".join(names)})
