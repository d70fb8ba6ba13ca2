"""Checks an extractor's candidates against the ledger, before the decision table sees them.

The table compares exact text. These checks catch what it can't: memory said back in other words, a rejected fact
reworded, and a model that would retire a fact by borrowing its key.
"""

import re
from dataclasses import replace

from flaremo_common import limits
from flaremo_common.text import normalise_key
from ledger.dreaming.extract.base import USER, Candidate, Extraction, Known, Skipped
from ledger.embedding.encoder import TokenEncoder
from ledger.gate.contradiction import compare
from ledger.gate.repeats import is_repeat
from ledger.language.terms import terms
from ledger.reads import queries
from ledger.scopes.access import ScopeStack
from ledger.search.recall import recall

NEIGHBOURS = 4
KNOWN_SHOWN = 12
# The share of an agent's words that one known fact must hold for them to be an echo of it.
ECHO = 0.8


def related(stack: ScopeStack, text: str) -> list[Known]:
    """Facts in force for a model to compare with: the nearest to the start of a passage, and to its end."""
    ends = dict.fromkeys([text[: limits.QUERY_CHARS], text[-limits.QUERY_CHARS :]])
    hits = (hit for end in ends for hit in recall(stack, end, limit=KNOWN_SHOWN // len(ends), episodes=False))
    facts = dict.fromkeys(hit.fact for hit in hits if hit.fact)
    return [Known(str(fact.pk), fact.content, fact.key, fact.is_human) for fact in facts]


def rejections(stack: ScopeStack, limit: int) -> list[str]:
    recent = queries.turned_down([stack.home.pk]).filter(erased_at=None).order_by("-decided_at")
    return list(recent.values_list("content", flat=True)[:limit])


def vet(stack: ScopeStack, found: Extraction, encoder: TokenEncoder | None) -> Extraction:
    vetted = Extraction([], list(found.skipped), found.retracted)
    rejected = rejections(stack, 200) if found.candidates else []
    for candidate in found.candidates:
        hits = recall(
            stack, candidate.content[: limits.QUERY_CHARS], limit=NEIGHBOURS, include_inferred=True, episodes=False
        )
        near = [hit.fact for hit in hits if hit.fact]
        same = next((fact for fact in near if is_repeat(candidate.content, fact.content, encoder)), None)
        if candidate.speaker != USER and (same or any(_echoes(candidate.content, fact.content) for fact in near)):
            vetted.skipped.append(Skipped(candidate.content, "echo"))
        elif same:
            # The person said it again, so the known fact counts as seen again.
            vetted.candidates.append(replace(candidate, content=same.content, key="", contradicts=()))
        elif any(is_repeat(candidate.content, text) for text in rejected):
            vetted.skipped.append(Skipped(candidate.content, "rejected_before"))
        else:
            vetted.candidates.append(_with_key_checked(stack, candidate, encoder))
    return vetted


def _echoes(said: str, known: str) -> bool:
    words = set(terms(said))
    new = words - set(terms(known))
    if len(new) > (1 - ECHO) * len(words) or any(re.search(r"\d", word) for word in new):
        return False
    return not compare(said, [known])[0].contradicts


def _with_key_checked(stack: ScopeStack, candidate: Candidate, encoder: TokenEncoder | None) -> Candidate:
    """A model's word alone retires nothing. Unless the gate sees the change too, the replacement is a proposal."""
    if not candidate.key:
        return candidate
    holder = queries.active([stack.home.pk]).filter(normalised_key=normalise_key(candidate.key)).first()
    if holder is None or holder.is_human or compare(candidate.content, [holder.content], encoder)[0].contradicts:
        return candidate
    return replace(candidate, guess=True)
