"""Takes facts out of force after their last day. Requests do it before they read, so no worker has to be on time."""

from collections import defaultdict
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Max
from django.db.models.functions import Now

from ledger.actions.change import changing
from ledger.actors import Person
from ledger.models import Event, Fact, State
from ledger.runtime.locks import unless_busy

_LIVE = (State.ACTIVE, State.PENDING)


def expire(user: User | None = None) -> None:
    """Archive what is due in this account's scopes, or in all."""
    due = Fact.objects.filter(state__in=_LIVE, expires_at__lte=Now())
    groups: dict[tuple[int, int], list[UUID]] = defaultdict(list)
    found = due.filter(scope__memberships__user=user) if user else due
    for pk, scope_id, writer, decider in found.values_list("pk", "scope", "user", "decided_by"):
        groups[decider or writer, scope_id].append(pk)
    for (user_id, scope_id), ids in groups.items():
        # It carries out the word of whoever set or accepted the date, which the database demands for a person's fact.
        with unless_busy(), changing(Person(User.objects.get(pk=user_id))) as change:
            change.lock([scope_id])
            now = change.now
            for fact in due.filter(pk__in=ids, scope_id=scope_id).annotate(since=Max("tenures__start")):
                # History has it leave when its day ended, however late that was noticed.
                change.now = min(max(filter(None, [fact.expires_at, fact.since])), now)
                change.update(fact, Event.Kind.EXPIRED, state=State.ARCHIVED)
