"""Routes that write facts, and list them."""

from datetime import datetime
from typing import TypedDict

from django.db.models import Prefetch, Q, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from flaremo_common.file_facts import named_in
from flaremo_common.text import normalise_key
from ledger.actions import agent as actions
from ledger.actions.evidence import organisation_rules, report_evidence, report_gone_files
from ledger.actions.gatekeeper import Result
from ledger.api import inputs, replies
from ledger.api.base import AgentView
from ledger.api.origin import origin_of
from ledger.api.paging import page
from ledger.api.schema import IDEMPOTENCY_KEY, reply
from ledger.errors import Refused
from ledger.models import Evidence, Fact, GoneFiles, Level, Outcome, State
from ledger.models.facts import MAY_NAME_A_FILE
from ledger.reads import queries
from ledger.reads.in_force import in_force
from ledger.scopes import access


def answer(result: Result) -> Response:
    if result.outcome == Outcome.REFUSED:
        raise Refused(result.message, code=result.reason)
    return Response(replies.writes_out([result])[0])


class Facts(AgentView):
    @extend_schema(operation_id="list_facts", parameters=[inputs.FactsQuery], responses=reply(replies.FactPage))
    def get(self, request: Request) -> Response:
        """Facts in the project and the global scope, newest first."""
        asked = self.query(inputs.FactsQuery)
        stack = self.look(asked)
        facts = Fact.objects.filter(scope_id__in=stack.scope_ids)
        state = asked.get("state", State.PENDING if asked.get("level") == Level.INFERRED else State.ACTIVE)
        if state != "all":
            facts = facts.filter(state=state)
        if state == State.ACTIVE:
            facts = in_force(stack, cached=True).with_shadowed
        if level := asked.get("level"):
            facts = facts.filter(level=level)
        if key := asked.get("key"):
            facts = facts.filter(normalised_key=normalise_key(key))
        if tag := asked.get("tag"):
            facts = queries.tagged(facts, tag)
        found, following = page(request, queries.detailed(facts), asked.get("cursor"), min(asked["limit"], 1000))
        return Response({"results": [replies.fact_out(fact) for fact in found], "next": following})

    @extend_schema(
        operation_id="remember", request=inputs.FactIn, parameters=[IDEMPOTENCY_KEY], responses=reply(replies.WriteOut)
    )
    def post(self, request: Request) -> Response:
        """Write one fact. It goes live as observed, or becomes a proposal if it needs a person's consent."""
        sent = self.body(inputs.FactIn)
        claim = inputs.claim_from(sent, self.grant.zone(sent["utc_offset"]))
        return answer(
            actions.remember(self.agent(sent), self.address(sent), claim, idempotency_key=self.idempotency_key)
        )


class OneFact(AgentView):
    @extend_schema(operation_id="get_fact", responses=reply(replies.FactWithHistory))
    def get(self, request: Request, id: str) -> Response:
        """One fact, with every version of it, oldest first."""
        scope_ids = list(access.scopes_of(self.grant.agent()).values_list("pk", flat=True))
        fact = queries.by_id(scope_ids, id)
        history = [replies.fact_out(version) for version in queries.versions(fact, scope_ids)]
        return Response({**replies.fact_out(fact), "history": history})


class History(AgentView):
    @extend_schema(operation_id="history", parameters=[inputs.HistoryQuery], responses=reply(replies.FactPage))
    def get(self, request: Request) -> Response:
        """Every fact that held or asked for a key, oldest first."""
        asked = self.query(inputs.HistoryQuery)
        limit, skip, following = asked.get("limit"), asked["skip"], None
        facts = queries.key_history(self.look(asked), asked["key"], limit=limit and limit + 1, skip=skip)
        if limit and len(facts) > limit:
            url = origin_of(request) + request.get_full_path()
            facts, following = facts[1:], replace_query_param(url, "skip", skip + limit)
        return Response({"results": [replies.fact_out(fact) for fact in facts], "next": following})


class Checkpoints(AgentView):
    @extend_schema(
        operation_id="checkpoint",
        request=inputs.CheckpointIn,
        parameters=[IDEMPOTENCY_KEY],
        responses=reply(replies.CheckpointOut),
    )
    def post(self, request: Request) -> Response:
        """Record an episode and its items in one transaction. A refused item is skipped and the rest commit."""
        sent = self.body(inputs.CheckpointIn)
        done = actions.checkpoint(
            self.agent(sent),
            self.address(sent),
            sent["summary"],
            [inputs.claim_from(item, self.grant.zone(sent["utc_offset"])) for item in sent.get("items", [])],
            observed_at=sent.get("observed_at"),
            branch=sent.get("branch", ""),
            idempotency_key=self.idempotency_key,
        )
        episode = replies.episode_out(done.episode) if done.episode else None
        return Response({"episode": episode, "items": replies.writes_out(done.items)})


class Forget(AgentView):
    @extend_schema(operation_id="forget", request=inputs.ForgetIn, responses=reply(replies.WriteOut))
    def post(self, request: Request) -> Response:
        """Archive an observed fact. For a person's fact this files a proposal."""
        sent = self.body(inputs.ForgetIn)
        which = {"reference": sent.get("id", ""), "key": sent.get("key", ""), "note": sent.get("reason", "")}
        return answer(actions.forget(self.agent(sent), self.address(sent), **which))


class FileEvidence(AgentView):
    @extend_schema(operation_id="list_evidence", parameters=[inputs.PageQuery], responses=reply(replies.EvidencePage))
    def get(self, request: Request) -> Response:
        """File excerpts that the project's facts in force cite, for a client to check against its work tree."""
        asked = self.query(inputs.PageQuery)
        cited = Evidence.objects.filter(fact__in=_checkable(self.look(asked)), kind=Evidence.Kind.FILE)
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
        stack = self.look(asked)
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
    """A work tree says nothing of a global fact's files, or of another branch's."""
    projects = [scope.pk for scope in stack.layers if scope.is_project]
    return Fact.objects.filter(scope_id__in=projects, state=State.ACTIVE, side_branch=stack.branch)


class Updated(TypedDict):
    updated: int


class EvidenceChecks(AgentView):
    @extend_schema(operation_id="report_evidence", request=inputs.EvidenceChecksIn, responses=reply(Updated))
    def post(self, request: Request) -> Response:
        """Report which excerpts and files have left the work tree and which are there. Their facts stay in force."""
        sent = self.body(inputs.EvidenceChecksIn)
        agent, stack = self.agent(sent), self.look(sent)
        count = report_evidence(agent, stack, changed=sent["changed"], intact=sent["intact"])
        if sent["paths"]:
            count += report_gone_files(agent, stack, {one["fact_id"]: one["gone"] for one in sent["paths"]})
        return Response({"updated": count})
