"""Lifting a project's rule to its organisation, and granting or ending a project's exception to a wider rule."""

from collections.abc import Iterable
from dataclasses import replace
from uuid import UUID

from django.utils.translation import gettext as _

from ledger.actions import organisations
from ledger.actions import person as rules
from ledger.actions.recheck import citations_of
from ledger.actions.replacing import enact, guards_after, rivals_of, suspend_for
from ledger.actions.ruling import Done, Ruling, ruling
from ledger.actors import Person
from ledger.claims import Claim, claim_of
from ledger.errors import Invalid, Stale
from ledger.models import Fact, Level, RuleException, Scope, State
from ledger.reads import exceptions, twins
from ledger.reads.in_force import in_force
from ledger.scopes import access
from ledger.vocabulary import RANK


def lift(person: Person, ids: Iterable[UUID], *, replace_holder: bool = False, keep_guards: bool | None = None) -> Done:
    """Make projects' rules their organisation's. Each takes the place of the same rule in all its projects."""
    with ruling(person) as act:
        done = Done(act.change.id)
        for rule in act.facts(ids):
            organisation = rule.scope.organisation
            if not organisation or rule not in (copies := twins.of(rule, organisation)):
                done.skipped.append(rule)
                continue
            act.check(organisation.pk)
            copies.sort(key=lambda copy: (-RANK[copy.level], copy != rule))
            key = next((copy.key for copy in (rule, *copies) if copy.key), "")
            fact = act.change.draft(organisation, replace(claim_of(rule), key=key))
            rivals = rivals_of(fact)
            if not replace_holder and (holder := next((r for r in rivals if r.fingerprint != fact.fingerprint), None)):
                raise rules.key_taken(holder)
            suspended = suspend_for(fact, rivals)
            fact.guards = guards_after(fact, [*copies, *rivals], suspended, keep_guards)
            enact(act, fact, [*copies, *rivals], prepared=None, suspending=suspended)
            act.change.cite(fact, citations_of(rule))
            done.facts.append(fact)
            done.retired += [*copies, *(rival for rival in rivals if rival not in suspended)]
            done.suspended += suspended
        return done


def grant_exception(person: Person, rule_id: UUID, project: Scope, claim: Claim) -> Done:
    """Have `claim` hold in one project in the place of a wider rule, whose guards then leave that project alone."""
    claim, prepared = rules.clean_and_embed(claim)
    with ruling(person) as act:
        [rule] = act.facts([rule_id])
        act.check(project.pk)
        if rule.state != State.ACTIVE or not rule.is_human:
            raise Stale(_("This fact is no longer in force."))
        _check_applies(act, rule, project)
        fact = act.change.draft(project, replace(claim, key=rule.key))
        rivals = rivals_of(fact)
        if holder := next((rival for rival in rivals if rival.is_human), None):
            if holder.fingerprint != fact.fingerprint:
                raise rules.key_taken(holder)
            fact.guards = holder.guards
        enact(act, fact, rivals, lock=rule.level == Level.LOCKED, prepared=prepared)
        act.change.grant_exception(fact, rule.pk)
        return Done(act.change.id, [fact], rivals)


def end_exception(person: Person, rule_id: UUID, exception_id: int) -> Done:
    """The rule holds in that project again, and what stood in its place is archived."""
    with ruling(person) as act:
        [rule] = act.facts([rule_id])
        for exception, fact in exceptions.against(rule):
            if exception.pk == exception_id:
                organisations.end_exceptions(act, RuleException.objects.filter(pk=exception_id))
                return Done(act.change.id, act.facts([fact.pk]))
        raise Stale(_("This exception has already ended."))


def _check_applies(act: Ruling, rule: Fact, project: Scope) -> None:
    applying = in_force(access.stack_from(act.change.actor, project))
    if not project.is_project or rule.scope.is_project or not applying.facts.filter(pk=rule.pk).exists():
        raise Invalid(_("This rule is not in force in that project, so it needs no exception there."))
