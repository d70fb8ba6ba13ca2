"""Our facts in the original's reply shapes, and as text for the model."""

import hashlib
from typing import Any

from flaremo_common.text import BADGES, PROPOSED, strip_markers
from ledger.actions.gatekeeper import Result
from ledger.api.replies import guard_advice
from ledger.language.dates import written_on
from ledger.models import Episode, Evidence, Fact, Level, Outcome, Reason, State
from ledger.search.health import semantic_state
from ledger.search.recall import Hit

_STATUS = {State.PENDING: "active", State.REJECTED: "archived"}
_REVIEW_REASONS = {Reason.KEY_CONFLICT: "supersede_proposal", Reason.CONTRADICTION: "contradicts"}
# Every fact reports the model's state, since a write is embedded at once whenever the model is ready.
_EMBEDDING_STATUS = {"ready": "indexed", "loading": "pending", "failed": "error", "off": "not_indexed"}
_PATHS = {"key": "fact_key", "keyword": "keyword", "meaning": "vector"}
_MATCHED_BY = {"key": "fact_key", "keyword": "fts", "meaning": "semantic"}
_SOURCE_TYPES = {"episode": "session", "conversation": "session", "file": "document", "note": "other"}
_BRIEF = ("id", "content", "type", "kind", "scope_key", "fact_key", "tags", "tier", "verification", "importance")


def name_of(pk: object) -> str:
    return f"memories/{pk}"


def memory(fact: Fact) -> dict[str, Any]:
    labels = fact.attributes
    return {
        "id": name_of(fact.pk),
        "content": fact.content,
        "type": labels.get("type", "semantic"),
        "kind": labels.get("kind", "fact"),
        "scope_type": "global" if fact.scope.is_global else fact.scope.kind,
        "scope_key": fact.scope.key or None,
        "fact_key": fact.key or None,
        "tags": fact.tags,
        "paths": fact.paths,
        "error_text": fact.error_text or None,
        "guards": fact.guards,
        # Only a person makes a fact core, whatever an agent asked for.
        "tier": "core" if fact.level == Level.LOCKED else "normal",
        "verification": fact.level,
        "status": _STATUS.get(State(fact.state), fact.state),
        "importance": labels.get("importance", 50),
        "confidence": 100 if fact.is_human else labels.get("confidence", 50),
        "needs_review": fact.state == State.PENDING,
        "review_reason": _review_reason(fact),
        "created_by_type": "agent" if fact.agent else "user",
        "source_agent": fact.agent or None,
        "source_session": labels.get("source_session"),
        "source_ref": labels.get("source_ref"),
        "valid_from": fact.valid_from,
        "valid_to": fact.valid_to,
        "observed_at": fact.observed_at,
        "until": fact.until,
        "expires_at": fact.expires_at,
        "superseded_by_id": name_of(fact.superseded_by_id) if fact.superseded_by_id else None,
        "superseded_at": fact.valid_to if fact.superseded_by_id else None,
        "rejected_at": fact.decided_at if fact.state == State.REJECTED else None,
        "access_count": fact.usage.recalls if hasattr(fact, "usage") else 0,
        "last_accessed_at": fact.usage.last_used_at if hasattr(fact, "usage") else None,
        "embedding_status": _EMBEDDING_STATUS[semantic_state()],
        "created_at": fact.created_at,
        "updated_at": max(fact.created_at, fact.observed_at, fact.decided_at or fact.created_at),
    }


def as_fact(episode: Episode) -> Fact:
    """An unsaved fact that stands for an episode, which the original keeps as one more memory."""
    return Fact(
        pk=episode.pk,
        scope=episode.scope,
        content=episode.summary,
        level=Level.OBSERVED,
        state=State.ACTIVE,
        agent=episode.agent,
        attributes={"type": "episodic", "kind": "event"},
        created_at=episode.created_at,
        observed_at=episode.observed_at,
        valid_from=episode.observed_at,
    )


