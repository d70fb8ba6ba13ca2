"""Turns one of the original's memories, with the rows attached to it, into our records."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.text import fingerprint, visible
from ledger.actions.importing.records import EpisodeRecord, EventRecord, EvidenceRecord, FactRecord, ImportBundle, Span
from ledger.claims import clean_key, clean_statement
from ledger.models import Event, Evidence
from ledger.transfer.formats.common import admit, derived_id, holds_credential, project_key
from ledger.transfer.formats.original_row import Row, bare_id
from ledger.vocabulary import HUMAN_LEVELS, Level, Reason, State

UNFILED = "unfiled"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_KEPT = ("type", "kind", "tier", "importance", "confidence", "source_session", "source_ref", "expires_at")
_STATUSES = ("active", "superseded", "archived", "disputed", "deleted")
_LEVEL_AFTER = {"confirmed": Level.CONFIRMED, "locked": Level.LOCKED, "unlocked": Level.CONFIRMED}
_HELD_FOR = {"supersede_proposal": Reason.KEY_CONFLICT, "contradicts": Reason.CONTRADICTION}
_EVIDENCE_KINDS = {
    "session": Evidence.Kind.CONVERSATION,
    "url": Evidence.Kind.URL,
    "document": Evidence.Kind.DOCUMENT,
    "memo": Evidence.Kind.DOCUMENT,
}


@dataclass
class Memory:
    name: str
    row: Row
    # By the name of their array.
    attached: dict[str, list[Row]]
    successor: "Memory | None" = None
    predecessor: "Memory | None" = None

    @cached_property
    def id(self) -> UUID:
        # Names such as "m1" recur in other people's bundles, and an edit keeps the name while changing the text.
        return derived_id("original", self.name, self.row.text("content"))

    @cached_property
    def level(self) -> Level:
        return Level(self.row.choice("verification", Level.values, Level.OBSERVED))

    @cached_property
    def status(self) -> str:
        return self.row.choice("status", _STATUSES, "active")

    @cached_property
    def start(self) -> datetime | None:
        return self.row.moment("valid_from", "created_at", "observed_at", "updated_at")

    @property
    def is_episode(self) -> bool:
        """A checkpoint's summary. One that a person confirmed, or that left force, stays a fact."""
        plain = self.level == Level.OBSERVED and self.status == "active" and not self.row.flag("needs_review")
        return plain and self.row.text("type") == "episodic" and not self.row.text("fact_key")

    def note_successions(self, memories: dict[str, "Memory"]) -> None:
        pairs = [(old, self) for old in self._related("supersedes", memories)]
        if new := memories.get(bare_id(self.row.text("superseded_by_id"))):
            pairs.append((self, new))
        for old, new in pairs:
            if old.status == "superseded" and old is not new:
                old.successor, new.predecessor = new, old

    def add_to(self, bundle: ImportBundle, memories: dict[str, "Memory"]) -> None:
        if self.is_episode:
            return self._add_episode(bundle)
        fact = self._fact()
        self._set_standing(fact)
        fact.evidence = self._fitted(list(self._evidence(memories)), limits.EVIDENCE)
        if fact.state == State.PENDING:
            fact.challenges = [rule.id for rule in self._related("contradicts", memories) if rule.level in HUMAN_LEVELS]
        for version in [*self._split_off_wordings(fact), fact]:
            admit(bundle, version)
        events = (e for e in self._events(memories) if not holds_credential(bundle, e.line, e.agent, e.detail))
        bundle.events += sorted(events, key=lambda event: event.at)

    def _add_episode(self, bundle: ImportBundle) -> None:
        summary, project = clean_statement(self.row.text("content"), _("The content")), self._project()
        if not holds_credential(bundle, self.row.line, summary, project, self.row.text("source_agent")):
            times: dict[str, Any] = dict.fromkeys(
                ("observed_at", "created_at"), min(self.start or _EPOCH, timezone.now())
            )
            bundle.episodes.append(
                EpisodeRecord(
                    id=self.id, line=self.row.line, project=project, summary=summary, agent=self._agent(), **times
                )
            )

    def _fact(self) -> FactRecord:
        row, given = self.row, self.row.values.get("tags") or []
        tags = [visible(str(tag)) for tag in (given if isinstance(given, list) else str(given).split(",")) if tag]
        return FactRecord(
            id=self.id,
            line=row.line,
            project=self._project(),
            content=clean_statement(row.text("content"), _("The content")),
            key=clean_key(row.text("fact_key")),
            tags=self._fitted([self._fitted(tag, limits.TAG_CHARS) for tag in dict.fromkeys(tags) if tag], limits.TAGS),
            level=self.level,
            state=State.ACTIVE,
            agent=self._agent(),
            attributes={name: row.values[name] for name in _KEPT if row.text(name)},
            created_at=row.moment("created_at") or self.start,
            observed_at=row.moment("observed_at", "updated_at") or self.start,
            supersedes=self.predecessor.id if self.predecessor else None,
            superseded_by=self.successor.id if self.successor else None,
        )

    def _project(self) -> str:
        kind = self.row.choice("scope_type", ("global", "project", "workspace", "agent"), "project")
        if kind == "global":
            return ""
        if not (key := project_key(self.row.text("scope_key"))):
            # The original showed these to nobody. Making them global would show them to every project.
            self.row.report.remark("unfiled", self.row.line)
        elif kind != "project":
            self.row.report.remark("other_scope", self.row.line, key)
        return key or UNFILED

    def _agent(self) -> str:
        if self.row.text("created_by_type") == "user":
            return ""
        return visible(self.row.text("source_agent"))[: limits.NAME_CHARS] or "agent"

    def _set_standing(self, fact: FactRecord) -> None:
        row, now = self.row, timezone.now()
        changed_at = row.moment("updated_at") or self.start
        lapsed_at = min(
            (end for end in (row.moment("valid_to"), row.moment("expires_at")) if end and end <= now), default=None
        )
        if (expires_at := row.moment("expires_at")) and expires_at > now:
            fact.until, fact.expires_at = expires_at.date(), expires_at
        fact.state = self._state(lapsed=bool(lapsed_at))
        if fact.state in (State.PENDING, State.REJECTED) and (not fact.is_human or fact.state == State.PENDING):
            fact.level, fact.reason = Level.INFERRED, _HELD_FOR.get(row.text("review_reason"), Reason.GUESS)
        if fact.is_human or fact.state in (State.REJECTED, State.DELETED):
            fact.decided_at = min(row.moment("rejected_at") or changed_at or now, now)
        if fact.level == Level.INFERRED or not self.start:
            return
        end = None
        if fact.state != State.ACTIVE:
            retired_at = row.moment("superseded_at") or (self.successor.start if self.successor else None)
            ends = (lapsed_at, retired_at, changed_at)
            end = next((moment for moment in ends if moment and moment >= self.start), self.start)
        fact.tenures = self._tenures(self.start, end)

    def _state(self, *, lapsed: bool) -> State:
        row = self.row
        if self.status == "archived" and (row.text("rejected_at") or row.text("review_reason") == "rejected"):
            return State.REJECTED
        if self.status not in ("active", "disputed"):
            return State(self.status)
        if lapsed:
            return State.ARCHIVED
        # A review flag doesn't take a person's decision out of force.
        doubted = self.level not in HUMAN_LEVELS and (self.status == "disputed" or row.flag("needs_review"))
        scheduled = (row.moment("valid_from") or _EPOCH) > timezone.now()
        return State.PENDING if doubted or scheduled or self.level == Level.INFERRED else State.ACTIVE

    def _tenures(self, start: datetime, end: datetime | None) -> list[Span]:
        """Its events say when it was confirmed and locked. Without any, it has always had its present level."""
        steps = sorted(
            (max(at, start), _LEVEL_AFTER[event.text("event_type")])
            for event in self.attached["memory_events"]
            if event.text("event_type") in _LEVEL_AFTER
            and (at := event.moment("created_at"))
            and at < (end or timezone.now())
        )
        if not steps or self.level not in HUMAN_LEVELS:
            return [Span(self.level, start, end)]
        spans = [Span(Level.OBSERVED if self._agent() else Level.CONFIRMED, start)]
        for at, level in steps:
            spans[-1].end = at
            spans.append(Span(level, at))
        spans[-1].level, spans[-1].end = self.level, end
        return [span for span in spans if span.start != span.end]

    def _split_off_wordings(self, fact: FactRecord) -> list[FactRecord]:
        """The original edited in place and kept the text before each edit. Here each wording is a version."""
        dated = ((row.moment("created_at"), row) for row in self.attached["memory_revisions"])
        revisions = sorted(((at, row) for at, row in dated if at and visible(row.text("content"))), key=lambda r: r[0])
        texts = [*(row.text("content") for _at, row in revisions), fact.content]
        versions: list[FactRecord] = []
        taken = {fact.id}
        for (edited_at, row), following in zip(revisions, texts[1:], strict=True):
            if fingerprint(row.text("content")) == fingerprint(following):
                continue
            old = replace(fact, line=row.line, state=State.SUPERSEDED, evidence=[], challenges=[])
            old.content = clean_statement(row.text("content"), _("The content"))
            # The id that it had in an earlier bundle, unless the memory later came back to this wording.
            old.id = derived_id("original", self.name, row.text("content"))
            old.id = derived_id(old.id, len(versions)) if old.id in taken else old.id
            taken.add(old.id)
            old.tenures, fact.tenures = _split(fact.tenures, edited_at)
            # A folded revision doesn't say what its level was.
            level = row.mapping("metadata_snapshot").get("verification")
            for last in old.tenures[-1:]:
                old.level = last.level = Level(level) if level in Level.values else last.level
            fact.supersedes, old.superseded_by = old.id, fact.id
            fact.created_at = edited_at
            for earlier in versions[-1:]:
                earlier.superseded_by = old.id
            versions.append(old)
        return versions

    def _evidence(self, memories: dict[str, "Memory"]) -> Iterator[EvidenceRecord]:
        rows = [(row, "source_type", "source_id") for row in self.attached["memory_evidence"]]
        rows += [(row, "resource_type", "resource_ref") for row in self.attached["memory_resource_links"]]
        for place, (row, kind_name, ref_name) in enumerate(rows):
            ref, excerpt = row.text(ref_name).strip(), row.text("excerpt")
            episode = cited.id if (cited := memories.get(bare_id(ref))) and cited.is_episode else None
            kind = _EVIDENCE_KINDS.get(row.text(kind_name), Evidence.Kind.NOTE)
            if ref.startswith(("http://", "https://")):
                kind = Evidence.Kind.URL
            yield EvidenceRecord(
                id=derived_id(self.id, "evidence", place),
                kind=Evidence.Kind.EPISODE if episode else kind,
                ref=str(episode) if episode else self._fitted(ref, limits.REF_CHARS),
                excerpt=self._fitted(excerpt, limits.CONTENT_CHARS),
                commit=visible(row.text("source_revision"))[:64],
                episode=episode,
                created_at=row.moment("created_at", "observed_at") or self.start or _EPOCH,
            )

    def _events(self, memories: dict[str, "Memory"]) -> Iterator[EventRecord]:
        for row in self.attached["memory_events"]:
            if row.text("event_type") in Event.Kind.values:
                agent = "" if row.text("actor_type") == "user" else visible(row.text("actor_name")) or "agent"
                yield self._event(row, Event.Kind(row.text("event_type")), agent[: limits.NAME_CHARS], {})
        for row in self.attached["memory_relations"]:
            other = memories.get(bare_id(row.text("related_memory_id")))
            if other and row.text("type") not in ("supersedes", "part_of"):
                detail = {"relation": visible(row.text("type"))[: limits.TAG_CHARS], "other": str(other.id)}
                yield self._event(row, Event.Kind.LINKED, self._agent(), detail)

    def _event(self, row: Row, kind: Event.Kind, agent: str, detail: dict[str, Any]) -> EventRecord:
        at = row.moment("created_at") or self.start or _EPOCH
        change = derived_id(self.id, kind, at)
        return EventRecord(line=row.line, kind=kind, fact=self.id, change=change, at=at, agent=agent, detail=detail)

    def _related(self, relation: str, memories: dict[str, "Memory"]) -> list["Memory"]:
        rows = (row for row in self.attached["memory_relations"] if row.text("type") == relation)
        return [other for row in rows if (other := memories.get(bare_id(row.text("related_memory_id"))))]

    def _fitted(self, value: Any, limit: int) -> Any:
        if len(value) > limit:
            self.row.report.remark("trimmed", self.row.line)
        return value[:limit]


def _split(spans: list[Span], at: datetime) -> tuple[list[Span], list[Span]]:
    before = [Span(span.level, span.start, min(span.end or at, at)) for span in spans if span.start < at]
    after = [Span(span.level, max(span.start, at), span.end) for span in spans if not span.end or span.end > at]
    return before, after
