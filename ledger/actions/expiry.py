"""Takes facts out of force after their last day. Requests do it before they read, so no worker has to be on time."""

from collections import defaultdict
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Max
from django.db.models.functions import Now

from ledger.actions.change import changing
from ledger.actions.follow_up import follow_up
from ledger.actors import Person
from ledger.models import LIVE_STATES, Event, Fact, State
from ledger.reads import suspensions
from ledger.runtime.locks import unless_busy


def expire(user: User | None = None) -> None:
    """Archive what is due in this account's scopes, or in all, and bring back the rules that it suspended."""
    due = Fact.objects.filter(state__in=LIVE_STATES, expires_at__lte=Now())
    groups: dict[tuple[int, int], list[UUID]] = defaultdict(list)
    found = due.filter(scope__memberships__user=user) if user else due
    for pk, scope_id, writer, decider in found.values_list("pk", "scope", "user", "decided_by"):
        groups[decider or writer, scope_id].append(pk)
    for (user_id, scope_id), ids in groups.items():
        # Act as the person who set or accepted the date: the triggers let only a person change a rule.
        with unless_busy(), changing(Person(User.objects.get(pk=user_id))) as change:
            behind = suspensions.behind(list(due.filter(pk__in=ids)))
            waiting = [rule for rules in behind.values() for rule in rules]
            change.lock([scope_id, *(rule.scope_id for rule in waiting)])
            now = change.now
            here = due.filter(scope_id=scope_id).annotate(since=Max("tenures__start")).order_by("expires_at")
            # A rule that comes back may have reached its own last day meanwhile.
            while facts := list(here.filter(pk__in=[*ids, *(rule.pk for rule in waiting)])):
                for fact in facts:
                    # Date the event at the end of its last day, however late this runs.
                    change.now = min(max(filter(None, [fact.expires_at, fact.since])), now)
                    change.update(fact, Event.Kind.EXPIRED, state=State.ARCHIVED)
                    if fact.is_human:
                        follow_up(change, [scope_id])
