"""Guesses which new line of a document says a person's rule in other words, so that the two make one card."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from ledger import policy
from ledger.dreaming.models import Statement
from ledger.models import Fact, State
from ledger.reads import queries, versions

# The share of their pairs of letters that two lines have in common.
_ALIKE = 0.5


def pair(gone: Sequence[Statement], new: Mapping[int, str]) -> dict[int, Fact]:
    """The rule that each new line seems to reword, given the statements that left the same document."""
    rules = list(dict.fromkeys(rule for one in gone if (rule := rule_of(one))))
    if len(gone) == len(new) == len(rules) == 1 and rules[0].guards:
        # Paired however different they are, so that the person is asked about its guards.
        return dict.fromkeys(new, rules[0])
    letters = {text: set(pairwise(text.casefold())) for text in [*new.values(), *(rule.content for rule in rules)]}
    scored = [(_share(letters[text], letters[rule.content]), at, rule) for at, text in new.items() for rule in rules]
    pairs: dict[int, Fact] = {}
    for score, at, rule in sorted(scored, key=lambda one: -one[0]):
        if score >= _ALIKE and at not in pairs and rule not in pairs.values():
            pairs[at] = rule
    return pairs


def rule_of(statement: Statement) -> Fact | None:
    """The rule in force that a line stands for: its latest version, or the rule that it was about to reword."""
    if not (fact := statement.fact):
        return None
    is_undecided = policy.REWORDING in fact.holds and not fact.decided_by_id
    rules: Iterable[Fact] = map(versions.latest_of, fact.challenges.all() if is_undecided else [fact])
    # One that a person has moved to another scope is no longer this document's.
    return next((r for r in rules if r.is_human and (r.state, r.scope_id) == (State.ACTIVE, statement.scope_id)), None)


def has_a_card(rule: Fact) -> bool:
    return queries.against(rule).filter(state=State.PENDING, holds__contains=[policy.REWORDING]).exists()


def _share(one: set[tuple[str, str]], other: set[tuple[str, str]]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)
