"""A person's answer to a change that was made in their name from the server's shell."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from ledger.actions import undo
from ledger.actions.ruling import Done, ruling
from ledger.actors import Person
from ledger.models import ShellChange
from ledger.scopes import access


def waiting(person: Person) -> QuerySet[ShellChange]:
    return ShellChange.objects.filter(scope__in=access.adjudicated_by(person.user))


def count(person: Person) -> int:
    return waiting(person).values("change").distinct().count()


def keep(person: Person, change: UUID) -> None:
    with ruling(person):
        waiting(person).filter(change=change).delete()


def take_back(person: Person, change: UUID) -> Done:
    """Facts that have changed since are left as they are."""
    with transaction.atomic():
        done = undo.undo(person, [change], spare=True)
        keep(person, change)
    return done
