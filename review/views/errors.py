"""Refusals that Django and django-axes make before any view runs."""

from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.utils.translation import gettext as _

from review import replies
from review.requests import Request


def csrf_failure(request: Request, reason: str = "") -> HttpResponse:
    if request.headers.get("HX-Request") and not request.user.is_authenticated:
        return replies.log_in_again(request)
    text = _(
        "This form could not be verified, so nothing was changed. Reload its page, with cookies on, and try again. "
        "Behind a proxy, the server needs FLAREMO_PUBLIC_URL."
    )
    return replies.explain(request, replies.Toast(text, "error"), 403)


def locked_out(request: Request, *_arguments: Any) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    text = _("Too many failed log-ins. Try again in %(minutes)s minutes.") % {"minutes": seconds // 60}
    response = replies.explain(request, replies.Toast(text, "error"), 429)
    response["Retry-After"] = seconds
    return response
