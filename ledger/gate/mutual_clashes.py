"""Proposals that seem to contradict each other. The gate compared each only with what was in force."""

from collections.abc import Sequence
from uuid import UUID

from ledger.gate import contradiction
from ledger.gate.screening import RULE_COSINE, RULES_PER_SENTENCE, EmbeddedText, prepare
from ledger.models import Fact
from ledger.scopes import access


def find(proposals: Sequence[Fact]) -> dict[UUID, set[UUID]]:
    """For each, the earlier ones that it seems to contradict. It runs the model, so call it before taking a lock."""
    found: dict[UUID, set[UUID]] = {proposal.pk: set() for proposal in proposals}
    for batch_id in {proposal.batch_id for proposal in proposals} - {None}:
        lines = [proposal for proposal in proposals if proposal.batch_id == batch_id]
        for one, other in contradiction.opposites([line.content for line in lines]):
            if lines[one].paths == lines[other].paths:  # A folder's own document may well choose differently.
                found[lines[other].pk].add(lines[one].pk)
    if len({proposal.batch_id or proposal.pk for proposal in proposals}) < 2:
        return found
    texts = dict(zip(proposals, prepare([proposal.content for proposal in proposals]), strict=True))
    for place, proposal in enumerate(proposals):
        text = texts[proposal]
        earlier = [other for other in proposals[:place] if _would_meet(proposal, other)]
        if text.vector is not None:
            nearest = sorted(earlier, key=lambda other: -_cosine(text, texts[other]))[:RULES_PER_SENTENCE]
            earlier = [other for other in nearest if _cosine(text, texts[other]) >= RULE_COSINE]
        relations = contradiction.compare(text.text, [other.content for other in earlier], text.encoder)
        found[proposal.pk] |= {other.pk for other, one in zip(earlier, relations, strict=True) if one.contradicts}
    return found


def _would_meet(one: Fact, other: Fact) -> bool:
    shares_a_project = access.are_seen_together(one.scope, other.scope)
    return shares_a_project and not (one.batch_id and one.batch_id == other.batch_id)


def _cosine(one: EmbeddedText, other: EmbeddedText) -> float:
    return 0.0 if one.vector is None or other.vector is None else float(one.vector @ other.vector)
