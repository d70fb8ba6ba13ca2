"""One question to an OpenAI-compatible chat endpoint, paid for in advance."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Protocol
from urllib.parse import urlsplit

import openai

from ledger.dreaming.conf import Endpoint
from ledger.dreaming.extract.base import Postponed, Unreadable

LONGEST_WAIT = 86_400


class Meter(Protocol):
    """The daily allowance, shared by all workers."""

    def reserve(self, tokens: int) -> None:
        """Count one call that may use this many tokens, or raise Postponed."""

    def settle(self, used: int | None) -> None:
        """The call was answered. Without a figure, the reservation stands."""

    def fail(self, problem: str, seconds: float | None) -> None:
        """The call failed; nobody should call again for a while."""


@cache
def _options_for(endpoint: Endpoint) -> dict[str, Any]:
    """Servers differ in the options that they take. What one turns down is changed here, for later calls too."""
    return {"temperature": 0, "max_tokens": endpoint.reply_tokens, "response_format": {"type": "json_schema"}}


class Chat:
    def __init__(self, endpoint: Endpoint, meter: Meter) -> None:
        self.endpoint = endpoint
        self.meter = meter
        self._options = _options_for(endpoint)

    def ask(self, instructions: str, message: str, schema: Mapping[str, Any]) -> str:
        # UTF-8 bytes over two overestimates tokens in any language, so the cap can't be overrun.
        most_tokens = len((instructions + message).encode()) // 2 + self.endpoint.reply_tokens
        if most_tokens > self.endpoint.daily_tokens > 0:
            raise Unreadable
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": message}]
        while True:
            self.meter.reserve(most_tokens)
            try:
                return self._text_of(self._post(messages, schema))
            except openai.APIStatusError as error:
                if error.status_code not in (400, 413, 422):
                    raise self._postponed(_problem(error.status_code), _retry_after(error.response.headers)) from None
                self.meter.settle(0)
                if not self._adapt(error.response.text):
                    raise Unreadable from None
            except openai.APITimeoutError:
                raise self._postponed("timeout") from None
            except openai.APIConnectionError:
                raise self._postponed("unreachable") from None

    def _post(self, messages: list[Any], schema: Mapping[str, Any]) -> str:
        options = dict(self._options)
        if options.get("response_format") == {"type": "json_schema"}:
            named = {"name": "facts", "strict": True, "schema": schema}
            options["response_format"] = {"type": "json_schema", "json_schema": named}
        local = urlsplit(self.endpoint.url).hostname in ("localhost", "127.0.0.1", "::1")
        with openai.OpenAI(
            base_url=self.endpoint.url,
            api_key=self.endpoint.key or "none",
            timeout=self.endpoint.timeout,
            # The library's own retries would slip past the meter.
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=not local, follow_redirects=False),
        ) as client:
            create = client.chat.completions.with_raw_response.create
            return create(model=self.endpoint.model, messages=messages, **options).http_response.text

    def _text_of(self, body: str) -> str:
        try:
            reply = json.loads(body)
            content = reply["choices"][0]["message"].get("content")
        except (ValueError, LookupError, TypeError, AttributeError):
            # Not a chat completion at all: a proxy's page, or the wrong address.
            raise self._postponed("unreachable") from None
        used = reply["usage"].get("total_tokens") if isinstance(reply.get("usage"), dict) else None
        self.meter.settle(used if isinstance(used, int) and 0 < used < 2**31 else None)
        return content if isinstance(content, str) else ""

    def _adapt(self, complaint: str) -> bool:
        if "max_completion_tokens" in complaint and "max_tokens" in self._options:
            self._options["max_completion_tokens"] = self._options.pop("max_tokens")
        elif "temperature" in complaint and "temperature" in self._options:
            del self._options["temperature"]
        elif "response_format" in self._options and re.search("response_format|json_schema|json_object", complaint):
            if self._options.pop("response_format")["type"] == "json_schema":
                self._options["response_format"] = {"type": "json_object"}
        else:
            return False
        return True

    def _postponed(self, problem: str, seconds: float | None = None) -> Postponed:
        self.meter.fail(problem, seconds)
        return Postponed(problem, seconds)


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
