"""All that goes for good when a project is merged or erased."""

from django.contrib.auth.models import User
from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from ledger.dreaming.models import Run
from ledger.models import Episode, Fact, Firing, Membership, RuleException, Scope, State, Tally, Webhook
from review import labels

# What it is, and how many or whose.
Loss = tuple[str, int | str]


def of_merge(scope: Scope) -> list[Loss]:
    """Everything else moves to the other project."""
    others = Membership.objects.filter(scope=scope).exclude(user=scope.owner_id).values("user")
    names = User.objects.filter(pk__in=others).order_by("username").values_list("username", flat=True)
    losses: list[Loss] = [
        (_("Teammates' access"), ", ".join(names)),
        (_("Invitations"), scope.invitations.count()),
        (_("Digest"), ", ".join(hook.host for hook in Webhook.objects.filter(scope=scope))),
    ]
    return [loss for loss in losses if loss[1]]


def of_removal(scope: Scope) -> list[Loss]:
    facts = dict(Tally.objects.filter(scope=scope).values_list("state").annotate(Sum("count")))
    exceptions = RuleException.objects.filter(Q(scope=scope) | Q(rule__scope=scope), end=None)
    losses: list[Loss] = [
        *((_("Facts: %(state)s") % {"state": label}, facts.get(state, 0)) for state, label in labels.STATES.items()),
        (_("Rules with guards"), Fact.objects.filter(scope=scope, state=State.ACTIVE).exclude(guards=[]).count()),
        (_("Exceptions to wider rules"), exceptions.count()),
        (_("Checkpoints"), Episode.objects.filter(scope=scope).count()),
        (_("Dreaming's runs, with what they read"), Run.objects.filter(scope=scope).count()),
        (_("Calls that set off a guard"), Firing.objects.filter(Q(scope=scope) | Q(rule__scope=scope)).count()),
    ]
    return [*(loss for loss in losses if loss[1]), *of_merge(scope)]
