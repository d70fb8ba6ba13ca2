"""The rules with guards that a machine keeps: those of one project, or of all that its token reads."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from datetime import datetime
from functools import lru_cache
from inspect import unwrap
from typing import Any, NotRequired, TypedDict, TypeVar
from uuid import UUID

from django.db import connection
from django.db.models import Q

from ledger.actors import Agent
from ledger.models import HUMAN_LEVELS, Fact, RuleException, Scope, ScopeKind, State
from ledger.reads.in_force import in_force, returning
from ledger.reads.pauses import pauses_of
from ledger.scopes import access
from ledger.scopes.access import ProjectRef, ScopeStack

MAX_RETIRED = 200  # For each scope, since a machine reads them before every tool call.
T = TypeVar("T")


class GuardedRule(TypedDict):
    id: str
    key: str | None
    content: str
    level: str
    # A rule of the global scope, which also holds in a repository that has no project.
    everywhere: bool
    # For a rule of an enclosing project, the line of `project_within` that named it.
    within: str | None
    # When it comes back after a pause or a suspension, and when it leaves force, in seconds since 1970.
    starts: float | None
    ends: float | None
    # The globs that limit its guards. Empty for the whole repository.
    paths: list[str]
    guards: list[dict[str, Any]]
    # The document that stated it and no longer does, while a card about that waits.
    removed_from: NotRequired[str]


class ProjectGuards(TypedDict):
    """How the rules under some names differ from the wider ones. A key that ends in `/*` is a prefix."""

    keys: list[str]
    aliases: list[str]
    # The ids of the scopes that have these names, by which a machine sees that it has lost one.
    scopes: list[int]
    # The prefix whose rules are the wider ones. If it is empty, they are those that hold everywhere.
    under: str
    rules: list[GuardedRule]
    # The ids of the wider rules that don't hold here.
    without: list[str]
    # The ids of its guarded rules' latest versions that have left force. A repository's file may still hold them.
    retired: list[str]


class AllGuards(TypedDict):
    everywhere: list[GuardedRule]
    projects: list[ProjectGuards]
    self_guard: bool


def of_stack(stack: ScopeStack) -> list[GuardedRule]:
    """Those in force, and those that will be. Paused guards are left out."""
    if not Fact.objects.filter(scope_id__in=stack.scope_ids, level__in=HUMAN_LEVELS).exclude(guards=[]).exists():
        return []
    now: list[tuple[Fact, datetime | None]]
    guarded = in_force(stack, cached=True).facts.exclude(guards=[])
    now = [(rule, None) for rule in guarded.order_by("-level", "created_at", "pk")]
    pauses = pauses_of(stack.user)
    global_ids = {scope.pk for scope in stack.scopes if scope.is_global}
    outer = {s.pk: next(filter(s.answers_to, stack.address.within)) for s in stack.enclosing}
    return [
        GuardedRule(
            id=str(rule.pk),
            key=rule.key or None,
            content=rule.content,
            level=rule.level,
            everywhere=rule.scope_id in global_ids,
            within=outer.get(rule.scope_id),
            starts=_seconds(back or pauses.get(rule.pk)),
            ends=_seconds(rule.expires_at),
            paths=rule.paths,
            guards=acting,
        )
        for rule, back in [*now, *returning(stack)]
        if (acting := [guard for guard in rule.guards if not guard.get("paused")])
    ]


def of_account(agent: Agent, self_guard: bool) -> tuple[str, AllGuards]:
    """Every project's, with a revision that changes only when they do."""
    scopes = list(access.scopes_of(agent).order_by("pk"))
    wide = [scope for scope in scopes if scope.kind != ScopeKind.PROJECT]
    answering: dict[str, list[Scope]] = defaultdict(list)
    for scope in scopes:
        for name in dict.fromkeys(map(str.lower, [] if scope.is_global else [scope.key, *scope.aliases])):
            answering[name].append(scope)
    names: dict[tuple[Scope, ...], list[str]] = defaultdict(list)
    for name, group in answering.items():
        names[tuple(group)].append(name)

    revision, everywhere = _under(agent, "", wide)
    revisions, projects = [self_guard, revision], []
    retired = _cached(_retired)(_revisions([scope for scope in scopes if not scope.is_global]))
    differing = _may_differ(scopes) if len(wide) > 1 else set()
    for answering_alike, spellings in names.items():
        under = _prefix_above(answering_alike, spellings[0], wide)
        revision, wider = _under(agent, under, wide)
        rules = wider
        if not under or any(scope.pk in differing or scope.aliases for scope in answering_alike):
            revision, rules = _under(agent, spellings[0], [*wide, *answering_alike])
        keys = [name for name in spellings if any(name == scope.key.lower() for scope in answering_alike)]
        aliases = [name for name in spellings if name not in keys]
        own, without = _absent_from(wider, rules), [rule["id"] for rule in _absent_from(rules, wider)]
        past = [pk for scope in answering_alike for pk in retired.get(scope.pk, ())]
        ids = [scope.pk for scope in answering_alike]
        projects.append(
            ProjectGuards(keys=keys, aliases=aliases, scopes=ids, under=under, rules=own, without=without, retired=past)
        )
        revisions.append(f"{keys} {aliases} {ids} {under} {past} {revision}")
    return _digest(revisions), AllGuards(everywhere=everywhere, projects=projects, self_guard=self_guard)


