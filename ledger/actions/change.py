"""The transaction that every action runs in, and the only code that writes a fact's row."""

import math
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.text import fingerprint, normalise_key
from ledger.actors import Actor, Agent, Person
from ledger.claims import Citation, Claim
from ledger.errors import Forbidden
from ledger.gate.screening import EmbeddedText
from ledger.models import (
    HUMAN_LEVELS,
    Dispute,
    Event,
    Evidence,
    Fact,
    Level,
    Membership,
    Origin,
    RuleException,
    Scope,
    ShellChange,
    State,
    Tenure,
    Withdrawal,
)
from ledger.reads import exceptions
from ledger.runtime import sql
from ledger.search import index

# The part of a fact that can change, which events record and undo puts back.
STANDING = (
    "state",
    "level",
    "scope_id",
    "key",
    "reason",
    "supersedes_id",
    "superseded_by_id",
    "suspended_by_id",
    "snoozed_until",
    "decided_by_id",
    "decided_at",
    "side_branch",
    "branch_only",
    "abandoned",
)
ON_NO_BRANCH: dict[str, Any] = {"side_branch": "", "branch_only": False, "abandoned": False}

_BANDS: dict[str, float] = {
    Origin.WRITTEN: 0,
    Origin.MODEL: -100_000,
    Origin.SEEDED: -200_000,
    Origin.EXTRACTED: -300_000,
    Origin.ON_REQUEST: -400_000,
}

_ACTIVITY = (Event.Kind.CREATED, Event.Kind.PROPOSED, Event.Kind.CHECKPOINT)

_BEGIN = """
    WITH own AS (SELECT id FROM ledger_scope WHERE owner_id = %s AND kind = 'person' FOR NO KEY UPDATE)
    SELECT clock_timestamp(), current_setting('flaremo.person', true), set_config('flaremo.person', %s, true) FROM own
"""
_LOCK = """
    WITH locked AS MATERIALIZED (SELECT id FROM ledger_scope WHERE id = ANY(%s::bigint[]) ORDER BY id FOR NO KEY UPDATE)
    SELECT count(*), clock_timestamp() FROM locked
"""
_MOVE_REVISION = """
    WITH moved AS (UPDATE ledger_scope SET revision = %(revision)s WHERE id = %(scope)s)
    INSERT INTO ledger_activeday (scope_id, day) SELECT %(scope)s, %(day)s WHERE %(is_activity)s ON CONFLICT DO NOTHING
"""


@contextmanager
def changing(actor: Actor) -> Iterator["Change"]:
    """Open a transaction and take the account's lock.

    Its own global scope is always locked first and projects after it, by id, so two changes can't deadlock.
    """
    nested = connection.in_atomic_block
    with transaction.atomic(), sql.prepared() as cursor:
        # The database's triggers read this setting; without it they refuse to touch a person's fact.
        cursor.execute(_BEGIN, [actor.user.pk, str(actor.user.pk) if isinstance(actor, Person) else ""])
        now, outer_person, _set = cursor.fetchone()
        change = Change(actor, now)
        yield change
        change.flush()
        if nested:
            cursor.execute("SELECT set_config('flaremo.person', %s, true)", [outer_person or ""])


def standing(fact: Fact) -> dict[str, Any]:
    return {name: _plain(getattr(fact, name)) for name in STANDING}


def weight_of(fact: Fact) -> float:
    """Its place within its level in the lens, highest first. Each origin has a band of its own.

    Within a band, seeded facts keep their documents' order. Others go by the days since 1970 when they were last seen,
    plus two weeks for having a key and for each doubling of sightings.
    """
    if fact.origin in (Origin.SEEDED, Origin.ON_REQUEST):
        return _BANDS[fact.origin] - fact.position
    days = fact.observed_at.timestamp() / 86400 + 14 * (bool(fact.normalised_key) + math.log2(min(fact.seen_count, 16)))
    return _BANDS[fact.origin] + days


