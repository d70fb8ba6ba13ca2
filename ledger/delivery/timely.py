"""The few facts worth bringing up unasked: for a failed command, a file or a prompt."""

from collections.abc import Iterable
from uuid import UUID

from flaremo_common import cues
from flaremo_common.lens import order
from ledger.delivery import lens_entries
from ledger.delivery.lens_entries import LensEntry
from ledger.reads import paths
from ledger.reads.in_force import in_force
from ledger.scopes.access import ScopeStack
from ledger.search import recall
from ledger.search.translations import translated_words


def about_files(stack: ScopeStack, files: Iterable[str]) -> list[LensEntry]:
    """In lens order."""
    ids = paths.facts_about(stack, files) - in_force(stack, cached=True).hidden
    return sorted(lens_entries.of_facts(stack, ids), key=order)


def about_text(stack: ScopeStack, moment: str, text: str, command: str = "") -> list[LensEntry]:
    """Best first. The text is only a query: nothing keeps it."""
    if not (query := cues.query(moment, text).strip()):
        return []
    found = [(hit.fact, hit) for hit in recall.candidates(stack, query, cues.CANDIDATES) if hit.fact]
    candidates = [
        cues.Candidate(f"{fact.key}\n{fact.content}", strong=not hit.weak, coverage=hit.coverage, cosine=hit.cosine)
        for fact, hit in found
    ]
    chosen = [found[place][0].pk for place in cues.choose(moment, text, command, candidates, translated_words)]
    return sorted(lens_entries.of_facts(stack, chosen), key=lambda entry: chosen.index(UUID(entry["id"])))
