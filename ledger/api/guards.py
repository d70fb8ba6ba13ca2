"""Routes for guards: those in force, proposals of new ones, suggestions, and reports of calls that they stopped."""

from typing import Any, TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common import limits
from flaremo_common.guards.matching import ACTIONS
from flaremo_common.guards.spec import MAX_GUARDS
from ledger.actions import agent as actions
from ledger.actions import firings
from ledger.api import inputs, replies
from ledger.api.base import AgentView
from ledger.api.facts import answer
from ledger.api.schema import IDEMPOTENCY_KEY, reply
from ledger.delivery import snapshot
from ledger.gate.suggestions import suggest
from ledger.reads import paths
from ledger.reads.in_force import in_force


class GuardsIn(inputs.WhichFact):
    guards = inputs.Few(serializers.DictField(), MAX_GUARDS, min_length=1)


class SuggestQuery(serializers.Serializer):
    content = inputs.Text(max_length=limits.CONTENT_CHARS, help_text="A rule's wording.")


class FiringIn(inputs.Provenance):
    rule = serializers.UUIDField()
    guard = serializers.DictField()
    action = serializers.ChoiceField(ACTIONS)
    call = inputs.Text(max_length=limits.CALL_CHARS, allow_blank=True, help_text="The command or the file.")


class GuardedRule(TypedDict):
    id: str
    key: str | None
    content: str
    level: str
    # A rule of the global scope, which also holds in a repository whose own guards are unknown.
    everywhere: bool
    # For a rule of an enclosing project, the line of `project_within` that named it.
    within: str | None
    # When it leaves force, in seconds since 1970.
    ends: float | None
    guards: list[dict[str, Any]]


class GuardsOut(TypedDict):
    revision: str
    rules: list[GuardedRule]
    # The globs and files that facts in force apply to or cite.
    paths: list[str]


class Suggested(TypedDict):
    guards: list[dict[str, Any]]


class Recorded(TypedDict):
    recorded: bool


class Guards(AgentView):
    @extend_schema(operation_id="list_guards", parameters=[inputs.InProject], responses=reply(GuardsOut))
    def get(self, request: Request) -> Response:
        """All that a hook needs to judge a tool call offline. Paused guards are left out."""
        stack = self.look(self.query(inputs.InProject))
        global_ids = {scope.pk for scope in stack.scopes if scope.is_global}
        outer = {s.pk: next(filter(s.answers_to, stack.address.within)) for s in stack.enclosing}
        rules = [
            GuardedRule(
                id=str(rule.pk),
                key=rule.key or None,
                content=rule.content,
                level=rule.level,
                everywhere=rule.scope_id in global_ids,
                within=outer.get(rule.scope_id),
                ends=rule.expires_at.timestamp() if rule.expires_at else None,
                guards=acting,
            )
            for rule in in_force(stack, cached=True).facts.exclude(guards=[]).order_by("-level", "created_at", "pk")
            if (acting := [guard for guard in rule.guards if not guard.get("paused")])
        ]
        return Response(GuardsOut(revision=snapshot.revision(stack), rules=rules, paths=paths.covered(stack)))

    @extend_schema(operation_id="propose_guards", request=GuardsIn, responses=reply(replies.WriteOut))
    def post(self, request: Request) -> Response:
        """Ask the person to add guards to a rule. Nothing acts until they accept."""
        sent = self.body(GuardsIn)
        which = {"reference": sent.get("id", ""), "key": sent.get("key", "")}
        return answer(actions.propose_guards(self.agent(sent), self.address(sent), sent["guards"], **which))


class Suggest(AgentView):
    @extend_schema(operation_id="suggest_guards", parameters=[SuggestQuery], responses=reply(Suggested))
    def get(self, request: Request) -> Response:
        """Guards that would enforce a rule's wording; none when unsure."""
        return Response(Suggested(guards=suggest(self.query(SuggestQuery)["content"])))


class Firings(AgentView):
    @extend_schema(
        operation_id="report_firing", request=FiringIn, parameters=[IDEMPOTENCY_KEY], responses=reply(Recorded)
    )
    def post(self, request: Request) -> Response:
        """Report a call that a guard stopped. Credentials in it are masked."""
        sent = self.body(FiringIn, masked=True)
        recorded = firings.record(
            self.agent(sent),
            self.look(sent),
            sent["rule"],
            guard=sent["guard"],
            action=sent["action"],
            call=sent["call"],
            at=sent.get("observed_at"),
            idempotency_key=self.idempotency_key,
        )
        return Response(Recorded(recorded=recorded))
