"""Which facts in force bear on a file: those that cite or name it, and those whose `paths` cover it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from uuid import UUID

from django.db import connection

from flaremo_common import file_facts
from ledger.models import Evidence, Fact, Scope, State
from ledger.models.facts import MAY_NAME_A_FILE
from ledger.scopes.access import ScopeStack

# Hooks are sent every name, so only this many facts are read for theirs: those that stand highest in the lens.
MAX_NAMING_FACTS = 2000


@dataclass(frozen=True)
class _Index:
    by_glob: dict[str, list[UUID]]
    by_file: dict[str, list[UUID]]
    by_name: dict[str, list[UUID]]


def facts_about(stack: ScopeStack, files: Iterable[str]) -> set[UUID]:
    """Files are counted from the repository's root. Facts that the stack hides are included."""
    return set(closeness(stack, files))


def closeness(stack: ScopeStack, files: Iterable[str]) -> dict[UUID, file_facts.Closeness]:
    """The same facts, each with how closely it bears on any of the files."""
    found: dict[UUID, file_facts.Closeness] = {}
    for index, file in product(map(_index, stack.scopes), files):
        ways = [
            (file_facts.CITES, index.by_file.get(file, [])),
            *((file_facts.closeness_by_name(name, file), ids) for name, ids in index.by_name.items()),
            *((file_facts.closeness_by_glob(glob, file), ids) for glob, ids in index.by_glob.items()),
        ]
        for near, ids in ways:
            if near:
                found |= {pk: min(near, found.get(pk, near)) for pk in ids}
    return found


def facts_citing(stack: ScopeStack, name: str) -> set[UUID]:
    """Those that cite a file by this path or by its last parts, and those that apply to it by name."""
    found: set[UUID] = set()
    for index in map(_index, stack.scopes):
        for file, ids in (*index.by_file.items(), *index.by_glob.items()):
            if f"/{file}".endswith(f"/{name}") or name.endswith(f"/{file}"):
                found.update(ids)
    return found


def covered(stack: ScopeStack) -> list[str]:
    """Globs for every file that some fact bears on, so that a client needn't ask about the others."""
    patterns: set[str] = set()
    for index in map(_index, stack.scopes):
        patterns.update(index.by_glob, index.by_file, map(file_facts.pattern_for, index.by_name))
    return sorted(patterns)


def cited(stack: ScopeStack) -> dict[str, list[str]]:
    """The files that each fact cites, by its id."""
    files = defaultdict(set)
    for index in map(_index, stack.scopes):
        for file, ids in index.by_file.items():
            for pk in ids:
                files[str(pk)].add(file)
    return {pk: sorted(names) for pk, names in files.items()}


def file_of(ref: str) -> str:
    """The file in a reference such as `AGENTS.md:12-14`."""
    return re.sub(r":[0-9]+(?:-[0-9]+)?$", "", ref)


def _index(scope: Scope) -> _Index:
    # What a transaction sees may yet be rolled back, so it isn't cached.
    read = _read.__wrapped__ if connection.in_atomic_block else _read
    return read(scope.pk, scope.revision, scope.is_project)


@lru_cache(maxsize=64)
def _read(scope_id: int, revision: int, is_project: bool) -> _Index:
    """Every committed change moves a scope's revision, which is why it is an argument."""
    index = _Index(defaultdict(list), defaultdict(list), defaultdict(list))
    in_force = Fact.objects.filter(scope_id=scope_id, state=State.ACTIVE)
    for pk, paths in in_force.exclude(paths=[]).values_list("pk", "paths"):
        for glob in paths:
            index.by_glob[glob].append(pk)
    if is_project:  # Any other fact's files may be in some other repository.
        for pk, ref in Evidence.objects.filter(fact__in=in_force, kind=Evidence.Kind.FILE).values_list("fact", "ref"):
            index.by_file[file_of(ref)].append(pk)
        naming = in_force.filter(MAY_NAME_A_FILE).order_by("-weight")[:MAX_NAMING_FACTS]
        for pk, content in naming.values_list("pk", "content"):
            for name in file_facts.named_in(content):
                index.by_name[name].append(pk)
    return index
