"""What changes when an agent states again a fact, a card or a rejected rule."""

from flaremo_common import error_text, limits
from ledger import policy
from ledger.claims import Claim
from ledger.models import Fact, Origin, Reason, State


def paths_after(known: Fact, again: Claim) -> list[str]:
    """Where a fact applies once it is stated again: never in fewer places than before."""
    # A document that states it for the whole project means just that.
    if not known.paths or (again.origin == known.origin == Origin.SEEDED and not again.paths):
        return []
    return list(dict.fromkeys([*known.paths, *again.paths]))[: limits.PATHS]


def error_after(known: str, again: str) -> str:
    """A fact has one error. Another takes its place only if the first would still bring the fact back."""
    return again if not known or (again and is_brought_by(again, known)) else known


def is_brought_by(stored: str, printed: str) -> bool:
    return stored == printed or bool(stored and error_text.found_in(printed, [stored]))


def says_more(fact: Fact, waiting: Fact) -> bool:
    has_new_guards = any(guard not in waiting.guards for guard in fact.guards)
    has_new_day = fact.until not in (None, waiting.until)
    return has_new_guards or has_new_day or bool(fact.normalised_key and not waiting.normalised_key)


def asks_for_another_last_day(again: Fact, known: Fact) -> bool:
    return known.is_human and again.until not in (None, known.until)


def holds_after(waiting: Fact, again: Fact) -> list[str]:
    """A repeat keeps every hold except `guess`. A card with no recorded holds can't be released by a reader."""
    earlier = waiting.holds or [Reason.DIRECTIVE.value if waiting.reason in policy.SUSPICIONS else waiting.reason]
    return list(dict.fromkeys([*again.holds, *(hold for hold in earlier if hold and hold != Reason.GUESS)]))


def mends_guards(claim: Claim, turned_down: Fact) -> bool:
    """What was wrong with a rejected rule may have been its guards."""
    has_other_guards = any(guard not in turned_down.guards for guard in claim.guards)
    return turned_down.state == State.REJECTED and bool(turned_down.guards) and has_other_guards
