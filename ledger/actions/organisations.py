"""Creating an organisation, and which projects are its own.

Its people have a `Membership` in each of its projects too, so that one join still answers every question of access.
"""

from collections.abc import Iterable

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from flaremo_common.project_key import is_organisation_key, organisation_name
from ledger.actions.change import Change
from ledger.actions.ruling import Ruling, ruling
from ledger.actors import Person
from ledger.claims import refuse_credentials
from ledger.errors import Forbidden, Invalid, NotFound
from ledger.models import Event, Invitation, Membership, Role, RuleException, Scope, ScopeKind, State, Token
from ledger.reads import exceptions
from ledger.scopes import access

_WEAKEST_FIRST = ("", Role.MEMBER, Role.MAINTAINER, Role.OWNER)


def create(person: Person, key: str, projects: Iterable[Scope] = ()) -> Scope:
    """The organisation with this key that the person is in, new if need be. Their `projects` join it."""
    key = clean_key(key)
    with ruling(person) as act:
        mine = access.scopes_of(person).filter(key__iexact=key)
        organisation = mine.filter(kind=ScopeKind.ORGANISATION).first() or _found(act, key, mine)
        for project in projects:
            _add(act, organisation, project)
        return organisation


def clean_key(key: str) -> str:
    key = access.clean_project_key(key)
    refuse_credentials(key)
    if not is_organisation_key(key) or "*" in key[:-1] or any(map(str.isspace, key)):
        raise Invalid(_("An organisation's key is the start of its repositories' keys, such as github.com/acme/*."))
    return key


def add_projects(person: Person, organisation: Scope, projects: Iterable[Scope]) -> None:
    """Their owner shares them with everyone in the organisation."""
    with ruling(person) as act:
        for project in projects:
            _add(act, organisation, project)


def take_out(person: Person, project: Scope) -> None:
    """The project stays with its owner, and with those who were invited to the project itself."""
    with ruling(person) as act:
        act.check(project.pk)
        project.refresh_from_db()
        if not (organisation := project.organisation):
            return
        if Role.OWNER not in (act.roles[project.pk], act.roles.get(organisation.pk)):
            raise Forbidden(_("Only a project's owner can do that."))
        # The organisation's maintainers could no longer see or end them.
        end_exceptions(act, project.exceptions.filter(rule__scope=organisation))
        release(act.change, [project])
        act.change.log(organisation.pk, Event.Kind.LEFT, detail={"project": project.pk})


def end_exceptions(act: Ruling, rows: QuerySet[RuleException]) -> None:
    """The rules hold in those projects again, and what stood in their place is archived."""
    ending = list(rows.filter(end=None))
    for fact in {fact for _row, fact in exceptions.with_standing_facts(ending)}:
        act.change.update(fact, Event.Kind.ARCHIVED, state=State.ARCHIVED, **act.signed())
    for exception in ending:
        act.change.end_exception(exception)


def release(change: Change, projects: Iterable[Scope]) -> None:
    for project in list(projects):
        if project.owner.owned_scopes.filter(key__iexact=project.key, organisation=None, merged_into=None).exists():
            message = _("%(name)s has another project with the key %(key)s, and has to merge the two first.")
            raise Invalid(message % {"name": project.owner.username, "key": project.key})
        change.log(project.pk, Event.Kind.LEFT, detail={"organisation": project.organisation_id})
        project.organisation = None
        project.save(update_fields=["organisation"])
        pass_down_roles(None, [project.pk])


