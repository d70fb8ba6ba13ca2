"""What follows when a rule is replaced or leaves force, whichever action did it. It is part of the same change."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from ledger.actions.change import Change
from ledger.errors import Forbidden
from ledger.models import Event, Fact, Reason, RuleException, ScopeKind, State
from ledger.reads import exceptions, queries, suspensions, versions


def follow_up(change: Change, scope_ids: Collection[int]) -> None:
    """`scope_ids` are the scopes that the change may have touched."""
    waiting = Fact.objects.filter(suspended_by__scope_id__in=scope_ids, suspended_by__suspended_by=None)
    orphaned = waiting.exclude(suspended_by__state=State.ACTIVE).select_related("suspended_by__scope")
    # One at a time, since settling one rule may orphan the rules that it had suspended.
    while (rule := orphaned.order_by("-level", "created_at").first()) and rule.suspended_by:
        _settle(change, rule, versions.latest_of(rule.suspended_by))
    if change.retired_rules:
        _lapse_forget_requests(change, scope_ids)
    _renew_widened_exceptions(change, scope_ids)


def _renew_widened_exceptions(change: Change, scope_ids: Collection[int]) -> None:
    """An organisation grants an exception for certain words and days. Other words or more days take a new grant."""
    rows = RuleException.objects.filter(scope_id__in=scope_ids, end=None, rule__scope__kind=ScopeKind.ORGANISATION)
    # Not a second join: before a large write is analysed, PostgreSQL would pair every fact with every other.
    for row, fact in exceptions.with_standing_facts(rows.prefetch_related("fact")):
        lasts_longer = row.granted_until and not (fact.expires_at and fact.expires_at <= row.granted_until)
        if not lasts_longer and fact.fingerprint == row.fact.fingerprint:
            continue
        if not exceptions.beyond(change.actor.user, [row.rule_id]):
            change.end_exception(row)
            change.grant_exception(fact, row.rule_id)
        elif fact.decided_at == change.now:
            raise Forbidden(_("This is an exception to an organisation's rule. Only its maintainers can widen it."))
        else:
            change.end_exception(row)


def _settle(change: Change, rule: Fact, replacement: Fact) -> None:
    """The version that suspended the rule is gone, and `replacement` is what became of it."""
    stands = replacement.state == State.ACTIVE or replacement.suspended_by_id not in (None, rule.pk)
    if stands and (replacement.scope_id == rule.scope_id or not replacement.scope.is_project):
        _supersede(change, rule, replacement)
    elif rule.expires_at and rule.expires_at <= change.now:
        change.update(rule, Event.Kind.EXPIRED, suspended_by_id=None)
    else:
        _resume(change, rule)


def _resume(change: Change, rule: Fact) -> None:
    place = {"normalised_key": rule.normalised_key} | ({} if rule.key else {"fingerprint": rule.fingerprint})
    holder = queries.active([rule.scope_id]).filter(side_branch="", **place).first()
    if holder and holder.is_human:  # A person has decided this since.
        _supersede(change, rule, holder)
        return
    if holder:
        change.retire(holder, rule)
    change.update(rule, Event.Kind.RETURNED, state=State.ACTIVE)


def _supersede(change: Change, rule: Fact, successor: Fact) -> None:
    if suspensions.outlasts(rule, successor.expires_at):
        change.suspend(rule, successor.pk)
    else:
        change.retire(rule, successor)


def _lapse_forget_requests(change: Change, scope_ids: Collection[int]) -> None:
    """Archive requests to forget a rule that has since been reworded or retired."""
    requests = Fact.objects.filter(scope_id__in=scope_ids, state=State.PENDING, reason=Reason.FORGET)
    links = list(Fact.challenges.through.objects.filter(from_fact__in=requests).select_related("from_fact"))
    histories = versions.histories({link.to_fact_id for link in links})
    # Only this change's rules, or an undo would lapse again a request that it had just brought back.
    links = [link for link in links if histories[link.to_fact_id] & change.retired_rules]
    latest = versions.latest({link.to_fact_id for link in links})
    wordings = dict(Fact.objects.filter(pk__in=latest.values(), state=State.ACTIVE).values_list("pk", "fingerprint"))
    standing = {link.from_fact for link in links if wordings.get(latest[link.to_fact_id]) == link.from_fact.fingerprint}
    for request in {link.from_fact for link in links} - standing:
        change.update(request, Event.Kind.ARCHIVED, detail={"why": "lapsed"}, state=State.ARCHIVED)
