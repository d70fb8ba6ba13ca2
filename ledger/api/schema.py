"""The OpenAPI schema."""

from typing import Any, is_typeddict

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", str, OpenApiParameter.HEADER, description="A key that was seen before gets its first outcome."
)
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {"code": {"type": "string"}, "message": {"type": "string"}},
        }
    },
}
_FAILURES = {
    "4XX": "400 `invalid`, 401 `unauthenticated`, 403 `forbidden`, 404 `not_found`, 413 `too_large`,"
    " 429 `rate_limited`; a refused write is 422 `credential`, `rejected_before` or `inbox_full`.",
    "503": "`unavailable`: the database is down or its disk is full.",
}


def reply(shape: Any, description: str = "") -> OpenApiResponse:
    """A response described by a TypedDict."""
    return OpenApiResponse(resolve_type_hint(shape) if is_typeddict(shape) else shape, description)


class AgentSchema(AutoSchema):
    """Adds the failures that every route shares."""

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        if operation := super().get_operation(*args, **kwargs):
            for status, description in _FAILURES.items():
                content = {"application/json": {"schema": _ERROR}}
                operation["responses"][status] = {"description": description, "content": content}
        return operation


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "ledger.api.auth.TokenAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "bearerFormat": "flaremo_pat_…"}
