"""What a database needs after it was restored from a backup: whatever was taken away since must stay away."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid4

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import DatabaseError, connection
from django.db.models import Max

from ledger.actions import accounts, erasure, organisations, projects, teams
from ledger.actions.ruling import ruling
from ledger.actions.scrubbing import Record
from ledger.actors import Person
from ledger.claims import Claim
from ledger.errors import LedgerError
from ledger.models import DeviceLogin, Event, Fact, Invitation, OffRecordSession, Role, Scope, Token, Webhook
from ledger.vocabulary import ADJUDICATORS, Level, ScopeKind, State

# Clients hold event and scope ids from the history that was rolled back, so those must not be given out again.
_RESUME = """
    SELECT setval('ledger_event_id_seq', greatest(nextval('ledger_event_id_seq'), ticks))
    FROM CAST(extract(epoch FROM now()) * 10000 AS bigint) AS ticks;
    SELECT setval('ledger_scope_id_seq', nextval('ledger_scope_id_seq') + 10000);
    ANALYZE
"""
_RIGHTS = ("is_active", "is_staff", "is_superuser")


class TeamChange(NamedTuple):
    """A project is known by its id and its time of creation together, since the backup may be another server's."""

    at: datetime
    scope_id: int
    scope_created_at: datetime
    user_id: int
    # Empty for someone who left or was removed.
    role: str


@dataclass
class Withdrawn:
    """What people have taken back for good. Restoring an older backup must not undo it."""

    erased_facts: list[UUID] = field(default_factory=list)
    erasures: list[Record] = field(default_factory=list)
    revoked_tokens: list[str] = field(default_factory=list)
    # The owner's id, the project's, and when it was created.
    erased_projects: list[tuple[int, int, datetime]] = field(default_factory=list)
    team_changes: list[TeamChange] = field(default_factory=list)
    # When a project left its organisation, its id, and when it was created.
    departures: list[tuple[datetime, int, datetime]] = field(default_factory=list)
    # An erased fact's fingerprint, its scope's id, and when that was created.
    fingerprints: list[tuple[str, int, datetime]] = field(default_factory=list)
    # The account's id, the session, when it began and went off the record, and its changes.
    conversations: list[tuple[int, str, datetime, datetime, tuple[UUID, ...]]] = field(default_factory=list)

    def __or__(self, other: "Withdrawn") -> "Withdrawn":
        return Withdrawn(**{name: sorted({*ours, *getattr(other, name)}) for name, ours in vars(self).items()})


@dataclass
class OpenAccess:
    """The access that exists now. A restore brings back no other."""

    accounts: list[dict] = field(default_factory=list)
    sessions: list[str] = field(default_factory=list)
    invitations: list[str] = field(default_factory=list)
    # Whether each address is on.
    webhooks: dict[str, bool] = field(default_factory=dict)


def withdrawn() -> Withdrawn:
    """As much as can be read: the database may be empty, or damaged, which is why it is being replaced."""
    found = Withdrawn()
    with suppress(DatabaseError):
        found.revoked_tokens = list(Token.objects.exclude(revoked_at=None).values_list("digest", flat=True))
        erased = Fact.objects.exclude(erased_at=None)
        found.erased_facts = list(erased.values_list("pk", flat=True))
        found.fingerprints = list(erased.values_list("fingerprint", "scope", "scope__created_at"))
        for user_id, detail in Event.objects.filter(kind=Event.Kind.ERASED, fact=None).values_list("user", "detail"):
            with suppress(LookupError, TypeError, ValueError):  # An imported event may hold anything.
                found.erased_projects.append((user_id, int(detail["id"]), datetime.fromisoformat(detail["created"])))
        changes = Event.objects.filter(kind__in=(Event.Kind.LEFT, Event.Kind.ROLE_CHANGED))
        for at, scope_id, created_at, detail in changes.values_list("at", "scope", "scope__created_at", "detail"):
            with suppress(LookupError, TypeError, ValueError):
                if "organisation" in detail:
                    found.departures.append((at, scope_id, created_at))
                    continue
                role = str(detail.get("role", ""))
                found.team_changes.append(TeamChange(at, scope_id, created_at, int(detail["user"]), role))
        # Last, since a database that awaits its upgrade has no such tables.
        found.erasures = erasure.records()
        sessions = OffRecordSession.objects.all()
        found.conversations = [(one.user_id, one.session, one.start, one.end, tuple(one.changes)) for one in sessions]
    return found


