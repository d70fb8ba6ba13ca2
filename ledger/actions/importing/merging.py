"""Fits a bundle's new facts in among those that the ledger holds."""

from collections import defaultdict
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from flaremo_common import limits
from ledger.actions.importing import tenures
from ledger.actions.importing.identity import Identities
from ledger.actions.importing.records import FactRecord, ImportBundle
from ledger.actions.ruling import Ruling
from ledger.actions.scrubbing import Erasure
from ledger.models import LIVE_STATES, Event, Fact, Scope, Tenure
from ledger.reads import suspensions, versions
from ledger.vocabulary import RANK, REQUESTS, Level, Reason, State


class Merger:
    """Merges into one scope. Facts that it leaves out become gaps in the bundle, or known if they are here."""

    def __init__(self, act: Ruling, scope: Scope, bundle: ImportBundle, ids: Identities) -> None:
        self.act = act
        self.scope = scope
        self.bundle = bundle
        self.ids = ids
        self.remark = bundle.report.remark
        # Texts in the file that were erased here.
        self.erased: list[str] = []
        self._same_text: dict[str, list[Fact]] = defaultdict(list)
        self._holders: dict[tuple[str, str], Fact] = {}
        self._retired_in_file: set[UUID] = set()
        # Rules that are here already, with the replacement that suspends each in the file.
        self._suspended_in_file: dict[UUID, UUID] = {}

    def merge(self, records: list[FactRecord]) -> None:
        self._load(records)
        known = self.ids.known
        self._retired_in_file = {known[r.id] for r in records if r.id in known and r.state != State.ACTIVE}
        self._suspended_in_file = {known[r.id]: r.suspended_by for r in records if r.id in known and r.suspended_by}
        added = [record for record in records if self._is_new(record)]
        for record in added:
            if record.state == State.ACTIVE:
                self._contest(record)
        self._follow_corrections(records, {record.id: record for record in added})
        taken = self._times_taken({record.normalised_key for record in added} - {""})
        for record in added:
            if record.place in taken:
                tenures.remove_overlaps(record, taken[record.place])

    def _load(self, records: list[FactRecord]) -> None:
        facts = Fact.objects.filter(scope=self.scope).exclude(reason__in=REQUESTS, erased_at=None)
        new = [record for record in records if record.id not in self.ids.known]
        wanted = Q(fingerprint__in={record.fingerprint for record in new}) | Q(erased_at__isnull=False)
        wanted |= Q(normalised_key__in={record.normalised_key for record in new} - {""}, state=State.ACTIVE)
        for fact in facts.filter(wanted):
            self._same_text[fact.fingerprint].append(fact)
            if fact.normalised_key and fact.state == State.ACTIVE:
                self._holders[fact.normalised_key, fact.side_branch] = fact

    def _is_new(self, record: FactRecord) -> bool:
        same_text = self._same_text.get(record.fingerprint, [])
        was_erased = not record.erased_at and any(fact.erased_at for fact in same_text)
        if was_erased:
            self.erased.append(record.content)
        if record.id in self.ids.known:
            return False
        if was_erased:
            return self._leave_out(record, "erased")
        if record.state not in LIVE_STATES or record.reason in REQUESTS:
            return True
        twins = (
            f
            for f in same_text
            if f.state in (State.ACTIVE, record.state) and record.normalised_key in ("", f.normalised_key)
        )
        twins = (f for f in twins if f.side_branch == record.side_branch or (f.is_human and not record.is_human))
        twins = (f for f in twins if all(guard in f.guards for guard in record.guards))
        # A person's line sets or changes the last day, and takes none over from an agent.
        if record.is_human:
            twins = (f for f in twins if f.until == record.until or (f.is_human and not record.until))
        if twin := max(twins, key=lambda fact: RANK[fact.level], default=None):
            self._promote(twin, record)
            self.ids.known[record.id] = twin.pk
            return False
        if not record.is_human and any(fact.state in (State.REJECTED, State.DELETED) for fact in same_text):
            return self._leave_out(record, "turned_down")
        return True

    def _leave_out(self, record: FactRecord, why: str) -> bool:
        self.bundle.gaps[record.id] = record.superseded_by
        self.remark(why, record.line)
        return False

    def _promote(self, twin: Fact, record: FactRecord) -> None:
        if record.is_human and RANK[record.level] > RANK[twin.level]:
            kind = Event.Kind.LOCKED if record.level == Level.LOCKED else Event.Kind.CONFIRMED
            self.act.change.update(twin, kind, note="", level=record.level, **self.act.signed())
            self.remark("promoted", record.line, record.key)

    def _contest(self, record: FactRecord) -> None:
        holder = self._holders.get(record.place)
        if holder and (not self._outranks(record, holder) or _leaves_guards_in_doubt(record, holder)):
            tenures.send_to_inbox(record)
            self.remark("conflict", record.line, record.key)
        elif holder and holder.level == record.level and tenures.since(record) < (holder.valid_from or self._now):
            self.ids.known[holder.pk] = holder.pk
            tenures.supersede(record, holder.pk, holder.valid_from or self._now)
            self.remark("older", record.line, record.key)
        elif not holder and (rule := self._says_more(record)):
            tenures.send_to_inbox(record, Reason.CONTRADICTION)
            self.ids.known[rule.pk], record.challenges = rule.pk, [rule.pk]
            self.remark("conflict", record.line, record.key)
        else:
            # The same words without a key are this fact's earlier form.
            same_text = self._same_text.get(record.fingerprint, [])
            keyless = [
                f
                for f in same_text
                if f.state == State.ACTIVE and (f.normalised_key, f.side_branch) == ("", record.side_branch)
            ]
            for old in [*filter(None, [holder]), *(f for f in keyless if RANK[f.level] <= RANK[record.level])]:
                self._replace(old, record)

    def _says_more(self, record: FactRecord) -> Fact | None:
        """An existing rule with the record's text, and with a key or a lock that the record lacks."""
        same = (f for f in self._same_text.get(record.fingerprint, []) if f.state == State.ACTIVE and f.is_human)
        fuller = (
            f for f in same if not record.normalised_key and (f.normalised_key or RANK[f.level] > RANK[record.level])
        )
        return next(fuller, None) if record.is_human else None

    def _follow_corrections(self, records: list[FactRecord], added: dict[UUID, FactRecord]) -> None:
        """Retire facts that the file corrects without a key, or under another. Both versions can't be in force."""
        known = self.ids.known
        successors = {known[r.id]: r.superseded_by or r.suspended_by for r in records if r.id in known}
        corrected = {pk: added[successor] for pk, successor in successors.items() if successor in added}
        latest = versions.latest(corrected)
        in_force = Fact.objects.filter(scope=self.scope, state=State.ACTIVE).in_bulk(latest.values())
        for pk, latest_id in latest.items():
            if not (old := in_force.pop(latest_id, None)):
                continue
            last = _last_version(corrected[pk], added)
            # Otherwise both ledgers have moved on from the version that they share.
            is_next = old.pk == pk and RANK[corrected[pk].level] >= RANK[old.level]
            if is_next or (last.state == State.ACTIVE and not old.is_human):
                self._replace(old, corrected[pk] if is_next else last)
            elif last.state == State.ACTIVE:
                tenures.send_to_inbox(last, Reason.CONTRADICTION)
                known[old.pk], last.challenges = old.pk, [old.pk]
                self.remark("conflict", last.line, last.key)

    def _outranks(self, record: FactRecord, holder: Fact) -> bool:
        if record.level != holder.level:
            return RANK[record.level] > RANK[holder.level]
        # Of two rules from different ledgers, only a person can say which stands.
        return not holder.is_human or self._is_meant_to_follow(record, holder)

    def _is_meant_to_follow(self, record: FactRecord, holder: Fact) -> bool:
        return record.handwritten or holder.pk in self._retired_in_file

    def _replace(self, old: Fact, record: FactRecord) -> None:
        change, start = self.act.change, tenures.since(record)
        if _is_stand_in(record, old) and (record.handwritten or self._suspended_in_file.get(old.pk) == record.id):
            change.suspend(old, self.ids.here(record.id))
            self.remark("replaced", record.line, record.key)
            return
        change.update(old, Event.Kind.SUPERSEDED, state=State.SUPERSEDED, superseded_by_id=self.ids.here(record.id))
        # The file dates the succession, unless the old fact's standing has changed since that date.
        last = Tenure.objects.filter(fact=old, end=change.now, start__lt=start)
        if start < change.now and self._is_meant_to_follow(record, old) and last.update(end=start):
            Fact.objects.filter(pk=old.pk).update(valid_to=start)
        self.ids.known[old.pk] = old.pk
        record.supersedes = record.supersedes or old.pk
        if record.handwritten and record.is_human:  # An export lists all of a rule's guards; a typed line needn't.
            record.guards = record.guards or old.guards
        self.remark("replaced", record.line, record.key)

    def _times_taken(self, slots: set[str]) -> dict[tuple[str, str], list[tuple[datetime, datetime]]]:
        taken: dict[tuple[str, str], list[tuple[datetime, datetime]]] = defaultdict(list)
        spans = Tenure.objects.filter(fact__scope=self.scope, fact__normalised_key__in=slots).order_by("start")
        for normalised_key, branch, start, end in spans.values_list(
            "fact__normalised_key", "fact__side_branch", "start", "end"
        ):
            periods, end = taken[normalised_key, branch], end or tenures.FOREVER
            if periods and start <= periods[-1][1]:
                periods[-1] = (periods[-1][0], max(end, periods[-1][1]))
            else:
                periods.append((start, end))
        return taken

    @property
    def _now(self) -> datetime:
        return self.act.change.now


