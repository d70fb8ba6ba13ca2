"""审核箱: proposals, and a person's verdicts on them."""

from datetime import datetime, time, timedelta
from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from ledger import inbox
from ledger.actions import verdicts
from ledger.actions.ruling import Done
from ledger.errors import Invalid, Stale
from ledger.models import Event, Fact, Level, Reason, State
from ledger.reads import exceptions, versions
from review import budget, card_forms, forms, guards, labels, replies, triage
from review.requests import Request

_VERDICTS_ON_A_PAGE = 50
_UNTICKED_KEPT = 1000


@require_safe
def queue(request: Request, *, snoozed: bool = False) -> HttpResponse:
    fields = forms.valid(forms.InboxForm, request.GET)
    batch, card = fields["batch"], fields["card"]
    proposals = inbox.pending(request.user, snoozed=snoozed)
    if place := request.reach.chosen(request.GET.get("project")):
        proposals = proposals.filter(scope_id__in=request.reach.ids_in(place))
    narrowed = proposals.filter(batch_id=batch) if batch else proposals
    if card:  # New guards make a new version of a card, and a link may be older than that.
        narrowed = narrowed.filter(pk__in=versions.latest([card]).values())
    # Once that part is decided, the rest of the inbox follows.
    is_narrowed = bool(batch or card) and narrowed.exists()
    is_unfolded = snoozed or (is_narrowed and fields["each"])
    groups = triage.arrange(narrowed if is_narrowed else proposals, fold_batches=not is_unfolded)
    page = Paginator(groups, triage.CARDS_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "tab": "snoozed" if snoozed else "waiting",
        "groups": triage.draw(request.user, page),
        "page": page,
        "chosen": place,
        "is_narrowed": is_narrowed,
        "unticked": set(request.session.get("unticked", ())),
        "snoozed_count": inbox.pending(request.user, snoozed=True).count(),
        "full": triage.full_inboxes([place] if place else request.reach.decided),
        "only_member_of": [
            place for place in request.reach.places if not (place.decides or request.reach.organisation_of(place.scope))
        ],
    }
    return render(request, "review/inbox/queue.html", context)


@require_safe
def decided(request: Request) -> HttpResponse:
    before = forms.valid(forms.InboxForm, request.GET)["before"]
    place = request.reach.chosen(request.GET.get("project"))
    events = triage.verdicts(request.reach.ids_in(place), before=before, limit=_VERDICTS_ON_A_PAGE + 1)
    context = {
        "tab": "decided",
        "events": events[:_VERDICTS_ON_A_PAGE],
        "older": events[_VERDICTS_ON_A_PAGE - 1].pk if len(events) > _VERDICTS_ON_A_PAGE else None,
        "chosen": place,
        "snoozed_count": inbox.pending(request.user, snoozed=True).count(),
    }
    return render(request, "review/inbox/decided.html", context)


@require_POST
def decide(request: Request, pk: UUID) -> HttpResponse:
    fields = forms.valid(card_forms.VerdictForm, request.POST)
    proposal, verdict = request.reach.fact(pk), fields["verdict"]
    if proposal.state != State.PENDING:
        raise _already_decided(proposal)
    if verdict in ("reject", "snooze", "wake"):
        return _set_aside(request, [pk], fields)
    edits = card_forms.edits(request.POST, fields, pk)
    if verdict == "both":
        done = verdicts.keep_both(request.person, pk, seen=fields["seen"], key=fields["key"], **edits)
    else:
        done = verdicts.accept(
            request.person,
            pk,
            seen=fields["seen"],
            lock=verdict == "lock",
            project_only=verdict == "project",
            lift=verdict == "lift",
            replace_suspects=verdict in ("replace", "project") or fields["replace_suspects"],
            keep_guards=fields["keep_guards"],
            **edits,
        )
    replies.say(request, _describe_acceptance(proposal, done, verdict), undo=[done.change])
    budget.warn_if_overfull(request, done.facts)
    guards.warn_if_paused(request, done.facts[0])
    guards.offer(request, done.facts)
    return replies.done(request)


