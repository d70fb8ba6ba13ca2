"""Asks an OpenAI-compatible chat endpoint one question, which is first counted against the daily caps."""

import json
import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import openai

from ledger.dreaming.conf import Endpoint
from ledger.dreaming.extract.base import Meter, Postponed, Reply, Unreadable, reserve
from ledger.runtime.environment import LOOPBACK

LONGEST_WAIT = 86_400
# Servers differ in the options that they take. Those that one accepted are used for this long before we try ours again.
OPTIONS_KEPT_FOR = 3600

_SCHEMA_FORMAT: dict[str, Any] = {"type": "json_schema"}
_accepted: dict[Endpoint, tuple[float, dict[str, Any]]] = {}


class Chat:
    def __init__(self, endpoint: Endpoint, meter: Meter) -> None:
        self.endpoint = endpoint
        self.meter = meter
        self.name = endpoint.name

    def ask(self, instructions: str, message: str, schema: Mapping[str, Any]) -> Reply:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": message}]
        until, options = _accepted.get(self.endpoint, (0, {}))
        if until <= time.monotonic():
            until = time.monotonic() + OPTIONS_KEPT_FOR
            options = {"temperature": 0, "max_tokens": self.endpoint.reply_tokens, "response_format": _SCHEMA_FORMAT}
        if options.get("response_format", {}).get("type") == "json_schema":
            # Not strict, which would make every field of a guard required.
            shape = _SCHEMA_FORMAT | {"json_schema": {"name": "reply", "schema": schema}}
            options = options | {"response_format": shape}
        while True:
            reserve(self.meter, self.endpoint, instructions + message)
            try:
                reply = self._reply_in(self._post(messages, options))
                _accepted[self.endpoint] = until, options
                return reply
            except openai.APIStatusError as error:
                if error.status_code not in (400, 413, 422):
                    raise self._postponed(_problem(error.status_code), _retry_after(error.response.headers)) from None
                self.meter.settle(0)
                options = _adapted(options, error.response.text)
            except openai.APITimeoutError:
                raise self._postponed("timeout") from None
            except openai.APIConnectionError:
                raise self._postponed("unreachable") from None

    def _post(self, messages: list[Any], options: dict[str, Any]) -> str:
        local = urlsplit(self.endpoint.url).hostname in LOOPBACK
        with openai.OpenAI(
            base_url=self.endpoint.url,
            api_key=self.endpoint.key or "none",
            timeout=self.endpoint.timeout,
            # The library's own retries would slip past the meter.
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=not local, follow_redirects=False),
        ) as client:
            create = client.chat.completions.with_raw_response.create
            body = options | self.endpoint.extra_body
            return create(model=self.endpoint.model, messages=messages, extra_body=body).http_response.text

    def _reply_in(self, body: str) -> Reply:
        try:
            reply = json.loads(body)
            choice = reply["choices"][0]
            content = choice["message"].get("content")
        except (ValueError, LookupError, TypeError, AttributeError):
            # Not a chat completion at all: a proxy's page, or the wrong address.
            raise self._postponed("unreachable") from None
        used = reply["usage"].get("total_tokens") if isinstance(reply.get("usage"), dict) else None
        self.meter.settle(used if isinstance(used, int) and 0 < used < 2**31 else None)
        return Reply(content if isinstance(content, str) else "", cut_off=choice.get("finish_reason") == "length")

    def _postponed(self, problem: str, seconds: float | None = None) -> Postponed:
        self.meter.fail(problem, seconds)
        return Postponed(problem, seconds)


def _adapted(options: dict[str, Any], complaint: str) -> dict[str, Any]:
    """The options, changed as the endpoint's error asks. A copy, since calls may run at the same time."""
    options = dict(options)
    if "max_completion_tokens" in complaint and "max_tokens" in options:
        options["max_completion_tokens"] = options.pop("max_tokens")
    elif "enable_thinking" in complaint and "enable_thinking" not in options:
        options["enable_thinking"] = False
    elif "temperature" in complaint and "temperature" in options:
        del options["temperature"]
    elif "response_format" in options and re.search("response_format|json_schema|json_object", complaint):
        if options.pop("response_format")["type"] == "json_schema":
            options["response_format"] = {"type": "json_object"}
    else:
        raise Unreadable("bad_request") from None
    return options


def _problem(status: int) -> str:
    return "rate_limited" if status == 429 else "unreachable" if status >= 500 else "refused"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "").strip()
    try:
        seconds = (
            float(value) if value[:1].isdigit() else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        )
    except (ValueError, TypeError):
        return None
    return min(max(seconds, 1), LONGEST_WAIT)