def _is_stand_in(record: FactRecord, rule: Fact) -> bool:
    return record.fingerprint != rule.fingerprint and suspensions.outlasts(rule, record.expires_at)


def _leaves_guards_in_doubt(record: FactRecord, rule: Fact) -> bool:
    """A typed line gives a guarded rule other words, and names no guards. Its card will ask whether they stay."""
    is_silent = record.handwritten and record.fingerprint != rule.fingerprint and not record.guards
    return is_silent and bool(rule.guards) and not _is_stand_in(record, rule)


def _last_version(record: FactRecord, added: dict[UUID, FactRecord]) -> FactRecord:
    passed = set()
    while record.superseded_by in added and record.id not in passed:
        passed.add(record.id)
        record = added[record.superseded_by]
    return record


def scrub(bundle: ImportBundle, texts: list[str]) -> None:
    """Take erased texts out of the reports, evidence and notes that would bring them back."""
    if not texts:
        return
    clean = Erasure([], [], texts).scrub
    for episode in bundle.episodes:
        episode.summary = clean(episode.summary)
    for event in bundle.events:
        event.note = clean(event.note)[: limits.NOTE_CHARS]
    for fact in bundle.facts:
        fact.verdict_note = clean(fact.verdict_note)[: limits.NOTE_CHARS]
        for piece in fact.evidence:
            piece.ref, piece.excerpt = clean(piece.ref)[: limits.REF_CHARS], clean(piece.excerpt)
