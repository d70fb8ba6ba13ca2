"""Reads a conversation, a checkpoint or a note, one passage at a time. A passage spans the pieces that hooks sent."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from ledger.actions.gatekeeper import Result
from ledger.dreaming import conf, flags, llm, vetting
from ledger.dreaming.extract.base import Candidate, Extraction, Extractor, Passage, Turn, Unreadable
from ledger.dreaming.extract.local import LocalExtractor
from ledger.dreaming.extract.model import holds_quote
from ledger.dreaming.meter import DailyMeter
from ledger.dreaming.models import Finding, Run, Source
from ledger.dreaming.writing import Writer
from ledger.models import Evidence, Fact, Level, State
from ledger.search.embedding import embedder

MAX_PIECES = 60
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
        turns = [turn for piece in pieces for turn in piece.turns]
        passage = Passage(turns, _earlier_turns(source), deliberate=source.kind == Source.Kind.NOTE)
        found, extractor, problem = _extract(first.writer, passage)
        _commit(pieces, vetting.vet(first.writer.stack, found, embedder().gate_encoder()), extractor, problem)
        if first.is_last:
            return
        source.position = first.end
        yield


def _next_pieces(source: Source) -> Iterator[_Piece]:
    """As many unread turns as fit in a passage, from this source on."""
    later = source.run.sources.filter(pk__gt=source.pk, state=Source.State.WAITING)
    # After a crash each source is read alone, so that only the one at fault is set aside.
    room, most_later = conf.passage_chars(), 0 if source.problem == "crashed" else MAX_PIECES
    for one in chain([source], later[:most_later].iterator(10)):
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


def _extract(writer: Writer, passage: Passage) -> tuple[Extraction, str, str]:
    """What was found, by which extractor, and why not by the configured one."""
    source, problem = writer.source, ""
    if passage.turns and (extractor := configured_extractor()):
        overdue = timezone.now() - source.created_at > conf.MODEL_PATIENCE
        if overdue or (source.problem == "timeout" and source.attempts > MAX_TIMEOUTS):
            problem = source.problem
        else:
            known = vetting.related(writer.stack, "\n".join(turn.text for turn in passage.turns))
            informed = replace(passage, known=known, rejected=vetting.rejections(writer.stack, REJECTIONS_SHOWN))
            try:
                return extractor.extract(informed), extractor.name[:128], ""
            except Unreadable as error:
                problem = error.problem
    return LocalExtractor(embedder().gate_encoder()).extract(passage), LocalExtractor.name, problem


def _commit(pieces: Sequence[_Piece], found: Extraction, extractor: str, problem: str) -> None:
    """All pieces in one transaction. A fact takes its time and branch from the piece that it quotes."""
    first = pieces[0].writer
    writers = [_quoted_piece(candidate, pieces).writer for candidate in found.candidates]
    ready = [writer.prepare([candidate]) for writer, candidate in zip(writers, found.candidates, strict=True)]
    with ExitStack() as transaction:
        for piece in pieces:
            progress = {"position": piece.end, "extractor": extractor, "problem": problem}
            transaction.enter_context(piece.writer.step(last=piece.is_last, **progress))
        first.archive(_taken_back(first.run, found), "retracted")
        for writer, candidate, claim in zip(writers, found.candidates, ready, strict=True):
            [result] = writer.write([candidate], claim, [[UUID(pk) for pk in candidate.contradicts]])
            _flag(writer, candidate, result)
        first.skip(found.skipped)


def _quoted_piece(candidate: Candidate, pieces: Sequence[_Piece]) -> _Piece:
    last_line = "".join(candidate.quotes[-1:]).rpartition("\n")[2]
    return next((p for p in pieces if any(holds_quote(turn.text, last_line) for turn in p.turns)), pieces[-1])


def _runs_of_session(run: Run) -> QuerySet[Run]:
    """A session that resumes after a long pause has a run for each sitting."""
    if not run.session:
        return Run.objects.filter(pk=run.pk)
    return Run.objects.filter(scope=run.scope_id, kind=run.kind, user=run.user_id, session=run.session)


def _earlier_turns(source: Source) -> list[Turn]:
    """The last turns that were read before: "scratch that" means nothing without them."""
    turns = source.turns[max(source.position - EARLIER_TURNS, 0) : source.position]
    if len(turns) < EARLIER_TURNS:
        read = Source.objects.filter(run__in=_runs_of_session(source.run), pk__lt=source.pk, state=Source.State.DONE)
        for previous in read.order_by("-pk").values_list("turns", flat=True)[:EARLIER_TURNS]:
            turns = previous[-EARLIER_TURNS:] + turns
    return [Turn(**turn) for turn in turns[-EARLIER_TURNS:]]


def _taken_back(run: Run, found: Extraction) -> list[UUID]:
    """Facts that this session gave and has now withdrawn or contradicted, unless someone has vouched for them."""
    contradicted = [pk for candidate in found.candidates for pk in candidate.contradicts]
    if not found.retracted and not contradicted:
        return []
    outcomes = (Finding.Outcome.ADDED, Finding.Outcome.PROPOSED)
    made = Finding.objects.filter(run__in=_runs_of_session(run), outcome__in=outcomes).values("fact")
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
