"""A change that only a person can make."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext as _

from ledger.actions.change import Change, changing
from ledger.actions.follow_up import follow_up
from ledger.actors import Person
from ledger.errors import Forbidden, NotFound
from ledger.models import Fact
from ledger.vocabulary import ADJUDICATORS


class Ruling:
    """A change by a person, who may touch only the scopes they adjudicate."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.roles = change.lock_all()

    @property
    def scope_ids(self) -> list[int]:
        return [pk for pk, role in self.roles.items() if role in ADJUDICATORS]

    def check(self, scope_id: int) -> None:
        if scope_id not in self.roles:
            raise NotFound(_("There is no such project."))
        if self.roles[scope_id] not in ADJUDICATORS:
            raise Forbidden(_("Only this project's owner and maintainers can do that."))

    def facts(self, ids: Iterable[uuid.UUID]) -> list[Fact]:
        """The facts as they stand under the lock, in the order asked for."""
        wanted = list(dict.fromkeys(ids))
        found = Fact.objects.filter(scope_id__in=self.roles).select_related("scope").in_bulk(wanted)
        if len(found) < len(wanted):
            raise NotFound(_("No fact has this id."))
        for fact in found.values():
            self.check(fact.scope_id)
        return [found[pk] for pk in wanted]

    def signed(self) -> dict[str, Any]:
        return {"decided_by_id": self.change.actor.user.pk, "decided_at": self.change.now}


@contextmanager
def ruling(person: Person) -> Iterator[Ruling]:
    if not isinstance(person, Person):
        raise Forbidden(_("Only a person can do that."))
    with changing(person) as change:
        yield (act := Ruling(change))
        follow_up(change, list(act.roles))
