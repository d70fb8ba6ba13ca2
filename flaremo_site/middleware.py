"""What every request meets first."""

import sys
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.urls import Resolver404, resolve
from django.utils import timezone, translation
from django.views import defaults

from ledger.api.errors import error_response, is_outage, unavailable

Handler = Callable[[HttpRequest], HttpResponseBase]

_AGENT_ROUTES = ("/api/v1/", "/memory/mcp", "/healthz", "/metrics")


def is_agent_route(request: HttpRequest) -> bool:
    return request.path_info.startswith(_AGENT_ROUTES)


def body_limit(path: str) -> int:
    return settings.BODY_LIMITS.get(path.rstrip("/"), settings.BODY_LIMIT)


def client_address(request: HttpRequest) -> str:
    """Each trusted proxy appends one address to X-Forwarded-For; anything before those is the client's own claim."""
    hops = [hop.strip() for hop in request.META.get("HTTP_X_FORWARDED_FOR", "").split(",") if hop.strip()]
    if 0 < settings.TRUSTED_PROXIES <= len(hops):
        return hops[-settings.TRUSTED_PROXIES]
    return request.META.get("REMOTE_ADDR", "")


class EdgeMiddleware:
    """Refuses what no view should see, before any of it is read into memory."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if "\0" in request.path_info or "%00" in request.META.get("QUERY_STRING", ""):
            return refuse(request, 400, "invalid", "The address holds a NUL byte, which is not text.")
        if request.META.get("HTTP_TRANSFER_ENCODING"):
            return refuse(request, 411, "length_required", "Send the body with a Content-Length, not in chunks.")
        limit = body_limit(request.path_info)
        length = str(request.META.get("CONTENT_LENGTH") or 0)
        if length.isdecimal() and int(length) > limit:
            message = f"The request body is too large; the limit is {limit // settings.MIB} MiB."
            return refuse(request, 413, "too_large", message)
        return self.get_response(request)


class AgentRoutesMiddleware:
    """Calls token routes directly. They use no session, cookie or redirect, so the rest would only slow them.

    `benchmarks.framework` times both ways.
    """

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if not is_agent_route(request):
            return self.get_response(request)
        # This thread may last have drawn a page for someone.
        translation.activate("zh-hans" if request.META.get("HTTP_ACCEPT_LANGUAGE", "").startswith("zh") else "en")
        timezone.deactivate()
        try:
            request.resolver_match = match = resolve(request.path_info.rstrip("/"))
            request.GET  # noqa: B018 (parsed here, so that too many parameters is our own 400)
        except Resolver404:
            return error_response(404, "not_found", "There is no such route. The routes are listed at /api/docs.")
        except TooManyFieldsSent:
            return error_response(400, "invalid", "The query has too many parameters; the limit is 1,000.")
        response = match.func(request, *match.args, **match.kwargs)
        if hasattr(response, "render"):
            response.render()
        if not response.streaming:
            response["Content-Length"] = len(response.content)
        response["Cache-Control"] = "no-store"
        response["X-Content-Type-Options"] = "nosniff"
        return response


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's handler500. An outage is a 503, whichever layer met it."""
    outage = is_outage(sys.exception())
    if is_agent_route(request):
        return unavailable() if outage else error_response(500, "internal", "The server failed; its log says where.")
    if outage:
        return HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "5"})
    return defaults.server_error(request)


def refuse(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    if is_agent_route(request):
        return error_response(status, code, message)
    return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
