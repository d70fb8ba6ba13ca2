"""Who acts. A token only ever yields an `Agent`; a `Person` comes from a log-in or an operator's command."""

from dataclasses import dataclass

from django.contrib.auth.models import User


@dataclass(frozen=True)
class Person:
    user: User


@dataclass(frozen=True)
class Agent:
    user: User
    name: str = "agent"
    # The ids of the projects that its token is limited to; None for all of the account's.
    only: frozenset[int] | None = None


Actor = Person | Agent
