"""Who is asking, and what of the ledger they may see. A stranger's project or fact is simply not found."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import F
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django_htmx.middleware import HtmxDetails

from flaremo_common.project_key import covers, organisation_key_for
from flaremo_common.text import visible
from ledger.actors import Person
from ledger.errors import NotFound
from ledger.models import Fact, Role, Scope, ScopeKind
from ledger.vocabulary import ADJUDICATORS

DEMO_KEY = "example.com/flaremo/demo"
_WIDEST_FIRST = (ScopeKind.PERSON, ScopeKind.ORGANISATION, ScopeKind.PROJECT)


@dataclass(frozen=True)
class Place:
    """A scope as one person sees it."""

    scope: Scope
    role: str
    label: str

    @property
    def id(self) -> int:
        return self.scope.pk

    @property
    def decides(self) -> bool:
        return self.role in ADJUDICATORS

    @property
    def is_own_project(self) -> bool:
        return self.role == Role.OWNER and not self.scope.is_global

    @property
    def is_demo(self) -> bool:
        return self.scope.key == DEMO_KEY


class Offers(NamedTuple):
    """A person's own projects that their team can't see, each with the team's project or organisation for it."""

    merges: list[tuple[Place, Place]]
    joins: list[tuple[Place, Place]]


class Reach:
    """The scopes of one person, fetched once for a request."""

    def __init__(self, user: User) -> None:
        self.user = user

    @cached_property
    def places(self) -> list[Place]:
        """The global scope, organisations, then projects by name. Namesakes are told apart by key, then by owner."""
        holder = Coalesce("organisation__name", "owner__username")
        scopes = list(
            Scope.objects.filter(memberships__user=self.user).annotate(role=F("memberships__role"), by=holder)
        )
        names = Counter((scope.kind, scope.name) for scope in scopes)
        keys = Counter(scope.key for scope in scopes)

        def label(scope: Scope, held_by: str) -> str:
            if scope.is_global:
                return _("Global")
            if keys[scope.key] > 1:
                return f"{scope.name} ({held_by})"
            name = scope.name if names[scope.kind, scope.name] == 1 else scope.key
            return _("%(name)s (organisation)") % {"name": name} if scope.is_organisation else name

        places = [Place(scope, scope.role, visible(label(scope, scope.by))) for scope in scopes]
        return sorted(places, key=lambda place: (_WIDEST_FIRST.index(place.scope.kind), place.label.casefold()))

    @cached_property
    def by_id(self) -> dict[int, Place]:
        return {place.id: place for place in self.places}

    @property
    def ids(self) -> list[int]:
        return list(self.by_id)

    @property
    def projects(self) -> list[Place]:
        """With organisations, which are accepted wherever a project is."""
        return self.places[1:]

    def ids_in(self, place: Place | None) -> list[int]:
        """What a page's filter covers: an organisation with its projects, and with none chosen everything."""
        if not place:
            return self.ids
        return [one.id for one in self.places if place.id in (one.id, one.scope.organisation_id)]

    def organisation_of(self, scope: Scope) -> Place | None:
        return self.by_id.get(scope.organisation_id) if scope.organisation_id else None

    def teams_for(self, own: Place) -> list[Place]:
        """Other people's or an organisation's projects for the same repository."""
        shared = (place for place in self.projects if place.scope.organisation_id or not place.is_own_project)
        return [team for team in shared if team != own and team.scope.answers_to(own.scope.key, *own.scope.aliases)]

    def could_join(self, organisation_key: str) -> list[Place]:
        under = (own for own in self._loose_projects if covers(organisation_key, own.scope.key))
        return [own for own in under if not any(team.scope.organisation_id for team in self.teams_for(own))]

    @property
    def may_start_an_organisation(self) -> list[Place]:
        """The projects whose pages offer to create an organisation."""
        hosted = (own for own in self._loose_projects if organisation_key_for(own.scope.key))
        return [own for own in hosted if not any(place.scope.covers(own.scope.key) for place in self.places)]

    def offers(self, about: Place | None = None) -> Offers:
        organisations = [place for place in self.places if place.scope.is_organisation]
        merges = [(own, team) for own in self._loose_projects for team in self.teams_for(own)[:1]]
        joins = [(own, place) for place in organisations for own in self.could_join(place.scope.key)]
        merges = [pair for pair in merges if about in (None, *pair) and pair[0].scope.is_private]
        return Offers(merges, [pair for pair in joins if about in (None, pair[0])])

    @cached_property
    def _loose_projects(self) -> list[Place]:
        """The person's own that are in no organisation."""
        own = (place for place in self.projects if place.is_own_project and not place.is_demo)
        return [place for place in own if place.scope.is_project and not place.scope.organisation_id]

    @property
    def decided(self) -> list[Place]:
        return [place for place in self.places if place.decides]

    @property
    def demo(self) -> Place | None:
        return next((place for place in self.projects if place.is_demo and place.is_own_project), None)

    @property
    def revision(self) -> int:
        """Moves whenever anything in reach does."""
        return sum(place.scope.revision for place in self.places)

    def place(self, reference: int | str) -> Place:
        """The scope with this id or key."""
        for place in self.places:
            if str(reference) in (str(place.id), place.scope.key):
                return place
        raise NotFound(_("There is no such project."))

    def chosen(self, reference: str | None) -> Place | None:
        return self.place(reference) if reference else None

    def fact(self, pk: UUID) -> Fact:
        facts = Fact.objects.filter(scope_id__in=self.ids).select_related("scope", "user", "decided_by")
        if not (fact := facts.filter(pk=pk).first()):
            raise NotFound(_("No fact has this id."))
        return fact


class Request(HttpRequest):
    """A request as the middleware hands it to a page that needs a log-in."""

    user: User
    htmx: HtmxDetails
    person: Person
    reach: Reach


def site_url(request: HttpRequest, path: str = "") -> str:
    """An address to hand to someone else."""
    return (settings.PUBLIC_URL or request.build_absolute_uri("/")).rstrip("/") + path
