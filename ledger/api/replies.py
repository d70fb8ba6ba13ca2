"""What the routes answer. These are plain typed dicts: they are fast, and the OpenAPI schema is drawn from them."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Any, Literal, NotRequired, TypedDict

from django.db.models import prefetch_related_objects

from flaremo_common.guards import proposals
from flaremo_common.text import strip_markers
from ledger.actions.gatekeeper import Result
from ledger.language.dates import written_on
from ledger.models import Episode, Evidence, Fact, Level, Outcome
from ledger.search.recall import Hit


class EvidenceOut(TypedDict):
    id: str
    fact_id: str
    kind: str
    ref: str
    excerpt: str
    commit: str
    changed: bool
    # Evidence is never an instruction.
    role: Literal["data"]


class FactOut(TypedDict):
    id: str
    content: str
    key: str | None
    level: str | None
    state: str | None
    project: str | None
    tags: list[str]
    paths: list[str]
    error_text: str | None
    until: date | None
    # Given when the text says something like "next Friday".
    written_on: str | None
    guards: list[dict[str, Any]]
    agent: str | None
    author: str
    branch: str | None
    # Set while that branch has not been merged.
    unmerged_branch: str | None
    reason: str | None
    created_at: datetime
    observed_at: datetime
    seen_count: int
    valid_from: datetime | None
    valid_to: datetime | None
    supersedes: str | None
    superseded_by: str | None
    evidence: list[EvidenceOut]
    evidence_changed: bool


class FactWithHistory(FactOut):
    history: list[FactOut]


class FactPage(TypedDict):
    results: list[FactOut]
    next: str | None


class EvidencePage(TypedDict):
    results: list[EvidenceOut]
    next: str | None


class HitOut(FactOut):
    kind: Literal["fact", "episode"]
    score: float
    matched: list[str]
    weak: bool


class Notice(TypedDict):
    code: str
    message: str
    count: NotRequired[int]


class RecallOut(TypedDict):
    results: list[HitOut]
    warnings: list[Notice]
    # How many proposals match. `include_inferred` lists them.
    waiting: int


class WriteOut(TypedDict):
    outcome: Outcome
    reason: str | None
    message: str
    fact: FactOut | None
    rules: list[FactOut]
    near_rules: list[FactOut]
    # Always empty: a reader compares observed facts, after the write.
    may_outdate: list[FactOut]
    similar_keys: list[str]


class EpisodeOut(TypedDict):
    id: str
    summary: str
    project: str | None
    agent: str
    observed_at: datetime


class CheckpointOut(TypedDict):
    episode: EpisodeOut | None
    items: list[WriteOut]


class LensOut(TypedDict):
    text: str
    included: list[str]
    omitted: int
    revision: str
    project_known: bool
    # The keys of projects that may be this repository under another name.
    likely_projects: list[str]
    # Proposals here that the token's owner can decide.
    waiting: int


def load(facts: Iterable[Fact | None]) -> None:
    """Fetch what `fact_out` reads, in a fixed number of queries."""
    lacking = [fact for fact in facts if fact and not fact.lacks_evidence]
    prefetch_related_objects(lacking, "evidence", "scope", "user")


def evidence_out(piece: Evidence) -> EvidenceOut:
    return {
        "id": str(piece.pk),
        "fact_id": str(piece.fact_id),
        "kind": piece.kind,
        "ref": piece.ref,
        "excerpt": piece.excerpt,
        "commit": piece.commit,
        "changed": piece.changed_at is not None,
        "role": "data",
    }


def fact_out(fact: Fact) -> FactOut:
    evidence = [evidence_out(piece) for piece in fact.citations]
    return {
        "id": str(fact.pk),
        "content": fact.content,
        "key": fact.key or None,
        "level": fact.level,
        "state": fact.state,
        "project": fact.scope.key or None,
        "tags": fact.tags,
        "paths": fact.paths,
        "error_text": fact.error_text or None,
        "until": fact.until,
        "written_on": written_on(fact.content, min(fact.created_at, fact.observed_at)),
        "guards": fact.guards,
        "agent": fact.agent or None,
        "author": fact.agent or fact.user.username,
        "branch": fact.branch or None,
        "unmerged_branch": fact.unmerged_branch or None,
        "reason": fact.reason if fact.reason and fact.level == Level.INFERRED else None,
        "created_at": fact.created_at,
        "observed_at": fact.observed_at,
        "seen_count": fact.seen_count,
        "valid_from": fact.valid_from,
        "valid_to": fact.valid_to,
        "supersedes": str(fact.supersedes_id) if fact.supersedes_id else None,
        "superseded_by": str(fact.superseded_by_id) if fact.superseded_by_id else None,
        "evidence": evidence,
        "evidence_changed": any(piece["changed"] for piece in evidence),
    }


def episode_out(episode: Episode) -> EpisodeOut:
    return {
        "id": str(episode.pk),
        "summary": episode.summary,
        "project": episode.scope.key or None,
        "agent": episode.agent,
        "observed_at": episode.observed_at,
    }


def hits_out(hits: list[Hit]) -> list[HitOut]:
    load(hit.fact for hit in hits)
    return [
        {
            **(fact_out(hit.fact) if hit.fact else _report_out(hit.episode)),
            "level": hit.level,
            "kind": "fact" if hit.fact else "episode",
            "score": hit.score,
            "matched": hit.matched,
            "weak": hit.weak,
        }
        for hit in hits
    ]


def writes_out(results: list[Result]) -> list[WriteOut]:
    load(fact for r in results for fact in [r.fact, *r.rules, *r.near_rules])
    return [
        {
            "outcome": result.outcome,
            "reason": result.reason,
            "message": result.message or guard_advice(result),
            "fact": fact_out(result.fact) if result.fact else None,
            "rules": [fact_out(rule) for rule in result.rules],
            "near_rules": [fact_out(rule) for rule in result.near_rules],
            "may_outdate": [],
            "similar_keys": result.similar_keys,
        }
        for result in results
    ]


def guard_advice(result: Result) -> str:
    """For a proposal whose guard would stop the very work that follows its rule."""
    fact = result.fact if result.outcome == Outcome.PROPOSED else None
    advice = fact and proposals.advice(fact.content, fact.guards)
    return strip_markers(advice[0]) if advice else ""


def _report_out(episode: Episode | None) -> FactOut:
    """An episode in a fact's shape, so that a client can print every hit alike."""
    assert episode is not None
    return {
        "id": str(episode.pk),
        "content": episode.summary,
        "key": None,
        "level": None,
        "state": None,
        "project": episode.scope.key or None,
        "tags": [],
        "paths": [],
        "error_text": None,
        "until": None,
        "written_on": written_on(episode.summary, episode.observed_at),
        "guards": [],
        "agent": episode.agent,
        "author": episode.agent,
        "branch": episode.branch or None,
        "unmerged_branch": None,
        "reason": None,
        "created_at": episode.created_at,
        "observed_at": episode.observed_at,
        "seen_count": 1,
        "valid_from": episode.observed_at,
        "valid_to": None,
        "supersedes": None,
        "superseded_by": None,
        "evidence": [],
        "evidence_changed": False,
    }
