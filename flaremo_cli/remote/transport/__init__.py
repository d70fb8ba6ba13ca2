"""One HTTP exchange, with a deadline for the whole of it. Redirects are never followed."""

from urllib.parse import quote, urlsplit

from flaremo_cli.errors import TimedOut, Unreachable
from flaremo_cli.local import sandbox
from flaremo_cli.local.config import is_loopback
from flaremo_cli.remote.transport.response import Response
from flaremo_cli.terminal.messages import tr


def exchange(
    server: str, method: str, path: str, headers: dict[str, str], body: bytes | None, timeout: float
) -> Response:
    address = urlsplit(server)
    if address.scheme == "http" and is_loopback(address.hostname or ""):
        from flaremo_cli.remote.transport.local import request
    else:
        from flaremo_cli.remote.transport.remote import request
    try:
        if timeout <= 0:
            raise TimeoutError
        return request(address, method, quote(address.path, safe="/%") + path, headers, body, timeout)
    except (OSError, ValueError) as error:
        failure = TimedOut if isinstance(error, TimeoutError) else Unreachable
        raise failure(f"{server}: {sandbox.advice() or _describe(error, timeout)}") from None


def _describe(error: Exception, timeout: float) -> str:
    if isinstance(error, TimeoutError):
        return tr(f"no answer within {max(timeout, 0):.1f} s", f"{max(timeout, 0):.1f} 秒内没有响应")
    if isinstance(error, ConnectionRefusedError):
        return tr("connection refused. Is `flaremo serve` running?", "连接被拒绝。`flaremo serve` 启动了吗？")
    if isinstance(error, ConnectionError):
        return tr("the connection closed before the reply was complete", "响应未完成，连接已断开")
    if isinstance(error, OSError):
        return error.strerror or ascii(str(error))
    # These errors quote what was sent or received, which may hold the token.
    return tr("not a valid HTTP exchange; check the address and the proxy", "HTTP 通信无效，请检查地址和代理")
