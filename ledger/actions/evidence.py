"""What a client reports of its work tree. The facts stay in force, and are only marked."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from flaremo_common import file_facts, limits
from ledger.actions.change import changing
from ledger.actors import Agent
from ledger.models import Event, Evidence, Fact, State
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
            own = dict.fromkeys([*file_facts.named_in(fact.content), *fact.paths])
            room = max(limits.EVIDENCE - len(fact.citations) + len(marks), 0)
            names = [name for name in own if name in gone[fact.pk]][:room]
            if set(names) == {mark.ref for mark in marks}:
                continue
            fact.evidence.filter(kind=Evidence.Kind.PATH).delete()
            Evidence.objects.bulk_create(
                Evidence(fact=fact, kind=Evidence.Kind.PATH, ref=name, changed_at=change.now) for name in names
            )
            change.log(fact.scope_id, Event.Kind.EVIDENCE_CHANGED if names else Event.Kind.EVIDENCE_INTACT, fact=fact)
            updated += 1
    return updated
