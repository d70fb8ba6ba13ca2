from django.contrib.auth.models import User
from django.core.management.base import CommandError

from ledger.actors import Person


def person_named(username: str) -> Person:
    """Operator commands act as the person they name."""
    try:
        return Person(User.objects.get(username=username, is_active=True), from_shell=True)
    except User.DoesNotExist:
        raise CommandError(f"There is no active account called {username!r}.") from None