def noting_removals(
    revision: str, guards: AllGuards, removed_from: Callable[[set[UUID]], dict[UUID, str]]
) -> tuple[str, AllGuards]:
    """What `of_account` gave, with `removed_from` on each rule that has one."""
    ids = {UUID(rule["id"]) for project in guards["projects"] for rule in project["rules"]}
    if not (documents := {str(pk): name for pk, name in removed_from(ids).items()}):
        return revision, guards
    noted = deepcopy(guards)  # The rules are cached.
    for rule in (rule for project in noted["projects"] for rule in project["rules"] if rule["id"] in documents):
        rule["removed_from"] = documents[rule["id"]]
    return _digest([revision, sorted(documents.items())]), noted


def overruled(stack: ScopeStack) -> list[str]:
    """The guarded rules that are overridden only because this project lies inside another."""
    if not stack.enclosing:
        return []
    rules = Fact.objects.filter(pk__in=in_force(stack, cached=True).shadowed).exclude(guards=[])
    coming_back = [rule.pk for rule, _ in returning(stack)]
    return sorted(map(str, rules.exclude(pk__in=coming_back).values_list("pk", flat=True)))


def _prefix_above(answering: tuple[Scope, ...], key: str, wide: list[Scope]) -> str:
    """An organisation's rules are sent once, and not with each of its projects."""
    if not all(scope.is_project for scope in answering):
        return ""
    return max((scope.key.lower() for scope in wide if scope.covers(key)), key=len, default="")


def _may_differ(scopes: list[Scope]) -> set[int]:
    """The scopes with a guard, an exception or a guarded rule's key. Only in those need `in_force` be asked again."""
    rules = Fact.objects.filter(Q(state=State.ACTIVE) | Q(suspended_by__isnull=False), level__in=HUMAN_LEVELS)
    rules = rules.filter(scope__in=scopes)
    keys = rules.exclude(guards=[]).exclude(normalised_key="").values("normalised_key")
    holders = rules.filter(~Q(guards=[]) | Q(normalised_key__in=keys)).values_list("scope", flat=True)
    return set(holders.union(RuleException.objects.filter(scope__in=scopes, end=None).values_list("scope")))


def _absent_from(others: list[GuardedRule], rules: list[GuardedRule]) -> list[GuardedRule]:
    by_id = {rule["id"]: rule for rule in others}
    return [rule for rule in rules if by_id.get(rule["id"]) != rule]


def _under(agent: Agent, key: str, scopes: list[Scope]) -> tuple[str, list[GuardedRule]]:
    return _cached(_read)(Agent(agent.user, only=agent.only), key, _revisions(scopes))


def _revisions(scopes: list[Scope]) -> tuple[tuple[int, int], ...]:
    return tuple((scope.pk, scope.revision) for scope in scopes)


def _cached(read: Callable[..., T]) -> Callable[..., T]:
    """What a transaction sees may yet be rolled back, so it isn't cached."""
    return unwrap(read) if connection.in_atomic_block else read


@lru_cache(maxsize=256)
def _retired(revisions: tuple[tuple[int, int], ...]) -> dict[int, list[str]]:
    past = (State.SUPERSEDED, State.ARCHIVED, State.DELETED)
    rules = Fact.objects.filter(scope__in=[pk for pk, _ in revisions], state__in=past, level__in=HUMAN_LEVELS)
    found = defaultdict(list)
    for scope, pk in rules.exclude(guards=[]).order_by("-valid_to", "pk").values_list("scope", "pk"):
        found[scope].append(str(pk))
    return {scope: ids[:MAX_RETIRED] for scope, ids in found.items()}


@lru_cache(maxsize=4096)
def _read(agent: Agent, key: str, revisions: tuple[tuple[int, int], ...]) -> tuple[str, list[GuardedRule]]:
    """Every committed change moves a scope's revision, which is why they are an argument."""
    rules = of_stack(access.stack_of(agent, ProjectRef(key)))
    return _digest(rules), rules


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
