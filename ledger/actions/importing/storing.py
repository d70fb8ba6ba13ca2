"""Writes a merged bundle in bulk."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from django.db import connection
from django.db.models import JSONField, Model
from psycopg.types.json import Jsonb

from ledger.actions.change import standing, weight_of
from ledger.actions.importing.identity import Identities, identify
from ledger.actions.importing.records import EventRecord, FactRecord, ImportBundle, Standing
from ledger.actions.importing.report import Progress
from ledger.actions.ruling import Ruling
from ledger.models import (
    LIVE_STATES,
    Batch,
    Dispute,
    Episode,
    Event,
    Evidence,
    Fact,
    RuleException,
    Scope,
    Tenure,
    Withdrawal,
)
from ledger.search import index
from ledger.vocabulary import State

PAGE = 2000
_FIRST_EVENT = {State.ACTIVE: Event.Kind.CREATED, State.PENDING: Event.Kind.PROPOSED}


class Store:
    """Making one drops the episodes and batches that the ledger has already; `write` stores the rest."""

    def __init__(self, act: Ruling, bundle: ImportBundle, scopes: dict[str, Scope], facts: Identities) -> None:
        self.change = act.change
        self.user_id = act.change.actor.user.pk
        self.bundle = bundle
        self.scopes = scopes
        self.facts = facts
        self.episodes = identify("ledger_episode", "created_at", _birthdays(bundle.episodes), act.roles)
        self.batches = identify("ledger_batch", "created_at", _birthdays(bundle.batches), act.roles)
        self._in_file = {*_birthdays(bundle.episodes), *_birthdays(bundle.batches)}
        bundle.episodes = [episode for episode in bundle.episodes if episode.id not in self.episodes.known]
        used = {fact.batch for fact in bundle.facts}
        bundle.batches = [b for b in bundle.batches if b.id in used and b.id not in self.batches.known]
        self._new = {fact.id: fact for fact in bundle.facts}
        # Where the file's own events leave each fact.
        self._logged: dict[UUID, tuple[str, str]] = {}

    def write(self, progress: Progress) -> None:
        self._write_reports()
        self._write_history()
        records = self.bundle.facts
        for start in range(0, len(records), PAGE):
            self._write_facts(records[start : start + PAGE])
            progress(min(start + PAGE, len(records)) / len(records))
        if len(records) >= PAGE:
            with connection.cursor() as cursor:
                # Until autovacuum comes round, the planner would take the tables for as small as they were.
                cursor.execute("ANALYZE (SKIP_LOCKED) ledger_fact, ledger_tenure, ledger_event, search_entry")

    def _write_reports(self) -> None:
        batches = (
            Batch(id=self.batches.here(b.id), scope=self.scopes[b.project], **_fields(b, "kind label created_at"))
            for b in self.bundle.batches
        )
        _copy(Batch, batches)
        episodes = [
            Episode(
                id=self.episodes.here(record.id),
                scope=self.scopes[record.project],
                user_id=self.user_id,
                **_fields(record, "summary agent branch observed_at created_at"),
            )
            for record in self.bundle.episodes
        ]
        _copy(Episode, episodes)
        index.add_episodes(episodes)

    def _write_history(self) -> None:
        episodes = {episode.id: episode.project for episode in self.bundle.episodes}

        def events() -> Iterator[Event]:
            for record in self.bundle.events:
                if record.fact in self._new:
                    yield self._event(record, self._new[record.fact].project)
                elif not record.fact and record.episode in episodes:
                    yield self._event(record, episodes[record.episode])

        _copy(Event, events())

    def _write_facts(self, records: Sequence[FactRecord]) -> None:
        facts = [self._fact(record) for record in records]
        pairs = list(zip(records, facts, strict=True))
        _copy(Fact, facts)
        _copy(Tenure, (Tenure(fact_id=f.pk, **_fields(s, "level start end")) for r, f in pairs for s in r.tenures))
        withdrawals = {(f.pk, span.branch, span.end): span.start for r, f in pairs for span in r.withdrawals}
        _copy(
            Withdrawal,
            (Withdrawal(fact_id=pk, branch=b, start=start, end=end) for (pk, b, end), start in withdrawals.items()),
        )
        _copy(Evidence, self._evidence(records))
        _copy(
            RuleException, (self._exception(f, pk) for r, f in pairs if r.tenures for pk in dict.fromkeys(r.overrides))
        )
        link = Fact.challenges.through
        _copy(link, (link(from_fact_id=f.pk, to_fact_id=self.facts.here(pk)) for r, f in pairs for pk in r.challenges))
        disputes = {(f.pk, self._reachable(pk)) for r, f in pairs for pk in r.disputed_by}
        _copy(Dispute, (Dispute(fact_id=pk, rival_id=rival) for pk, rival in disputes if rival and rival != pk))
        _copy(Event, (self._arrival(r, f) for r, f in pairs if self._needs_arrival(r, f)))
        index.add_facts(facts)

    def _fact(self, record: FactRecord) -> Fact:
        fact = Fact(
            id=self.facts.here(record.id),
            scope_id=self.scopes[record.project].pk,
            user_id=self.user_id,
            batch_id=self.batches.maybe(record.batch) if record.batch in self._in_file else None,
            attributes=record.attributes | ({"author": record.teammate} if record.teammate else {}),
            supersedes_id=self.facts.maybe(record.supersedes),
            superseded_by_id=self.facts.maybe(record.superseded_by),
            suspended_by_id=self.facts.maybe(record.suspended_by),
            reason=record.reason or "",
            decided_by_id=self.user_id if record.decided_at and not record.decided_by_teammate else None,
            **_fields(
                record, "content fingerprint key normalised_key tags level state agent branch seen_count verdict_note"
            ),
            **_fields(
                record, "created_at observed_at valid_from valid_to snoozed_until decided_at erased_at error_text"
            ),
            **_fields(
                record, "paths guards origin position was_locked until expires_at side_branch branch_only abandoned"
            ),
        )
        fact.weight = weight_of(fact)
        return fact

    def _exception(self, fact: Fact, rule: UUID) -> RuleException:
        return RuleException(
            scope_id=fact.scope_id,
            fact_id=fact.pk,
            rule_id=self.facts.here(rule),
            granted_by_id=self.user_id,
            granted_until=fact.expires_at,
            start=fact.valid_from or fact.created_at,
            end=fact.valid_to if fact.superseded_by_id else None,
        )

    def _evidence(self, records: Sequence[FactRecord]) -> list[Evidence]:
        ids = identify("ledger_evidence", "NULL", {piece.id: None for r in records for piece in r.evidence}, ())
        rows: dict[UUID, Evidence] = {}
        for record in records:
            for piece in record.evidence:
                pk = uuid4() if ids.here(piece.id) in rows else ids.here(piece.id)
                episode = self.episodes.maybe(piece.episode) if piece.episode in self._in_file else None
                rows[pk] = Evidence(
                    id=pk,
                    fact_id=self.facts.here(record.id),
                    episode_id=episode,
                    ref=str(episode) if episode and piece.ref == str(piece.episode) else piece.ref,
                    **_fields(piece, "kind excerpt commit changed_at created_at"),
                )
        return list(rows.values())

    def _event(self, record: EventRecord, project: str) -> Event:
        if record.fact and record.after:
            self._logged[record.fact] = (record.after.state, record.after.level)
        detail = record.detail | ({"author": record.teammate} if record.teammate else {})
        if record.episode:
            detail["episode"] = str(self.episodes.here(record.episode))
        return Event(
            scope_id=self.scopes[project].pk,
            fact_id=self.facts.maybe(record.fact),
            user_id=self.user_id,
            at=min(record.at, self.change.now),
            before=record.before and self._standing(record.before, project),
            after=record.after and self._standing(record.after, project),
            detail=detail,
            **_fields(record, "kind change agent note"),
        )

    def _needs_arrival(self, record: FactRecord, fact: Fact) -> bool:
        """Whether the fact needs an import event. From the shell every live one does, so that undo finds it."""
        is_live = fact.state in LIVE_STATES
        return self._logged.get(record.id) != (fact.state, fact.level) or (is_live and self.change.from_shell)

    def _arrival(self, record: FactRecord, fact: Fact) -> Event:
        """The event for a fact that came without a history, or that doesn't stand here as it did there."""
        kind = _FIRST_EVENT.get(record.state, Event.Kind.BACKFILLED)
        who = {"user_id": self.user_id, "change": self.change.id, "at": self.change.now}
        who["detail"] = {"shell": True} if self.change.from_shell else {}
        return Event(scope_id=fact.scope_id, fact_id=fact.pk, kind=kind, after=standing(fact), **who)

    def _standing(self, record: Standing, project: str) -> dict[str, Any]:
        """Undo puts these values back, so they may name only facts and scopes that the file has a right to."""
        return standing(
            Fact(
                scope_id=self.scopes.get(record.project, self.scopes[project]).pk,
                reason=record.reason or "",
                supersedes_id=self._reachable(record.supersedes),
                superseded_by_id=self._reachable(record.superseded_by),
                suspended_by_id=self._reachable(record.suspended_by) if record.state == State.ARCHIVED else None,
                decided_by_id=self.user_id if record.decided_at else None,
                **_fields(record, "state level key snoozed_until decided_at side_branch branch_only abandoned"),
            )
        )

    def _reachable(self, pk: UUID | None) -> UUID | None:
        return self.facts.maybe(pk) if pk in self._new or pk in self.facts.known else None


def _birthdays(records: Iterable[Any]) -> dict[UUID, datetime]:
    return {record.id: record.created_at for record in records}


def _fields(record: object, names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names.split()}


def _copy(model: type[Model], rows: Iterable[Model]) -> None:
    """`bulk_create` by COPY, which is several times as fast. Triggers and constraints apply as ever."""
    fields = [field for field in model._meta.concrete_fields if not field.auto_created]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    names = [(field.attname, isinstance(field, JSONField)) for field in fields]
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f"COPY {model._meta.db_table} ({columns}) FROM STDIN") as copy,
    ):
        for row in rows:
            values = ((getattr(row, name), is_json) for name, is_json in names)
            copy.write_row([Jsonb(value) if is_json and value is not None else value for value, is_json in values])
