"""Routes for what only a checkout can do: hold the project's rules, and try a proposed guard on its history."""

from dataclasses import replace
from typing import Any, TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common import limits
from flaremo_common.text import strip_markers
from ledger.api import inputs
from ledger.api.base import AgentView
from ledger.api.schema import reply
from ledger.dreaming import trials
from ledger.dreaming.documents import standing
from ledger.errors import Forbidden, NotFound
from ledger.models import HUMAN_LEVELS
from ledger.reads.in_force import in_force
from ledger.scopes import colleagues
from ledger.transfer.rules import coming_back


class SharedRule(TypedDict):
    id: str
    key: str | None
    content: str
    level: str
    paths: list[str]
    # For a rule that a temporary one stands in for, that one's last day.
    after: str | None
    until: str | None
    guards: list[dict[str, Any]]
    # The lines of a document that it was seeded from, if its words are unchanged.
    quotes: list[str]
    # The document that stated it and no longer does, while a card about that waits.
    removed_from: str | None


class RulesOut(TypedDict):
    rules: list[SharedRule]


class UntriedGuard(TypedDict):
    id: str
    guard: dict[str, Any]
    paths: list[str]


class UntriedOut(TypedDict):
    guards: list[UntriedGuard]


class ExampleIn(serializers.Serializer):
    commit = serializers.RegexField(r"\A[0-9a-f]{7,64}\Z")
    subject = inputs.Text(max_length=limits.CALL_CHARS, allow_blank=True)
    path = inputs.Text(max_length=limits.REF_CHARS, allow_blank=True, default="")
    line = serializers.IntegerField(min_value=0, max_value=10**9, default=0, help_text="0 if it is about no line.")


class TrialIn(serializers.Serializer):
    id = inputs.Text(max_length=64)
    commits = serializers.IntegerField(min_value=1, max_value=10**6, help_text="How many were tried.")
    stopped = serializers.IntegerField(min_value=0, max_value=10**6)
    examples = inputs.BoundedList(ExampleIn(), limits.TRIAL_EXAMPLES, default=list)


class TrialsIn(inputs.InProject):
    trials = inputs.BoundedList(TrialIn(), trials.MAX_AT_ONCE, min_length=1)


class TrialsOut(TypedDict):
    recorded: int


class Rules(AgentView):
    @extend_schema(operation_id="list_shared_rules", parameters=[inputs.InProject], responses=reply(RulesOut))
    def get(self, request: Request) -> Response:
        """The project's rules, now and after a suspension, for `flaremo sync`. Each member gets the same ones."""
        stack = self.stack(self.query(inputs.InProject))
        if not (stack.project or stack.organisations):
            raise NotFound("Nothing is stored for this project.")
        if stack.is_guest:
            # A list without its rules would take them out of the repository's files.
            raise Forbidden(
                "Only the people of this project's organisation can sync it, since its rules go in too. "
                f"Ask {strip_markers(colleagues.owner_of_organisation(stack))} to sync it, or to invite you."
            )
        shared = replace(stack, only_shared=True)
        back_after = coming_back(shared)
        facts = {*in_force(shared).facts.filter(level__in=HUMAN_LEVELS), *back_after}
        # An order that a new version doesn't move, so that a file under version control changes only where a rule did.
        rules = sorted(facts, key=lambda rule: (not rule.key, rule.normalised_key, rule.content, rule.paths, rule.pk))
        quotes, removed = standing.quotes(rules), standing.removed_from([rule.pk for rule in rules])
        listed = [
            SharedRule(
                id=str(rule.pk),
                key=rule.key or None,
                content=rule.content,
                level=rule.level,
                paths=rule.paths,
                after=back_after[rule].isoformat() if rule in back_after else None,
                until=rule.until.isoformat() if rule.until else None,
                guards=[guard for guard in rule.guards if not guard.get("paused")],
                quotes=quotes.get(rule.pk, []),
                removed_from=removed.get(rule.pk),
            )
            for rule in rules
        ]
        return Response(RulesOut(rules=listed))


class Trials(AgentView):
    @extend_schema(operation_id="list_untried_guards", parameters=[inputs.InProject], responses=reply(UntriedOut))
    def get(self, request: Request) -> Response:
        """Proposed guards that haven't been tried on the repository's recent commits."""
        waiting = trials.untried(self.stack(self.query(inputs.InProject)))
        return Response(UntriedOut(guards=[UntriedGuard(id=id, guard=g, paths=paths) for id, g, paths in waiting]))

    @extend_schema(operation_id="report_trials", request=TrialsIn, responses=reply(TrialsOut))
    def post(self, request: Request) -> Response:
        """Say how many commits each would have stopped, for its card. Credentials in the examples are masked."""
        sent = self.body(TrialsIn, masked=True)
        return Response(TrialsOut(recorded=trials.record(self.stack(sent), sent["trials"])))
