"""The REST API as the command sees it: a reply is an answer, a refusal, or counts as unreachable."""

import json
import os
from collections.abc import Sequence
from urllib.parse import urlencode

from flaremo_cli.errors import AuthError, CliError, Refused, Unreachable
from flaremo_cli.local import config
from flaremo_cli.remote import transport
from flaremo_cli.terminal.messages import language, tr
from flaremo_common import __version__

DEFAULT_TIMEOUT = 8.0
ACCOUNT_HEADER = "X-FlareMo-Account"


class Client:
    """Calls raise `AuthError`, `Refused` or `Unreachable`. `timeout` covers a whole request.

    `expect` names fields that a successful reply must have, so another service's JSON isn't taken for ours.
    """

    def __init__(self, settings: config.Config | None = None, *, anonymous: bool = False) -> None:
        self.config = settings or config.load()
        self.anonymous = anonymous
        if not anonymous:
            _check_token(self.config)

    def get(
        self, path: str, params: dict | None = None, *, expect: Sequence[str] = (), timeout: float | None = None
    ) -> dict:
        return self._answer(self.send("GET", path, params=params, timeout=timeout), expect)

    def post(
        self,
        path: str,
        body: dict,
        *,
        expect: Sequence[str] = (),
        headers: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> dict:
        return self._answer(self.send("POST", path, body=body, headers=headers, timeout=timeout), expect)

    def send(
        self,
        method: str,
        path: str,
        *,
        params: dict | None = None,
        body: dict | None = None,
        headers: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> transport.Response:
        """A 2xx response with its body unparsed. Parameters that are None are left out."""
        if given := {name: value for name, value in (params or {}).items() if value is not None}:
            path += "?" + urlencode(given, doseq=True, errors="backslashreplace")
        headers = {"Accept": "application/json", "User-Agent": f"flaremo/{__version__}", **(headers or {})}
        headers["Accept-Language"] = language()
        if not self.anonymous:
            headers["Authorization"] = f"Bearer {self.config.token}"
        data = None
        if body is not None:
            headers["Content-Type"] = "application/json"
            data = json.dumps(body, ensure_ascii=False).encode("utf-8", "backslashreplace")
        seconds = default_timeout() if timeout is None else timeout
        response = transport.exchange(self.config.url, method, path, headers, data, seconds)
        if account := response.headers.get(ACCOUNT_HEADER.lower()):
            self.config.note_account(account)
        if not 200 <= response.status < 300:
            raise self._failure(response)
        return response

    def _answer(self, response: transport.Response, expect: Sequence[str]) -> dict:
        reply = _parse(response.body)
        if not reply or any(name not in reply for name in expect):
            raise self._not_ours(response)
        return reply

    def _failure(self, response: transport.Response) -> CliError:
        from flaremo_common.text import strip_markers

        status, url = response.status, self.config.url
        error = _parse(response.body).get("error")
        if not (isinstance(error, dict) and isinstance(error.get("code"), str) and "message" in error):
            if status == 413:  # A proxy's size limit: sending it again would never help.
                return Refused(
                    tr(f"The request is too large for {url}.", f"请求超出 {url} 的大小限制。"), "too_large", 413
                )
            return self._not_ours(response)
        message = str(error["message"])
        message = strip_markers(message.replace(self.config.token, "…") if self.config.token else message)
        if status == 401:
            return AuthError(
                tr(
                    f"{url} didn't accept the token: it is wrong, expired or revoked. Run `flaremo login`.",
                    f"{url} 不接受这个令牌：令牌有误、已过期或已吊销。请运行 `flaremo login`。",
                )
            )
        if status == 429 or status >= 500:
            code = {429: "rate_limited", 500: "server_error"}.get(status, "unreachable")
            return Unreachable(f"{url}: HTTP {status}, {message}", code)
        return Refused(message, strip_markers(error["code"]), status)

    def _not_ours(self, response: transport.Response) -> Unreachable:
        from flaremo_common.text import strip_markers

        problem = tr("the reply isn't from FlareMo", "响应并非来自 FlareMo")
        if 300 <= response.status < 400:
            target = strip_markers(response.headers.get("location", "").partition("?")[0][:200])
            problem = tr(
                f"redirects to {target}, and redirects aren't followed. Set FLAREMO_URL to the final address.",
                f"被重定向到 {target}，而本命令不跟随重定向。请把 FLAREMO_URL 设为最终地址。",
            )
        return Unreachable(f"{self.config.url}: HTTP {response.status}, {problem}")


def default_timeout() -> float:
    try:
        seconds = float(os.environ.get("FLAREMO_TIMEOUT") or DEFAULT_TIMEOUT)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= 3600:
        raise CliError(tr("FLAREMO_TIMEOUT must be seconds, up to 3600.", "FLAREMO_TIMEOUT 应为秒数，最大 3600。"))
    return seconds


def _check_token(settings: config.Config) -> None:
    if not settings.token:
        raise AuthError(
            tr(
                f"No token for {settings.url}. Run `flaremo login`, or set FLAREMO_PAT.",
                f"没有 {settings.url} 的令牌。请运行 `flaremo login`，或设置 FLAREMO_PAT。",
            )
        )
    if not (settings.token.isascii() and settings.token.isprintable()) or " " in settings.token:
        raise AuthError(
            tr(
                "The token holds characters that no token has. Copy it again, or run `flaremo login`.",
                "令牌含有不该出现的字符。请重新复制，或运行 `flaremo login`。",
            )
        )


def _parse(body: bytes) -> dict:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
