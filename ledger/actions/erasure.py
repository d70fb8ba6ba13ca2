"""Removes a fact's text from everything we store, for good. Only its fingerprint stays.

It follows where the text came from and where it went: the fact's copies, their evidence, the checkpoints and
conversations that it was taken from, and what quotes it whole in its own project. Other projects are left alone
unless the person asks.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Q, QuerySet

from flaremo_common.lens import blank_out
from flaremo_common.text import strip_markers
from ledger.actions.change import ON_NO_BRANCH, Ruling, ruling
from ledger.actors import Person
from ledger.language import corrections
from ledger.language.sentences import passages, word_count
from ledger.models import Episode, Event, Evidence, Fact, Firing, GuardTrial, LensRecord, Miss, State
from ledger.reads import versions
from ledger.runtime import signals
from ledger.search import index

MARK = "[erased]"
# Fewer words than this occur by chance, so they are not by themselves taken for a copy.
_DISTINCTIVE_WORDS = 4
_TOKEN = re.compile(r"[A-Za-z0-9]+|\S")
_TAKEN_FROM = (Evidence.Kind.CONVERSATION, Evidence.Kind.DOCUMENT)


class Cut(NamedTuple):
    """A stored text that an erasure changes. `kind` is its model's name, and `left` what remains of it."""

    kind: str
    pk: Any
    text: str
    left: str


@dataclass
class Erasure:
    """One text being erased, as `signals.erasing` hands it to other apps."""

    scope_ids: list[int]
    fact_ids: list[UUID]
    # The fact's text, and the passages that it was extracted from.
    texts: list[str]
    # The checkpoints that it came from.
    episode_ids: list[UUID] = field(default_factory=list)
    cuts: list[Cut] = field(default_factory=list)

    def scrub(self, text: str) -> str:
        """`text` without the erased ones, whatever their spacing or letter case. No word is cut in two."""
        for pattern in self._patterns:
            text = pattern.sub(MARK, text)
        return text

    def scrub_rows(self, rows: QuerySet[Any], name: str) -> list[Any]:
        """Scrub a text column, and return the primary keys of the rows that changed."""
        changed = []
        limit = rows.model._meta.get_field(name).max_length
        for pk, text in rows.filter(self.suspects(name)).values_list("pk", name):
            if (clean := self.scrub(text)) != text:
                rows.model._default_manager.filter(pk=pk).update(**{name: clean[:limit]})
                self.cuts.append(Cut(rows.model._meta.model_name, pk, text, clean))
                changed.append(pk)
        return changed

    def suspects(self, name: str) -> Q:
        """A cheap filter that every row holding one of the texts passes."""
        words = {max(_TOKEN.findall(text), key=lambda word: (word.isalnum(), len(word))) for text in self.texts}
        return Q(*((f"{name}__icontains", word[:40]) for word in words), _connector=Q.OR)

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        texts = sorted(filter(None, {*self.texts, *map(strip_markers, self.texts)}), key=len, reverse=True)
        return [_pattern(text.rstrip(".。 ") or text) for text in texts]


@dataclass
class Erased:
    facts: list[Fact] = field(default_factory=list)
    # Other facts that contain the text. A fact is never rewritten, so the person has to erase these too.
    still_quoted_by: list[Fact] = field(default_factory=list)
    cuts: list[Cut] = field(default_factory=list)


def erase(person: Person, ids: Iterable[UUID], *, everywhere: bool = False) -> Erased:
    """Erase facts, with their copies: versions and proposals that have the same text.

    With `everywhere`, what quotes them in the person's other projects is scrubbed too.
    """
    result = Erased()
    plans: dict[tuple[int, ...], Erasure] = {}
    with ruling(person) as act, erasing():
        for fact in act.facts(ids):
            if not fact.erased_at and fact not in result.facts:
                copies = _copies(act, fact)
                plan = _plan(act, copies, everywhere)
                # Facts that reach the same scopes share one pass over them.
                shared = plans.setdefault(tuple(plan.scope_ids), Erasure(plan.scope_ids, [], []))
                shared.fact_ids += plan.fact_ids
                shared.texts += plan.texts
                shared.episode_ids += plan.episode_ids
                result.facts += copies
        _blank(act, result.facts)
        for erasure in plans.values():
            _scrub(erasure)
            result.cuts += erasure.cuts
            others = Fact.objects.filter(erasure.suspects("content"), scope_id__in=act.scope_ids)
            result.still_quoted_by += [other for other in others if erasure.scrub(other.content) != other.content]
    return result


def preview(person: Person, ids: Iterable[UUID], *, everywhere: bool = False) -> Erased:
    """What `erase` would do. It is done and rolled back, so the two can't disagree."""
    with transaction.atomic():
        result = erase(person, ids, everywhere=everywhere)
        transaction.set_rollback(True)
    return result


