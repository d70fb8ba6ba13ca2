"""The few facts worth bringing up unasked: for a failed command, a file or a prompt."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from flaremo_common import cues
from flaremo_common.lens import Recipient, order
from ledger.delivery import lens_entries
from ledger.delivery.lens_entries import LensEntry
from ledger.models import Origin
from ledger.reads import paths, pitfalls
from ledger.reads.in_force import in_force
from ledger.scopes.access import ScopeStack
from ledger.search import recall
from ledger.search.translations import translated_words


def about_files(stack: ScopeStack, files: Iterable[str], recipient: Recipient) -> list[LensEntry]:
    """The most specific first, and among equals in lens order."""
    closeness = paths.closeness(stack, files)
    entries = filter(
        recipient.needs, lens_entries.of_facts(stack, closeness.keys() - in_force(stack, cached=True).hidden)
    )
    return sorted(entries, key=lambda entry: (closeness[UUID(entry["id"])], order(entry)))


def about_error(stack: ScopeStack, output: str, command: str) -> list[LensEntry]:
    """The pitfalls that were stored with this error, then facts that seem to be about it. Nothing keeps the output."""
    found = _candidates(stack, "error", output)
    chosen = cues.for_error(output, command, list(found.values()), translated_words)
    return _in_order(stack, [*pitfalls.met_in(stack, output), *(list(found)[place] for place in chosen)])


def about_prompt(stack: ScopeStack, prompt: str, recipient: Recipient, *, is_first: bool) -> list[LensEntry]:
    """Best first. A pasted error brings its pitfall."""
    found = _candidates(stack, "prompt", prompt)
    chosen = (cues.for_first_prompt if is_first else cues.for_prompt)(prompt, list(found.values()))
    ids = [*pitfalls.met_in(stack, prompt), *(list(found)[place] for place in chosen)]
    return list(filter(recipient.needs, _in_order(stack, ids)))


def _candidates(stack: ScopeStack, moment: str, text: str) -> dict[UUID, cues.Candidate]:
    query = cues.query(moment, text).strip()
    return {
        hit.fact.pk: cues.Candidate(
            f"{hit.fact.key}\n{hit.fact.content}",
            strong=not hit.weak,
            coverage=hit.coverage,
            cosine=hit.cosine,
            score=hit.score,
            is_seeded=hit.fact.origin in (Origin.SEEDED, Origin.ON_REQUEST),
            has_error_text=bool(hit.fact.error_text),
        )
        for hit in (recall.candidates(stack, query, cues.CANDIDATES) if query else [])
        if hit.fact
    }


def _in_order(stack: ScopeStack, ids: Sequence[UUID]) -> list[LensEntry]:
    return sorted(lens_entries.of_facts(stack, ids), key=lambda entry: ids.index(UUID(entry["id"])))
