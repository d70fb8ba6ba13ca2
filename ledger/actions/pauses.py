"""What a person can do about a stop without changing the rule, and the switch of the built-in guard."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from ledger.actions.ruling import ruling
from ledger.actors import Person
from ledger.errors import Invalid, NotFound
from ledger.models import Event, Firing, GuardPause, Profile, State
from ledger.reads import versions
from ledger.scopes import access

PAUSED_FOR = timedelta(hours=1)


def pause(person: Person, rule_id: UUID) -> None:
    """For this person's own agents. Teammates' agents are stopped as before."""
    with ruling(person) as act:
        [rule] = act.facts([versions.latest([rule_id]).get(rule_id, rule_id)])
        if rule.state != State.ACTIVE or not rule.guards:
            raise Invalid(_("This rule has no guard in force."))
        until = act.change.now + PAUSED_FOR
        GuardPause.objects.update_or_create(rule=rule, user=person.user, defaults={"until": until})
        act.change.log(rule.scope_id, Event.Kind.PAUSED, fact=rule)


def resume(person: Person, rule_id: UUID) -> None:
    with ruling(person) as act:
        [rule] = act.facts([versions.latest([rule_id]).get(rule_id, rule_id)])
        if GuardPause.objects.filter(rule__in=versions.all_of(rule), user=person.user).delete()[0]:
            act.change.log(rule.scope_id, Event.Kind.RESUMED, fact=rule)


def judge_stop(person: Person, firing_id: int, *, was_wrong: bool) -> None:
    """The person whose agent was stopped may say so, and so may those who decide on the rule."""
    theirs = Q(user=person.user) | Q(rule__scope__in=access.adjudicated_by(person.user))
    in_reach = access.scopes_of(person).values("pk")
    firings = Firing.objects.filter(theirs, pk=firing_id, scope__in=in_reach, rule__scope__in=in_reach)
    if not firings.update(was_wrong=was_wrong):
        raise NotFound(_("There is no such stop."))


def set_self_guard(person: Person, *, on: bool) -> None:
    with ruling(person):
        Profile.objects.filter(user=person.user).update(self_guard=on)
