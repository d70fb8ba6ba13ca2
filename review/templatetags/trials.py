from typing import Any

from django import template

from flaremo_common.guards.proposals import can_be_tried
from ledger.claims import Guard
from ledger.dreaming import trials
from ledger.models import Fact, GuardTrial

register = template.Library()
WIDE_SHARE = 0.25


@register.inclusion_tag("review/inbox/past_commits.html", takes_context=True)
def past_commits(context: template.Context, fact: Fact, guard: Guard, brief: bool = False) -> dict[str, Any]:
    """What a proposed guard would have done to the repository's recent commits. `brief` is for a line of a list."""
    if not can_be_tried(guard):
        return {}
    # A batch's card has many guards, so a scope's trials are read once for the page.
    of_page: Any = context.render_context.dicts[0]
    by_scope = of_page.setdefault("trials", {})
    if fact.scope_id not in by_scope:
        by_scope[fact.scope_id] = {one.digest: one for one in GuardTrial.objects.filter(scope_id=fact.scope_id)}
    trial = by_scope[fact.scope_id].get(trials.digest(guard, trials.paths_of(fact)))
    is_wide = trial and "run" not in guard and trial.stopped > max(1, WIDE_SHARE * trial.commits)
    return {
        "trial": trial,
        "guard": guard,
        "examples": trial.examples[: 1 if brief else None] if trial else [],
        "is_wide": is_wide,
        "is_untried": not (trial or brief),
        "elsewhere": trial and not brief and not fact.scope.is_project,
    }
