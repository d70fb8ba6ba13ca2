"""锦囊: what an agent would be given now, and what agents were given."""

from dataclasses import replace

from django.forms import CharField, Form
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_safe

from flaremo_common import limits
from flaremo_common.lens import Recipient, without_checkpoint
from ledger import inbox
from ledger.delivery import lens
from ledger.models import LensRecord
from ledger.reads.branches import open_in
from ledger.scopes import access
from review import branching, budget, forms
from review.requests import Request

_RECORDS_SHOWN = 12


class BranchChoice(Form):
    branch = CharField(label=gettext_lazy("Branch"), required=False, max_length=limits.KEY_CHARS)
    # Only a clone knows this. The side branches are separated by spaces, the nearest first.
    cut_from = CharField(label=gettext_lazy("Cut from"), required=False, max_length=limits.KEY_CHARS)


@require_safe
def preview(request: Request) -> HttpResponse:
    reach = request.reach
    busiest = max(reach.projects or reach.places, key=lambda place: place.scope.revision)
    place = reach.chosen(request.GET.get("project")) or busiest
    stack = access.stack_from(request.person, place.scope)
    side_branches = sorted(open_in([place.id]))
    asked, default = forms.valid(BranchChoice, request.GET), branching.default_branch(stack, side_branches)
    branch = asked["branch"] or default
    stack = replace(stack, address=stack.address.on(branch, default or "main", asked["cut_from"].split()))
    for_hook = request.GET.get("via") != "command"
    # A teammate's records hold that teammate's private global rules.
    own = LensRecord.objects.filter(scope=place.scope, user=request.user).order_by("-first_at")
    records = sorted(own[:_RECORDS_SHOWN], key=lambda record: record.last_at, reverse=True)
    # Only a hook can tell which files its agent loads, so the page stands in for the one that asked last.
    hook = own.exclude(loaded="").order_by("-last_at").first() if for_hook else None
    recipient = Recipient(
        branch=branch, cut_from=stack.address.cut_from, loaded=hook.loaded.splitlines() if hook else ()
    )
    if for_hook:
        block = lens.for_hook(stack, recipient=recipient, waiting=inbox.count_in(stack))
    else:
        block = lens.build(stack, recipient=recipient)
    already_loaded = lens.already_loaded(stack, recipient)
    context = {
        "chosen": place,
        "for_hook": for_hook,
        "branch": asked["branch"],
        "default_branch": default,
        "branches": side_branches,
        "is_on_side_branch": bool(stack.branch),
        "cut_from": asked["cut_from"],
        "lens": block,
        "as_recorded": without_checkpoint(block.text),
        "budget": budget.measure(stack, block, for_hook=for_hook, already_loaded=already_loaded),
        "hook": hook,
        "already_loaded": len(already_loaded),
        "records": records,
    }
    return render(request, "review/lens.html", context)
