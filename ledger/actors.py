"""Who acts. A token only ever yields an `Agent`; a `Person` comes from a log-in or an operator's command."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from django.contrib.auth.models import User

# Set while `flaremo manage shell` runs, where anyone can make a `Person`.
IN_SHELL = ContextVar("in_shell", default=False)


@dataclass(frozen=True)
class Person:
    user: User
    # An operator's command only names the person, and an agent may have run it.
    from_shell: bool = field(default_factory=IN_SHELL.get)


@dataclass(frozen=True)
class Agent:
    user: User
    name: str = "agent"
    # The ids of the projects that its token is limited to; None for all of the account's.
    only: frozenset[int] | None = None
    read_only: bool = False


Actor = Person | Agent
