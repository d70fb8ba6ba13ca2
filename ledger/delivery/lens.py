"""Builds the lens for a stack. `flaremo_common.lens` draws it."""

from collections import Counter
from collections.abc import Sequence
from uuid import UUID

from flaremo_common.lens import (
    ANYWHERE,
    DEFAULT_CHARS,
    HOOK_LENS_BYTES,
    LEVELS,
    UNKNOWN_PROJECT,
    Lens,
    Recipient,
    closing_lines,
    likely_line,
    loaded_rule,
    order,
    render,
    smaller_budget,
    uninvited_line,
)
from ledger.actors import Agent
from ledger.delivery import lens_entries
from ledger.models import Fact, Level, State
from ledger.reads import queries
from ledger.reads.in_force import in_force
from ledger.reads.paths import file_of
from ledger.runtime import sql
from ledger.scopes import colleagues
from ledger.scopes.access import ScopeStack

_TOP_OF_EACH_LEVEL = """
    SELECT top.* FROM unnest(%(scopes)s::bigint[]) s(id), unnest(%(levels)s::text[]) l(level), LATERAL (
        SELECT * FROM ledger_fact
        WHERE scope_id = s.id AND level = l.level AND state = 'active' AND id <> ALL(%(hidden)s::uuid[])
            AND {branches}
        ORDER BY weight DESC, id LIMIT %(depth)s
    ) top
"""
_HERE = _TOP_OF_EACH_LEVEL.format(branches="side_branch = ANY(%(branches)s::text[]) AND NOT abandoned")
_FROM_OTHER_BRANCHES = _TOP_OF_EACH_LEVEL.format(
    branches="(side_branch <> ALL(%(branches)s::text[]) AND NOT branch_only OR abandoned)"
)
_SEEDED = """
    SELECT f.id, e.ref FROM ledger_fact f JOIN ledger_evidence e ON e.fact_id = f.id
    WHERE f.scope_id = ANY(%s::bigint[]) AND f.state = 'active' AND f.origin = 'seeded' AND f.level <> 'locked'
        AND e.kind = 'document' AND e.changed_at IS NULL
"""
_COUNT = """
    SELECT count(*) FROM ledger_fact WHERE id = ANY(%(ids)s::uuid[])
        AND scope_id = ANY(%(scopes)s::bigint[]) AND state = 'active' AND level = ANY(%(levels)s::text[])
"""
# Enough to fill a hook with short facts in one query.
_FIRST_DEPTH = 200
# Enough entries past the last one drawn for `render` to have finished looking for a short one.
_LOOKAHEAD = 25


def build(
    stack: ScopeStack,
    *,
    max_chars: int = DEFAULT_CHARS,
    max_bytes: int | None = None,
    exclude: Sequence[UUID] = (),
    recipient: Recipient = ANYWHERE,
    likely: Sequence[str] = (),
) -> Lens:
    """The block as it stands, less any observed facts in `exclude`. Reads only as deep as the budget can reach.

    `likely` has the keys of projects that this one may be.
    The stack must be fresh: what is in force is cached under its scopes' revisions.
    """
    applying = in_force(stack, cached=True)
    unneeded = already_loaded(stack, recipient)
    if exclude:
        unneeded.update(Fact.objects.filter(pk__in=exclude, level=Level.OBSERVED).values_list("pk", flat=True))
    levels = LEVELS[:2] if recipient.rules_only else LEVELS
    tally = queries.tally(stack.scope_ids)
    counts = applying.counts(tally)
    total = sum(counts[level] for level in levels)
    arguments: dict[str, object] = {
        "scopes": sql.array(stack.scope_ids),
        "levels": sql.array(levels),
        "hidden": sql.array(unneeded | applying.shadowed),
    }
    if unneeded:
        total -= sql.rows(_COUNT, arguments | {"ids": sql.array(unneeded - applying.hidden)})[0][0]
    notes = [UNKNOWN_PROJECT] if stack.project_unknown and not (stack.enclosing or stack.organisations) else []
    notes = missing_rules(stack) or notes
    notes = [likely_line(likely)] if likely else notes
    closing = closing_lines(lens_entries.checkpoints(stack, recipient), tally[State.PENDING, Level.INFERRED], recipient)
    depth = _FIRST_DEPTH
    while True:
        arguments |= {"depth": depth, "branches": ["", *stack.lineage]}
        entries = lens_entries.entries(stack, _HERE, arguments)
        # Other branches' facts come last, so they are read only if the rest might leave room.
        if len(entries) < total and sum(entry["level"] == Level.OBSERVED for entry in entries) < depth:
            entries += lens_entries.entries(stack, _FROM_OTHER_BRANCHES, arguments)
        entries.sort(key=order)
        lens = render(
            entries,
            total=total,
            max_chars=max_chars,
            max_bytes=max_bytes,
            notes=notes,
            closing=closing,
            recipient=recipient,
        )
        unwanted = (entry for entry in entries if not recipient.wants(entry))
        passed = Counter(entry["level"] for entry in (*lens.included, *unwanted))
        if max(passed.values(), default=0) + _LOOKAHEAD < depth:
            return lens
        depth *= 4


def missing_rules(stack: ScopeStack) -> list[str]:
    """A line that says whom to ask, if the team has rules for this repository that may not reach the person."""
    colleague = colleagues.whom_to_ask(Agent(stack.user), stack)
    return [uninvited_line(colleague, is_guest=stack.is_guest)] if colleague else []


def for_hook(stack: ScopeStack, *, recipient: Recipient = ANYWHERE, waiting: int = 0) -> Lens:
    """What a hook would inject now. Previews and warnings use this; `locked_cut` says the locked rules don't fit.

    While proposals are `waiting` for the person, the hook keeps room to say so.
    """
    budget = HOOK_LENS_BYTES
    while True:
        block = build(stack, max_bytes=budget, recipient=recipient)
        if (smaller := smaller_budget(budget, block.text, waiting)) is None:
            return block
        budget = smaller


def already_loaded(stack: ScopeStack, recipient: Recipient) -> set[UUID]:
    """Statements that the recipient has from their own files. They don't count as left out."""
    if not recipient.loaded:
        return set()
    cited = [(pk, file_of(ref)) for pk, ref in sql.rows(_SEEDED, [sql.array(stack.scope_ids)])]
    loaded = {name for name in {name for _, name in cited} if recipient.has_loaded([name])}
    confirmed = queries.active(stack.scope_ids).filter(level=Level.CONFIRMED).values_list("pk", flat=True)
    synced = {pk for pk in confirmed if loaded_rule(pk) in recipient.loaded_rules} if recipient.loaded_rules else set()
    return synced | {pk for pk, name in cited if name in loaded}