class Change:
    """`now` is the database's clock, read after the latest lock, so versions never overlap, whichever host writes."""

    def __init__(self, actor: Actor, now: datetime) -> None:
        self.id = uuid.uuid4()
        self.actor = actor
        self.now = now
        self.agent = actor.name if isinstance(actor, Agent) else ""
        self.from_shell = isinstance(actor, Person) and actor.from_shell
        self.retired_rules: set[uuid.UUID] = set()
        self._events: list[Event] = []

    def lock(self, scope_ids: Iterable[int]) -> None:
        with sql.prepared() as cursor:
            cursor.execute(_LOCK, [sql.array(scope_ids)])
            self.now = cursor.fetchone()[1]

    def lock_all(self) -> dict[int, str]:
        """Lock every scope that the account is in, and return its role in each."""
        memberships = Membership.objects.filter(user=self.actor.user)
        self.lock(memberships.values_list("scope_id", flat=True))
        return dict(memberships.values_list("scope_id", "role"))

    def draft(self, scope: Scope, claim: Claim, **fields: Any) -> Fact:
        """An unsaved fact by this change's actor."""
        fields = {
            "user": self.actor.user,
            "agent": self.agent,
            "observed_at": min(claim.observed_at or self.now, self.now),
        } | fields
        return Fact(
            scope=scope,
            content=claim.content,
            fingerprint=fingerprint(claim.content),
            key=claim.key,
            normalised_key=normalise_key(claim.key),
            tags=list(claim.tags),
            paths=list(claim.paths),
            guards=list(claim.guards),
            error_text=claim.error_text,
            until=claim.expiry.day if claim.expiry else None,
            expires_at=claim.expiry.at if claim.expiry else None,
            origin=claim.origin,
            position=claim.position,
            branch=claim.branch,
            attributes=claim.attributes,
            created_at=self.now,
            **fields,
        )

    def insert(self, fact: Fact, kind: Event.Kind, prepared: EmbeddedText | None = None) -> None:
        fact.weight = weight_of(fact)
        if fact.state == State.ACTIVE:
            fact.valid_from = self.now
            sql.insert(fact, Tenure(fact_id=fact.pk, level=fact.level, start=self.now))
        else:
            sql.insert(fact)
        fact.lacks_evidence = True
        index.add_facts([fact], [prepared] if prepared else None)
        self.log(fact.scope_id, kind, fact=fact, after=standing(fact))

    def update(self, fact: Fact, kind: Event.Kind, *, note: str = "", detail: Any = None, **fields: Any) -> None:
        """Set `fields` and keep the fact's tenures, validity and audit trail in step."""
        if kind == Event.Kind.RESTORED and fact.expires_at and fact.expires_at <= self.now:
            fields |= {"until": None, "expires_at": None}  # Otherwise it would expire again at once.
        before, was_active, labels = standing(fact), fact.state == State.ACTIVE, _searchable(fact)
        if fields.get("level", Level.OBSERVED) != Level.OBSERVED:  # Rules and proposals are the whole project's.
            fields |= ON_NO_BRANCH
        if fact.suspended_by_id and fields.get("state", State.ARCHIVED) != State.ARCHIVED:
            fields["suspended_by_id"] = None
        if kind == Event.Kind.SEEN_AGAIN and (added := _added_labels(fact, fields)):
            detail = (detail or {}) | {"labels": added}
        for name, value in fields.items():
            setattr(fact, name, value)
        is_active = fact.state == State.ACTIVE
        if was_active and not is_active and before["level"] in HUMAN_LEVELS:
            self.retired_rules.add(fact.pk)
        new_tenure = was_active != is_active or fact.level != before["level"]
        if was_active and new_tenure:
            Tenure.objects.filter(fact=fact, end=None).update(end=self.now)
            fact.valid_to = self.now
        if is_active and new_tenure:
            sql.insert(Tenure(fact=fact, level=fact.level, start=self.now))
            fact.valid_from, fact.valid_to = fact.valid_from or self.now, None
        if before["level"] in HUMAN_LEVELS and fact.state == State.PENDING:  # The next verdict decides afresh.
            for exception in exceptions.held_by([fact]).get(fact.pk, []):
                self.end_exception(exception)
        fact.normalised_key = normalise_key(fact.key)
        fact.weight = weight_of(fact)
        fact.save(update_fields=[*fields, "normalised_key", "weight", "valid_from", "valid_to"])
        if _searchable(fact) != labels:
            index.add_facts([fact])
        self.log(fact.scope_id, kind, fact=fact, before=before, after=standing(fact), note=note, detail=detail or {})
        if fact.scope_id != before["scope_id"]:
            # Snapshots follow a scope's events, so the scope it left needs one too.
            self.log(before["scope_id"], Event.Kind.MOVED, fact=fact)

    def retire(self, fact: Fact, successor: Fact) -> None:
        self.update(fact, Event.Kind.SUPERSEDED, state=State.SUPERSEDED, superseded_by_id=successor.pk)

    def suspend(self, rule: Fact, replacement_id: uuid.UUID) -> None:
        self.update(rule, Event.Kind.SUSPENDED, state=State.ARCHIVED, suspended_by_id=replacement_id)

    def grant_exception(self, fact: Fact, rule_id: uuid.UUID, *, granted_by: User | None = None) -> None:
        """Make `fact` apply instead of the rule, in that fact's project."""
        if exceptions.beyond(self.actor.user, [rule_id]):
            raise Forbidden(_("Only the organisation's owner and maintainers can grant an exception to its rule."))
        granted = {"scope_id": fact.scope_id, "granted_by": granted_by or self.actor.user, "start": self.now}
        granted["granted_until"] = fact.expires_at
        if RuleException.objects.get_or_create(fact=fact, rule_id=rule_id, end=None, defaults=granted)[1]:
            self.log(fact.scope_id, Event.Kind.EXCEPTED, fact=fact, detail={"rule": str(rule_id)})

    def end_exception(self, exception: RuleException) -> None:
        exception.end = self.now
        exception.save(update_fields=["end"])
        detail = {"rule": str(exception.rule_id)}
        self.log(exception.scope_id, Event.Kind.UNEXCEPTED, fact_id=exception.fact_id, detail=detail)

    def withdraw(self, fact: Fact, branch: str, note: str = "") -> None:
        """Have one unmerged branch forget an observed fact."""
        if Withdrawal.objects.get_or_create(fact=fact, branch=branch, end=None, defaults={"start": self.now})[1]:
            self.log(fact.scope_id, Event.Kind.WITHDRAWN, fact=fact, note=note, detail={"branch": branch})

    def end_withdrawals(self, spans: QuerySet[Withdrawal]) -> list[Fact]:
        ended = list(spans.filter(end=None).select_related("fact"))
        Withdrawal.objects.filter(pk__in=[span.pk for span in ended]).update(end=self.now)
        for span in ended:
            self.log(span.fact.scope_id, Event.Kind.REBRANCHED, fact=span.fact, detail={"branch": span.branch})
        return [span.fact for span in ended]

    def dispute(self, fact: Fact, rival: Fact) -> None:
        """Have the lens mark `fact` for as long as `rival` is in force beside it."""
        if Dispute.objects.get_or_create(fact=fact, rival=rival)[1]:
            self.log(fact.scope_id, Event.Kind.DISPUTED, fact=fact, detail={"rival": str(rival.pk)})

    def end_dispute(self, one: Fact, other: Fact) -> None:
        for fact, rival in ((one, other), (other, one)):
            if Dispute.objects.filter(fact=fact, rival=rival).delete()[0]:
                self.log(fact.scope_id, Event.Kind.UNDISPUTED, fact=fact)

    def cite(self, fact: Fact, citations: Iterable[Citation]) -> None:
        """Add evidence that the fact lacks. A fresh quotation of a file replaces one that is gone from it."""
        # A checkpoint says other things too, so it doesn't follow a fact to another project's readers.
        citations = [
            c for c in citations if not c.episode or c.episode.scope_id == fact.scope_id or fact.scope.is_global
        ]
        if not citations:
            return
        fact.lacks_evidence = False
        held = list(Evidence.objects.filter(fact=fact))
        known = {(piece.kind, piece.ref, piece.excerpt) for piece in held if not piece.changed_at}
        files = {piece.ref.partition(":")[0] for piece in citations if piece.kind == Evidence.Kind.FILE}
        outdated = [piece.pk for piece in held if piece.changed_at and piece.ref.partition(":")[0] in files]
        if outdated:
            Evidence.objects.filter(pk__in=outdated).delete()
        fresh = {(c.kind, c.ref, c.excerpt): c for c in citations if (c.kind, c.ref, c.excerpt) not in known}
        room = max(limits.EVIDENCE - len(held) + len(outdated), 0)
        added = Evidence.objects.bulk_create(Evidence(fact=fact, **vars(one)) for one in list(fresh.values())[:room])
        if added and self._events and (last := self._events[-1]).kind == Event.Kind.SEEN_AGAIN and last.fact == fact:
            last.detail["evidence"] = [str(piece.pk) for piece in added]  # For a conversation that is taken back.

    def log(self, scope_id: int, kind: Event.Kind, **fields: Any) -> None:
        who = {"user": self.actor.user, "agent": self.agent}
        if self.from_shell:
            fields["detail"] = fields.get("detail", {}) | {"shell": True}
        self._events.append(Event(scope_id=scope_id, kind=kind, change=self.id, at=self.now, **who, **fields))

    def flush(self) -> None:
        """Write the events so far and move each scope's revision."""
        events, self._events = self._events, []
        if len(events) == 1:
            sql.insert(events[0])
        else:
            Event.objects.bulk_create(events, batch_size=2000)
        if self.from_shell:
            where = {event.scope_id for event in events}
            noted = (ShellChange(scope_id=pk, change=self.id, user=self.actor.user, at=self.now) for pk in where)
            ShellChange.objects.bulk_create(noted, ignore_conflicts=True)
        active = {event.scope_id for event in events if event.kind in _ACTIVITY}
        day = self.now.astimezone(UTC).date()
        with sql.prepared() as cursor:
            for pk, revision in {event.scope_id: event.pk for event in events}.items():
                arguments: dict[str, Any] = {"scope": pk, "revision": revision, "day": day, "is_activity": pk in active}
                cursor.execute(_MOVE_REVISION, arguments)


def _added_labels(fact: Fact, fields: dict[str, Any]) -> list[str]:
    """The digests of the tags, paths and error text that a repeat brings, by which they can be taken back."""
    # An error that only takes the place of a longer quotation says nothing new.
    given = {*fields.get("tags", ()), *fields.get("paths", ()), fact.error_text or fields.get("error_text", "")}
    return sorted(map(fingerprint, given - {*fact.tags, *fact.paths, fact.error_text, ""}))


def _searchable(fact: Fact) -> tuple[Any, ...]:
    """The fields of its search entry that an update can change."""
    return fact.key, fact.tags, fact.error_text


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return str(value) if isinstance(value, str | uuid.UUID) else value