def open_access() -> OpenAccess:
    found = OpenAccess()
    with suppress(DatabaseError):
        found = OpenAccess(
            [dict(user) for user in User.objects.values("pk", "date_joined", "password", *_RIGHTS)],
            list(Session.objects.values_list("pk", flat=True)),
            list(Invitation.objects.values_list("digest", flat=True)),
        )
        # Last, since a database that awaits its upgrade has no such table.
        found.webhooks = dict(Webhook.objects.values_list("url", "is_on"))
    return found


def last_change() -> datetime | None:
    return Event.objects.aggregate(latest=Max("at"))["latest"]


def revoke_again(since: Withdrawn, backed_up_at: datetime | None) -> None:
    accounts.revoke_tokens(Token.objects.filter(digest__in=since.revoked_tokens))
    # First, or removing a project's owner from the organisation would pass the project on.
    for at, pk, created_at in since.departures:
        if backed_up_at and at > backed_up_at and (scope := Scope.objects.filter(pk=pk, created_at=created_at).first()):
            with suppress(LedgerError):
                organisations.take_out(Person(scope.owner), scope)
    for change in sorted(change for change in since.team_changes if backed_up_at and change.at > backed_up_at):
        scope = Scope.objects.filter(pk=change.scope_id, created_at=change.scope_created_at).first()
        if not scope or not (user := User.objects.filter(pk=change.user_id, memberships__scope=scope).first()):
            continue
        # The project may have passed to someone who isn't in the backup. Its owner there then has to stay.
        with suppress(LedgerError):
            if change.role == Role.OWNER:
                teams.hand_over(Person(scope.owner), scope, user)
            elif change.role == Role.MEMBER:
                teams.set_role(Person(scope.owner), scope, user, Role.MEMBER)
            elif not change.role:
                teams.remove(Person(scope.owner), scope, user)


def close_again(now: OpenAccess) -> None:
    is_same_server = False
    for account in now.accounts:
        lost = {right: False for right in _RIGHTS if not account[right]}
        same = User.objects.filter(pk=account["pk"], date_joined=account["date_joined"])
        is_same_server |= bool(same.update(password=account["password"], **lost))
    if is_same_server:
        Session.objects.exclude(pk__in=now.sessions).delete()
        Invitation.objects.exclude(digest__in=now.invitations).delete()
        DeviceLogin.objects.all().delete()
        Webhook.objects.exclude(url__in=now.webhooks).delete()
        Webhook.objects.exclude(url__in=[url for url, is_on in now.webhooks.items() if is_on]).update(is_on=False)


def erase_again(since: Withdrawn) -> int:
    count = 0
    for owner_id, pk, created_at in since.erased_projects:
        for scope in Scope.objects.filter(pk=pk, created_at=created_at, merged_into=None).exclude(
            kind=ScopeKind.PERSON
        ):
            if scope.memberships.filter(user_id=owner_id, role__in=ADJUDICATORS).exists():
                count += scope.facts.count()
                projects.remove(Person(scope.owner), scope)
    count += erasure.repeat(since.erasures)
    # Erasures made before 0.3, or brought by an import, have no record.
    by_owner = defaultdict(list)
    for fact in Fact.objects.filter(pk__in=since.erased_facts, erased_at=None).select_related("scope__owner"):
        by_owner[fact.scope.owner].append(fact.pk)
    count += sum(len(erasure.erase(Person(owner), ids).facts) for owner, ids in by_owner.items())
    _refuse_again(since.fingerprints)
    return count


def _refuse_again(fingerprints: list[tuple[str, int, datetime]]) -> None:
    """The backup may lack an erased fact, and with it the hash by which agents and imports are refused its text."""
    known = set(Fact.objects.exclude(erased_at=None).values_list("fingerprint", "scope", "scope__created_at"))
    for fingerprint, pk, created_at in set(fingerprints) - known:
        if scope := Scope.objects.filter(pk=pk, created_at=created_at, merged_into=None).first():
            with ruling(Person(scope.owner)) as act:
                gone = {"level": Level.OBSERVED, "state": State.DELETED, "erased_at": act.change.now, **act.signed()}
                fact = act.change.draft(scope, Claim(""), **gone)
                fact.fingerprint = fingerprint
                act.change.insert(fact, Event.Kind.ERASED)


def resume() -> int:
    """Make every client fetch its snapshot afresh, and tell everyone in their inbox. Returns the number of facts."""
    with connection.cursor() as cursor:
        cursor.execute(_RESUME)
    change = uuid4()  # One for all owners, so that a person with several teams is told once.
    for owner in User.objects.all():
        with ruling(Person(owner, from_shell=True)) as act:
            act.change.id = change
            for pk in Scope.objects.filter(owner=owner, merged_into=None).values_list("pk", flat=True):
                act.change.log(pk, Event.Kind.IMPORTED, detail={"format": "backup"})
    return Fact.objects.count()
