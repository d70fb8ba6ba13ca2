"""The seven tools, translated to the same actions and reads that REST uses."""

import contextlib
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC
from typing import Any
from uuid import UUID

from django.db.models import prefetch_related_objects
from django.utils import timezone

from flaremo_common.lens import DEFAULT_CHARS, HEADER, Lens
from flaremo_common.text import fingerprint, strip_markers
from ledger.actions import agent as actions
from ledger.actions import links
from ledger.actions.gatekeeper import Result
from ledger.actors import Agent
from ledger.api import inputs, memory
from ledger.api.auth import Grant
from ledger.api.mcp import catalogue, shapes
from ledger.claims import Citation, Claim, Expiry, refuse_credentials
from ledger.delivery import lens, usage
from ledger.errors import Invalid, Refused
from ledger.models import Evidence, Fact, Level, Outcome, State
from ledger.reads import queries
from ledger.reads.in_force import in_force
from ledger.scopes import access, colleagues, lookalikes
from ledger.scopes.access import ProjectRef, ScopeStack
from ledger.search.recall import Hit, rank

Arguments = dict[str, Any]
# What goes in `structuredContent`, and the text for the model.
Answer = tuple[dict[str, Any], str]

_LABELS = ("type", "kind", "importance", "confidence", "source_session", "source_ref")
_EVIDENCE_KINDS = {"url": "url", "github": "url", "document": "document", "session": "conversation"}


def call(grant: Grant, name: str, arguments: Any) -> Answer:
    arguments = catalogue.checked(name, arguments)
    if name not in catalogue.READ_ONLY:
        grant.check_may_write()
        # A remote's credentials are stripped from the project instead.
        refuse_credentials({n: value for n, value in arguments.items() if n not in ("project_key", "scope_key")})
    names = (arguments.get(field) for field in ("agent", "source_agent"))
    with timezone.override(grant.zone()):
        return HANDLERS[name](grant.agent(next((one for one in names if isinstance(one, str)), None)), arguments)


def compile_lens(agent: Agent, arguments: Arguments) -> Answer:
    stack, max_chars = _stack(agent, arguments), int(arguments.get("max_chars", DEFAULT_CHARS))
    exclude = _uuids(arguments.get("exclude_ids", []))
    block = lens.build(stack, max_chars=max_chars, exclude=exclude, likely=lookalikes.likely(agent, stack))
    usage.note_lens(stack, agent.name, block)
    included = _facts_of(block)
    # A sample, since a large ledger leaves nearly everything out; `omitted` has the count.
    others = in_force(stack, cached=True).facts.exclude(pk__in=[fact.pk for fact in included])
    truncated = _loaded(others[: min(block.omitted, 50)])
    return {
        "system_prompt_payload": block.text,
        "character_count": len(block.text),
        "estimated_tokens": math.ceil(len(block.text) / 3.5),
        "included_items": [shapes.memory(fact) for fact in included],
        "truncated_items": [shapes.memory(fact) for fact in truncated],
        "omitted": block.omitted,
        "has_overflow": block.omitted > 0,
        "pinned_overflow": len(block.text) > max_chars,
    }, "\n".join([block.text, *_namesake(agent, stack)])


def bootstrap(agent: Agent, arguments: Arguments) -> Answer:
    stack = _stack(agent, arguments)
    facts = _facts_of(lens.build(stack))
    # No limit drops a locked rule.
    facts = facts[: max(int(arguments.get("max_items", 20)), sum(fact.level == Level.LOCKED for fact in facts))]
    usage.note_recall(stack, [fact.pk for fact in facts])
    notes = _namesake(agent, stack) or lens.missing_rules(stack)
    return {"items": [shapes.brief(fact) for fact in facts]}, "\n".join([HEADER, *notes, *map(shapes.line, facts)])


