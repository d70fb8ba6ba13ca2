"""Which scopes an actor reaches, and which of them a request means. Strangers' scopes don't exist here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from django.contrib.auth.models import User
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.project_key import is_path, normalise_project_key, project_name
from flaremo_common.text import strip_markers
from ledger.actors import Actor, Agent
from ledger.claims import clean_label
from ledger.errors import Forbidden, Invalid
from ledger.models import Scope
from ledger.runtime import sql
from ledger.vocabulary import ADJUDICATORS, ScopeKind


@dataclass(frozen=True)
class ProjectRef:
    """A project as a caller names it. `path` is its work tree, by which it was known before it had a remote."""

    key: str = ""
    path: str = ""
    # Other keys of the same repository.
    also: tuple[str, ...] = ()
    # Projects whose memory is seen here but not written to, the nearest first.
    within: tuple[str, ...] = ()
    # These prove nothing, and only suggest a link.
    near: tuple[str, ...] = ()
    root_commit: str = ""
    # The branch that is checked out, unless it is the default one.
    side_branch: str = ""

    def on(self, branch: str, default_branch: str) -> "ProjectRef":
        """A client that doesn't name the default branch is taken to be on it."""
        branch, default = (clean_label(name, _("The branch"), limits.KEY_CHARS) for name in (branch, default_branch))
        return replace(self, side_branch=branch if self.key and default and branch != default else "")

    @classmethod
    def of(cls, project: str | None, path: str | None = None) -> "ProjectRef":
        """No project means the global scope."""
        key, path = clean_project_key(project), clean_project_key(path)
        is_remote = "/" in key and not is_path(key)
        return cls(key, path if is_remote and is_path(path) else "")


def clean_project_key(value: str | None) -> str:
    return normalise_project_key(clean_label(value or "", _("The project"), limits.PROJECT_CHARS))


@dataclass(frozen=True)
class ScopeStack:
    """The scopes that one read sees."""

    user: User
    address: ProjectRef
    global_scope: Scope
    # None when the request is global, or names a project that doesn't exist yet.
    project: Scope | None = None
    # The same repository under another entry: one's own from before joining a team, or from before it had a remote.
    twins: tuple[Scope, ...] = ()
    # The projects of the folders around it, or of a submodule's superproject.
    enclosing: tuple[Scope, ...] = ()
    # Added by `from_scope` or `all_projects`. They neither shadow nor are shadowed.
    borrowed: tuple[Scope, ...] = ()
    # For what goes into the repository, which must be the same whichever teammate asks.
    only_shared: bool = False

    @property
    def layers(self) -> list[Scope]:
        """In the order that breaks a tie on a key."""
        if self.only_shared and self.project:
            return [self.project]
        return [*self.own_projects, *self.enclosing, self.global_scope]

    @property
    def own_projects(self) -> list[Scope]:
        """The scopes of this very repository, whose branches are the stack's."""
        return [*([self.project] if self.project else []), *self.twins]

    @property
    def scopes(self) -> list[Scope]:
        return [*self.layers, *self.borrowed]

    @property
    def scope_ids(self) -> list[int]:
        return [scope.pk for scope in self.scopes]

    @property
    def home(self) -> Scope:
        return self.project or self.global_scope

    @property
    def branch(self) -> str:
        return self.address.side_branch

    @property
    def project_unknown(self) -> bool:
        return bool(self.address.key) and self.project is None


def scopes_of(actor: Actor) -> QuerySet[Scope]:
    """Every scope that the actor may read, each with the account's `role` in it."""
    scopes = Scope.objects.filter(memberships__user=actor.user).annotate(role=F("memberships__role"))
    if isinstance(actor, Agent) and actor.only is not None:
        return scopes.filter(pk__in=actor.only) | scopes.filter(kind=ScopeKind.PERSON)
    return scopes


def adjudicated_by(user: User) -> QuerySet[Scope]:
    return Scope.objects.filter(memberships__user=user, memberships__role__in=ADJUDICATORS)


