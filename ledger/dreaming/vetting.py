"""Checks an extractor's candidates against the ledger, before the decision table sees them.

The table compares exact text. These checks catch what it can't: memory said back, a rejected fact reworded, and a
model that would retire a fact by borrowing its key. Mere likeness only holds a candidate for the person.
"""

from dataclasses import replace

from flaremo_common import limits
from flaremo_common.text import normalise_key
from ledger.dreaming.extract.base import USER, Candidate, Extraction, Known, Skipped
from ledger.embedding.encoder import TokenEncoder
from ledger.gate.contradiction import compare
from ledger.gate.repeats import is_repeat
from ledger.language.terms import terms
from ledger.models import REQUESTS, Fact, State
from ledger.reads import queries
from ledger.scopes.access import ScopeStack
from ledger.search.recall import recall

NEIGHBOURS = 4
KNOWN_SHOWN = 12
CARDS_SHOWN = 4


def related(stack: ScopeStack, text: str) -> list[Known]:
    """Facts in force for a model to compare with: the nearest to the start of a passage, and to its end.

    The latest cards follow, since the conversation's own agent has often just proposed what the person said.
    """
    ends = dict.fromkeys([text[: limits.QUERY_CHARS], text[-limits.QUERY_CHARS :]])
    hits = (hit for end in ends for hit in recall(stack, end, limit=KNOWN_SHOWN // len(ends), episodes=False))
    facts = dict.fromkeys(hit.fact for hit in hits if hit.fact)
    return [Known(str(fact.pk), fact.content, fact.key, fact.is_human) for fact in (*facts, *_cards(stack))]


def _cards(stack: ScopeStack) -> list[Fact]:
    """Only those with guards. The model leaves out what is known, and would then write no guards for the others."""
    waiting = Fact.objects.filter(scope_id__in=stack.scope_ids, user=stack.user, state=State.PENDING, batch=None)
    return list(waiting.exclude(guards=[]).exclude(reason__in=REQUESTS).order_by("-created_at")[:CARDS_SHOWN])


def rejections(stack: ScopeStack, limit: int) -> list[str]:
    recent = queries.turned_down([stack.home.pk]).filter(erased_at=None).order_by("-decided_at")
    return list(recent.values_list("content", flat=True)[:limit])


def vet(stack: ScopeStack, found: Extraction, encoder: TokenEncoder | None) -> Extraction:
    vetted = Extraction([], list(found.skipped), found.retracted)
    rejected = rejections(stack, 200) if found.candidates else []
    for candidate in found.candidates:
        if candidate.speaker != USER and any(
            _adds_nothing(candidate.content, text) for text in _near(stack, candidate)
        ):
            vetted.skipped.append(Skipped(candidate.content, "echo"))
        elif any(
            _adds_nothing(candidate.content, text) and _adds_nothing(text, candidate.content) for text in rejected
        ):
            vetted.skipped.append(Skipped(candidate.content, "rejected_before"))
        elif any(is_repeat(candidate.content, text) for text in rejected):
            vetted.candidates.append(replace(candidate, guess=True))
        else:
            vetted.candidates.append(_with_key_checked(stack, candidate, encoder))
    return vetted


def _near(stack: ScopeStack, candidate: Candidate) -> list[str]:
    query = candidate.content[: limits.QUERY_CHARS]
    hits = recall(stack, query, limit=NEIGHBOURS, include_inferred=True, episodes=False)
    return [hit.fact.content for hit in hits if hit.fact]


def _adds_nothing(said: str, known: str) -> bool:
    """Whether the known text has all its words, and it doesn't negate that text."""
    return set(terms(said)) <= set(terms(known)) and not compare(said, [known])[0].contradicts


def _with_key_checked(stack: ScopeStack, candidate: Candidate, encoder: TokenEncoder | None) -> Candidate:
    """A model's word alone retires nothing. Unless the gate sees the change too, the replacement is a proposal."""
    if not candidate.key:
        return candidate
    holder = queries.active([stack.home.pk]).filter(normalised_key=normalise_key(candidate.key)).first()
    if holder is None or holder.is_human or compare(candidate.content, [holder.content], encoder)[0].contradicts:
        return candidate
    return replace(candidate, guess=True)
