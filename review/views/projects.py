"""Projects: their figures, branches and checkpoints, and an owner's rename, merge and removal."""

import re
from dataclasses import replace

from django.core.paginator import Paginator
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from flaremo_common.project_key import is_path
from ledger.actions import branches, firings, projects
from ledger.errors import Forbidden, Invalid, Stale
from ledger.models import Evidence, ScopeKind, Webhook
from ledger.reads import twins
from ledger.reads.branches import changes_in
from ledger.reads.cursors import Cursor
from ledger.reads.in_force import in_force
from ledger.scopes import access
from review import branching, forms, losses, overview, replies, rule_table, usefulness
from review.requests import Request

_CHECKPOINTS_ON_A_PAGE = 20
_RULES_ON_A_PAGE = 25
_LIFTS_OFFERED = 10
_LISTED_FIRST = (ScopeKind.ORGANISATION, ScopeKind.PROJECT, ScopeKind.PERSON)


@require_safe
def index(request: Request) -> HttpResponse:
    places = sorted(
        request.reach.places, key=lambda place: (_LISTED_FIRST.index(place.scope.kind), -place.scope.revision)
    )
    return render(request, "review/projects/index.html", {"projects": overview.figures(places)})


@require_safe
def detail(request: Request, pk: int) -> HttpResponse:
    place = request.reach.place(pk)
    episodes = place.scope.episodes.select_related("user").order_by("-created_at", "id")
    if after := forms.valid(forms.FilterForm, request.GET)["after"]:
        episodes = episodes.filter(after.following())
    items = Evidence.objects.filter(fact__scope_id__in=request.reach.ids).exclude(fact__state="superseded")
    items = items.select_related("fact")
    found = list(episodes.prefetch_related(Prefetch("citations", items))[: _CHECKPOINTS_ON_A_PAGE + 1])
    shown = found[:_CHECKPOINTS_ON_A_PAGE]
    order = asked if (asked := request.GET.get("sort", "")) in rule_table.ORDERS else rule_table.DEFAULT_ORDER
    organisation = request.reach.organisation_of(place.scope)
    context = {
        "place": place,
        "organisation": organisation,
        "offers": request.reach.offers(place),
        "page": Paginator(rule_table.rows(place.scope, order), _RULES_ON_A_PAGE).get_page(request.GET.get("page")),
        "overridden": in_force(access.stack_from(request.person, place.scope), cached=True).shadowed,
        "headings": rule_table.headings(order),
        "firing_days": firings.KEPT_FOR.days,
        "liftable": twins.groups(place.scope, _LIFTS_OFFERED) if place.scope.is_organisation and place.decides else [],
        "figures": overview.figures([place])[0],
        "caught": usefulness.chart(place),
        "gaps": usefulness.gaps(request.user, place, request.reach.ids),
        "webhook": Webhook.objects.filter(scope=place.scope, is_on=True).exclude(problem="").first(),
        "branches": sorted(changes_in([place.id]).items()),
        "episodes": shown,
        "next": str(Cursor(shown[-1].created_at, shown[-1].pk)) if len(found) > len(shown) else "",
    }
    return render(request, "review/projects/detail.html", context)


@require_safe
def manage(request: Request, pk: int) -> HttpResponse:
    place = request.reach.place(pk)
    if not place.is_own_project:
        raise Forbidden(_("Only a project's owner can do that."))
    others = [other for other in request.reach.projects if other != place and not (other.is_demo or place.is_demo)]
    teams = request.reach.teams_for(place)
    targets = [*teams, *(one for one in others if one.is_own_project and one.scope.is_project and one not in teams)]
    context = {"place": place, "targets": targets, "teams": teams}
    context |= {"lost_by_merge": losses.of_merge(place.scope), "lost_by_removal": losses.of_removal(place.scope)}
    return render(request, "review/projects/manage.html", context)


@require_POST
def create(request: Request) -> HttpResponse:
    scope = projects.create(request.person, _posted_key(request))
    return replies.done(request, to=reverse("review:project", args=[scope.pk]))


@require_POST
def rename(request: Request, pk: int) -> HttpResponse:
    projects.rename(request.person, request.reach.place(pk).scope, request.POST.get("name", ""))
    replies.say(request, _("Saved."))
    return replies.done(request, to=reverse("review:manage_project", args=[pk]))


@require_POST
def alias(request: Request, pk: int) -> HttpResponse:
    scope = request.reach.place(pk).scope
    if "remove" in request.POST:
        projects.remove_alias(request.person, scope, request.POST["remove"])
    else:
        projects.add_alias(request.person, scope, _posted_key(request))
    replies.say(request, _("Saved."))
    return replies.done(request, to=reverse("review:manage_project", args=[pk]))


@require_POST
def merge(request: Request, pk: int) -> HttpResponse:
    source, target = request.reach.place(pk), request.reach.place(request.POST.get("target", ""))
    if source.is_demo or target.is_demo:
        raise Invalid(_("The sample project can't be merged."))
    if "sure" not in request.POST:
        raise Invalid(_("Tick the box to confirm: a merge can't be undone."))
    clashes = len(projects.merge(request.person, source.scope, target.scope))
    replies.say(request, _("Merged “%(source)s” into “%(target)s”.") % {"source": source.label, "target": target.label})
    if clashes and not target.decides:
        replies.warn(request, _("Your rules now wait for a maintainer's verdict."))
    elif clashes:
        text = ngettext(
            "%(count)s key clash awaits you in the inbox.", "%(count)s key clashes await you in the inbox.", clashes
        )
        replies.warn(request, text % {"count": clashes}, link=f"{reverse('review:inbox')}?project={target.id}")
    return replies.done(request, to=reverse("review:project", args=[target.id]))


@require_POST
def settle_branch(request: Request, pk: int) -> HttpResponse:
    place, fields = request.reach.place(pk), forms.valid(forms.BranchForm, request.POST)
    if not place.decides:
        raise Forbidden(_("Only this project's owner and maintainers can do that."))
    stack = replace(access.stack_from(request.person, place.scope), twins=())
    branch = branches.Branch(stack, fields["name"])
    if fields["action"] == "merge":
        if not any((merged := branches.merge(request.person, branch)).facts.values()):
            raise Stale(_("Nothing was changed."))
        replies.say(request, branching.describe(merged))
    elif count := branches.discard(request.person, branch):
        text = ngettext("Dropped %(count)s change.", "Dropped %(count)s changes.", count)
        replies.say(request, text % {"count": count})
    else:
        raise Stale(_("Nothing was changed."))
    return replies.done(request)


@require_POST
def remove(request: Request, pk: int) -> HttpResponse:
    scope = request.reach.place(pk).scope
    if request.POST.get("name", "").strip() != scope.name:
        raise Invalid(_("Type the project's name exactly to erase it."))
    projects.remove(request.person, scope)
    replies.say(request, _("The project is erased."))
    return replies.done(request, to=reverse("review:projects"))


def _posted_key(request: Request) -> str:
    key = access.typed_project_key(request.POST.get("key", ""))
    # No agent would ever arrive at a project under any other kind of key.
    if not (is_path(key) or re.fullmatch(r"[^/\s~.][^/\s]*/\S+", key)):
        raise Invalid(_("Give the project's git remote or the path of its folder."))
    return key
