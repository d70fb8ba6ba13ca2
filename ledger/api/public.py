"""The few routes that need no token."""

from typing import Literal, TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from ledger import health
from ledger.actions import accounts
from ledger.api import inputs
from ledger.api.base import AgentView, origin_of
from ledger.api.schema import reply


class PublicView(AgentView):
    authentication_classes = []
    permission_classes = []


class Health(PublicView):
    @extend_schema(operation_id="health", responses=reply(health.Health))
    def get(self, request: Request) -> Response:
        """Whether the server is up, whether it searches by meaning, and how much awaits the worker."""
        return Response(health.report())


class DeviceOut(TypedDict):
    device_code: str
    user_code: str
    verification_url: str
    interval: int
    expires_in: int


class DeviceTokenOut(TypedDict):
    status: Literal["pending", "approved", "denied", "expired"]
    token: str | None


class Device(PublicView):
    @extend_schema(operation_id="start_login", request=inputs.DeviceIn, responses=reply(DeviceOut))
    def post(self, request: Request) -> Response:
        """Ask for a token. Nothing is granted until a person approves the code in a browser."""
        login, secret = accounts.start_login(self.body(inputs.DeviceIn)["name"])
        body: DeviceOut = {
            "device_code": secret,
            "user_code": login.user_code,
            "verification_url": f"{origin_of(request)}/device?code={login.user_code}",
            "interval": 1,
            "expires_in": int(accounts.LOGIN_LASTS.total_seconds()),
        }
        return Response(body)


class DeviceToken(PublicView):
    @extend_schema(operation_id="collect_login", request=inputs.DeviceTokenIn, responses=reply(DeviceTokenOut))
    def post(self, request: Request) -> Response:
        """Collect the token once a person has approved."""
        status, token = accounts.collect_login(self.body(inputs.DeviceTokenIn, masked=True)["device_code"])
        return Response({"status": status, "token": token})
