"""Whether the documents that rules were seeded from still state them."""

from collections.abc import Collection
from uuid import UUID

from flaremo_common.text import fingerprint
from ledger.dreaming.models import Run, Statement
from ledger.models import Evidence, Fact, State
from ledger.reads import versions


def quotes(rules: Collection[Fact]) -> dict[UUID, list[str]]:
    """For each rule whose words are still those that were read from a document, the lines that they came from."""
    marks = {rule.pk: fingerprint(rule.content) for rule in rules}
    cited = Evidence.objects.filter(
        kind=Evidence.Kind.DOCUMENT,
        fact__scope__in={rule.scope_id for rule in rules},
        fact__fingerprint__in=Statement.objects.filter(fingerprint__in=marks.values()).values("fingerprint"),
    )
    lines: dict[str, dict[str, None]] = {}
    for mark, excerpt in cited.exclude(excerpt="").values_list("fact__fingerprint", "excerpt"):
        lines.setdefault(mark, {})[excerpt] = None
    return {pk: list(lines[mark]) for pk, mark in marks.items() if mark in lines}


def removed_from(rule_ids: Collection[UUID]) -> dict[UUID, str]:
    """For each rule that a document no longer states, and whose card about that still waits, the document."""
    waiting = Fact.challenges.through.objects.filter(to_fact__in=rule_ids, from_fact__state=State.PENDING)
    if not rule_ids or not (challenged := set(waiting.values_list("to_fact", flat=True))):
        return {}
    found = {}
    for rule, history in versions.histories(challenged).items():
        statements = list(Statement.objects.filter(fact__in=history, added_by__kind=Run.Kind.SEED).order_by("pk"))
        if statements and all(statement.removed_by_id for statement in statements):
            found[rule] = statements[-1].document
    return found
