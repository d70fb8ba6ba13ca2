"""HTTP and HTTPS to other machines, through the proxy that the environment or the system names."""

import base64
import http.client
import threading
import urllib.request
from collections.abc import Callable
from urllib.parse import SplitResult, unquote, urlsplit

from flaremo_cli.errors import Unreachable
from flaremo_cli.local.config import is_loopback
from flaremo_cli.remote.transport.response import Response
from flaremo_cli.terminal.messages import tr


def request(
    server: SplitResult, method: str, target: str, headers: dict[str, str], body: bytes | None, timeout: float
) -> Response:
    try:
        return _within(timeout, lambda: _exchange(server, method, target, headers, body, timeout))
    except (http.client.IncompleteRead, http.client.RemoteDisconnected):
        raise ConnectionResetError from None
    except http.client.HTTPException as error:
        raise ValueError("not HTTP") from error


def _within(seconds: float, work: Callable[[], Response]) -> Response:
    """Socket time-outs cover neither name look-ups nor a reply that trickles in, so a thread is waited for."""
    outcome: list[Response | Exception] = []

    def attempt() -> None:
        try:
            outcome.append(work())
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome:
        raise TimeoutError
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def _exchange(
    server: SplitResult, method: str, target: str, headers: dict[str, str], body: bytes | None, timeout: float
) -> Response:
    proxy = _proxy_for(server)
    connect = http.client.HTTPSConnection if server.scheme == "https" else http.client.HTTPConnection
    if proxy is None:
        connection = connect(server.netloc, timeout=timeout)
    else:
        connection = connect(proxy.hostname or "", proxy.port or 80, timeout=timeout)
        if server.scheme == "https":
            connection.set_tunnel(server.netloc, headers=_proxy_headers(proxy))
        else:
            target = f"http://{server.netloc}{target}"
            headers = headers | _proxy_headers(proxy)
    try:
        connection.request(method, target, body, headers)
        reply = connection.getresponse()
        return Response(reply.status, {name.lower(): value for name, value in reply.getheaders()}, reply.read())
    finally:
        connection.close()


def _proxy_for(server: SplitResult) -> SplitResult | None:
    if is_loopback(server.hostname or ""):
        return None
    proxies = urllib.request.getproxies()
    address = proxies.get(server.scheme) or proxies.get("all")
    if not address or urllib.request.proxy_bypass(server.netloc):
        return None
    proxy = urlsplit(address if "://" in address else f"http://{address}")
    if proxy.scheme not in ("http", "https"):
        raise Unreachable(
            tr(
                f"{proxy.scheme} proxies aren't supported. Set HTTPS_PROXY and HTTP_PROXY to an HTTP proxy, "
                f"or add {server.hostname} to NO_PROXY.",
                f"不支持 {proxy.scheme} 代理。请把 HTTPS_PROXY 和 HTTP_PROXY 设为 HTTP 代理，"
                f"或把 {server.hostname} 加入 NO_PROXY。",
            )
        )
    return proxy


def _proxy_headers(proxy: SplitResult) -> dict[str, str]:
    if not proxy.username:
        return {}
    secret = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return {"Proxy-Authorization": "Basic " + base64.b64encode(secret.encode()).decode()}
