"""Creating, adopting, renaming, merging and removing projects."""

from dataclasses import replace

from django.contrib.auth.models import User
from django.db import IntegrityError, OperationalError
from django.utils.translation import gettext as _
from psycopg.errors import DeadlockDetected, ForeignKeyViolation

from flaremo_common import limits
from flaremo_common.project_key import is_path, organisation_name, project_name
from ledger.actions import combining, organisations
from ledger.actions.change import Change, changing
from ledger.actions.erasure import erasing
from ledger.actions.ruling import Ruling, ruling
from ledger.actors import Actor, Agent, Person
from ledger.claims import clean_label, refuse_credentials
from ledger.errors import Forbidden, Invalid, NotFound
from ledger.models import Event, Fact, Membership, Role, Scope, ScopeKind, State, Tally, Webhook
from ledger.reads import exceptions
from ledger.runtime.locks import unless_busy
from ledger.scopes import access
from ledger.scopes.access import ProjectRef, ScopeStack

_REMOVAL_RETRIES = 4


def enter(change: Change, address: ProjectRef, earlier: ScopeStack | None = None) -> ScopeStack:
    """The stack for a write, with its project locked: created if it is new, and told of its new keys.

    An `earlier` stack of the address saves a query.
    """
    stack = earlier if earlier and earlier.project else access.stack_of(change.actor, address)
    while stack.project or stack.organisations:
        locked = stack.scope_ids
        change.lock(locked)
        # It may have been merged away, or the account removed from it, while we waited.
        stack = access.stack_of(change.actor, address)
        if stack.scope_ids == locked:
            break
    if stack.project_unknown:
        stack = replace(stack, project=_start(change, stack))
    if stack.project and _has_new_identifiers(change.actor, stack):
        _adopt(change, stack, stack.project)
    return stack


def resolve_and_adopt(actor: Actor, address: ProjectRef, *, adopt: bool = True) -> ScopeStack:
    """The stack for a read. A read creates no project, but does notice that one has a new key."""
    stack = access.stack_of(actor, address)
    if adopt and _has_new_identifiers(actor, stack):
        refuse_credentials(address.key)
        with unless_busy(), changing(actor) as change:
            return enter(change, address)
    return stack


def create(person: Person, key: str) -> Scope:
    """The person's project or organisation with this key, new if need be. An empty key gives their global scope."""
    address = ProjectRef.of(key)
    if address.is_organisation:
        return organisations.create(person, address.key)
    refuse_credentials(address.key)
    with changing(person) as change:
        return enter(change, address).home


def rename(person: Person, scope: Scope, name: str) -> None:
    """Change the name that pages show and `--from-scope` knows. The key stays, since clients derive it."""
    name = clean_name(name)
    with ruling(person) as act:
        check_owner(act, scope)
        scope.name = name or (organisation_name if scope.is_organisation else project_name)(scope.key)
        scope.save(update_fields=["name"])
        act.change.log(scope.pk, Event.Kind.RENAMED)


def clean_name(name: str) -> str:
    refuse_credentials(name)
    return clean_label(name, _("The name"), limits.NAME_CHARS)


def merge(person: Person, source: Scope, target: Scope) -> list[Fact]:
    """Move all of `source` into `target`. Returns the facts that were sent to the inbox.

    `target` is the person's too, and then answers to both keys, or is a team's that shares a key with the source.
    Members of `source` are not carried over: the owner decides who joins `target`.
    """
    with ruling(person) as act:
        check_owner(act, source)
        if target.pk not in act.roles:
            raise NotFound(_("There is no such project."))
        source.refresh_from_db()
        target.refresh_from_db()
        if source == target or not (source.is_project and target.is_project):
            raise Invalid(_("Choose two different projects."))
        if not target.answers_to(source.key, *source.aliases):
            check_owner(act, target)
            _refuse_wider_exception(act, target, [source.key, *source.aliases])
        # An exception was granted to one project, and only those who can grant it may carry it to another.
        granted = source.exceptions.filter(rule__scope__kind=ScopeKind.ORGANISATION)
        organisations.end_exceptions(act, granted.exclude(rule__scope_id__in=act.scope_ids))
        held = combining.combine(act, source, target)
        members = target.memberships.values("user")
        target.tokens.add(*source.tokens.filter(user__in=members))
        if act.roles[target.pk] == Role.OWNER:
            keys = dict.fromkeys([*target.aliases, source.key, *source.aliases])
            target.aliases = [key for key in keys if key != target.key]
            target.save(update_fields=["aliases"])
        Scope.objects.filter(pk__in=[source.pk, *source.absorbed.values_list("pk", flat=True)]).update(
            merged_into=target, organisation=None
        )
        source.memberships.all().delete()
        source.invitations.all().delete()
        Webhook.objects.filter(scope=source).delete()
        act.change.log(target.pk, Event.Kind.MERGED, detail={"source": source.pk})
        return held


