"""Warnings for an action that succeeded, where an organisation keeps its rule from acting as the toast suggests."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from django.urls import reverse
from django.utils.translation import gettext as _

from ledger.actions.ruling import Done
from ledger.models import Fact, Membership, RuleException, Scope, ScopeKind, State
from ledger.reads import exceptions, queries, versions
from ledger.reads.in_force import in_force
from ledger.scopes import access
from review import guards, replies
from review.requests import Request


def warn_if_overridden(request: Request, facts: Sequence[Fact]) -> None:
    """Names the first project's rule that loses its key: one of these, or one that they now outrank."""
    keys, scope_ids = {fact.normalised_key for fact in facts} - {""}, {fact.scope_id for fact in facts}
    projects = [
        place.id
        for place in request.reach.projects
        if place.scope.organisation_id and scope_ids & {place.id, place.scope.organisation_id}
    ]
    _warn_of_first(request, guards.rules_in(projects).filter(normalised_key__in=keys))


def warn_on_joining(request: Request, projects: Sequence[Scope]) -> None:
    _warn_of_first(request, guards.rules_in([project.pk for project in projects]).exclude(normalised_key=""))


def among(request: Request, facts: Iterable[Fact]) -> set[UUID]:
    """Those of these facts that lose their key in their own project."""
    keyed = [fact for fact in facts if fact.normalised_key and fact.state == State.ACTIVE]
    # Few keys are held in a wider scope too, and each project that is asked about costs queries.
    wider = queries.active(request.reach.ids).exclude(scope__kind=ScopeKind.PROJECT)
    held = wider.filter(normalised_key__in={fact.normalised_key for fact in keyed})
    contested = set(held.values_list("normalised_key", flat=True))
    keyed = [fact for fact in keyed if fact.normalised_key in contested]
    projects = {scope for fact in keyed if (scope := request.reach.place(fact.scope_id).scope).is_project}
    stacks = access.stacks_from(request.person, projects) if projects else {}
    shadowed = {scope.pk: in_force(stack).shadowed for scope, stack in stacks.items()}
    return {fact.pk for fact in keyed if fact.pk in shadowed.get(fact.scope_id, ())}


def warn_if_no_longer_excepted(request: Request, facts: Sequence[Fact]) -> None:
    """Restoring or moving the fact that stood in a rule's place doesn't bring its exception along."""
    held = exceptions.held_by(facts)
    histories = versions.histories([fact.pk for fact in facts if fact.is_human and fact.pk not in held])
    earlier = RuleException.objects.filter(fact__in=set().union(*histories.values())).values_list("rule", flat=True)
    if rule := guards.rules_in(request.reach.ids).filter(pk__in=versions.latest(set(earlier)).values()).first():
        text = _("It is no longer an exception to “%(text)s”, so both are in force.") % {"text": replies.quote(rule)}
        replies.warn(request, text, link=reverse("review:fact", args=[rule.pk]))


def _warn_of_first(request: Request, rules: Iterable[Fact]) -> None:
    overridden = among(request, rules := list(rules))
    if rule := next((rule for rule in rules if rule.pk in overridden), None):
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