@require_POST
def decide_together(request: Request) -> HttpResponse:
    fields = forms.valid(card_forms.JointVerdictForm, request.POST)
    ids = fields["ids"]
    if fields["batch"]:
        ids = triage.folded(inbox.pending(request.user), fields["batch"])
        if not ids or len(ids) > (fields["size"] or 0):
            raise Stale(_("This batch has changed since it was shown. Look at it again."))
        unticked = set(fields["listed"]) - set(fields["ticked"])
        ids = [pk for pk in ids if pk not in unticked]
        _remember_unticked(request, fields["listed"], unticked)
    if not ids:
        raise Invalid(_("Select at least one."))
    if fields["verdict"] != "accept":
        return _set_aside(request, ids, fields)
    done = verdicts.accept_together(request.person, ids, shown=fields["terms"], guards=fields["offers"])
    if count := len(done.facts):
        text = ngettext("Accepted %(count)s proposal.", "Accepted %(count)s proposals.", count)
        replies.say(request, text % {"count": count}, undo=[done.change])
    if count := sum(fact.state == State.PENDING for fact in done.skipped):
        text = ngettext(
            "%(count)s proposal challenges a rule or has changed, so it needs its own verdict.",
            "%(count)s proposals challenge rules or have changed, so each needs its own verdict.",
            count,
        )
        replies.warn(request, text % {"count": count})
    elif not done.facts:
        raise _already_decided(done.skipped[0])
    return replies.done(request)


def _remember_unticked(request: Request, listed: list[UUID], unticked: set[UUID]) -> None:
    """They keep waiting, and the next press of the same key must not take them after all."""
    drawn = {pk.hex for pk in listed}
    earlier = [pk for pk in request.session.get("unticked", ()) if pk not in drawn]
    request.session["unticked"] = [*earlier, *(pk.hex for pk in unticked)][-_UNTICKED_KEPT:]


def _set_aside(request: Request, ids: list[UUID], fields: dict[str, Any]) -> HttpResponse:
    """Reject, snooze or wake proposals."""
    until = _snooze_end(fields) if fields["verdict"] == "snooze" else None
    if fields["verdict"] == "reject":
        done = verdicts.reject(request.person, ids, note=fields["note"])
    else:
        done = verdicts.snooze(request.person, ids, until=until)
    if not (count := len(done.facts)):
        raise _already_decided(done.skipped[0])
    if fields["verdict"] == "reject":
        text = ngettext("Rejected %(count)s proposal.", "Rejected %(count)s proposals.", count) % {"count": count}
    elif until:
        text = _("Snoozed until %(date)s.") % {"date": f"{timezone.localtime(until):%Y-%m-%d %H:%M}"}
    else:
        text = _("Back in the inbox.")
    replies.say(request, text, undo=[done.change])
    return replies.done(request)


def _snooze_end(fields: dict[str, Any]) -> datetime:
    if fields["until"] and not fields["days"]:
        if fields["until"] <= timezone.now():
            raise Invalid(_("Choose a date in the future."))
        return fields["until"]
    morning = datetime.combine(timezone.localdate() + timedelta(days=fields["days"] or 1), time(6))
    return timezone.make_aware(morning)


def _describe_acceptance(proposal: Fact, done: Done, verdict: str) -> str:
    fact = done.facts[0]
    if fact.reason == Reason.FORGET:
        if not done.retired:
            return _("That rule was no longer in force, so nothing was deleted.")
        return _("Deleted the rule “%(text)s”.") % {"text": replies.quote(done.retired[0])}
    if proposal.reason == Reason.GUARD:
        return _("The guard is in force from each agent's next prompt.")
    if verdict == "both":
        return _("Kept both.")
    if fact.scope.is_project and exceptions.held_by([fact]):
        text = _("Accepted for this project only.")
    else:
        text = _("Accepted and locked.") if fact.level == Level.LOCKED else _("Accepted.")
    if fact.scope.is_global:
        text += " " + _("It is in force in every project.")
    elif fact.scope.is_organisation:
        text += " " + _("It is in force in all the organisation's repositories.")
    text += replies.replacement(done)
    if fact.guards:
        text += " " + _("The guard is in force from each agent's next prompt.")
    return text


def _already_decided(proposal: Fact) -> Stale:
    if versions.latest_of(proposal).state == State.PENDING:  # An agent sent it again, with a key or other guards.
        return Stale(_("This proposal has changed since it was shown. Look at it again."))
    if not proposal.decided_by:
        return Stale(_("This proposal is no longer waiting. Nothing was changed."))
    text = _("%(name)s has already decided this proposal (%(state)s). Nothing was changed.")
    is_turned_down = proposal.state in (State.REJECTED, State.DELETED)
    state = labels.STATES[proposal.state] if is_turned_down else labels.EVENTS[Event.Kind.ACCEPTED]
    return Stale(text % {"name": proposal.decided_by.username, "state": state})