def add_alias(person: Person, scope: Scope, key: str) -> None:
    """Have the project answer to one more key, for everyone in it."""
    if not (key := access.clean_project_key(key)) or not scope.is_project or ProjectRef(key).is_organisation:
        raise Invalid(_("Give the project's git remote or the path of its folder."))
    refuse_credentials(key)
    with ruling(person) as act:
        check_owner(act, scope)
        scope.refresh_from_db()
        if scope.answers_to(key):
            return
        if not is_free(person, key):
            raise Invalid(_("Another of your projects has this key. Merge the two instead."))
        _refuse_wider_exception(act, scope, [key])
        _set_aliases(act.change, scope, [*scope.aliases, key])


def _refuse_wider_exception(act: Ruling, project: Scope, new_keys: list[str]) -> None:
    """Another of the organisation's repositories would come under the project's exceptions."""
    granted = exceptions.with_standing_facts(project.exceptions.filter(end=None))
    is_bound = project.organisation and project.organisation.covers(*new_keys)
    if is_bound and exceptions.beyond(act.change.actor.user, [row.rule_id for row, _fact in granted]):
        message = _(
            "%(project)s has an exception to an organisation's rule. Only the organisation's owner and maintainers "
            "can extend it to another repository."
        )
        raise Forbidden(message % {"project": project.key})


def remove_alias(person: Person, scope: Scope, key: str) -> None:
    with ruling(person) as act:
        check_owner(act, scope)
        scope.refresh_from_db()
        _set_aliases(act.change, scope, [alias for alias in scope.aliases if alias != key])


def remove(person: Person, scope: Scope) -> None:
    """Erase a project with all its facts, history and audit events, for good. An organisation's projects stay."""
    # Readers and the indexer write rows about its facts without its lock, so either side may have to start again.
    for _attempt in range(_REMOVAL_RETRIES):
        try:
            return _remove(person, scope)
        except (IntegrityError, OperationalError) as error:
            if not isinstance(error.__cause__, DeadlockDetected | ForeignKeyViolation):
                raise
    return _remove(person, scope)


def _remove(person: Person, scope: Scope) -> None:
    with ruling(person) as act, erasing():
        check_owner(act, scope)
        organisations.release(act.change, scope.projects.all())
        gone = [(scope.pk, scope.created_at), *scope.absorbed.values_list("pk", "created_at")]
        # A global rule outlives the project's facts that it once replaced, and the other way round.
        for orphan in Fact.objects.filter(superseded_by__scope=scope, state=State.SUPERSEDED).exclude(scope=scope):
            act.change.update(orphan, Event.Kind.ARCHIVED, state=State.ARCHIVED, superseded_by_id=None)
        Scope.objects.filter(pk=scope.pk).delete()
        Tally.objects.filter(scope_id__in=dict(gone)).delete()
        # Recorded so that restoring an older backup doesn't bring the project back.
        for pk, created_at in gone:
            trace = {"id": pk, "created": created_at.isoformat()}
            act.change.log(access.global_scope(person.user).pk, Event.Kind.ERASED, detail=trace)


def is_free(actor: Actor, key: str) -> bool:
    return access.stack_of(actor, ProjectRef(key)).project_unknown


def own_twin(act: Ruling, team: Scope) -> Scope:
    """The person's own project beside a team's, new if need be."""
    twins = access.stack_of(act.change.actor, ProjectRef(team.key, also=tuple(team.aliases))).twins
    own = (twin for twin in twins if act.roles.get(twin.pk) == Role.OWNER and not twin.organisation_id)
    return next(own, None) or start_own(act, team.key)


def start_own(act: Ruling, key: str) -> Scope:
    """A new project of the person's alone, even under an organisation's prefix."""
    scope = _create(act.change, key, act.change.actor.user)
    act.roles[scope.pk] = Role.OWNER
    return scope


