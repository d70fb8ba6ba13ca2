import ctypes
import gc
import os
import threading

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flaremo_site.settings")


def _preload() -> None:
    from ledger.search.preload import load_large_scopes

    load_large_scopes()
    # Loading the model frees about 20 MB, which glibc would keep.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _start() -> object:
    handler = get_wsgi_application()
    from flaremo_site.admission import Admission
    from ledger.gate.preload import serve_forever
    from ledger.runtime import environment
    from ledger.search.embedding import embedder

    # Import every view now, instead of in the first request, which may be a hook with two seconds to spare.
    get_resolver().url_patterns  # noqa: B018
    gc.freeze()  # Or each full collection walks all that was imported, in the middle of some request.
    embedder().start()
    threading.Thread(target=serve_forever, name="preload rules", daemon=True).start()
    threading.Thread(target=_preload, name="preload index", daemon=True).start()
    return Admission(handler, environment.number("FLAREMO_WEB_THREADS", 12, least=1))


application = _start()