def recall(agent: Agent, arguments: Arguments) -> Answer:
    stack, limit = _stack(agent, arguments), int(arguments.get("limit", 8))
    if arguments.get("workspace_key"):
        stack = access.borrow(agent, stack, arguments["workspace_key"]) or stack
    labels = {name: arguments[f"{name}s"] for name in ("type", "kind") if arguments.get(f"{name}s")}
    asked = {
        "q": arguments["query"].strip(),
        "key": arguments.get("fact_key"),
        "limit": 100 if labels else limit,
        "include_inferred": arguments.get("include_inferred", False),
        **{name: arguments.get(name) for name in ("from_scope", "all_projects", "as_of", "path")},
    }
    hits, warnings = memory.search(agent, stack, memory.query_of(asked), asked)
    memory.note_search(stack, asked, hits, warnings)
    if arguments.get("include_superseded") and not asked["as_of"]:
        hits = _with_superseded(hits, stack, asked["q"], limit)
    rows = [hit.fact or hit.episode for hit in hits]
    facts = _loaded([row if isinstance(row, Fact) else shapes.as_fact(row) for row in rows if row], "evidence")
    found = [(shapes.hit(hit, fact), shapes.hit_text(hit, fact)) for hit, fact in zip(hits, facts, strict=True)]
    found = [pair for pair in found if all(pair[0][name] in wanted for name, wanted in labels.items())][:limit]
    if all(data["weak"] for data, _ in found):
        found = found[:3]
        warnings.append({"code": "no_close_match", "message": "Nothing matched closely."})
    lines = [*(warning["message"] for warning in warnings), *([HEADER] if found else []), *(text for _, text in found)]
    return {"result": [data for data, _ in found]}, "\n".join(lines)


def remember(agent: Agent, arguments: Arguments) -> Answer:
    seen = arguments.get("observed_at") or arguments.get("valid_from")
    claim = replace(
        _claim(arguments),
        guess=arguments.get("verification") == "inferred",
        observed_at=inputs.moment(seen, UTC, end_of_day=False) if seen else None,
        evidence=tuple(_citation(piece) for piece in arguments.get("evidence", [])),
    )
    address = _address(agent, arguments)
    result = actions.remember(agent, address, claim, idempotency_key=arguments.get("idempotency_key"))
    [fact] = _loaded([_accepted(result)])
    # The original's command line says "proposal" only when `duplicate` is false, so a repeated proposal isn't one.
    duplicate = result.outcome == Outcome.DUPLICATE or (result.replayed and result.outcome != Outcome.PROPOSED)
    data = {"duplicate": duplicate, "memory": shapes.memory(fact), "outcome": result.outcome, "reason": result.reason}
    return data, "\n".join([shapes.result_text(result), *_unshared(agent, address)])


def checkpoint(agent: Agent, arguments: Arguments) -> Answer:
    summary, items = arguments["summary"], arguments.get("items", [])
    # With nothing to list, the original's command line repeats the summary as an item. That is the episode itself.
    claims = [_claim(item) for item in items if fingerprint(item["content"]) != fingerprint(summary)]
    address = _address(agent, arguments)
    done = actions.checkpoint(agent, address, summary, claims, idempotency_key=arguments.get("idempotency_key"))
    if not done.episode:
        raise Invalid("This checkpoint was recorded before, in a project that is gone.")
    [episode] = _loaded([shapes.as_fact(done.episode)])
    ids = [item.fact.pk for item in done.items if item.fact] + [episode.pk] * (len(items) > len(claims))
    return {
        "episode": shapes.memory(episode),
        "items": [shapes.name_of(pk) for pk in ids],
        "outcomes": [{"outcome": item.outcome, "reason": item.reason} for item in done.items],
    }, "\n".join(["Checkpoint saved.", *map(shapes.result_text, done.items), *_unshared(agent, address)])


def link(agent: Agent, arguments: Arguments) -> Answer:
    scope_ids = list(access.scopes_of(agent).values_list("pk", flat=True))
    fact = queries.by_id(scope_ids, arguments["memory_id"])
    other = queries.by_id(scope_ids, arguments["related_memory_id"]) if arguments.get("related_memory_id") else None
    relation, ref = arguments.get("relation_type", "related_to"), arguments.get("resource_ref")
    resource = _citation({"source_id": ref, "source_type": arguments.get("resource_type")}) if ref else None
    note = links.link(agent, fact, other=other, relation=relation, resource=resource)
    made = {"memory_id": shapes.name_of(fact.pk), "created_at": timezone.now()}
    described = {
        "resource_type": arguments.get("resource_type", "other"),
        "resource_ref": ref,
        "relation_type": arguments.get("resource_relation_type", "references"),
        "metadata": {},
    }
    return {
        "relations": [{**made, "related_memory_id": shapes.name_of(other.pk), "type": relation}] if other else [],
        "resource_links": [made | described] if ref else [],
    }, note


