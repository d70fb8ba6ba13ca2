"""Cuts erased text out of the rows that quote it, and notes each cut in a form that holds none of the text."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from flaremo_common.text import strip_markers
from ledger.language.sentences import passages, word_count

MARK = "[erased]"
# Fewer words than this occur by chance, so they are not by themselves taken for a copy.
DISTINCTIVE_WORDS = 4
_TOKEN = re.compile(r"[A-Za-z0-9]+|\S")
# Quotes and bold marks, which are ignored when texts are compared.
_MARKUP = r"[`\"'“”‘’「」]|\*\*"
_ENDINGS = ".。!！:：;；,， "
# A cited checkpoint's sentence is where a fact came from if it has this share of the fact's words.
_SAME_WORDS = 0.6

Span = tuple[int, int]


class Cut(NamedTuple):
    """A stored text that an erasure changes. `kind` is its model's name, and `left` what remains of it."""

    kind: str
    pk: Any
    text: str
    left: str
    # Set if only its author may read it.
    author_id: int | None = None


class Record(NamedTuple):
    """What an erasure did. A text is known by its digest, so that it is found in a backup that lacks the fact."""

    at: datetime
    scope_ids: tuple[int, ...]
    fact_ids: tuple[UUID, ...]
    episode_ids: tuple[UUID, ...]
    whole_ids: tuple[UUID, ...]
    spared_ids: tuple[UUID, ...]
    # A text's digest, and where a piece that was cut from it started and ended.
    gaps: tuple[tuple[str, int, int], ...]
    dropped: tuple[str, ...]


@dataclass
class Erasure:
    """One text being erased, as `signals.erasing` hands it to other apps."""

    scope_ids: list[int]
    fact_ids: list[UUID]
    # The fact's text, and the passages that it was extracted from.
    texts: list[str]
    # The checkpoints that it came from, and those of them that go whole.
    episode_ids: list[UUID] = field(default_factory=list)
    whole_ids: list[UUID] = field(default_factory=list)
    # Copies that stay in force, and keep their evidence.
    spared_ids: list[UUID] = field(default_factory=list)
    cuts: list[Cut] = field(default_factory=list)
    gaps: dict[str, list[Span]] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)

    def scrub(self, text: str) -> str:
        """`text` without the erased ones, whatever their spacing, quotes or letter case. No word is cut in two."""
        pieces, position, spans = [], 0, self._spans(text)
        for start, end in spans:
            pieces += [text[position:start], MARK]
            position = end
        if (left := "".join([*pieces, text[position:]])) != text:
            self.gaps.setdefault(_digest(text), spans)
        return left

    def scrub_rows(self, rows: QuerySet[Any], name: str, *, author: str = "") -> list[Any]:
        """Scrub a text column, and return the primary keys of the rows that changed.

        `author` is the path to the user, for text that nobody else may read.
        """
        changed = []
        limit = rows.model._meta.get_field(name).max_length
        for pk, text, *user in rows.filter(self.suspects(name)).values_list("pk", name, *filter(None, [author])):
            if (clean := self.scrub(text)) != text:
                rows.model._default_manager.filter(pk=pk).update(**{name: clean[:limit]})
                self.cuts.append(Cut(rows.model._meta.model_name, pk, text, clean[:limit], *user))
                changed.append(pk)
        return changed

    def note_dropped(self, text: str) -> None:
        """Call it for a row that goes whole."""
        self.dropped.add(_digest(text))

    def was_dropped(self, text: str) -> bool:
        """Whether a row with this text went whole when the erasure was first made."""
        return False

    def suspects(self, name: str) -> Q:
        """A cheap filter that every row holding one of the texts passes."""
        words = {max(_tokens(text), key=lambda word: (word.isalnum(), len(word))) for text in self.texts}
        return Q(*((f"{name}__icontains", word[:40]) for word in words), _connector=Q.OR)

    def sentences_of(self, report: str) -> list[str]:
        """The sentences and bullets that the texts came from: those that they hold, however short, or reword."""
        lines = [line for line in (line.rstrip(_ENDINGS) for line in passages(report)) if line.strip()]
        found = [line for line in lines if any(map(_pattern(line).search, self.texts))]
        for text in self.texts:
            words, pattern = _words(text), _pattern(text)
            if word_count(text) >= DISTINCTIVE_WORDS:  # A report may say it more than once.
                found += [line for line in lines if words <= _words(line) and not pattern.search(line)]
            if lines and words and not pattern.search(report):
                shared, nearest = max((len(words & _words(line)), line) for line in lines)
                if shared >= _SAME_WORDS * len(words):
                    found.append(nearest)
        return found

    def record(self, at: datetime) -> Record:
        ids = (self.fact_ids, self.episode_ids, self.whole_ids, self.spared_ids)
        facts, episodes, whole, spared = map(tuple, ids)
        gaps = tuple((digest, *span) for digest, spans in self.gaps.items() for span in spans)
        return Record(at, tuple(self.scope_ids), facts, episodes, whole, spared, gaps, tuple(sorted(self.dropped)))

    def _spans(self, text: str) -> list[Span]:
        return _joined(match.span() for pattern in self._patterns for match in pattern.finditer(text))

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        return [_pattern(text) for text in {*self.texts, *map(strip_markers, self.texts)} if text.strip()]


class Repetition(Erasure):
    """Makes a record's cuts again, without knowing what they took out."""

    @classmethod
    def of(cls, record: Record) -> "Repetition":
        gaps = defaultdict(list)
        for digest, start, end in record.gaps:
            gaps[digest].append((start, end))
        sources = list(record.episode_ids), list(record.whole_ids), list(record.spared_ids)
        return cls(list(record.scope_ids), [], [], *sources, gaps=gaps, dropped=set(record.dropped))

    def was_dropped(self, text: str) -> bool:
        return _digest(text) in self.dropped

    def _spans(self, text: str) -> list[Span]:
        return self.gaps.get(_digest(text), [])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(re.sub(_MARKUP, " ", text).rstrip(_ENDINGS)) or _TOKEN.findall(text)


def _words(text: str) -> set[str]:
    return {token.casefold() for token in _tokens(text) if token.isalnum()}


def _pattern(text: str) -> re.Pattern[str]:
    def whole(token: str) -> str:
        return f"(?<![A-Za-z0-9]){token}(?![A-Za-z0-9])" if token.isascii() and token.isalnum() else re.escape(token)

    return re.compile("`?" + rf"(?:\s|{_MARKUP})*".join(map(whole, _tokens(text))) + "`?", re.IGNORECASE)
