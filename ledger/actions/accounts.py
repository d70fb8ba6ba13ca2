"""Accounts, tokens, and the log-in that gives a command line its token."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _

from flaremo_common import limits
from ledger.actors import Person
from ledger.claims import clean_label, refuse_credentials
from ledger.errors import Invalid, LedgerError, NotFound
from ledger.models import DeviceLogin, Membership, Profile, Role, Scope, Token
from ledger.scopes import access
from ledger.vocabulary import ScopeKind

TOKEN_PREFIX = "flaremo_pat_"
LOGIN_LASTS = timedelta(minutes=10)
# Anyone may start a log-in, so the table needs a ceiling.
_OPEN_LOGINS = 500
# No vowels, so no words; nothing that reads as a digit.
_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def open_account(instance: User, created: bool, raw: bool = False, **_: Any) -> None:
    """Give every new user a profile and a global scope, however the user was made."""
    if created and not raw:
        Profile.objects.create(user=instance)
        scope = Scope.objects.create(owner=instance, kind=ScopeKind.PERSON)
        Membership.objects.create(scope=scope, user=instance, role=Role.OWNER)


def setup_secret() -> str | None:
    """The secret in the one-time link that creates the owner. None once there is an account."""
    return (
        None
        if User.objects.exists()
        else salted_hmac("setup", "", settings.SECRET_KEY, algorithm="sha256").hexdigest()[:40]
    )


def is_setup_secret(secret: str) -> bool:
    expected = setup_secret()
    return expected is not None and constant_time_compare(secret, expected)


@transaction.atomic
def create_owner(username: str, password: str) -> User:
    """The first account, which also administers the site. Of two at once, one fails."""
    with connection.cursor() as cursor:
        cursor.execute("LOCK TABLE auth_user IN SHARE ROW EXCLUSIVE MODE")
    if User.objects.exists():
        raise NotFound(_("This server already has an owner. Log in instead."))
    return User.objects.create_superuser(username, password=password)


@transaction.atomic
def issue_token(
    person: Person,
    name: str,
    *,
    read_only: bool = False,
    projects: Iterable[Scope] | None = None,
    expires_at: datetime | None = None,
) -> tuple[Token, str]:
    """A token and its secret, which is not stored and can't be shown again. `projects` limits it to those."""
    secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
    token = Token.objects.create(
        user=person.user,
        name=_token_name(name),
        digest=digest_of(secret),
        hint=secret[-4:],
        read_only=read_only,
        limited=projects is not None,
        expires_at=expires_at,
    )
    if projects is not None:
        token.scopes.set(
            access.scopes_of(person).exclude(kind=ScopeKind.PERSON).filter(pk__in=[scope.pk for scope in projects])
        )
    return token, secret


def revoke_token(person: Person, token_id: int) -> None:
    tokens = Token.objects.filter(user=person.user, pk=token_id)
    if not revoke_tokens(tokens) and not tokens.exists():
        raise NotFound(_("There is no such token."))


def revoke_tokens(tokens: QuerySet[Token]) -> int:
    """Returns how many of them were still valid."""
    return tokens.filter(revoked_at=None).update(revoked_at=timezone.now())


class TooManyLogins(LedgerError):
    code = "rate_limited"
    status = 429


def start_login(name: str) -> tuple[DeviceLogin, str]:
    """A request for a token, and the secret with which the machine that asked collects it."""
    now = timezone.now()
    DeviceLogin.objects.filter(expires_at__lt=now).delete()
    if DeviceLogin.objects.count() >= _OPEN_LOGINS:
        raise TooManyLogins(_("Too many log-ins are waiting. Try again in a few minutes, or paste a token."))
    secret = secrets.token_urlsafe(32)
    code = "-".join("".join(secrets.choice(_CODE_LETTERS) for _ in range(4)) for _ in range(2))
    login = DeviceLogin.objects.create(
        digest=digest_of(secret), user_code=code, name=_token_name(name), expires_at=now + LOGIN_LASTS
    )
    return login, secret


def waiting_login(code: str) -> DeviceLogin:
    letters = "".join(letter for letter in code.upper() if letter in _CODE_LETTERS)
    waiting = DeviceLogin.objects.filter(approved_by=None, denied=False, expires_at__gt=timezone.now())
    if not (login := waiting.filter(user_code=f"{letters[:4]}-{letters[4:]}").first()):
        raise NotFound(_("No log-in is waiting with this code. Run flaremo login again."))
    return login


def answer_login(person: Person, code: str, *, approve: bool) -> DeviceLogin:
    login = waiting_login(code)
    answer = {"approved_by": person.user} if approve else {"denied": True}
    DeviceLogin.objects.filter(pk=login.pk, approved_by=None, denied=False).update(**answer)
    return login


@transaction.atomic
def collect_login(secret: str) -> tuple[str, str | None]:
    """How a log-in stands, with the token if a person approved it. The token is handed over once."""
    login = DeviceLogin.objects.select_for_update().filter(digest=digest_of(secret)).first()
    if not login or login.expires_at < timezone.now():
        return "expired", None
    if not login.approved_by:
        return "denied" if login.denied else "pending", None
    token_secret = issue_token(Person(login.approved_by), login.name)[1]
    login.delete()
    return "approved", token_secret


def _token_name(name: str) -> str:
    refuse_credentials(name)
    if not (name := clean_label(name, _("The name"), limits.NAME_CHARS)):
        raise Invalid(_("Give the token a name."))
    return name
