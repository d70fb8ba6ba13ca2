"""Reads a conversation, a checkpoint or a note, one passage at a time. A passage spans the pieces that hooks sent."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from flaremo_common import limits
from ledger.actions.gatekeeper import Result
from ledger.actors import Agent
from ledger.dreaming import conf, flags, llm, vetting
from ledger.dreaming.extract.base import Candidate, Extraction, Extractor, Known, Passage, Turn, Unreadable
from ledger.dreaming.extract.local import LocalExtractor
from ledger.dreaming.extract.model import checked, message_for
from ledger.dreaming.extract.quotes import holds_quote
from ledger.dreaming.meter import DailyMeter
from ledger.dreaming.models import Finding, Source
from ledger.dreaming.writing import Overtaken, Writer
from ledger.models import Evidence, Fact, Level, State
from ledger.scopes import access
from ledger.scopes.access import ScopeStack
from ledger.search.embedding import embedder

MAX_PIECES = 60
MAX_COMMITS = 20
EARLIER_TURNS = 12
REJECTIONS_SHOWN = 10
MAX_TIMEOUTS = 3


@dataclass(frozen=True)
class _Piece:
    """The turns that one source gives to a passage."""

    writer: Writer
    turns: list[Turn]

    @property
    def end(self) -> int:
        return self.writer.source.position + len(self.turns)

    @property
    def is_last(self) -> bool:
        return self.end >= len(self.writer.source.turns)


def configured_extractor() -> Extractor | None:
    """The extractor to try before the local one."""
    model = llm.in_use()
    return llm.extractor(model, DailyMeter(model)) if model else None


def steps(source: Source) -> Iterator[None]:
    """Yields after each commit but the last. Picking it up again later goes on from there."""
    while True:
        pieces = list(_next_pieces(source))
        first = pieces[0]
        _commit(pieces, *_extract(first.writer, _passage(pieces)))
        if first.is_last:
            return
        source.position = first.end
        yield


def next_question(source: Source, agent: Agent) -> tuple[str, dict[str, Any]]:
    """The message about the source's next passage, and what `apply_answer` needs to know of it.

    It shows only those known facts that `agent` may read.
    """
    pieces = list(_next_pieces(source))
    passage = _informed(_passage(pieces), access.stack_from(agent, source.run.scope))
    spans = [[piece.writer.source.pk, piece.writer.source.version, piece.end] for piece in pieces]
    return message_for(passage), {"pieces": spans, "known": [fact.id for fact in passage.known]}


def apply_answer(shown: dict[str, Any], items: list[dict[str, Any]], reader: str) -> None:
    """Write what a reader found. Raises Overtaken if the passage has been read, undone or erased since."""
    sources = Source.objects.select_related("run__scope", "run__user", "episode")
    pieces = []
    for pk, version, end in shown["pieces"]:
        if not (source := sources.filter(pk=pk, version=version, state=Source.State.WAITING).first()):
            raise Overtaken
        pieces.append(_Piece(Writer(source), [Turn(**turn) for turn in source.turns[source.position : end]]))
    passage = replace(_passage(pieces), known=[Known(pk, "") for pk in shown["known"]])
    _commit(pieces, checked(items, passage), reader, "")


def _next_pieces(source: Source) -> Iterator[_Piece]:
    """As many unread turns as fit in a passage, from this source on."""
    later = source.run.sources.filter(pk__gt=source.pk, state=Source.State.WAITING, kind=source.kind)
    # After a crash each source is read alone, so that only the one at fault is set aside.
    is_alone = source.problem == "crashed" or not source.chars or source.is_past_conversation
    room, max_later = conf.passage_chars(), MAX_COMMITS - 1 if source.kind == Source.Kind.COMMIT else MAX_PIECES
    for one in chain([source], later[: 0 if is_alone else max_later].iterator(10)):
        turns: list[Turn] = []
        for index in range(one.position, len(one.turns)):
            room -= len(one.turns[index]["text"])
            if room < 0 and (turns or one is not source):
                break
            turns.append(Turn(**one.turns[index]))
        if turns or room >= 0:
            yield _Piece(Writer(one), turns)
        if room < 0:
            return


def _passage(pieces: Sequence[_Piece]) -> Passage:
    source = pieces[0].writer.source
    turns = [turn for piece in pieces for turn in piece.turns]
    is_note, is_summary = source.kind == Source.Kind.NOTE, source.kind == Source.Kind.EPISODE
    return Passage(turns, _earlier_turns(source), deliberate=is_note, is_summary=is_summary)


def _informed(passage: Passage, stack: ScopeStack) -> Passage:
    known = vetting.related(stack, "\n".join(turn.text for turn in passage.turns))
    return replace(passage, known=known, rejected=vetting.rejections(stack, REJECTIONS_SHOWN))


def _extract(writer: Writer, passage: Passage) -> tuple[Extraction, str, str]:
    """What was found, by which extractor, and why not by the configured one."""
    source = writer.source
    problem = "bad_reply" if source.bad_replies >= conf.MAX_BAD_REPLIES else ""
    if passage.turns and (extractor := configured_extractor()):
        overdue = timezone.now() - source.created_at > conf.MODEL_PATIENCE
        if overdue or (source.problem == "timeout" and source.attempts > MAX_TIMEOUTS):
            problem = source.problem
        else:
            try:
                return extractor.extract(_informed(passage, writer.stack)), extractor.name, ""
            except Unreadable as error:
                problem = error.problem
    return LocalExtractor().extract(passage), LocalExtractor.name, problem


def _commit(pieces: Sequence[_Piece], found: Extraction, extractor: str, problem: str) -> None:
    """All pieces in one transaction. A fact takes its time and branch from the piece that it quotes."""
    first = pieces[0].writer
    found = vetting.vet(first.stack, found, embedder().gate_encoder())
    writers = [_quoted_piece(candidate, pieces).writer for candidate in found.candidates]
    ready = [writer.prepare([candidate]) for writer, candidate in zip(writers, found.candidates, strict=True)]
    with ExitStack() as transaction:
        for piece in pieces:
            progress = {"position": piece.end, "extractor": extractor[: limits.NAME_CHARS], "problem": problem}
            transaction.enter_context(piece.writer.step(last=piece.is_last, **progress))
        first.archive(_taken_back(first.source, found), "retracted")
        for writer, candidate, claim in zip(writers, found.candidates, ready, strict=True):
            [result] = writer.write([candidate], claim, [[UUID(pk) for pk in candidate.contradicts]])
            _flag(writer, candidate, result)
        first.skip(found.skipped)


def _quoted_piece(candidate: Candidate, pieces: Sequence[_Piece]) -> _Piece:
    last_line = "".join(candidate.quotes[-1:]).rpartition("\n")[2]
    return next((p for p in pieces if any(holds_quote(turn.text, last_line) for turn in p.turns)), pieces[-1])


def _sources_of_session(source: Source) -> QuerySet[Source]:
    """A session that resumes after a long pause has a run for each sitting. A run of `learn` holds many sessions."""
    run = source.run
    if not run.session:
        return Source.objects.filter(pk=source.pk)
    return Source.objects.filter(
        run__scope=run.scope_id, run__kind=run.kind, run__user=run.user_id, run__session=run.session
    )


def _earlier_turns(source: Source) -> list[Turn]:
    """The last turns that were read before: "scratch that" means nothing without them."""
    turns = source.turns[max(source.position - EARLIER_TURNS, 0) : source.position]
    if len(turns) < EARLIER_TURNS:
        read = _sources_of_session(source).filter(pk__lt=source.pk, state=Source.State.DONE)
        for previous in read.order_by("-pk").values_list("turns", flat=True)[:EARLIER_TURNS]:
            turns = previous[-EARLIER_TURNS:] + turns
    return [Turn(**turn) for turn in turns[-EARLIER_TURNS:]]


def _taken_back(source: Source, found: Extraction) -> list[UUID]:
    """Facts that this session gave and has now withdrawn or contradicted, unless seen again or decided by a person."""
    contradicted = [pk for candidate in found.candidates for pk in candidate.contradicts]
    if not found.retracted and not contradicted:
        return []
    outcomes = (Finding.Outcome.ADDED, Finding.Outcome.PROPOSED)
    made = Finding.objects.filter(source__in=_sources_of_session(source), outcome__in=outcomes).values("fact")
    facts = Fact.objects.filter(pk__in=made, seen_count=1, decided_by=None, supersedes=None)
    withdrawn = [
        pk
        for pk, excerpt in Evidence.objects.filter(fact__in=facts).values_list("fact", "excerpt")
        if excerpt and any(holds_quote(excerpt, said) or holds_quote(said, excerpt) for said in found.retracted)
    ]
    return [*withdrawn, *facts.filter(pk__in=contradicted).values_list("pk", flat=True)]


def _flag(writer: Writer, candidate: Candidate, result: Result) -> None:
    """A model's view that two observed facts clash is put to a person; both stay in force."""
    if not candidate.contradicts or not result.fact or result.fact.state != State.ACTIVE:
        return
    rivals = Fact.objects.filter(pk__in=candidate.contradicts, state=State.ACTIVE, level=Level.OBSERVED)
    for rival in rivals.exclude(pk=result.fact.pk):
        flags.raise_for(writer.agent, writer.run, rival, result.fact)
