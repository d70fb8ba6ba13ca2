"""What every agent route shares."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, cast

from django.conf import settings
from django.db import DatabaseError
from django.http.response import HttpResponseBase
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from ledger.actions import expiry, projects
from ledger.actors import Agent
from ledger.api.auth import ACCOUNT_HEADER, Grant
from ledger.claims import refuse_credentials
from ledger.errors import Invalid
from ledger.gate import preload
from ledger.scopes import access
from ledger.scopes.access import ProjectRef, ScopeStack

logger = logging.getLogger(__name__)

_SCREENED_WHOLE = 64 * 1024


class ResponseThen(Response):
    """A reply, and bookkeeping that is done once it has been sent."""

    def __init__(self, data: Any, afterwards: Callable[[], None]) -> None:
        super().__init__(data)
        self._afterwards = afterwards

    def close(self) -> None:
        try:
            self._afterwards()
        except DatabaseError:  # Such as a project that was erased meanwhile.
            logger.exception("Could not record a read")
        finally:
            super().close()


class AgentView(APIView):
    @property
    def grant(self) -> Grant:
        return cast(Grant, self.request.auth)

    @property
    def idempotency_key(self) -> str | None:
        return self.request.META.get("HTTP_IDEMPOTENCY_KEY", "").strip() or None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if isinstance(request.auth, Grant) and request.auth.has_expired_facts:
            expiry.expire(request.auth.user)

    def query(self, shape: type[serializers.Serializer]) -> dict[str, Any]:
        return _validated(shape, {name: value for name, value in self.request.query_params.items() if value})

    def body(self, shape: type[serializers.Serializer], *, masked: bool = False) -> dict[str, Any]:
        """The validated body. A credential in any field is refused, unless the caller sees that it is `masked`."""
        if not isinstance(data := self.request.data, dict):
            raise Invalid("The body must be a JSON object.")
        # The actions check whatever they store. For a large body that is left to them, so that a limit answers first.
        if not masked and int(self.request.META.get("CONTENT_LENGTH") or 0) <= _SCREENED_WHOLE:
            # A remote's credentials are stripped from `project` instead.
            refuse_credentials({name: value for name, value in data.items() if name != "project"})
        return _validated(shape, {name: value for name, value in data.items() if value is not None})

    def agent(self, fields: dict[str, Any]) -> Agent:
        return self.grant.agent(fields.get("agent"))

    def address(self, fields: dict[str, Any]) -> ProjectRef:
        address = ProjectRef.of(fields.get("project"), fields.get("project_path"))
        address = address.on(fields.get("branch", ""), fields.get("default_branch", ""), fields.get("cut_from", ()))
        names = {name: fields.get(f"project_{name}", ()) for name in ("also", "within", "near")}
        if address.key and not address.is_organisation:
            address = replace(address, root_commit=fields.get("root_commit", ""), **names)
        return access.organisation_of(self.agent(fields), address) if fields.get("organisation") else address

    def stack(self, fields: dict[str, Any]) -> ScopeStack:
        stack = projects.resolve_and_adopt(self.agent(fields), self.address(fields), adopt=not self.grant.read_only)
        preload.note(stack.scope_ids)
        return stack

    def finalize_response(self, request: Request, response: HttpResponseBase, *args: Any, **kwargs: Any) -> Any:
        # `request.auth` would authenticate again after a failure.
        if isinstance(grant := getattr(request, "_auth", None), Grant):
            response[ACCOUNT_HEADER] = grant.account
        return super().finalize_response(request, cast(Any, response), *args, **kwargs)


def origin_of(request: Any) -> str:
    """Where this client reaches us. Only for links that go back to the same client."""
    return settings.PUBLIC_URL or f"{request.scheme}://{request.META.get('HTTP_HOST', '127.0.0.1')}"


def _validated(shape: type[serializers.Serializer], data: dict[str, Any]) -> dict[str, Any]:
    return _validator(shape).run_validation(data)


@cache
def _validator(shape: type[serializers.Serializer]) -> serializers.Serializer:
    """One for all requests: making a serializer copies every field, which takes longer than validating.

    `benchmarks.framework` times both.
    """
    return shape()
