"""How a person's fact replaces others: which are retired or suspended, and what it inherits from them."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from flaremo_common.text import visible
from ledger.actions.ruling import Ruling
from ledger.claims import Guard, clean_guards, distinct
from ledger.errors import GuardsUndecided
from ledger.gate.screening import EmbeddedText
from ledger.models import LIVE_STATES, REQUESTS, Event, Fact, Level, State
from ledger.reads import exceptions, suspensions
from ledger.vocabulary import RANK


def rivals_of(fact: Fact) -> list[Fact]:
    """What can't stand beside `fact` in its scope: its key's holder, and the same words under no other key."""
    twins = Q(fingerprint=fact.fingerprint, state__in=LIVE_STATES) & ~Q(reason__in=REQUESTS)
    twins &= (
        Q(normalised_key__in=("", fact.normalised_key))
        if fact.normalised_key
        else Q(state=State.ACTIVE) | Q(normalised_key="")
    )
    # Another branch's value stays where it is: a rule outranks it, and meets it when the branch is merged.
    holder = Q(normalised_key=fact.normalised_key, state=State.ACTIVE, side_branch=fact.side_branch) & ~Q(
        normalised_key=""
    )
    twins &= Q(side_branch=fact.side_branch) if fact.side_branch else Q(branch_only=False)
    rivals = Fact.objects.filter(twins | holder, scope_id=fact.scope_id).exclude(pk=fact.pk).select_related("scope")
    return sorted(rivals, key=lambda rival: (rival.normalised_key != fact.normalised_key, -RANK[rival.level]))


def suspend_for(fact: Fact, displaced: Sequence[Fact]) -> list[Fact]:
    """The rules among these that `fact` replaces only until its last day."""
    others = (old for old in displaced if old.state == State.ACTIVE and old.fingerprint != fact.fingerprint)
    return [rule for rule in others if suspensions.outlasts(rule, fact.expires_at)]


def ended_with(fact: Fact, displaced: Sequence[Fact], suspended: Sequence[Fact]) -> list[Fact]:
    """The suspended rules that no longer come back, once `fact` replaces in other words what they waited for."""
    reworded = [old for old in displaced if old not in suspended and old.fingerprint != fact.fingerprint]
    waiting = (rule for rules in suspensions.behind(reworded).values() for rule in rules)
    return [rule for rule in waiting if not suspensions.outlasts(rule, fact.expires_at)]


def guards_after(
    fact: Fact, displaced: Sequence[Fact], suspended: Sequence[Fact] = (), keep: bool | None = None
) -> list[Guard]:
    """The guards that `fact` will have. Those written for other words may now be backwards, so the person chooses.

    Raises `GuardsUndecided` if `keep` is needed and is None. A suspended rule's guards wait with it, so it needs none.
    """
    guards = list(fact.guards)
    for old in displaced:
        if not old.is_human or all(guard in fact.guards for guard in old.guards):
            continue
        if keep or old.fingerprint == fact.fingerprint:
            guards += old.guards
        elif keep is None and old not in suspended:
            message = _("The rule “%(text)s” has guards, and its words would change. Do its guards stay?")
            raise GuardsUndecided(message % {"text": Truncator(visible(old.content)).chars(70)})
    return list(clean_guards(distinct(guards)))


def enact(
    act: Ruling,
    fact: Fact,
    displaced: Sequence[Fact],
    *,
    lock: bool = False,
    prepared: EmbeddedText | None,
    suspending: Sequence[Fact] = (),
) -> None:
    """Put a person's new fact in force in the place of `displaced`."""
    fields = retire_and_inherit(act, fact, displaced, lock=lock, suspending=suspending)
    insert(act, fact, fields | {"state": State.ACTIVE}, prepared)


def insert(act: Ruling, fact: Fact, fields: dict[str, Any], prepared: EmbeddedText | None = None) -> None:
    for name, value in fields.items():
        setattr(fact, name, value)
    act.change.insert(fact, Event.Kind.CREATED, prepared)


def retire_and_inherit(
    act: Ruling, fact: Fact, displaced: Sequence[Fact], *, lock: bool, suspending: Sequence[Fact] = ()
) -> dict[str, Any]:
    """Retire or suspend facts in favour of `fact`, and return the fields that it takes on from them."""
    locked = lock or any(old.level == Level.LOCKED for old in displaced if old.state == State.ACTIVE)
    retiring = [old for old in displaced if old not in suspending]
    in_force = [old for old in retiring if old.state == State.ACTIVE]
    # A temporary replacement inherits the exceptions of the rule that it suspends.
    for held in exceptions.held_by(suspending).values() if suspending else ():
        for exception in held:
            if exception.scope_id == fact.scope_id:
                act.change.grant_exception(fact, exception.rule_id, granted_by=exception.granted_by)
    for rule in suspending:
        act.change.suspend(rule, fact.pk)
    for old in retiring:
        act.change.retire(old, fact)
    return {
        "level": Level.LOCKED if locked else Level.CONFIRMED,
        "supersedes_id": next((old.pk for old in in_force or retiring), fact.supersedes_id),
        **act.signed(),
    }
