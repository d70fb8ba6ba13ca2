"""Which scopes an actor reaches, and which of them a request means. Strangers' scopes don't exist here."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from django.contrib.auth.models import User
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Left, Length
from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.project_key import is_organisation_key, is_path, normalise_project_key, project_name
from flaremo_common.text import strip_markers
from ledger.actors import Actor, Agent
from ledger.claims import clean_label
from ledger.errors import Forbidden, Invalid, NotFound
from ledger.models import Scope
from ledger.runtime import sql
from ledger.vocabulary import ADJUDICATORS, ScopeKind


@dataclass(frozen=True)
class ProjectRef:
    """A project or organisation as a caller names it. `path` is its work tree, its key before it had a remote."""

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
    # The side branch that it was cut from, the one that that was cut from, and so on.
    cut_from: tuple[str, ...] = ()

    @property
    def is_organisation(self) -> bool:
        return is_organisation_key(self.key)

    def on(self, branch: str, default_branch: str, cut_from: Iterable[str] = ()) -> "ProjectRef":
        """A client that doesn't name the default branch is taken to be on it."""
        branch, default = (clean_label(name, _("The branch"), limits.KEY_CHARS) for name in (branch, default_branch))
        if not (self.key and branch and default) or branch == default or self.is_organisation:
            return replace(self, side_branch="", cut_from=())
        return replace(self, side_branch=branch, cut_from=tuple(name for name in cut_from if name != default))

    @classmethod
    def of(cls, project: str | None, path: str | None = None) -> "ProjectRef":
        """No project means the global scope."""
        key, path = clean_project_key(project), clean_project_key(path)
        is_remote = "/" in key and not (is_path(key) or is_organisation_key(key))
        return cls(key, path if is_remote and is_path(path) else "")


def clean_project_key(value: str | None) -> str:
    return normalise_project_key(clean_label(value or "", _("The project"), limits.PROJECT_CHARS))


def typed_project_key(value: str) -> str:
    """A key that was typed. No repository answers to a pattern, so its rules would silently hold nowhere."""
    key = clean_project_key(value)
    if "*" in key.removesuffix("/*") and not is_path(key):
        raise Invalid(_("An organisation's key is the start of its repositories' keys, such as github.com/acme/*."))
    return key


@dataclass(frozen=True)
class ScopeStack:
    """The scopes that one read sees."""

    user: User
    address: ProjectRef
    global_scope: Scope
    # The project or organisation that is named. None when the request is global, or it doesn't exist yet.
    project: Scope | None = None
    # The same repository under another entry: one's own from before joining a team, or from before it had a remote.
    twins: tuple[Scope, ...] = ()
    # The projects of the folders around it, or of a submodule's superproject.
    enclosing: tuple[Scope, ...] = ()
    # The account's organisations whose prefix covers it, the narrowest first.
    organisations: tuple[Scope, ...] = ()
    # Added by `from_scope` or `all_projects`. They neither shadow nor are shadowed.
    borrowed: tuple[Scope, ...] = ()
    # For what goes into the repository, which must be the same whichever teammate asks.
    only_shared: bool = False
    # A read-only token leaves no record of what it asked for or was given.
    leaves_no_record: bool = False

    @property
    def layers(self) -> list[Scope]:
        """In the order that breaks a tie on a key."""
        if self.only_shared and (self.project or self.organisations):
            return [*self.own_projects[:1], *self.organisations]
        return [*self.own_projects, *self.enclosing, *self.organisations, self.global_scope]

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
    def lineage(self) -> tuple[str, ...]:
        """The side branches whose facts are seen here, the nearest first."""
        return (self.branch, *self.address.cut_from) if self.branch else ()

    @property
    def project_unknown(self) -> bool:
        return bool(self.address.key) and self.project is None

    @property
    def is_guest(self) -> bool:
        """In an organisation's project by an invitation to it alone, and so without the organisation's rules."""
        return self.home.organisation_id not in (None, *self.scope_ids)


def scopes_of(actor: Actor) -> QuerySet[Scope]:
    """Every scope that the actor may read, each with the account's `role` in it."""
    scopes = Scope.objects.filter(memberships__user=actor.user).annotate(role=F("memberships__role"))
    if isinstance(actor, Agent) and actor.only is not None:
        prefix = Left(OuterRef("key"), Length(OuterRef("key")) - 1)
        beneath = Scope.objects.filter(Q(organisation=OuterRef("pk")) | Q(key__istartswith=prefix), pk__in=actor.only)
        wider = Q(kind=ScopeKind.PERSON) | Q(Exists(beneath), kind=ScopeKind.ORGANISATION)
        return scopes.filter(Q(pk__in=actor.only) | Q(organisation__in=actor.only) | wider)
    return scopes


def may_write(actor: Actor, scope: Scope) -> bool:
    """Whether a token's limit allows writing to a scope that it reads. A limit to an organisation has its projects."""
    only = actor.only if isinstance(actor, Agent) else None
    return only is None or scope.pk in only or scope.organisation_id in only


def check_may_write(actor: Actor, scope: Scope) -> None:
    if may_write(actor, scope):
        return
    if scope.is_organisation:
        raise Forbidden(_("This token is limited to projects, so it can't write to their organisation."))
    raise Forbidden(_("This token is limited to projects, so it can't write global facts."))


def adjudicated_by(user: User) -> QuerySet[Scope]:
    return Scope.objects.filter(memberships__user=user, memberships__role__in=ADJUDICATORS)


def global_scope(user: User) -> Scope:
    return Scope.objects.get(owner=user, kind=ScopeKind.PERSON)