def check_owner(act: Ruling, scope: Scope) -> None:
    act.check(scope.pk)
    if scope.is_global or act.roles[scope.pk] != Role.OWNER:
        raise Forbidden(_("Only a project's owner can do that."))


def _start(change: Change, stack: ScopeStack) -> Scope:
    """The project for a first write: the nearest organisation's if the repository is under its prefix."""
    address = stack.address
    if address.is_organisation:
        raise access.no_such_organisation(address.key)
    if isinstance(change.actor, Agent):  # A person's export may hold such a project, and must open whole.
        access.typed_project_key(address.key)
    for organisation in stack.organisations:
        # A fork is under the prefix by its upstream's key.
        key = next(filter(organisation.covers, [address.key, *address.also]), None)
        if key and access.may_write(change.actor, organisation):
            project = _create(change, key, organisation.owner, organisation)
            organisations.pass_down_roles(organisation, [project.pk])
            change.log(organisation.pk, Event.Kind.JOINED, detail={"project": project.pk})
            return project
    if access.is_limited(change.actor):
        raise Forbidden(_("This token is limited to other projects."))
    return _create(change, address.key, change.actor.user)


def _create(change: Change, key: str, owner: User, organisation: Scope | None = None) -> Scope:
    names = {"key": key, "name": project_name(key)}
    scope = Scope.objects.create(owner=owner, organisation=organisation, created_at=change.now, **names)
    Membership.objects.create(scope=scope, user=owner, role=Role.OWNER, own_role=Role.OWNER)
    return scope


def _has_new_identifiers(actor: Actor, stack: ScopeStack) -> bool:
    """Whether the address has a key or a first commit that its project lacks and may store."""
    project = stack.project
    # A limited token could otherwise claim a key, and read what is later written under it.
    if not (project and project.is_project) or access.is_limited(actor):
        return False
    has_new_key = _got_a_remote(stack, project) or _new_aliases(stack, project) or _unmatched_twins(stack, project)
    return _lacks_root(stack, project) or bool(has_new_key)


def _unmatched_twins(stack: ScopeStack, project: Scope) -> list[Scope]:
    """The person's own projects for this repository that share no key with the team's project yet."""
    private = (twin for twin in stack.twins if twin.is_private and len(twin.aliases) < limits.PROJECT_NAMES)
    return [] if project.is_private else [twin for twin in private if not project.answers_to(twin.key, *twin.aliases)]


def _lacks_root(stack: ScopeStack, project: Scope) -> bool:
    return bool(stack.address.root_commit) and not project.root_commit


def _got_a_remote(stack: ScopeStack, project: Scope) -> bool:
    address = stack.address
    is_own_folder = bool(address.path) and is_path(project.key) and project.owner_id == stack.user.pk
    return is_own_folder and not project.answers_to(address.key)


def _new_aliases(stack: ScopeStack, project: Scope) -> list[str]:
    """An agent adds none to a shared project, where they would redirect a teammate's writes."""
    known = [project, *stack.twins]
    keys = [key for key in (stack.address.key, *stack.address.also) if not is_path(key)]
    keys = [key for key in dict.fromkeys(keys) if not any(scope.answers_to(key) for scope in known)]
    if not keys or not project.is_private:
        return []
    return keys[: max(limits.PROJECT_NAMES - len(project.aliases), 0)]


def _adopt(change: Change, stack: ScopeStack, project: Scope) -> None:
    address = stack.address
    refuse_credentials(address.key, list(address.also))
    if _lacks_root(stack, project):
        project.root_commit = address.root_commit
        project.save(update_fields=["root_commit"])
    if _got_a_remote(stack, project):
        if project.name == project_name(project.key):
            project.name = project_name(address.key)
        project.key, folder = address.key, project.key
        project.save(update_fields=["key", "name"])
        _set_aliases(change, project, [*project.aliases, folder])
    if aliases := _new_aliases(stack, project):
        _set_aliases(change, project, [*project.aliases, *aliases])
    for twin in _unmatched_twins(stack, project):
        _set_aliases(change, twin, [*twin.aliases, project.key])


def _set_aliases(change: Change, scope: Scope, aliases: list[str]) -> None:
    scope.aliases = aliases
    scope.save(update_fields=["aliases"])
    change.log(scope.pk, Event.Kind.ADOPTED)
