"""Routes that write facts, and list them."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from flaremo_common.text import normalise_key
from ledger.actions import agent as actions
from ledger.actions import receipts
from ledger.actions.gatekeeper import Result
from ledger.api import inputs, replies
from ledger.api.base import AgentView, origin_of
from ledger.api.paging import page
from ledger.api.schema import IDEMPOTENCY_KEY, reply
from ledger.errors import Refused
from ledger.models import Fact, Level, Outcome, State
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
        stack = self.stack(asked)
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
        facts = queries.key_history(self.stack(asked), asked["key"], limit=limit and limit + 1, skip=skip)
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
        result = actions.forget(agent := self.agent(sent), self.address(sent), **which)
        return answer(receipts.note_request(agent, self.idempotency_key, result))
