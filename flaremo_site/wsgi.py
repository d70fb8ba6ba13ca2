import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flaremo_site.settings")


def _start() -> object:
    handler = get_wsgi_application()
    from ledger.search.embedding import warm_up

    # Import every view now, instead of in the first request, which may be a hook with two seconds to spare.
    get_resolver().url_patterns  # noqa: B018
    warm_up(index=True)
    return handler


application = _start()
