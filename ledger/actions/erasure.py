"""Removes a fact's text from everything we store, for good. Only its fingerprint stays.

It follows where the text came from and where it went: the fact's copies, their evidence, the checkpoints and
conversations that it was taken from, and what quotes it whole in its own project. Other projects, and copies that
are in force, are left alone unless the person asks.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from flaremo_common.lens import blank_out
from ledger.actions.change import ON_NO_BRANCH
from ledger.actions.ruling import Ruling, ruling
from ledger.actions.scrubbing import DISTINCTIVE_WORDS, MARK, Cut, Erasure, Record, Repetition
from ledger.actors import Person
from ledger.errors import Stale
from ledger.language import corrections
from ledger.language.sentences import passages, word_count
from ledger.models import (
    Episode,
    ErasureRecord,
    Event,
    Evidence,
    Fact,
    Firing,
    GoneFiles,
    GuardTrial,
    LensRecord,
    Miss,
    Scope,
    State,
)
from ledger.reads import versions
from ledger.runtime import signals
from ledger.search import index

_TAKEN_FROM = (Evidence.Kind.CONVERSATION, Evidence.Kind.DOCUMENT)


@dataclass(frozen=True)
class Choices:
    """What a person ticked on the preview."""

    # Cut what quotes the text in the person's other projects too.
    everywhere: bool = False
    # Copies in force that go too, and cited checkpoints that go whole.
    in_force: Collection[UUID] = ()
    whole: Collection[UUID] = ()
    # `Preview.shown`. If any other fact would go, nothing is erased.
    shown: str = ""


@dataclass
class Erased:
    facts: list[Fact] = field(default_factory=list)
    # Copies that stay in force.
    spared: list[Fact] = field(default_factory=list)
    # Other facts that contain the text. A fact is never rewritten, so the person has to erase these too.
    still_quoted_by: list[Fact] = field(default_factory=list)
    # Every cited checkpoint, changed or not.
    checkpoints: list[Cut] = field(default_factory=list)
    # Each changed text that the person may read. Even a count of the others would tell what a teammate has typed.
    cuts: list[Cut] = field(default_factory=list)


@dataclass(frozen=True)
class Preview:
    """What an erasure would do, with its facts as they are now."""

    facts: list[Fact]
    spared: list[Fact]
    checkpoints: list[Cut]
    cuts: list[Cut]
    # The further cuts if the spared copies are ticked, and if other projects are.
    cuts_with_spared: list[Cut]
    cuts_elsewhere: list[Cut]

    @property
    def shown(self) -> str:
        return " ".join(fact.short_id for fact in self.facts)


def erase(person: Person, ids: Iterable[UUID], choices: Choices | None = None) -> Erased:
    """Erase facts, with their copies that are out of force: versions and proposals that have the same text."""
    choices = choices or Choices()
    with ruling(person) as act, erasing():
        chosen = [fact for fact in act.facts(ids) if not fact.erased_at]
        result, plans = _gather(act, chosen, choices)
        agreed = {*choices.shown.split(), *(pk.hex[:8] for pk in choices.in_force)}
        if choices.shown and not all(fact.short_id in agreed for fact in result.facts):
            raise Stale(_("More facts would go than were listed, so nothing was erased. Look at the list again."))
        cited = Q(*(Q(pk__in=plan.episode_ids, scope_id__in=plan.scope_ids) for plan in plans), _connector=Q.OR)
        reports = list(Episode.objects.filter(cited).order_by("created_at")) if plans else []
        _blank(act, result.facts)
        others = Fact.objects.filter(scope_id__in=act.scope_ids).exclude(pk__in=[fact.pk for fact in result.spared])
        for plan in plans:
            _scrub(plan)
            _keep_record(plan.record(timezone.now()))
            suspects = others.filter(plan.suspects("content") | plan.suspects("error_text"))
            result.still_quoted_by += [
                other for other in suspects if any(plan.scrub(t) != t for t in (other.content, other.error_text))
            ]
        cuts = _by_row(cut for plan in plans for cut in plan.cuts if cut.author_id in (None, person.user.pk))
        result.cuts = list(cuts.values())
        result.checkpoints = [
            cuts.get(("episode", one.pk), Cut("episode", one.pk, one.summary, one.summary)) for one in reports
        ]
    return result


def preview(person: Person, ids: Collection[UUID]) -> Preview:
    """Each choice is carried out and rolled back, so the preview and the action can't disagree."""
    plain = _tried(person, ids, Choices())
    spared = [fact.pk for fact in plain.spared]
    fuller = _tried(person, ids, Choices(in_force=spared)) if spared else plain
    fullest = _tried(person, ids, Choices(everywhere=True, in_force=spared))
    # Evidence that repeats a checkpoint isn't listed again.
    reports = {cut.text for cut in fullest.cuts if cut.kind == "episode"}

    def beyond(result: Erased, listed: list[Cut]) -> list[Cut]:
        known = set(listed)
        return [cut for cut in result.cuts if cut not in known and not (cut.kind == "evidence" and cut.text in reports)]

    facts = Fact.objects.select_related("scope").in_bulk([fact.pk for fact in plain.facts])
    return Preview(
        [facts[fact.pk] for fact in plain.facts],
        plain.spared,
        plain.checkpoints,
        beyond(plain, plain.checkpoints),
        beyond(fuller, plain.cuts),
        beyond(fullest, fuller.cuts),
    )


