"""Parts of pages that say whether guards are acting: pauses, machines, and changes made from the server's shell."""

from typing import Any

from django import template
from django.db.models import Max, OuterRef, Subquery
from django.utils import timezone

from ledger.actions import shell_changes
from ledger.models import Event, Fact, Profile
from ledger.reads.pauses import pauses_of
from review import machines
from review.requests import Place, Request

register = template.Library()

_CHANGES_SHOWN = 10
_FACTS_SHOWN = 5


@register.inclusion_tag("review/guards/pause.html", takes_context=True)
def pause_control(context: template.Context, rule: Fact) -> dict[str, Any]:
    request: Request = context["request"]
    return {"fact": rule, "paused_until": pauses_of(request.user).get(rule.pk)}


@register.inclusion_tag("review/guards/machines.html", takes_context=True)
def team_machines(context: template.Context, chosen: Place | None) -> dict[str, Any]:
    request: Request = context["request"]
    return {
        "user": request.user,
        "now": timezone.now(),
        "machines": machines.in_projects(request.user, [chosen.id] if chosen else request.reach.ids),
        "self_guard": Profile.objects.get(user=request.user).self_guard,
    }


register.simple_tag(shell_changes.count, name="shell_change_count")


@register.inclusion_tag("review/inbox/shell_changes.html", takes_context=True)
def changes_from_shell(context: template.Context) -> dict[str, Any]:
    request: Request = context["request"]
    waiting = shell_changes.waiting(request.person).values("change").annotate(at=Max("at"), name=Max("user__username"))
    changes = []
    for change in waiting.order_by("-at")[:_CHANGES_SHOWN]:
        events = Event.objects.filter(change=change["change"], scope_id__in=request.reach.ids, after__isnull=False)
        facts = Fact.objects.filter(pk__in=events.values("fact"), scope_id__in=request.reach.ids)
        happened = Subquery(events.filter(fact=OuterRef("pk")).order_by("pk").values("kind")[:1])
        # Rules with guards matter most.
        shown = facts.annotate(happened=happened).order_by("-guards", "normalised_key", "created_at")[:_FACTS_SHOWN]
        is_restore = Event.objects.filter(change=change["change"], detail__format="backup").exists()
        count = facts.count()
        changes.append({**change, "is_restore": is_restore, "facts": shown, "count": count, "more": count - len(shown)})
    return {"request": request, "changes": changes}
