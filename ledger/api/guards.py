"""Routes for guards: those in force, proposals of new ones, suggestions, and reports of calls that they stopped."""

import time
from typing import Any, TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common import limits
from flaremo_common.guards.kinds import ACTIONS, is_understood_by_0_2
from flaremo_common.guards.spec import MAX_GUARDS
from ledger.actions import agent as actions
from ledger.actions import firings, machines, receipts
from ledger.api import inputs, replies
from ledger.api.base import AgentView
from ledger.api.facts import answer
from ledger.api.schema import IDEMPOTENCY_KEY, reply
from ledger.delivery import guarded_rules, snapshot
from ledger.delivery.guarded_rules import AllGuards, GuardedRule
from ledger.dreaming.documents import standing
from ledger.errors import Forbidden
from ledger.gate.suggestions import suggest
from ledger.models import Profile
from ledger.reads import paths


class GuardsIn(inputs.WhichFact):
    guards = inputs.BoundedList(inputs.GuardField(), MAX_GUARDS, min_length=1)


class AllGuardsQuery(inputs.InProject):
    since = inputs.optional_text("The revision that the caller holds.")
    machine = inputs.optional_text("As sent to /installs.", max_length=limits.NAME_CHARS)


class SuggestQuery(serializers.Serializer):
    content = inputs.Text(max_length=limits.CONTENT_CHARS, help_text="A rule's wording.")


class FiringIn(inputs.Provenance):
    rule = serializers.UUIDField()
    guard = serializers.DictField()
    action = serializers.ChoiceField(ACTIONS)
    call = inputs.Text(max_length=limits.CALL_CHARS, allow_blank=True, help_text="The command or the file.")


class GuardsOut(TypedDict):
    revision: str
    rules: list[GuardedRule]
    # The globs and files that facts in force apply to or cite.
    paths: list[str]


class AllGuardsOut(TypedDict):
    revision: str
    # Null if `since` is still the revision.
    guards: AllGuards | None
    # These two are about the project that was named: enclosing projects' rules that it overrides, and its `paths`.
    overruled: list[str]
    paths: list[str]


class Suggested(TypedDict):
    guards: list[dict[str, Any]]


class Recorded(TypedDict):
    recorded: bool


class Guards(AgentView):
    @extend_schema(operation_id="list_guards", parameters=[inputs.InProject], responses=reply(GuardsOut))
    def get(self, request: Request) -> Response:
        """The guards that act in one project now."""
        stack = self.stack(self.query(inputs.InProject))
        now = time.time()
        rules = [rule for rule in guarded_rules.of_stack(stack) if (rule["starts"] or now) <= now]
        # Only release 0.2's command asks here, and it would take a later kind of guard for a wider one.
        if request.headers.get("User-Agent", "").startswith("flaremo/"):
            machines.note_fetch(self.grant.token_id, "", by_old_cli=True)
            for rule in rules:
                rule["guards"] = list(filter(is_understood_by_0_2, rule["guards"]))
            rules = [rule for rule in rules if rule["guards"]]
        return Response(GuardsOut(revision=snapshot.revision(stack), rules=rules, paths=paths.covered(stack)))

    @extend_schema(operation_id="propose_guards", request=GuardsIn, responses=reply(replies.WriteOut))
    def post(self, request: Request) -> Response:
        """Ask the person to add guards to a rule. Nothing acts until they accept."""
        sent = self.body(GuardsIn)
        which = {"reference": sent.get("id", ""), "key": sent.get("key", "")}
        result = actions.propose_guards(agent := self.agent(sent), self.address(sent), sent["guards"], **which)
        return answer(receipts.note_request(agent, self.idempotency_key, result))


class EveryProjectsGuards(AgentView):
    @extend_schema(operation_id="list_all_guards", parameters=[AllGuardsQuery], responses=reply(AllGuardsOut))
    def get(self, request: Request) -> Response:
        """All that a machine needs to judge a tool call offline, in any project that the token reads."""
        asked = self.query(AllGuardsQuery)
        try:
            stack = self.stack(asked)
        except Forbidden:  # A limited token's guards hold wherever it is used.
            stack = self.stack({})
        self_guard = Profile.objects.values_list("self_guard", flat=True).get(user=self.grant.user)
        revision, guards = guarded_rules.of_account(self.agent(asked), self_guard)
        revision, guards = guarded_rules.noting_removals(revision, guards, standing.removed_from)
        machines.note_fetch(self.grant.token_id, asked.get("machine", ""), by_old_cli=False)
        return Response(
            AllGuardsOut(
                revision=revision,
                guards=None if revision == asked.get("since") else guards,
                overruled=guarded_rules.overruled(stack),
                paths=paths.covered(stack),
            )
        )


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
            self.stack(sent),
            sent["rule"],
            guard=sent["guard"],
            action=sent["action"],
            call=sent["call"],
            at=sent.get("observed_at"),
            idempotency_key=self.idempotency_key,
        )
        return Response(Recorded(recorded=recorded))
