"""What a client reports of its work tree. The facts stay in force, and are only marked."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from django.db.models import QuerySet

from flaremo_common import file_facts, limits
from ledger.actions.change import changing
from ledger.actors import Agent
from ledger.models import HUMAN_LEVELS, Event, Evidence, Fact, GoneFiles, State
from ledger.scopes.access import ScopeStack


def report_evidence(agent: Agent, stack: ScopeStack, *, changed: Sequence[UUID], intact: Sequence[UUID]) -> int:
    """Mark excerpts that are gone from the work tree, and clear ones that are back. The facts stay as they are."""
    scope_ids = [scope.pk for scope in stack.layers if scope.is_project]
    with changing(agent) as change:
        change.lock(scope_ids)
        files = Evidence.objects.filter(fact__scope_id__in=scope_ids, kind=Evidence.Kind.FILE).select_related("fact")
        gone = list(files.filter(pk__in=changed, changed_at=None))
        back = list(files.filter(pk__in=intact, changed_at__isnull=False))
        for pieces, moment, kind in (
            (gone, change.now, Event.Kind.EVIDENCE_CHANGED),
            (back, None, Event.Kind.EVIDENCE_INTACT),
        ):
            Evidence.objects.filter(pk__in=[piece.pk for piece in pieces]).update(changed_at=moment)
            for piece in pieces:
                change.log(piece.fact.scope_id, kind, fact=piece.fact, detail={"evidence": str(piece.pk)})
    return len(gone) + len(back)


def report_gone_files(agent: Agent, stack: ScopeStack, gone: Mapping[UUID, Sequence[str]]) -> int:
    """Set which of each fact's named files and paths are gone. Returns how many facts that changed."""
    scope_ids = [scope.pk for scope in stack.layers if scope.is_project]
    updated = 0
    with changing(agent) as change:
        change.lock(scope_ids)
        facts = Fact.objects.filter(pk__in=gone, scope_id__in=scope_ids, state=State.ACTIVE)
        for fact in facts.prefetch_related("evidence"):
            marks = [piece for piece in fact.citations if piece.kind == Evidence.Kind.PATH]
            room = max(limits.EVIDENCE - len(fact.citations) + len(marks), 0)
            names = _own_names(fact, gone)[:room]
            if set(names) == {mark.ref for mark in marks}:
                continue
            fact.evidence.filter(kind=Evidence.Kind.PATH).delete()
            Evidence.objects.bulk_create(
                Evidence(fact=fact, kind=Evidence.Kind.PATH, ref=name, changed_at=change.now) for name in names
            )
            change.log(fact.scope_id, Event.Kind.EVIDENCE_CHANGED if names else Event.Kind.EVIDENCE_INTACT, fact=fact)
            updated += 1
        for rule in organisation_rules(stack).filter(pk__in=gone):
            if names := _own_names(rule, gone):
                rule.gone_files.update_or_create(project=stack.home, defaults={"names": names})
            else:
                GoneFiles.objects.filter(rule=rule, project=stack.home).delete()
            updated += 1
    return updated


def organisation_rules(stack: ScopeStack) -> QuerySet[Fact]:
    """The rules whose files a work tree is checked for, if it is an organisation's project on its default branch."""
    if stack.branch or stack.home.organisation_id not in stack.scope_ids:
        return Fact.objects.none()
    return Fact.objects.filter(scope=stack.home.organisation_id, state=State.ACTIVE, level__in=HUMAN_LEVELS)


def _own_names(fact: Fact, gone: Mapping[UUID, Sequence[str]]) -> list[str]:
    return [name for name in dict.fromkeys([*file_facts.named_in(fact.content), *fact.paths]) if name in gone[fact.pk]]