def pass_down_roles(organisation: Scope | None, project_ids: Iterable[int] | None = None) -> None:
    """Give each person, in each of these projects, the higher of their own role there and the organisation's."""
    if project_ids is None:
        project_ids = organisation.projects.values_list("pk", flat=True) if organisation else ()
    project_ids = list(project_ids)
    people = organisation.memberships.values_list("user", "role") if organisation else []
    # A project has one owner, who may be someone else.
    inherited = {user: Role.MAINTAINER if role == Role.OWNER else role for user, role in people}
    held = {(row.scope_id, row.user_id): row for row in Membership.objects.filter(scope_id__in=project_ids)}
    changed = []
    for row in held.values():
        if row.role != (role := max(row.own_role, inherited.get(row.user_id, ""), key=_WEAKEST_FIRST.index)):
            row.role = role
            changed.append(row)
    Membership.objects.bulk_update([row for row in changed if row.role], ["role"])
    if gone := [row for row in changed if not row.role]:
        Membership.objects.filter(pk__in=[row.pk for row in gone]).delete()
        limits = Token.scopes.through.objects.filter(scope_id__in=project_ids).select_related("token")
        lost = {(row.scope_id, row.user_id) for row in gone}
        limits.filter(pk__in=[one.pk for one in limits if (one.scope_id, one.token.user_id) in lost]).delete()
    Membership.objects.bulk_create(
        Membership(scope_id=pk, user_id=user, role=role)
        for pk in project_ids
        for user, role in inherited.items()
        if (pk, user) not in held
    )


def pass_on_projects(organisation: Scope, former_owner_id: int) -> None:
    """Those of its projects that this person owned become its owner's."""
    ids = list(organisation.projects.filter(owner_id=former_owner_id).values_list("pk", flat=True))
    Scope.objects.filter(pk__in=ids).update(owner=organisation.owner)
    Invitation.objects.filter(scope_id__in=ids).delete()
    people = Membership.objects.filter(scope_id__in=ids)
    people.filter(user_id=former_owner_id).update(own_role="")
    people.filter(user=organisation.owner).update(own_role=Role.OWNER)


def lock_with_projects(change: Change, scope_id: int) -> None:
    """A project comes to an organisation only under the organisation's lock, so a second look finds them all."""
    projects = Scope.objects.filter(organisation=scope_id).values_list("pk", flat=True)
    change.lock([scope_id, *projects.all()])
    change.lock(projects.all())


def _found(act: Ruling, key: str, namesakes: QuerySet[Scope]) -> Scope:
    user = act.change.actor.user
    # Earlier releases took such a key for a project's. That project's facts were meant for this.
    organisation = namesakes.filter(owner=user).first() or Scope(owner=user, key=key, created_at=act.change.now)
    organisation.kind, organisation.name, organisation.aliases = ScopeKind.ORGANISATION, organisation_name(key), []
    organisation.save()
    organisation.memberships.get_or_create(user=user, defaults={"role": Role.OWNER, "own_role": Role.OWNER})
    act.roles[organisation.pk] = Role.OWNER
    act.change.log(organisation.pk, Event.Kind.ADOPTED)
    return organisation


def _add(act: Ruling, organisation: Scope, project: Scope) -> None:
    if not organisation.is_organisation or organisation.pk not in act.roles or project.pk not in act.roles:
        raise NotFound(_("There is no such project."))
    project.refresh_from_db()
    if project.organisation_id == organisation.pk:
        return
    names = {"project": project.key, "key": organisation.key}
    if not project.is_project or act.roles[project.pk] != Role.OWNER:
        raise Forbidden(_("Only a project's owner can do that."))
    if project.organisation_id:
        raise Invalid(_("%(project)s belongs to another organisation. Take it out of that one first.") % names)
    if not organisation.covers(project.key, *project.aliases):
        raise Invalid(_("%(project)s is not under %(key)s.") % names)
    if any(other.answers_to(project.key, *project.aliases) for other in organisation.projects.all()):
        raise Invalid(_("The organisation already has a project for %(project)s. Merge yours into it.") % names)
    project.organisation = organisation
    project.save(update_fields=["organisation"])
    pass_down_roles(organisation, [project.pk])
    act.change.log(project.pk, Event.Kind.JOINED, detail={"organisation": organisation.pk})
    act.change.log(organisation.pk, Event.Kind.JOINED, detail={"project": project.pk})
