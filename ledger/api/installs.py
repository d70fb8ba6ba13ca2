"""The route by which a machine says which agents have the hooks, for the welcome page and the Guards page."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common import limits
from ledger.actions import machines
from ledger.api import inputs
from ledger.api.base import AgentView
from ledger.api.guards import Recorded
from ledger.api.schema import reply


class InstallIn(serializers.Serializer):
    harnesses = inputs.Text(
        max_length=limits.NOTE_CHARS, allow_blank=True, help_text="All the coding agents that have the hooks."
    )
    machine = inputs.optional_text("Tells apart the machines that share a token.", max_length=limits.NAME_CHARS)
    name = inputs.optional_text("The machine's name.", max_length=limits.NAME_CHARS)


class Installs(AgentView):
    # It leaves the ledger as it is, so a read-only token may.
    permission_classes = []

    @extend_schema(operation_id="report_install", request=InstallIn, responses=reply(Recorded))
    def post(self, request: Request) -> Response:
        """Note which of this machine's agents have the hooks."""
        sent = self.body(InstallIn)
        machines.note_harnesses(self.grant.token_id, sent.get("machine", ""), sent.get("name", ""), sent["harnesses"])
        return Response(Recorded(recorded=True))
