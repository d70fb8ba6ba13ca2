"""How sure it is that a proposal clashes with a rule."""

from collections.abc import Iterable
from enum import StrEnum
from uuid import UUID

from flaremo_common.text import bare_key
from ledger.models import REQUESTS, Fact, Opinion
from ledger.vocabulary import Answer


class Certainty(StrEnum):
    # They have one key or the same words, or the proposal is a request about the rule.
    CERTAIN = "certain"
    # A reader said that they conflict.
    CONFIRMED = "confirmed"
    # Only a statistical check says so. The rule may be retired only if a person chooses to replace it.
    SUSPECTED = "suspected"
    # A reader said that they don't conflict.
    DROPPED = "dropped"


_BY_ANSWER: dict[str, Certainty] = {
    Answer.CONFLICT: Certainty.CONFIRMED,
    Answer.COMPATIBLE: Certainty.DROPPED,
    Answer.SAME: Certainty.DROPPED,
}


def certainty(pairs: Iterable[tuple[Fact, Fact]]) -> dict[tuple[UUID, UUID], Certainty]:
    """For each (proposal, rule), by ids. A reader's answer holds for any version of the rule in the same words."""
    pairs = list(pairs)
    answered = Opinion.objects.filter(fact__in={proposal.pk for proposal, _ in pairs}, answer__in=_BY_ANSWER)
    read = {
        (proposal_id, words): _BY_ANSWER[answer]
        for proposal_id, words, answer in answered.order_by("pk").values_list("fact", "other__fingerprint", "answer")
    }
    return {
        (proposal.pk, rule.pk): (
            Certainty.CERTAIN
            if _is_certain(proposal, rule)
            else read.get((proposal.pk, rule.fingerprint), Certainty.SUSPECTED)
        )
        for proposal, rule in pairs
    }


def not_dropped(proposal: Fact, rules: list[Fact]) -> list[Fact]:
    found = certainty((proposal, rule) for rule in rules)
    return [rule for rule in rules if found[proposal.pk, rule.pk] != Certainty.DROPPED]


def _is_certain(proposal: Fact, rule: Fact) -> bool:
    has_its_key = bool(proposal.key) and bare_key(rule.key) == bare_key(proposal.key)
    return has_its_key or proposal.reason in REQUESTS or proposal.fingerprint == rule.fingerprint
