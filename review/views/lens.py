"""锦囊: what an agent would be given now, and what agents were given."""

from dataclasses import replace

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from flaremo_common.lens import Reader, without_checkpoint
from ledger.delivery import lens
from ledger.models import LensRecord
from ledger.scopes import access
from review import budget, forms
from review.requests import Request

_RECORDS_SHOWN = 12


@require_safe
def preview(request: Request) -> HttpResponse:
    reach = request.reach
    busiest = max(reach.projects or reach.places, key=lambda place: place.scope.revision)
    place = reach.chosen(request.GET.get("project")) or busiest
    stack = access.stack_from(request.person, place.scope)
    branch = forms.valid(forms.FilterForm, request.GET)["branch"]
    stack = replace(stack, address=replace(stack.address, side_branch=branch))
    for_hook = request.GET.get("via") != "command"
    # A teammate's records hold that teammate's private global rules.
    own = LensRecord.objects.filter(scope=place.scope, user=request.user).order_by("-first_at")
    records = sorted(own[:_RECORDS_SHOWN], key=lambda record: record.last_at, reverse=True)
    # Only a hook can tell which files its agent loads, so the page stands in for the one that asked last.
    hook = own.exclude(loaded="").order_by("-last_at").first() if for_hook else None
    reader = Reader(branch=branch, loaded=hook.loaded.splitlines() if hook else ())
    block = lens.for_hook(stack, reader=reader) if for_hook else lens.build(stack, reader=reader)
    already_loaded = lens.already_loaded(stack, reader)
    context = {
        "chosen": place,
        "for_hook": for_hook,
        "branch": branch,
        "lens": block,
        "as_recorded": without_checkpoint(block.text),
        "budget": budget.measure(stack, block, for_hook=for_hook, already_loaded=already_loaded),
        "hook": hook,
        "already_loaded": len(already_loaded),
        "records": records,
    }
    return render(request, "review/lens.html", context)