# Raw, because every request runs it.
_CANDIDATES = f"""
    SELECT {", ".join(f"s.{name}" for name in sql.SCOPE_FIELDS)},
        s.organisation_id IS NULL AND NOT EXISTS (
            SELECT FROM ledger_membership WHERE scope_id = s.id AND user_id <> s.owner_id
        )
    FROM ledger_scope s JOIN ledger_membership m ON m.scope_id = s.id AND m.user_id = %(user)s
    WHERE s.kind <> 'project' OR EXISTS (
        SELECT FROM unnest(s.aliases || s.key::text) name
        WHERE lower(name) = ANY(string_to_array(lower(%(names)s), E'\\n'))
    )
    ORDER BY s.organisation_id IS NOT NULL, s.owner_id = %(user)s, m.id
"""


def stack_of(actor: Actor, address: ProjectRef) -> ScopeStack:
    """A team's project comes before one's own by any name, and otherwise the key before any other name."""
    names = [address.key, address.path, *address.also, *address.within]
    stack = _stack(actor, address, _candidates(actor.user, names))
    return replace(stack, leaves_no_record=True) if isinstance(actor, Agent) and actor.read_only else stack


def _stack(actor: Actor, address: ProjectRef, found: list[Scope]) -> ScopeStack:
    everywhere = next(scope for scope in found if scope.is_global)
    organisations = sorted((scope for scope in found if scope.is_organisation), key=lambda scope: -len(scope.key))
    if address.is_organisation and (above := _readable(actor, [s for s in organisations if s.covers(address.key)])):
        named = next((scope for scope in above if scope.answers_to(address.key)), None)
        return ScopeStack(actor.user, address, everywhere, named, organisations=tuple(s for s in above if s != named))
    projects = [scope for scope in found if scope.is_project and may_write(actor, scope)]
    own = sorted(_answering(projects, [address.key, *address.also]), key=lambda scope: scope.is_private)
    # A path that a project has left behind may hold another repository by now.
    own += [scope for scope in projects if scope.key.lower() == address.path.lower() and scope not in own]
    enclosing = [scope for scope in _answering(projects, address.within) if scope not in own]
    above = [scope for scope in organisations if _is_above(actor, scope, address, [*own, *enclosing])]
    if address.key and is_limited(actor) and not (own or enclosing or above):
        raise Forbidden(_("This token is limited to other projects."))
    project, twins = own[0] if own else None, tuple(own[1:])
    return ScopeStack(actor.user, address, everywhere, project, twins, tuple(enclosing), tuple(above))


def _candidates(user: User, names: list[str]) -> list[Scope]:
    found = []
    for *fields, is_private in sql.rows(_CANDIDATES, {"user": user.pk, "names": "\n".join(names)}):
        found.append(scope := Scope.from_db("default", sql.SCOPE_FIELDS, fields))
        scope.is_private = is_private
    return found


def _readable(actor: Actor, scopes: list[Scope]) -> list[Scope]:
    return [scope for scope in scopes if not is_limited(actor) or scopes_of(actor).filter(pk=scope.pk).exists()]


def _is_above(actor: Actor, organisation: Scope, address: ProjectRef, projects: list[Scope]) -> bool:
    """A limited token gets an organisation's rules by its own projects, and not by a key that it merely names."""
    if may_write(actor, organisation) and organisation.covers(address.key, *address.also, *address.within):
        return True
    return any(one.organisation_id == organisation.pk or organisation.covers(one.key) for one in projects)


def organisation_of(actor: Actor, address: ProjectRef) -> ProjectRef:
    """The organisation of the repository at `address`."""
    stack = stack_of(actor, address)
    if stack.home.is_organisation:
        return address
    if not stack.organisations:
        raise no_such_organisation(address.key)
    own = (scope for scope in stack.organisations if scope.pk == stack.home.organisation_id)
    return ProjectRef(next(own, stack.organisations[0]).key)


def no_such_organisation(key: str) -> NotFound:
    message = _(
        "You are in no organisation for %(key)s. A person creates one from a project's page, or joins by its link."
    )
    return NotFound(message % {"key": strip_markers(key)}, code="no_organisation")


def _answering(projects: list[Scope], keys: Iterable[str]) -> list[Scope]:
    return list(dict.fromkeys(scope for key in keys for scope in projects if scope.answers_to(key)))


def is_limited(actor: Actor) -> bool:
    return isinstance(actor, Agent) and actor.only is not None


def stack_from(actor: Actor, scope: Scope) -> ScopeStack:
    """What an agent working in `scope` sees."""
    return stacks_from(actor, [scope])[scope]


def stacks_from(actor: Actor, scopes: Collection[Scope]) -> dict[Scope, ScopeStack]:
    found, stacks = _candidates(actor.user, [scope.key for scope in scopes]), {}
    for scope in scopes:
        related = [one for one in found if not one.is_project or one.answers_to(scope.key)]
        stack = _stack(actor, ProjectRef(scope.key), related)
        # The row that was just read has the current revision, which a cached answer depends on.
        project = None if scope.is_global else next((one for one in related if one == scope), scope)
        stacks[scope] = replace(stack, project=project, twins=tuple(s for s in stack.own_projects if s != scope))
    return stacks


def reach_of(stack: ScopeStack) -> list[int]:
    """The scopes whose rules a write must obey: those that it sees, and those in which it would be seen."""
    if not stack.address.key:
        return list(scopes_of(Agent(stack.user)).values_list("pk", flat=True))
    if stack.home.is_organisation:
        return [*stack.scope_ids, *stack.home.projects.values_list("pk", flat=True)]
    return stack.scope_ids


def are_seen_together(one: Scope, other: Scope) -> bool:
    """Whether someone who is in both has the facts of both in one repository."""
    return one == other or any(
        wide.is_global or wide.covers(narrow.key) or wide.pk == narrow.organisation_id
        for wide, narrow in ((one, other), (other, one))
    )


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
