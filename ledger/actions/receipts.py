"""Idempotency: a key that was seen before gets its first outcome again."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from flaremo_common.limits import RETRY_KEY_PREFIX
from ledger.actions.gatekeeper import Result, rejected_before
from ledger.actors import Agent
from ledger.errors import Forbidden
from ledger.models import Episode, Event, Fact, Outcome, Reason, Receipt
from ledger.scopes import access

_LISTS = ("rules", "near_rules")
_OF_A_FORM = {"expires": True}


class IdempotencyKey:
    """Finds and stores the receipt for a key, which may be None."""

    def __init__(self, agent: Agent, kind: str, key: str | None) -> None:
        self.agent = agent
        self.digest = _digest(kind, key) if key else None
        self.is_for_retries = bool(key and key.startswith(RETRY_KEY_PREFIX))

    def replay(self) -> tuple[Episode | None, list[Result]] | None:
        receipt = Receipt.objects.filter(user=self.agent.user, digest=self.digest).first() if self.digest else None
        if not receipt:
            return None
        if not access.scopes_of(self.agent).filter(pk=receipt.result["scope"]).exists() and self.agent.only is not None:
            raise Forbidden(_("This token is limited to other projects."))
        rows = receipt.result["results"]
        ids = [pk for row in rows for pk in [row["fact"], *(pk for name in _LISTS for pk in row[name])] if pk]
        mine = {"scope__memberships__user": self.agent.user}
        facts = {str(pk): fact for pk, fact in Fact.objects.filter(**mine).in_bulk(ids).items()}
        episode = Episode.objects.filter(pk=receipt.result["episode"], **mine).first()
        return episode, [_result(row, facts) for row in rows]

    def keep(self, scope_id: int, episode: Episode | None, results: list[Result]) -> None:
        if self.digest:
            record = {"scope": scope_id, "episode": episode and str(episode.pk), "results": [_row(r) for r in results]}
            record["expires"] = self.is_for_retries
            receipt = Receipt(user=self.agent.user, digest=self.digest, result=record)
            Receipt.objects.bulk_create(
                [receipt], update_conflicts=True, unique_fields=["user", "digest"], update_fields=["result"]
            )


def note_request(agent: Agent, key: str | None, result: Result) -> Result:
    """A request to forget or to guard is never replayed, but its key must lead to it if it goes off the record."""
    if result.fact:
        IdempotencyKey(agent, "request", key).keep(result.fact.scope_id, None, [result])
    return result


def is_final(result: Result) -> bool:
    """`inbox_full` is temporary, so that write is tried again when it is sent again."""
    return result.reason != Reason.INBOX_FULL


def _row(result: Result) -> dict[str, Any]:
    return {
        "outcome": result.outcome,
        "reason": result.reason,
        # A rejection's message quotes the person, whose words erasure must be able to remove.
        "message": "" if result.reason == Reason.REJECTED_BEFORE else result.message,
        "fact": result.fact and str(result.fact.pk),
        "change": result.change and str(result.change),
        **{name: [str(fact.pk) for fact in getattr(result, name)] for name in _LISTS},
    }


def _result(row: dict[str, Any], facts: dict[str, Fact]) -> Result:
    result = Result(Outcome(row["outcome"]), row["reason"], facts.get(row["fact"]), row["message"], replayed=True)
    result.change = row["change"] and UUID(row["change"])
    if result.outcome == Outcome.REFUSED and not result.message:
        result.message = rejected_before()
    for name in _LISTS:
        setattr(result, name, [facts[pk] for pk in row[name] if pk in facts])
    return result


def is_first_sending(user: User, form_id: str) -> bool:
    """For a form that must act only once. Call it in the transaction that acts."""
    digest = _digest("form", form_id)
    return not form_id or Receipt.objects.get_or_create(user=user, digest=digest, defaults={"result": _OF_A_FORM})[1]


def changes_under(user: User, keys: Iterable[str], since: datetime) -> list[UUID]:
    """The changes of the writes that were first made under these keys after a moment."""
    digests = [_digest(kind, key) for key in keys for kind in ("fact", "checkpoint", "request")]
    receipts = Receipt.objects.filter(user=user, digest__in=digests, created_at__gte=since)
    results = receipts.values_list("result", flat=True)
    episodes = [result["episode"] for result in results if result["episode"]]
    reports = Event.objects.filter(kind=Event.Kind.CHECKPOINT, at__gte=since, detail__episode__in=episodes)
    items = (row["change"] for result in results for row in result["results"])
    return [*reports.values_list("change", flat=True), *map(UUID, filter(None, items))]


def _digest(kind: str, key: str) -> str:
    return hashlib.sha256(f"{kind}:{key}".encode(errors="replace")).hexdigest()
