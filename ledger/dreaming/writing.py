"""Commits one step of a source: its facts, the record of them and its progress, together or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC
from typing import Any
from uuid import UUID

from django.utils import timezone

from flaremo_common.credentials import mask_credentials
from ledger.actions import recheck
from ledger.actions.agent import CheckedClaim, check_claims, ingest
from ledger.actions.change import changing
from ledger.actions.gatekeeper import Result
from ledger.actors import Agent
from ledger.claims import UNSTORABLE, Citation, Claim
from ledger.dreaming import offers
from ledger.dreaming.extract.base import Candidate, Skipped
from ledger.dreaming.models import Finding, Run, Source
from ledger.models import Evidence, Origin, Outcome
from ledger.scopes import access
from ledger.scopes.access import ProjectRef, ScopeStack

AUTHOR = "dreaming"
SKIPPED_CHARS = 300

_OUTCOMES = {
    Outcome.PROPOSED: Finding.Outcome.PROPOSED,
    Outcome.DUPLICATE: Finding.Outcome.KNOWN,
    Outcome.BACKFILLED: Finding.Outcome.KNOWN,
    Outcome.REFUSED: Finding.Outcome.SKIPPED,
}


class Overtaken(Exception):
    """The source changed while it was being read: another worker took it, or a person undid or erased something."""


class Writer:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.run = source.run
        self.address = ProjectRef(self.run.scope.key, side_branch=source.side_branch)
        self.agent = Agent(self.run.user, self.run.agent if self.run.batch_id else AUTHOR)
        if access.stack_of(self.agent, self.address).home != self.run.scope:
            # A teammate's project has the same key, and this text was not sent to it.
            self.agent = replace(self.agent, only=frozenset([self.run.scope_id]))
        self.stack: ScopeStack = access.stack_of(self.agent, self.address)

    def prepare(self, candidates: Sequence[Candidate]) -> list[CheckedClaim]:
        return check_claims(map(self._claim, candidates), stack=self.stack)

    @contextmanager
    def step(self, *, last: bool, **progress: Any) -> Iterator[None]:
        source = self.source
        with changing(self.agent) as change:
            change.lock_all()
            state = Source.State.DONE if last else Source.State.WAITING
            mine = Source.objects.filter(pk=source.pk, version=source.version, state=Source.State.WAITING)
            if not mine.update(version=source.version + 1, attempts=0, bad_replies=0, state=state, **progress):
                raise Overtaken
            yield
            settle(self.run)
        source.version += 1

    def write(
        self, candidates: Sequence[Candidate], ready: Sequence[CheckedClaim], contradicts: Sequence[list[UUID]] = ()
    ) -> list[Result]:
        if not ready:
            return []
        results = ingest(
            self.agent, self.address, ready, batch=self.run.batch, contradicts=dict(enumerate(contradicts))
        )
        Finding.objects.bulk_create(map(self._finding, candidates, results))
        # A reader that heard a rule has already been asked for its guards.
        unheard = [result for one, result in zip(candidates, results, strict=True) if one.origin != Origin.MODEL]
        offers.ask_about(self.run, [result.fact for result in unheard if result.fact])
        return results

    def skip(self, skipped: Sequence[Skipped]) -> None:
        Finding.objects.bulk_create(
            (self._row(Finding.Outcome.SKIPPED, one.reason, text=_excerpt(one.text), line=one.line) for one in skipped),
            batch_size=1000,
        )

    def archive(self, fact_ids: Sequence[UUID], reason: str) -> None:
        if fact_ids:
            change, facts = recheck.archive(self.agent, fact_ids, why=reason)
            Finding.objects.bulk_create(
                self._row(Finding.Outcome.ARCHIVED, reason, fact=f, change=change) for f in facts
            )

    def _claim(self, candidate: Candidate) -> Claim:
        source = self.source
        if candidate.lines:
            first, last = candidate.lines
            kind, ref = Evidence.Kind.DOCUMENT, f"{source.name}:{first}" + (f"-{last}" if last > first else "")
        elif source.episode:
            kind, ref = Evidence.Kind.EPISODE, str(source.episode_id)
        elif source.kind == Source.Kind.COMMIT:
            kind, ref = Evidence.Kind.NOTE, f"commit {source.name[:12]}"
        else:
            kind, ref = Evidence.Kind.CONVERSATION, conversation_ref(source)
        return Claim(
            candidate.content,
            key=candidate.key,
            tags=("imported",) if source.kind == Source.Kind.MEMORY else (),
            evidence=tuple(Citation(kind, ref, quote[:4000], episode=source.episode) for quote in candidate.quotes),
            guess=candidate.guess,
            observed_at=source.observed_at,
            branch=source.branch,
            paths=candidate.paths,
            error_text=candidate.error_text,
            guards=candidate.guards,
            origin=candidate.origin,
            position=candidate.position,
        )

    def _finding(self, candidate: Candidate, result: Result) -> Finding:
        outcome = _OUTCOMES.get(result.outcome, Finding.Outcome.ADDED)
        if outcome == Finding.Outcome.PROPOSED and result.fact and result.fact.seen_count > 1:
            outcome = Finding.Outcome.KNOWN
        reason = result.reason or (result.outcome if result.outcome in (Outcome.SUPERSEDED, Outcome.BACKFILLED) else "")
        # What was refused may be a credential, or text that a person erased.
        text = "" if result.fact or reason in ("credential", "rejected_before") else _excerpt(candidate.content)
        line = candidate.lines[0] if candidate.lines else None
        return self._row(outcome, reason, fact=result.fact, text=text, line=line, change=result.change)

    def _row(self, outcome: str, reason: str, **fields: Any) -> Finding:
        return Finding(run=self.run, source=self.source, outcome=outcome, reason=reason, **fields)


def conversation_ref(source: Source) -> str:
    """How evidence names the conversation that it quotes."""
    if source.agent:  # It is from the past, so the day on which it was stored says nothing.
        return f"{source.agent} {source.observed_at.astimezone(UTC).date()} {source.name.partition(':')[0]}"
    return " ".join(filter(None, [source.run.agent, source.run.session, source.name])) or source.kind


def settle(run: Run) -> None:
    """Note that a run made progress, and whether any of its sources still waits."""
    now = timezone.now()
    waiting = run.sources.filter(state=Source.State.WAITING).exists()
    Run.objects.filter(pk=run.pk).update(updated_at=now, finished_at=None if waiting else now)


def _excerpt(text: str) -> str:
    text = mask_credentials(UNSTORABLE.sub("", text))
    return text if len(text) <= SKIPPED_CHARS else text[:SKIPPED_CHARS] + "…"