def global_scope(user: User) -> Scope:
    return Scope.objects.get(owner=user, kind=ScopeKind.PERSON)


# Raw, because every request runs it.
_CANDIDATES = f"""
    SELECT {", ".join(f"s.{name}" for name in sql.SCOPE_FIELDS)}
    FROM ledger_scope s JOIN ledger_membership m ON m.scope_id = s.id AND m.user_id = %(user)s
    WHERE s.kind = 'person' OR EXISTS (
        SELECT FROM unnest(s.aliases || s.key::text) name
        WHERE lower(name) = ANY(string_to_array(lower(%(names)s), E'\\n'))
    )
    ORDER BY s.owner_id = %(user)s, m.id
"""


def stack_of(actor: Actor, address: ProjectRef) -> ScopeStack:
    """A team's project comes before one's own of the same key, and the key before any other name."""
    names = "\n".join([address.key, address.path, *address.also, *address.within])
    rows = sql.rows(_CANDIDATES, {"user": actor.user.pk, "names": names})
    found = [Scope.from_db("default", sql.SCOPE_FIELDS, row) for row in rows]
    everywhere = next(scope for scope in found if scope.is_global)
    projects = [scope for scope in found if not scope.is_global]
    if isinstance(actor, Agent) and actor.only is not None:
        projects = [scope for scope in projects if scope.pk in actor.only]
    own = _answering(projects, [address.key, *address.also])
    # A path that a project has left behind may hold another repository by now.
    own += [scope for scope in projects if scope.key.lower() == address.path.lower() and scope not in own]
    enclosing = [scope for scope in _answering(projects, address.within) if scope not in own]
    if address.key and is_limited(actor) and not (own or enclosing):
        raise Forbidden(_("This token is limited to other projects."))
    return ScopeStack(actor.user, address, everywhere, own[0] if own else None, tuple(own[1:]), tuple(enclosing))


def _answering(projects: list[Scope], keys: Iterable[str]) -> list[Scope]:
    return list(dict.fromkeys(scope for key in keys for scope in projects if scope.answers_to(key)))


def is_limited(actor: Actor) -> bool:
    return isinstance(actor, Agent) and actor.only is not None


def stack_from(actor: Actor, scope: Scope) -> ScopeStack:
    """What an agent working in `scope` sees."""
    stack = stack_of(actor, ProjectRef(scope.key))
    if scope.is_global:
        return stack
    return replace(stack, project=scope, twins=tuple(s for s in stack.layers[:-1] if s != scope))


def named(actor: Actor, name: str) -> list[Scope]:
    """The project with this key or name in any letter case, with its twins. Raises if several are called so."""
    wanted = clean_project_key(name).casefold()
    projects = list(scopes_of(actor).exclude(kind=ScopeKind.PERSON))
    if matches := [scope for scope in projects if scope.answers_to(clean_project_key(name))]:
        return matches
    matches = [s for s in projects if wanted in (s.name.casefold(), project_name(s.key).casefold())] or [
        scope for scope in projects if wanted in (project_name(alias).casefold() for alias in scope.aliases)
    ]
    keys = sorted({scope.key for scope in matches})
    if len(keys) > 1:
        message = _("Several projects are called “%(name)s”. Use one of these keys: %(keys)s")
        raise Invalid(message % {"name": strip_markers(name), "keys": ", ".join(keys)}, code="ambiguous_scope")
    return matches


def borrow(actor: Actor, stack: ScopeStack, name: str) -> ScopeStack | None:
    """The stack with one more project. None if none is called so."""
    return _widened(stack, matches) if (matches := named(actor, name)) else None


def borrow_all(actor: Actor, stack: ScopeStack) -> ScopeStack:
    return _widened(stack, scopes_of(actor).order_by("pk"))


def _widened(stack: ScopeStack, scopes: Iterable[Scope]) -> ScopeStack:
    return replace(stack, borrowed=(*stack.borrowed, *(scope for scope in scopes if scope not in stack.scopes)))
