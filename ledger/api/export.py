from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from ledger.api import inputs
from ledger.api.base import AgentView
from ledger.errors import NotFound
from ledger.scopes import access
from ledger.transfer import downloads


class ExportQuery(inputs.InProject):
    project = inputs.optional_text("A project's key or git remote. Omit it for all that the token can read.")
    format = serializers.ChoiceField(["jsonl", "markdown"], default="jsonl")
    observed = serializers.BooleanField(default=False, help_text="Markdown: add the observed facts.")


class Export(AgentView):
    @extend_schema(
        operation_id="export",
        parameters=[ExportQuery],
        responses={(200, kind): OpenApiTypes.STR for kind in (downloads.LEDGER_TYPE, downloads.RULES_TYPE)},
    )
    def get(self, request: Request) -> HttpResponseBase:
        """The ledger with all its history as JSON Lines, or the rules in force as Markdown."""
        asked = self.query(ExportQuery)
        agent, address = self.agent(asked), self.address(asked)
        stack = access.stack_of(agent, address) if address.key else None
        if asked["format"] == "markdown":
            return downloads.rules_in_force(agent, stack, observed=asked["observed"])
        if stack and stack.project_unknown:
            raise NotFound("Nothing is stored for this project.")
        return downloads.whole_ledger(agent, stack.project if stack else None)