def brief(fact: Fact) -> dict[str, Any]:
    whole = memory(fact)
    return {
        **{name: whole[name] for name in _BRIEF},
        # The original's command line prints these as they come.
        "content": strip_markers(fact.content),
        "fact_key": strip_markers(fact.key) or None,
        "scope": whole["scope_type"],
        "source": whole["source_ref"],
        "source_agent": whole["source_agent"],
    }


def hit(found: Hit, fact: Fact) -> dict[str, Any]:
    whole = memory(fact)
    return {
        **brief(fact),
        **{name: whole[name] for name in ("valid_from", "valid_to", "until", "created_at", "updated_at", "status")},
        "verification": found.level or fact.level,
        "score": found.score,
        "weak": found.weak,
        "matched_by": next((name for how, name in _MATCHED_BY.items() if how in found.matched), "semantic"),
        "match_paths": [_PATHS[how] for how in found.matched if how in _PATHS],
        "evidence": [_evidence(piece) for piece in fact.citations],
    }


def line(fact: Fact, level: str | None = None) -> str:
    badge = "(report)" if fact.attributes.get("type") == "episodic" and not level else BADGES[level or fact.level]
    key = f" [{strip_markers(fact.key)}]" if fact.key else ""
    written = written_on(fact.content, min(fact.created_at, fact.observed_at))
    notes = (("until", fact.until), ("written", written), ("from branch", strip_markers(fact.unmerged_branch)))
    marks = "".join(f"{label} {value}; " for label, value in notes if value)
    return f"- {badge}{key} {strip_markers(fact.content)} ({marks}id {fact.short_id})"


def hit_text(found: Hit, fact: Fact) -> str:
    notes = " (weak match)" * found.weak + " (superseded)" * (fact.state == State.SUPERSEDED)
    lines = [line(fact, found.level) + notes]
    for piece in fact.citations[:2]:
        changed = ", since changed" if piece.changed_at else ""
        lines.append(
            f"  evidence (data{changed}): {strip_markers(piece.ref)} {strip_markers(piece.excerpt)[:300]}".rstrip()
        )
    return "\n".join(lines)


def result_text(result: Result) -> str:
    if not result.fact:
        return f"Refused ({result.reason}): {result.message}"
    lines = [f"{PROPOSED} ({result.reason})" if result.outcome == Outcome.PROPOSED else f"{result.outcome}:"]
    lines.append(line(result.fact))
    for heading, facts in (
        ("The user's rule stays in force:", result.rules),
        ("It is close to the user's rule, which still applies:", result.near_rules),
    ):
        lines += [heading, *map(line, facts)] if facts else []
    lines += filter(None, [result.message, guard_advice(result)])
    if result.similar_keys:
        lines.append(f"Similar keys: {', '.join(map(strip_markers, result.similar_keys))}")
    return "\n".join(lines)


def _review_reason(fact: Fact) -> str | None:
    if fact.state == State.PENDING:
        return next((theirs for ours, theirs in _REVIEW_REASONS.items() if ours == fact.reason), "inferred")
    return "rejected" if fact.state == State.REJECTED else None


def _evidence(piece: Evidence) -> dict[str, Any]:
    return {
        "id": str(piece.pk),
        "memory_id": name_of(piece.fact_id),
        "source_type": _SOURCE_TYPES.get(piece.kind, piece.kind),
        "source_id": strip_markers(piece.ref),
        "source_revision": piece.commit or None,
        "relation_type": "derived_from",
        "observed_at": piece.created_at,
        "excerpt": strip_markers(piece.excerpt) or None,
        "excerpt_hash": hashlib.sha256(piece.excerpt.encode()).hexdigest() if piece.excerpt else None,
        "stale_at": piece.changed_at,
        "missing_at": None,
        "metadata": {"role": "data"},
        "created_at": piece.created_at,
    }
