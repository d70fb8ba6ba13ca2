from functools import cache

from csp.decorators import csp_update
from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views.decorators.http import require_safe
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from flaremo_cli.install import bundle
from flaremo_site.metrics import Metrics
from ledger.api.mcp.endpoint import Endpoint
from ledger.api.public import Health

_zipapp = cache(bundle.build)


@require_safe
def download_cli(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="flaremo.pyz"'}
    return HttpResponse(_zipapp(), content_type="application/zip", headers=headers)


schema = SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer])
# Swagger UI's page has a style element of its own. It shows no stored text.
docs = csp_update({"style-src": ["'unsafe-inline'"]})(SpectacularSwaggerSplitView.as_view(url="/api/schema"))

urlpatterns = [
    path("api/v1/", include("ledger.api.urls")),
    path("memory/mcp", Endpoint.as_view()),
    path("healthz", Health.as_view()),
    path("metrics", Metrics.as_view()),
    re_path("^api/schema/?$", login_not_required(schema)),
    re_path("^api/docs/?$", login_not_required(docs)),
    path("flaremo.pyz", login_not_required(download_cli)),
    path("admin/", admin.site.urls),
    path("", include("review.urls")),
]

handler500 = "flaremo_site.middleware.server_error"
