"""Routes that describe the caller's token, its projects and the server."""

from datetime import datetime
from typing import TypedDict

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common import __version__
from flaremo_common.lens import LEVELS
from flaremo_common.text import strip_markers
from ledger import health
from ledger.actors import Agent
from ledger.api import inputs
from ledger.api.base import AgentView
from ledger.api.schema import reply
from ledger.errors import NotFound
from ledger.models import Level, State
from ledger.reads import queries
from ledger.scopes import access, colleagues
from ledger.scopes.access import ScopeStack


class AccountOut(TypedDict):
    id: str
    name: str


class TokenOut(TypedDict):
    name: str
    read_only: bool
    expires_at: datetime | None


class ProjectOut(TypedDict):
    key: str | None
    name: str | None
    known: bool


class ProjectQuery(serializers.Serializer):
    name = inputs.Text(help_text="A project's key, git remote or name.")


class Project(AgentView):
    @extend_schema(operation_id="find_project", parameters=[ProjectQuery], responses=reply(ProjectOut))
    def get(self, request: Request) -> Response:
        """The key of a project that the token can read."""
        name = self.query(ProjectQuery)["name"]
        if not (found := access.named(self.grant.agent(), name)):
            raise NotFound(
                f"No project that this token can read is called “{strip_markers(access.clean_project_key(name))}”."
            )
        return Response(ProjectOut(key=found[0].key, name=found[0].name, known=True))


class TeamOut(TypedDict):
    # The key of the narrowest organisation whose rules apply.
    organisation: str | None
    # Whether others read what is written here, or will once the first write has made the project.
    shared: bool
    # Someone who could invite the person, to a team's repository or, if it is `shared`, to its organisation.
    ask: str | None
    # The page on which the person can merge their own earlier project into the team's.
    merge_page: str | None


def _team(agent: Agent, stack: ScopeStack) -> TeamOut:
    is_shared = not stack.project.is_private if stack.project else bool(stack.organisations)
    earlier = next((twin for twin in stack.twins if is_shared and twin.is_private), None)
    return TeamOut(
        organisation=next((scope.key for scope in stack.layers if scope.is_organisation), None),
        shared=is_shared,
        ask=colleagues.whom_to_ask(agent, stack),
        merge_page=f"/projects/{earlier.pk}/manage#merge" if earlier else None,
    )


class StatusOut(health.Health):
    account: AccountOut
    token: TokenOut
    project: ProjectOut
    team: TeamOut
    counts: dict[str, int]
    version: str
    time: datetime
    worker: health.Worker


class Status(AgentView):
    @extend_schema(operation_id="status", parameters=[inputs.InProject], responses=reply(StatusOut))
    def get(self, request: Request) -> Response:
        """Whose token this is, what the project holds, and how the server is doing."""
        stack, grant = self.stack(self.query(inputs.InProject)), self.grant
        tally = queries.tally(stack.scope_ids)
        counts = {level: tally[State.ACTIVE, level] for level in LEVELS}
        body: StatusOut = {
            **health.report(),
            "account": {"id": grant.account, "name": grant.user.username},
            "token": {"name": grant.name, "read_only": grant.read_only, "expires_at": grant.expires_at},
            "project": {
                "key": stack.home.key or stack.address.key or None,
                "name": stack.home.name or None,
                "known": not stack.project_unknown,
            },
            "team": _team(grant.agent(), stack),
            "counts": counts | {"pending": tally[State.PENDING, Level.INFERRED]},
            "version": __version__,
            "time": timezone.now(),
            "worker": health.worker(),
        }
        return Response(body)
