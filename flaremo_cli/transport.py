"""One HTTP exchange with a deadline for the whole of it. Redirects are never followed."""

import http.client
import threading
from collections.abc import Callable
from urllib.parse import SplitResult, quote, unquote, urlsplit

from flaremo_cli.config import is_loopback
from flaremo_cli.errors import Unreachable
from flaremo_cli.messages import tr


class Response:
    def __init__(self, status: int, headers: http.client.HTTPMessage, body: bytes) -> None:
        self.status = status
        self.headers = headers
        self.body = body


def exchange(
    server: str, method: str, path: str, headers: dict[str, str], body: bytes | None, timeout: float
) -> Response:
    try:
        return _within(timeout, lambda: _exchange(urlsplit(server), method, path, headers, body, timeout))
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unreachable(f"{server}: {_describe(error, timeout)}") from None


def _within(seconds: float, work: Callable[[], Response]) -> Response:
    """Socket time-outs cover neither name look-ups nor a reply that trickles in, so a thread is waited for."""
    outcome: list[Response | Exception] = []

    def attempt() -> None:
        try:
            outcome.append(work())
        except Exception as error:
            outcome.append(error)

    if seconds > 0:
        thread = threading.Thread(target=attempt, daemon=True)
        thread.start()
        thread.join(seconds)
    if not outcome:
        raise TimeoutError
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def _exchange(
    server: SplitResult, method: str, path: str, headers: dict[str, str], body: bytes | None, timeout: float
) -> Response:
    target = quote(server.path, safe="/%") + path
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
        return Response(reply.status, reply.headers, reply.read())
    finally:
        connection.close()


def _proxy_for(server: SplitResult) -> SplitResult | None:
    if is_loopback(server.hostname or ""):
        return None
    import urllib.request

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
    import base64

    secret = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return {"Proxy-Authorization": "Basic " + base64.b64encode(secret.encode()).decode()}


def _describe(error: Exception, timeout: float) -> str:
    if isinstance(error, TimeoutError):
        return tr(f"no answer within {max(timeout, 0):.1f} s", f"{max(timeout, 0):.1f} 秒内没有响应")
    if isinstance(error, ConnectionRefusedError):
        return tr("connection refused. Is `flaremo serve` running?", "连接被拒绝。`flaremo serve` 启动了吗？")
    if isinstance(error, ConnectionError | http.client.IncompleteRead):
        return tr("the connection closed before the reply was complete", "响应未完成，连接已断开")
    if isinstance(error, OSError):
        return error.strerror or ascii(str(error))
    # These errors quote what was sent or received, which may hold the token.
    return tr("not a valid HTTP exchange; check the address and the proxy", "HTTP 通信无效，请检查地址和代理")
