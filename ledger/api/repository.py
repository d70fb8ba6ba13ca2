"""Routes for what only a checkout can do: hold the project's rules, and try a proposed guard on its history."""

from dataclasses import replace
from typing import Any, TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from ledger.api import inputs
from ledger.api.base import AgentView
from ledger.api.schema import reply
from ledger.dreaming.documents import standing
from ledger.errors import NotFound
from ledger.models import HUMAN_LEVELS
from ledger.reads.in_force import in_force


class SharedRule(TypedDict):
    id: str
    key: str | None
    content: str
    level: str
    paths: list[str]
    until: str | None
    guards: list[dict[str, Any]]
    # The lines of a document that it was seeded from, if its words are unchanged.
    quotes: list[str]
    # The document that stated it and no longer does, while a card about that waits.
    removed_from: str | None


class RulesOut(TypedDict):
    rules: list[SharedRule]


class Rules(AgentView):
    @extend_schema(operation_id="list_shared_rules", parameters=[inputs.InProject], responses=reply(RulesOut))
    def get(self, request: Request) -> Response:
        """The project's rules in force, for `flaremo sync`. They are the same for each member, and none is private."""
        stack = self.look(self.query(inputs.InProject))
        if stack.project is None:
            raise NotFound("Nothing is stored for this project.")
        facts = in_force(replace(stack, only_shared=True)).facts.filter(level__in=HUMAN_LEVELS)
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
                until=rule.until.isoformat() if rule.until else None,
                guards=[guard for guard in rule.guards if not guard.get("paused")],
                quotes=quotes.get(rule.pk, []),
                removed_from=removed.get(rule.pk),
            )
            for rule in rules
        ]
        return Response(RulesOut(rules=listed))
