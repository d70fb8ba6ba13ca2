"""Plain HTTP to this machine, where importing http.client would take longer than the request.

Side by side (`python -m benchmarks --only speed`), `flaremo lens` is faster this way.
It speaks HTTP/1.0, in which a reply is never chunked, and it never uses a proxy.
"""

import contextlib
import socket
import time
from urllib.parse import SplitResult

from flaremo_cli.remote.transport.response import Response

MAX_HEAD_BYTES = 65536


def request(
    server: SplitResult, method: str, target: str, headers: dict[str, str], body: bytes | None, timeout: float
) -> Response:
    deadline = time.monotonic() + timeout
    fields = {"Host": server.netloc, **headers} | ({} if body is None else {"Content-Length": str(len(body))})
    lines = [f"{method} {target} HTTP/1.0", *(f"{name}: {value}" for name, value in fields.items())]
    if not all(map(str.isprintable, lines)):
        raise ValueError("a control character in a header")
    with _connect(server, timeout) as connection:
        # A server may refuse a large body before reading it; its reply says why.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.sendall("\r\n".join([*lines, "", ""]).encode("ascii") + (body or b""))
        return _read_reply(connection, deadline)


def _connect(server: SplitResult, timeout: float) -> socket.socket:
    host = server.hostname or ""
    # Names under localhost mean this machine whatever DNS says.
    *others, last = ["127.0.0.1", "::1"] if host.endswith("localhost") else [host]
    for address in others:
        with contextlib.suppress(ConnectionRefusedError):
            return _connect_to(address, server.port or 80, timeout)
    try:
        return _connect_to(last, server.port or 80, timeout)
    except OSError:
        if others:  # A machine without IPv6 fails with another error than a refusal.
            raise ConnectionRefusedError from None
        raise


def _connect_to(address: str, port: int, timeout: float) -> socket.socket:
    connection = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        connection.settimeout(timeout)
        connection.connect((address, port))
    except OSError:
        connection.close()
        raise
    return connection


def _read_reply(connection: socket.socket, deadline: float) -> Response:
    received = bytearray()

    def receive() -> bool:
        if (seconds := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        connection.settimeout(seconds)
        received.extend(chunk := connection.recv(1 << 18))
        return bool(chunk)

    while (head_end := received.find(b"\r\n\r\n")) < 0:
        if len(received) > MAX_HEAD_BYTES or not b"HTTP/".startswith(received[:5]):
            raise ValueError("not HTTP")
        if not receive():
            raise ConnectionResetError
    status, headers = _parse_head(received[:head_end].decode("latin-1"))
    del received[: head_end + 4]
    length = int(headers["content-length"]) if "content-length" in headers else None
    while (length is None or len(received) < length) and receive():
        pass
    if length is not None and len(received) < length:
        raise ConnectionResetError
    return Response(status, headers, bytes(received[:length]))


def _parse_head(head: str) -> tuple[int, dict[str, str]]:
    status_line, *lines = head.split("\r\n")
    fields = (line.partition(":") for line in lines)
    return int(status_line.partition(" ")[2][:3]), {name.lower(): value.strip() for name, _, value in fields}
