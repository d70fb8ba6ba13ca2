"""Bearer tokens. A token is never a person: it yields an `Agent`, and no session is ever read here."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import User
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from flaremo_common import limits
from ledger.actions.accounts import digest_of
from ledger.actors import Agent
from ledger.claims import clean_label, refuse_credentials
from ledger.errors import Forbidden, LedgerError
from ledger.models import Token
from ledger.runtime import sql

ACCOUNT_HEADER = "X-FlareMo-Account"

# One round trip finds the token, counts the request in a window that every web process shares,
# and notices facts whose last day is over.
_AUTHENTICATE = """
    WITH token AS (
        SELECT t.id, t.name, t.read_only, t.expires_at, t.revoked_at IS NOT NULL OR NOT u.is_active AS revoked,
            t.expires_at <= now() AS expired, u.id AS user_id, u.username, p.public_id, p.time_zone,
            EXISTS (
                SELECT FROM ledger_fact f JOIN ledger_membership m ON m.scope_id = f.scope_id AND m.user_id = u.id
                WHERE f.state IN ('active', 'pending') AND f.expires_at <= statement_timestamp()
            ) AS has_expired_facts,
            CASE WHEN t.limited THEN ARRAY(SELECT scope_id FROM ledger_token_scopes WHERE token_id = t.id) END AS only
        FROM ledger_token t JOIN auth_user u ON u.id = t.user_id JOIN ledger_profile p ON p.user_id = u.id
        WHERE t.digest = %s
    ), counted AS (
        INSERT INTO ledger_tokenwindow AS w SELECT id, now(), 1 FROM token
        ON CONFLICT (token_id) DO UPDATE SET
            requests = CASE WHEN w.opened_at > now() - interval '1 minute' THEN w.requests + 1 ELSE 1 END,
            opened_at = CASE WHEN w.opened_at > now() - interval '1 minute' THEN w.opened_at ELSE now() END
        RETURNING requests, opened_at, 60 - extract(epoch FROM now() - opened_at)::float AS wait
    )
    SELECT * FROM token, counted
"""


class WrongAccount(LedgerError):
    code = "wrong_account"
    status = 409


@dataclass(frozen=True)
class Grant:
    """What a request's token allows. It is `request.auth`."""

    user: User
    account: str
    name: str
    read_only: bool
    expires_at: datetime | None
    only: frozenset[int] | None
    time_zone: str = ""
    token_id: int = 0
    # Some fact that the account reads is past its last day.
    has_expired_facts: bool = False

    def zone(self, utc_offset: int = 0) -> tzinfo:
        """The account's, else that of the caller's clock, which is `utc_offset` minutes east."""
        return ZoneInfo(self.time_zone) if self.time_zone else timezone(timedelta(minutes=utc_offset))

    def agent(self, name: str | None = None) -> Agent:
        """An agent names itself; one that doesn't goes by its token's name."""
        if name:
            refuse_credentials(name)
            name = clean_label(name, "The agent's name", limits.NAME_CHARS)
        return Agent(self.user, name or self.name, self.only, self.read_only)

    def check_may_write(self) -> None:
        if self.read_only:
            raise Forbidden("This token is read-only.")


class TokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Grant]:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        if scheme.lower() != "bearer" or not secret:
            raise exceptions.AuthenticationFailed("Send a token as `Authorization: Bearer flaremo_pat_…`.")
        with sql.prepared() as cursor:
            cursor.execute(_AUTHENTICATE, [digest_of(secret.strip())])
            if not (values := cursor.fetchone()):
                raise exceptions.AuthenticationFailed("This server does not know the token.")
            row = dict(zip((column.name for column in cursor.description), values, strict=True))
        if row["revoked"] or row["expired"]:
            raise exceptions.AuthenticationFailed(f"The token {'was revoked' if row['revoked'] else 'has expired'}.")
        if 0 < settings.RATE_LIMIT < row["requests"]:
            message = f"This token is past its rate limit of {settings.RATE_LIMIT:,} requests a minute."
            raise exceptions.Throttled(max(math.ceil(row["wait"]), 1), message)
        if row["requests"] == 1:
            Token.objects.filter(pk=row["id"]).update(last_used_at=row["opened_at"])

        account = str(row["public_id"])
        if request.META.get("HTTP_X_FLAREMO_ACCOUNT", account) != account:
            raise WrongAccount("This request was meant for another account than the token's.")
        user = User.from_db("default", ["id", "username"], [row["user_id"], row["username"]])
        only = None if row["only"] is None else frozenset(row["only"])
        terms = row["read_only"], row["expires_at"], only, row["time_zone"]
        return user, Grant(
            user, account, row["name"], *terms, token_id=row["id"], has_expired_facts=row["has_expired_facts"]
        )

    def authenticate_header(self, request: Request) -> str:
        return 'Bearer realm="flaremo"'


class TokenMayWrite(BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:
        if request.method not in SAFE_METHODS and isinstance(request.auth, Grant):
            request.auth.check_may_write()
        return isinstance(request.auth, Grant)
