"""Brings the ledger in step with a document, acting only on what changed since it was last read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_noop

from flaremo_common import limits
from flaremo_common.instruction_files import is_readme, locate
from flaremo_common.text import fingerprint
from ledger.actions import seeded
from ledger.actions.agent import CheckedClaim, forget
from ledger.actions.gatekeeper import Result
from ledger.dreaming import rewording
from ledger.dreaming.documents import order, scope
from ledger.dreaming.documents.headings import forbids, is_banned_by_label
from ledger.dreaming.documents.statements import read_document, read_memory
from ledger.dreaming.extract.base import Candidate, Extraction, Skipped
from ledger.dreaming.models import Finding, Run, Source, Statement
from ledger.dreaming.writing import Writer
from ledger.gate.orders import Order
from ledger.models import Evidence, Fact, Origin, Outcome, Reason, State

# Agents' writes wait while a step commits, so steps are kept small.
STATEMENTS_A_STEP = 20
# Pages translate it.
DROPPED_NOTE = gettext_noop("%(document)s no longer says this, or now says it in other words.")


def read(name: str, text: str, *, imported: bool, others: Mapping[str, str] | None = None) -> Extraction:
    """`others` are the documents sent with it, by name. One of them may import it."""
    if imported:
        return read_memory(text)
    return read_document(text, name, scope.inherited(name, others) if others and not locate(name) else None)


def steps(source: Source) -> Iterator[None]:
    """Yields between commits. Picking it up again later goes on from there."""
    writer, run, text = Writer(source), source.run, source.turns[0]["text"]
    imported = source.kind == Source.Kind.MEMORY
    others = None if imported or locate(source.name) else _documents_that_may_import(run)
    found = read(source.name, text, imported=imported, others=others)
    may_propose = imported or not is_readme(source.name)
    standing = Statement.objects.filter(scope=run.scope, document=source.name, removed_by=None)
    # A proposal that the first release made from a README counts as gone from it.
    earlier = standing if may_propose else standing.exclude(fact__state=State.PENDING)
    stated = _match(found.candidates, earlier.select_related("fact").prefetch_related("fact__evidence"))
    candidates = found.candidates if imported else _positioned(source.name, found.candidates, stated)
    unchanged = sum(statement.added_by_id != run.pk for statement in stated if statement)

    new = [index for index, statement in enumerate(stated) if not statement]
    # Statements record the default branch's documents. A side branch writes what differs, and leaves no record.
    on_branch = bool(source.side_branch)
    reworded = {}
    if may_propose and not (imported or on_branch):
        left = standing.exclude(pk__in=[statement.pk for statement in stated if statement]).select_related("fact")
        reworded = rewording.pair(list(left), {index: candidates[index].content for index in new})
    for start in range(0, len(new), STATEMENTS_A_STEP):
        indexes = new[start : start + STATEMENTS_A_STEP]
        some = [candidates[index] for index in indexes]
        ready = [_held_if_banned(one) for one in writer.prepare(some)]
        with writer.step(last=False):
            rules = [reworded.get(index) for index in indexes]
            results = (
                _write(writer, some, ready, rules) if may_propose else _write_those_that_go_live(writer, some, ready)
            )
            for index, candidate, result in zip(indexes, some, results, strict=True):
                if result is None:
                    line = candidate.lines[0] if candidate.lines else None
                    found.skipped.append(Skipped(candidate.content, "readme_rule", line))
                # One that met a full inbox gets another chance at the next seed.
                elif result.reason != Reason.INBOX_FULL and not on_branch:
                    fields = {"fingerprint": fingerprint(candidate.content), "fact": result.fact, "added_by": run}
                    stated[index] = Statement.objects.create(scope=run.scope, document=source.name, **fields)
        # A reading that stopped after a step with nothing to show would start on the same statements again.
        if any(stated[index] for index in indexes):
            yield

    with writer.step(last=True, unchanged=unchanged, extractor="markdown", problem=""):
        writer.skip(found.skipped)
        is_last = not run.sources.filter(state=Source.State.WAITING).exists()
        if on_branch:
            if is_last:
                _follow_branch(writer, run)
            return
        gone = standing.exclude(pk__in=[statement.pk for statement in stated if statement])
        if imported:
            # Agents prune their own memory files to save room, which doesn't make an entry untrue.
            # So only what is still in the file goes: it has just been read again in other words.
            gone = gone.filter(pk__in=[one.pk for one in gone if any(quote in text for quote in _quotes(one.fact))])
        else:
            _place(writer, source.name, candidates, stated)
        gone.update(removed_by=run)
        # Last of all, since a statement may only have moved to another file.
        if is_last:
            _retire_removed(writer, run)


def _follow_branch(writer: Writer, run: Run) -> None:
    """Have a side branch see those seeded facts that its own documents state, and no others from the same files."""
    texts = {name: turns[0]["text"] for name, turns in run.sources.exclude(turns=[]).values_list("name", "turns")}
    found = (read(name, text, imported=False, others=texts).candidates for name, text in texts.items())
    said = {fingerprint(candidate.content) for candidates in found for candidate in candidates}
    seeded.keep_on_branch(writer.agent, run.scope, writer.source.side_branch, documents=set(texts), fingerprints=said)


def _documents_that_may_import(run: Run) -> dict[str, str]:
    sources = run.sources.filter(turns__0__text__icontains="@")
    return {name: turns[0]["text"] for name, turns in sources.values_list("name", "turns")}


def _match(candidates: list[Candidate], earlier: QuerySet[Statement]) -> list[Statement | None]:
    """For each candidate, the statement of an earlier reading that it repeats.

    A person's verdict also holds for the same lines under fewer headings, or cut into more statements, so that they
    aren't asked twice. Once one of those lines has changed or gone, it holds for none.
    """
    by_mark = {statement.fingerprint: statement for statement in earlier}
    stated = [by_mark.pop(fingerprint(candidate.content), None) for candidate in candidates]
    in_document = {line for candidate in candidates for line in _lines(candidate.quotes[0])}
    decided = [
        (lines, one.fact.content, one)
        for one in by_mark.values()
        if one.fact and one.fact.decided_by_id
        for lines in map(_lines, _quotes(one.fact))
        if lines <= in_document
    ]
    for index, candidate in enumerate(candidates):
        if not stated[index]:
            own = _lines(candidate.quotes[0])
            holding = (one for lines, words, one in decided if own <= lines and _says_no_more(candidate.content, words))
            stated[index] = next(holding, None)
    return stated


def _lines(quote: str) -> set[str]:
    return {line.strip() for line in quote.splitlines() if line.strip()}


def _quotes(fact: Fact | None) -> list[str]:
    pieces = fact.evidence.all() if fact else []
    return [piece.excerpt for piece in pieces if piece.kind == Evidence.Kind.DOCUMENT and piece.excerpt]


def _says_no_more(new: str, old: str) -> bool:
    return forbids(new) == forbids(old) and all(word in old for word in re.findall(r"[\w<>]+", new))


def _positioned(name: str, candidates: list[Candidate], stated: list[Statement | None]) -> list[Candidate]:
    facts = [statement and statement.fact for statement in stated]
    held, fixed = [fact.position if fact else None for fact in facts], [bool(fact and fact.is_human) for fact in facts]
    places = order.positions(name, held, fixed)
    return [replace(candidate, position=place) for candidate, place in zip(candidates, places, strict=True)]


def _held_if_banned(ready: CheckedClaim) -> CheckedClaim:
    if ready.prepared and is_banned_by_label(ready.claim.content):
        return replace(ready, prepared=replace(ready.prepared, order=Order.CERTAIN))
    return ready


def _never_asked_about(ready: CheckedClaim) -> CheckedClaim:
    """A README proposes nothing, so no reader is asked whether its statements are orders."""
    if ready.prepared and ready.prepared.order == Order.UNSURE:
        return replace(ready, prepared=replace(ready.prepared, order=Order.NO))
    return ready


def _write(
    writer: Writer, candidates: list[Candidate], ready: list[CheckedClaim], reworded: list[Fact | None]
) -> list[Result]:
    results = writer.write(candidates, ready, [[rule.pk] if rule else [] for rule in reworded])
    for result, rule in zip(results, reworded, strict=True):
        if rule and result.fact and result.outcome == Outcome.PROPOSED:
            seeded.mark_rewording(writer.agent, result.fact)
    return results


def _write_those_that_go_live(
    writer: Writer, candidates: list[Candidate], ready: list[CheckedClaim]
) -> list[Result | None]:
    """Only the gate knows what it would hold, so each write is made, and rolled back if it became a proposal."""
    results: list[Result | None] = []
    for candidate, claim in zip(candidates, ready, strict=True):
        with transaction.atomic():
            [result] = writer.write([candidate], [_never_asked_about(claim)])
            is_held = result.outcome == Outcome.PROPOSED or result.reason == Reason.INBOX_FULL
            transaction.set_rollback(is_held)
        results.append(None if is_held else result)
    return results


def _place(writer: Writer, name: str, candidates: list[Candidate], stated: list[Statement | None]) -> None:
    """Give the document's facts today's scope and order. One that another file states too gets the wider scope."""
    facts = Fact.objects.in_bulk([one.fact_id for one in stated if one and one.fact_id])
    elsewhere = Statement.objects.filter(fact__in=facts, removed_by=None).exclude(document=name)
    shared = set(elsewhere.values_list("fact", flat=True))
    placements = {}
    for candidate, statement in zip(candidates, stated, strict=True):
        if statement and (fact := facts.get(statement.fact_id)):
            reach, position = scope.Reach(candidate.paths, candidate.origin == Origin.ON_REQUEST), candidate.position
            if fact.pk in shared:
                reach = scope.widest([scope.Reach(tuple(fact.paths), fact.origin == Origin.ON_REQUEST), reach])
                position = fact.position if 0 < fact.position < order.slot_of(name)[0] else position
            origin = Origin.ON_REQUEST if reach.on_request else Origin.SEEDED
            placements[fact.pk] = seeded.Placement(paths=list(reach.paths), origin=origin, position=position)
    seeded.place(writer.agent, placements)


def _retire_removed(writer: Writer, run: Run) -> None:
    """Archive what no document, agent or person states any more, and ask about what a person accepted."""
    removed = Statement.objects.filter(removed_by=run, fact__batch__kind=run.kind)
    still_stated = Statement.objects.filter(fact__in=removed.values("fact"), removed_by=None).values("fact")
    removed = removed.exclude(fact__in=still_stated)
    facts = Fact.objects.filter(pk__in=removed.values("fact"))
    other_evidence = Evidence.objects.filter(fact__in=facts).exclude(kind=Evidence.Kind.DOCUMENT).values("fact")
    unsupported = facts.filter(decided_by=None).exclude(pk__in=other_evidence)
    writer.archive(list(unsupported.values_list("pk", flat=True)), "removed")
    # The writer's own source is only the last that was read.
    for source in run.sources.filter(name__in=removed.values("document")):
        its_facts = removed.filter(document=source.name).values("fact")
        Finding.objects.filter(run=run, outcome=Finding.Outcome.ARCHIVED, fact__in=its_facts).update(source=source)
    for statement in removed.select_related("fact"):
        if (rule := rewording.rule_of(statement)) and not (rewording.has_a_card(rule) or _is_stated(rule)):
            _ask_to_retire(writer, statement, rule)


def _is_stated(rule: Fact) -> bool:
    """A line that has moved to another file is recorded against the rule's latest version, not the seeded one."""
    return Statement.objects.filter(fact=rule, removed_by=None).exists()


def _ask_to_retire(writer: Writer, statement: Statement, rule: Fact) -> None:
    note = DROPPED_NOTE % {"document": statement.document[-limits.PATH_CHARS :]}
    result = forget(writer.agent, writer.address, reference=str(rule.pk), note=note)
    if result.reason == Reason.INBOX_FULL:
        Statement.objects.filter(pk=statement.pk).update(removed_by=None)  # The next seed asks again.
    elif result.outcome == Outcome.PROPOSED:
        Finding.objects.create(
            run=writer.run,
            outcome=Finding.Outcome.PROPOSED,
            reason=Reason.FORGET,
            fact=result.fact,
            change=result.change,
        )
