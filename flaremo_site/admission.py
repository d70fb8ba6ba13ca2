"""Keeps slow senders and waiting writers from starving everyone else.

A request first arrives whole, holding only a thread, of which there are plenty. It then takes one of a few database
connections. Reads and writes have their own, so writers that wait for a lock never hold up a lens.
"""

import json
import queue
import select
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.dispatch import receiver

from flaremo_site import web_worker
from flaremo_site.middleware import body_limit, refuse
from ledger.api.mcp.catalogue import READ_ONLY

SEAT_WAIT_SECONDS = 10
# Of each lane. Both together stay below gunicorn's threads.
_MAX_WAITING = 96
_SEND_SECONDS = 60
_CHUNK = 64 * 1024
# A client that is still sending can't read our refusal, so a moderately oversized body is read and dropped.
_LONGEST_DRAIN = 80 * settings.MIB
_POSTED_READS = ("/api/v1/cue", "/api/v1/encoding")


class Busy(Exception):
    pass


class Lane:
    """A few connections. The one used last is used next, so a quiet server opens only one.

    With Django's pool the lens is slower (`benchmarks.framework`), and while the database is down each request waits
    out the pool's time-out, where a hook needs its refusal at once to turn to its snapshot.
    """

    def __init__(self, seats: int, *, lock_timeout: str) -> None:
        self._free: queue.LifoQueue[BaseDatabaseWrapper] = queue.LifoQueue()
        self._room = threading.Semaphore(_MAX_WAITING)
        for _ in range(seats):
            seat = connections.create_connection(DEFAULT_DB_ALIAS)
            seat.settings_dict = seat.settings_dict | {"LOCK_TIMEOUT": lock_timeout, "CONN_HEALTH_CHECKS": False}
            seat.inc_thread_sharing()
            self._free.put(seat)

    @contextmanager
    def seated(self) -> Iterator[None]:
        if not self._room.acquire(blocking=False):
            raise Busy
        try:
            connections[DEFAULT_DB_ALIAS] = seat = self._free.get(timeout=SEAT_WAIT_SECONDS)
        except queue.Empty:
            raise Busy from None
        finally:
            self._room.release()
        try:
            _drop_if_ended(seat)
            yield
        finally:
            del connections[DEFAULT_DB_ALIAS]
            self._free.put(seat)


def _drop_if_ended(seat: BaseDatabaseWrapper) -> None:
    """An idle connection has something to read only if the server ended it. That spares Django's `SELECT 1`."""
    if seat.connection and not seat.connection.closed:
        poll = select.poll()
        poll.register(seat.connection, select.POLLIN)
        if poll.poll(0):
            seat.close()


@receiver(connection_created)
def _bound_lock_waits(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if timeout := connection.settings_dict.get("LOCK_TIMEOUT"):
        connection.connection.execute("SELECT set_config('lock_timeout', %s, false)", [timeout])


class Admission:
    def __init__(self, application: WSGIApplication, seats: int) -> None:
        self._application = application
        self._writes = Lane(max(seats // 2, 1), lock_timeout="5s")
        self._reads = Lane(max(seats - seats // 2, 1), lock_timeout="500ms")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "gunicorn.socket" not in environ:  # Another WSGI server has its own limits.
            return self._application(environ, start_response)
        return self._admit(environ, start_response)

    def _admit(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        """A generator, so that the connection is held until a streamed reply has been sent."""
        with ExitStack() as held:
            try:
                body = held.enter_context(tempfile.SpooledTemporaryFile(settings.MIB))
                _receive(environ, body)
                held.enter_context((self._reads if _only_reads(environ) else self._writes).seated())
            except EOFError:
                message = "The request's body stopped arriving. Nothing was stored."
                response = _refusal(environ, start_response, 408, "timeout", message)
            except (Busy, OSError):
                message = "The server is busy, or its disk is full. Try again shortly."
                response = _refusal(environ, start_response, 503, "unavailable", message)
            else:
                response = self._application(environ, start_response)
            if close := getattr(response, "close", None):
                held.callback(close)
            yield from response


def _receive(environ: WSGIEnvironment, body: IO[bytes]) -> None:
    connection = environ["gunicorn.socket"]
    length = int(environ.get("CONTENT_LENGTH") or 0)
    fits = length <= body_limit(environ["PATH_INFO"])
    left = length if length <= _LONGEST_DRAIN else 0
    # One that only claims to be sending too much is refused at once.
    connection.settimeout(None if fits else 0.5)
    while left:
        web_worker.wait_longer(connection)
        try:
            chunk = environ["wsgi.input"].read(min(left, _CHUNK))
        except OSError:
            chunk = b""
        if not chunk:
            break
        left -= len(chunk)
        if fits:
            body.write(chunk)
    web_worker.stop_waiting(connection)
    connection.settimeout(_SEND_SECONDS)
    if left and fits:
        raise EOFError
    body.seek(0)
    environ["wsgi.input"] = body


def _only_reads(environ: WSGIEnvironment) -> bool:
    path = environ["PATH_INFO"].rstrip("/")
    if environ["REQUEST_METHOD"] != "POST" or path in _POSTED_READS:
        return True
    if path != "/memory/mcp":
        return False
    body = environ["wsgi.input"]
    try:
        message = json.load(body)
        return message["method"] != "tools/call" or message["params"]["name"] in READ_ONLY
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
    finally:
        body.seek(0)


def _refusal(
    environ: WSGIEnvironment, start_response: StartResponse, status: int, code: str, message: str
) -> Iterable[bytes]:
    response = refuse(WSGIRequest(environ), status, code, message)
    headers = [*response.items(), ("Content-Length", str(len(response.content))), ("Retry-After", "5")]
    start_response(f"{status} {response.reason_phrase}", headers)
    return [response.content]
