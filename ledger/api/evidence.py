"""Routes for `flaremo verify`: the files that facts cite or name, and which of them are gone."""

from datetime import datetime
from typing import TypedDict

from django.db.models import Prefetch, Q, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common.file_facts import named_in
from ledger.actions.evidence import organisation_rules, report_evidence, report_gone_files
from ledger.api import inputs, replies
from ledger.api.base import AgentView
from ledger.api.paging import page
from ledger.api.schema import reply
from ledger.models import Evidence, Fact, GoneFiles, State
from ledger.models.facts import MAY_NAME_A_FILE
from ledger.scopes import access


class FileEvidence(AgentView):
    @extend_schema(operation_id="list_evidence", parameters=[inputs.PageQuery], responses=reply(replies.EvidencePage))
    def get(self, request: Request) -> Response:
        """File excerpts that the project's facts in force cite, for a client to check against its work tree."""
        asked = self.query(inputs.PageQuery)
        cited = Evidence.objects.filter(fact__in=_checkable(self.stack(asked)), kind=Evidence.Kind.FILE)
        found, following = page(request, cited, asked.get("cursor"), 500)
        return Response({"results": [replies.evidence_out(piece) for piece in found], "next": following})


class NamedPathsOut(TypedDict):
    fact_id: str
    # The files that its text names, its globs, and those of either that are marked as gone.
    files: list[str]
    paths: list[str]
    gone: list[str]
    written_at: datetime


class NamedPathsPage(TypedDict):
    results: list[NamedPathsOut]
    next: str | None


class NamedPaths(AgentView):
    @extend_schema(operation_id="list_named_paths", parameters=[inputs.PageQuery], responses=reply(NamedPathsPage))
    def get(self, request: Request) -> Response:
        """The files and globs that the project's facts and its organisation's rules name, for a client to look for."""
        asked = self.query(inputs.PageQuery)
        stack = self.stack(asked)
        facts = (_checkable(stack) | organisation_rules(stack)).filter(MAY_NAME_A_FILE | ~Q(paths=[]))
        gone_here = dict(GoneFiles.objects.filter(project=stack.home).values_list("rule", "names"))
        marks = Prefetch("evidence", Evidence.objects.filter(kind=Evidence.Kind.PATH))
        found, following = page(request, facts.prefetch_related(marks), asked.get("cursor"), 500)
        results = [
            NamedPathsOut(
                fact_id=str(fact.pk),
                files=named_in(fact.content),
                paths=fact.paths,
                gone=gone_here.get(fact.pk) or [mark.ref for mark in fact.citations],
                written_at=min(fact.created_at, fact.observed_at),
            )
            for fact in found
        ]
        named = [one for one in results if one["files"] or one["paths"]]
        return Response(NamedPathsPage(results=named, next=following))


def _checkable(stack: access.ScopeStack) -> QuerySet[Fact]:
    """The facts that a work tree can verify: not global ones, nor another branch's."""
    projects = [scope.pk for scope in stack.layers if scope.is_project]
    return Fact.objects.filter(scope_id__in=projects, state=State.ACTIVE, side_branch=stack.branch)


class Updated(TypedDict):
    updated: int


class EvidenceChecks(AgentView):
    @extend_schema(operation_id="report_evidence", request=inputs.EvidenceChecksIn, responses=reply(Updated))
    def post(self, request: Request) -> Response:
        """Report which excerpts and files have left the work tree and which are there. Their facts stay in force."""
        sent = self.body(inputs.EvidenceChecksIn)
        agent, stack = self.agent(sent), self.stack(sent)
        count = report_evidence(agent, stack, changed=sent["changed"], intact=sent["intact"])
        if sent["paths"]:
            count += report_gone_files(agent, stack, {one["fact_id"]: one["gone"] for one in sent["paths"]})
        return Response({"updated": count})