@contextmanager
def erasing() -> Iterator[None]:
    """Inside a person's change, let the triggers allow what only erasure may do."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config('flaremo.erasing', 'on', true)")
        yield
        cursor.execute("SELECT set_config('flaremo.erasing', '', true)")


def _pattern(text: str) -> re.Pattern[str]:
    def whole(token: str) -> str:
        return f"(?<![A-Za-z0-9]){token}(?![A-Za-z0-9])" if token.isascii() and token.isalnum() else re.escape(token)

    return re.compile(r"\s*".join(map(whole, _TOKEN.findall(text))), re.IGNORECASE)


def _copies(act: Ruling, fact: Fact) -> list[Fact]:
    """The same text in any scope that a version of the fact has been in."""
    related = Q(scope__in=Fact.objects.filter(pk__in=versions.all_of(fact)).values("scope"))
    copies = Fact.objects.filter(related, fingerprint=fact.fingerprint, scope_id__in=act.scope_ids, erased_at=None)
    return list(copies.select_related("scope"))


def _plan(act: Ruling, copies: list[Fact], everywhere: bool) -> Erasure:
    ids, wordings = [fact.pk for fact in copies], {fact.content for fact in copies}
    evidence = list(Evidence.objects.filter(fact_id__in=ids).select_related("episode"))
    # A checkpoint's item cites the whole report, which says other things too.
    quotes = [
        piece.excerpt
        for piece in evidence
        if piece.kind in _TAKEN_FROM or (piece.episode and piece.excerpt != piece.episode.summary)
    ]
    # A fact may join sentences that stood apart.
    parts = [part for text in (*wordings, *quotes) for part in (text, *passages(text))]
    texts = {*wordings, *(part for part in parts if word_count(part) >= _DISTINCTIVE_WORDS)}
    # Every project may have been given a global fact, or an organisation's.
    was_everywhere = any(not f.scope.is_project and word_count(f.content) >= _DISTINCTIVE_WORDS for f in copies)
    lived_in = {*Event.objects.filter(fact_id__in=ids).values_list("scope_id", flat=True), copies[0].scope_id}
    lived_in |= {piece.episode.scope_id for piece in evidence if piece.episode} | {fact.scope_id for fact in copies}
    scope_ids = [pk for pk in act.scope_ids if everywhere or was_everywhere or pk in lived_in]
    return Erasure(scope_ids, ids, list(texts), list({piece.episode_id for piece in evidence if piece.episode_id}))


def _blank(act: Ruling, copies: list[Fact]) -> None:
    ids = [fact.pk for fact in copies]
    Evidence.objects.filter(fact_id__in=ids).delete()
    Firing.objects.filter(rule_id__in=ids).delete()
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
    ids, scope_ids = erasure.fact_ids, erasure.scope_ids
    inside = {"scope_id__in": scope_ids}
    episodes, evidence = Episode.objects.filter(**inside), Evidence.objects.filter(fact__scope_id__in=scope_ids)
    for origin in episodes.filter(pk__in=erasure.episode_ids):
        pieces = replace(erasure, texts=[*erasure.texts, *_lines_within(origin.summary, erasure.texts)])
        index.reindex_episodes(pieces.scrub_rows(episodes.filter(pk=origin.pk), "summary"))
        pieces.scrub_rows(evidence.filter(episode=origin), "excerpt")
    index.reindex_episodes(erasure.scrub_rows(episodes, "summary"))
    erasure.scrub_rows(evidence, "excerpt")
    erasure.scrub_rows(evidence, "ref")
    erasure.scrub_rows(Event.objects.filter(**inside).exclude(note=""), "note")
    erasure.scrub_rows(Fact.objects.filter(**inside).exclude(verdict_note=""), "verdict_note")
    erasure.scrub_rows(Firing.objects.filter(**inside), "call")
    GuardTrial.objects.filter(**inside).delete()  # They quote commits, and are made again.
    # The correction that taught a fact came before it, so only its wording links the two.
    for miss in Miss.objects.filter(**inside, kind=Miss.Kind.CORRECTION):
        if miss.fact_id in ids or any(corrections.alike(miss.text, text) for text in erasure.texts):
            erasure.cuts.append(Cut("miss", miss.pk, miss.text, ""))
            miss.delete()
    Miss.objects.filter(fact_id__in=ids).delete()
    erasure.scrub_rows(Miss.objects.filter(**inside), "text")
    for record in LensRecord.objects.filter(fact_ids__overlap=ids).iterator():
        record.text = blank_out(record.text, [pk in ids for pk in record.fact_ids], MARK)
        record.save(update_fields=["text"])
    signals.erasing.send(sender=Erasure, erasure=erasure)


def _lines_within(report: str, texts: list[str]) -> list[str]:
    """The sentences and bullets of a report that one of the texts holds, however short."""
    lines = filter(None, (line.rstrip(".。:：;；,， ") for line in passages(report)))
    return [line for line in lines if any(map(_pattern(line).search, texts))]