def forget(agent: Agent, arguments: Arguments) -> Answer:
    result = actions.forget(agent, ProjectRef(), reference=arguments["memory_id"], note=arguments.get("reason", ""))
    [fact] = _loaded([_accepted(result)])
    return {**shapes.memory(fact), "outcome": result.outcome}, shapes.result_text(result)


HANDLERS: dict[str, Callable[[Agent, Arguments], Answer]] = {
    "memory_bootstrap": bootstrap,
    "memory_recall": recall,
    "memory_remember": remember,
    "memory_compile": compile_lens,
    "memory_checkpoint": checkpoint,
    "memory_link": link,
    "memory_forget": forget,
}


def _stack(agent: Agent, arguments: Arguments) -> ScopeStack:
    address = ProjectRef.of(arguments.get("project_key") or arguments.get("workspace_key"))
    return access.stack_of(agent, colleagues.with_other_remotes(agent, address))


def _address(agent: Agent, arguments: Arguments) -> ProjectRef:
    """A workspace's or an agent's scope is kept as the project or organisation that its key names."""
    key = arguments.get("scope_key") or arguments.get("project_key")
    if arguments.get("scope_type") == "global":
        return ProjectRef()
    if arguments.get("scope_type") and not key:
        raise Invalid("This scope_type needs a scope_key.")
    address = colleagues.with_other_remotes(agent, ProjectRef.of(key))
    return access.organisation_of(agent, address) if arguments.get("scope_type") == "organisation" else address


def _unshared(agent: Agent, address: ProjectRef) -> list[str]:
    """A line for a write that only its author will see, where it may have been meant for a team."""
    stack, private = access.stack_of(agent, address), "This project is the user's alone, so no teammate sees this."
    if namesake := _namesake(agent, stack):
        return [private, *namesake]
    if not stack.is_guest and (name := colleagues.whom_to_ask(agent, stack)):
        return [f"{private} They can ask {strip_markers(name)} for access to the team's."]
    return []


def _namesake(agent: Agent, stack: ScopeStack) -> list[str]:
    """An MCP client sends one key and no remotes, so a fork can only be guessed at by its name."""
    key = strip_markers(colleagues.shared_namesake(agent, stack) or "")
    return [f"If this is a fork or a copy of the team's {key}, use that key, which has their rules."] if key else []


def _claim(item: Arguments) -> Claim:
    labels = {name: item[name] for name in _LABELS if isinstance(item.get(name), str | int)}
    tags, paths, guards = (tuple(item.get(name, ())) for name in ("tags", "paths", "guards"))
    claim = Claim(item["content"], item.get("fact_key", ""), tags, attributes=labels, paths=paths, guards=guards)
    expiry = Expiry.read(item.get("until"), timezone.get_current_timezone())
    return replace(claim, expiry=expiry, error_text=item.get("error_text", ""))


def _citation(piece: Arguments) -> Citation:
    kind = _EVIDENCE_KINDS.get(piece.get("source_type", "session"), Evidence.Kind.NOTE)
    return Citation(kind, piece["source_id"], piece.get("excerpt", ""), piece.get("source_revision", ""))


def _accepted(result: Result) -> Fact:
    if not result.fact:
        raise Refused(result.message or "This write was made before, in a project that is gone.", code=result.reason)
    return result.fact


def _with_superseded(hits: list[Hit], stack: ScopeStack, query: str, limit: int) -> list[Hit]:
    """Old versions come after everything in force."""
    old = Fact.objects.filter(scope_id__in=stack.scope_ids, state=State.SUPERSEDED).exclude(level=Level.INFERRED)
    older = [hit for hit in rank(old, stack.scope_ids, query, limit) if not hit.weak]
    return sorted([*hits, *older], key=lambda hit: hit.weak)


def _facts_of(block: Lens) -> list[Fact]:
    ids = [UUID(entry["id"]) for entry in block.included]
    found = Fact.objects.in_bulk(ids)
    return _loaded(found[pk] for pk in ids if pk in found)


def _loaded(facts: Iterable[Fact], *more: str) -> list[Fact]:
    facts = list(facts)
    prefetch_related_objects(facts, "scope", "usage", *more)
    return facts


def _uuids(names: list[str]) -> list[UUID]:
    ids = []
    for name in names:
        with contextlib.suppress(ValueError):
            ids.append(UUID(name.removeprefix("memories/")))
    return ids