def records() -> list[Record]:
    return [_record_adapter().validate_python(row.content) for row in ErasureRecord.objects.order_by("pk")]


def repeat(made: Iterable[Record]) -> int:
    """On a restored database, make the erasures that it lacks. Returns how many facts went."""
    missing = sorted(set(made) - set(records()))
    # The cuts come first, and in order, since each finds its text as the one before left it.
    for record in missing:
        if scope := Scope.objects.filter(pk__in=record.scope_ids).first():
            with ruling(Person(scope.owner)), erasing():
                _scrub(Repetition.of(record))
        _keep_record(record)
    return sum(map(_erase_recorded_facts, missing))


def blank_in_lenses(ids: list[UUID], mark: str) -> None:
    """In the records of what anyone's agents were given."""
    for record in LensRecord.objects.filter(fact_ids__overlap=ids).iterator():
        record.text = blank_out(record.text, [pk in ids for pk in record.fact_ids], mark)
        record.save(update_fields=["text"])


@contextmanager
def erasing() -> Iterator[None]:
    """Inside a person's change, let the triggers allow what only erasure may do."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config('flaremo.erasing', 'on', true)")
        yield
        cursor.execute("SELECT set_config('flaremo.erasing', '', true)")


def _erase_recorded_facts(record: Record) -> int:
    if not (facts := list(Fact.objects.filter(pk__in=record.fact_ids, erased_at=None).select_related("scope__owner"))):
        return 0
    ids = [fact.pk for fact in facts]
    plan = Erasure(list(record.scope_ids), ids, _texts(facts), spared_ids=list(record.spared_ids))
    for owner in {fact.scope.owner for fact in facts}:
        with ruling(Person(owner)) as act, erasing():
            _blank(act, act.facts(fact.pk for fact in facts if fact.scope.owner == owner))
    # The backup may hold rows that had expired by the time of the erasure.
    with ruling(Person(facts[0].scope.owner)), erasing():
        _scrub(plan)
    return len(facts)


def _tried(person: Person, ids: Iterable[UUID], choices: Choices) -> Erased:
    with transaction.atomic():
        result = erase(person, ids, choices)
        transaction.set_rollback(True)
    return result


def _gather(act: Ruling, chosen: list[Fact], choices: Choices) -> tuple[Erased, list[Erasure]]:
    """The facts that go, and one pass for each set of scopes that they reach."""
    ticked = {*(fact.pk for fact in chosen), *choices.in_force}
    going: dict[UUID, Fact] = {}
    spared: dict[UUID, Fact] = {}
    plans: dict[tuple[int, ...], Erasure] = {}
    for fact in chosen:
        if fact.pk in going:
            continue
        copies = [copy for copy in _copies(act, fact) if copy.pk not in going]
        # A suspended rule is due to come back.
        spared |= {c.pk: c for c in copies if (c.state == State.ACTIVE or c.suspended_by_id) and c.pk not in ticked}
        copies = [copy for copy in copies if copy.pk not in spared]
        going |= {copy.pk: copy for copy in copies}
        cited = list(Episode.objects.filter(citations__fact__in=copies).distinct())
        scope_ids = _reach(act, copies, cited, choices.everywhere)
        plan = plans.setdefault(tuple(scope_ids), Erasure(scope_ids, [], []))
        plan.fact_ids += [copy.pk for copy in copies]
        plan.texts += _texts(copies)
        plan.episode_ids += [one.pk for one in cited if one.scope_id in scope_ids]
    for plan in plans.values():
        plan.whole_ids, plan.spared_ids = [pk for pk in plan.episode_ids if pk in choices.whole], list(spared)
    return Erased(list(going.values()), list(spared.values())), list(plans.values())


def _copies(act: Ruling, fact: Fact) -> list[Fact]:
    """The same text in any scope that a version of the fact has been in."""
    related = Q(scope__in=Fact.objects.filter(pk__in=versions.all_of(fact)).values("scope"))
    copies = Fact.objects.filter(related, fingerprint=fact.fingerprint, scope_id__in=act.scope_ids, erased_at=None)
    return list(copies.select_related("scope").order_by("-created_at", "pk"))


def _texts(copies: list[Fact]) -> list[str]:
    wordings = {fact.content for fact in copies}
    # A checkpoint's item cites the whole report, which says other things too.
    quotes = [
        piece.excerpt
        for piece in Evidence.objects.filter(fact__in=copies).select_related("episode")
        if piece.kind in _TAKEN_FROM or (piece.episode and piece.excerpt != piece.episode.summary)
    ]
    # A fact may join sentences that stood apart.
    parts = [part for text in (*wordings, *quotes) for part in (text, *passages(text))]
    parts += [fact.error_text for fact in copies]
    return sorted({*wordings, *(part for part in parts if word_count(part) >= DISTINCTIVE_WORDS)})


def _reach(act: Ruling, copies: list[Fact], cited: list[Episode], everywhere: bool) -> list[int]:
    # Every project may have been given a global fact, or an organisation's.
    was_everywhere = any(not f.scope.is_project and word_count(f.content) >= DISTINCTIVE_WORDS for f in copies)
    lived_in = {*Event.objects.filter(fact__in=copies).values_list("scope_id", flat=True)}
    lived_in |= {episode.scope_id for episode in cited} | {fact.scope_id for fact in copies}
    reached = [pk for pk in act.scope_ids if everywhere or was_everywhere or pk in lived_in]
    # The projects that were merged into these are empty now, but not in an earlier backup.
    return [*reached, *Scope.objects.filter(merged_into__in=reached).order_by("pk").values_list("pk", flat=True)]


@cache
def _record_adapter() -> Any:
    from pydantic import TypeAdapter  # An idle worker would otherwise hold its 6 MB.

    return TypeAdapter(Record)


def _keep_record(record: Record) -> None:
    ErasureRecord.objects.create(content=_record_adapter().dump_python(record, mode="json"))


def _by_row(cuts: Iterable[Cut]) -> dict[tuple[str, Any], Cut]:
    """Each text as it was at first and as it finally is."""
    rows: dict[tuple[str, Any], Cut] = {}
    for cut in cuts:
        rows[cut.kind, cut.pk] = rows.get((cut.kind, cut.pk), cut)._replace(left=cut.left)
    return rows


def _blank(act: Ruling, copies: list[Fact]) -> None:
    ids = [fact.pk for fact in copies]
    Evidence.objects.filter(fact_id__in=ids).delete()
    Firing.objects.filter(rule_id__in=ids).delete()
    GoneFiles.objects.filter(rule_id__in=ids).delete()
    index.drop(ids)
    blank: dict[str, Any] = dict.fromkeys(("content", "key", "branch", "verdict_note", "error_text"), "") | ON_NO_BRANCH
    blank |= {"tags": [], "paths": [], "guards": [], "attributes": {}}
    for fact in copies:
        act.change.update(
            fact, Event.Kind.ERASED, state=State.DELETED, erased_at=act.change.now, **blank, **act.signed()
        )
    act.change.flush()
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE ledger_event SET note = '', before = before - 'key', after = after - 'key' WHERE fact_id = ANY(%s)",
            [ids],
        )


def _scrub(erasure: Erasure) -> None:
    ids, inside = erasure.fact_ids, {"scope_id__in": erasure.scope_ids}
    for origin in Episode.objects.filter(pk__in=erasure.episode_ids):
        _scrub_origin(erasure, origin)
    index.reindex_episodes(erasure.scrub_rows(Episode.objects.filter(**inside), "summary"))
    evidence = Evidence.objects.filter(fact__scope_id__in=erasure.scope_ids).exclude(fact__in=erasure.spared_ids)
    erasure.scrub_rows(evidence, "excerpt")
    erasure.scrub_rows(evidence, "ref")
    erasure.scrub_rows(Event.objects.filter(**inside).exclude(note=""), "note")
    erasure.scrub_rows(Fact.objects.filter(**inside).exclude(verdict_note=""), "verdict_note")
    erasure.scrub_rows(Firing.objects.filter(**inside), "call", author="user")
    GuardTrial.objects.filter(**inside).delete()  # They quote commits, and are made again.
    # The correction that taught a fact came before it, so only its wording links the two.
    for miss in Miss.objects.filter(Q(**inside, kind=Miss.Kind.CORRECTION) | Q(fact_id__in=ids)):
        is_alike = any(corrections.alike(miss.text, text) for text in erasure.texts)
        if miss.fact_id in ids or is_alike or erasure.was_dropped(miss.text):
            erasure.cuts.append(Cut("miss", miss.pk, miss.text, "", miss.user_id))
            erasure.note_dropped(miss.text)
            miss.delete()
    erasure.scrub_rows(Miss.objects.filter(**inside), "text", author="user")
    blank_in_lenses(ids, MARK)
    signals.erasing.send(sender=Erasure, erasure=erasure)


def _scrub_origin(erasure: Erasure, origin: Episode) -> None:
    """A cited checkpoint, and the quotes of it that facts in any project hold."""
    report, quotes = Episode.objects.filter(pk=origin.pk), Evidence.objects.filter(episode=origin)
    if origin.pk in erasure.whole_ids:
        erasure.cuts.append(Cut("episode", origin.pk, origin.summary, MARK))
        report.update(summary=MARK)
        quotes.update(excerpt=MARK)
        index.reindex_episodes([origin.pk])
        return
    pieces = replace(erasure, texts=[*erasure.texts, *erasure.sentences_of(origin.summary)])
    index.reindex_episodes(pieces.scrub_rows(report, "summary"))
    pieces.scrub_rows(quotes, "excerpt")
