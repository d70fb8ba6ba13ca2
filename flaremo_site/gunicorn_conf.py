"""Gunicorn's settings: `gunicorn -c python:flaremo_site.gunicorn_conf`."""

import os
import shutil
import tempfile

from gunicorn.http import message

from ledger.runtime import environment

wsgi_app = "flaremo_site.wsgi"
# Each process holds the embedding model and the search index, so threads come first.
workers = environment.number("FLAREMO_WEB_PROCESSES", 1, least=1)
worker_class = "flaremo_site.web_worker.Worker"
# Started only as needed. Most would be waiting: `flaremo_site.admission` lets only a few work at once.
threads = 256 + environment.number("FLAREMO_WEB_THREADS", 12, least=1)
keepalive = 30
timeout = 120
graceful_timeout = 5
loglevel = "error"
control_socket_disable = True
# Django decides which proxy headers to trust.
forwarded_allow_ips = ""
secure_scheme_headers: dict[str, str] = {}
# A query of 1,000 Chinese characters takes 9,000 bytes in a URL, which is past gunicorn's own ceiling.
limit_request_line = message.MAX_REQUEST_LINE = 256 * 1024

if workers > 1:
    # Where the processes add up their metrics. In memory if possible: writing to a mapped file on a full disk is fatal.
    _metrics = tempfile.mkdtemp(prefix="flaremo-metrics-", dir="/dev/shm" if os.path.isdir("/dev/shm") else None)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = _metrics

    def on_exit(_server: object) -> None:
        shutil.rmtree(_metrics, ignore_errors=True)
