"""A change that only a person can make, and its result."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.translation import gettext as _

from ledger.actions.change import Change, changing
from ledger.actions.follow_up import follow_up
from ledger.actors import Person
from ledger.errors import Forbidden, NotFound
from ledger.models import Fact
from ledger.vocabulary import ADJUDICATORS


@dataclass
class Done:
    """What a person's action changed. Pass `change` to `actions.undo` to take it back."""

    change: uuid.UUID
    facts: list[Fact] = field(default_factory=list)
    retired: list[Fact] = field(default_factory=list)
    # Asked for, but not in a state that the action applies to.
    skipped: list[Fact] = field(default_factory=list)
    # Rules that come back after the new fact's last day.
    suspended: list[Fact] = field(default_factory=list)
    # Why the first of `skipped` was, where that needs saying.
    why: str = ""

    def settled(self) -> "Done":
        """Without what a later step of the same action took out of force."""
        gone = {*self.retired, *self.suspended}
        facts, skipped = ([fact for fact in some if fact not in gone] for some in (self.facts, self.skipped))
        return replace(self, facts=facts, skipped=skipped)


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


def apply_to_facts(
    person: Person, ids: Iterable[uuid.UUID], applies: Callable[[Fact], bool], do: Callable[[Ruling, Fact], None]
) -> Done:
    with ruling(person) as act:
        done = Done(act.change.id)
        for fact in act.facts(ids):
            if applies(fact):
                do(act, fact)
                done.facts.append(fact)
            else:
                done.skipped.append(fact)
        return done
