"""Dreaming's environment variables, described in docs/dreaming.md."""

import json
import os
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from flaremo_common.headless import PROGRAMS
from ledger.runtime.environment import StartupError, number

SOURCES_KEPT_FOR = timedelta(days=30)
MODEL_DAYS_KEPT_FOR = timedelta(days=90)
GUESSES_KEPT_FOR = timedelta(days=30)
DORMANT_AFTER_ACTIVE_DAYS = 90
UPKEEP_EVERY = timedelta(days=1)
# A source that the model could not be asked about for this long is read by the local extractor instead.
MODEL_PATIENCE = timedelta(days=3)
# A person's machine counts as their reader for this long after it last asked for work.
READER_PATIENCE = timedelta(days=7)
LEASE = timedelta(minutes=10)
# After this many bad replies, the local extractor reads a passage, and a question about a fact is dropped.
MAX_BAD_REPLIES = 3
# A conversation that never goes quiet is read this long after its oldest unread turn.
LONGEST_WAIT_FOR_QUIET = timedelta(hours=2)


@dataclass(frozen=True)
class Model:
    """A language model, and what may be spent on it."""

    model: str
    timeout: int
    daily_calls: int
    daily_tokens: int
    reply_tokens: int

    @property
    def name(self) -> str:
        return self.model


@dataclass(frozen=True)
class Endpoint(Model):
    url: str
    key: str = field(repr=False)
    extra_body: dict[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Program(Model):
    """An installed coding agent. With no `model`, it uses its own default."""

    program: str

    @property
    def name(self) -> str:
        return f"{self.program} {self.model}".strip()


def is_model_set() -> bool:
    """Whether the variables settle which model is asked, if only by saying `off`."""
    return bool(_text("FLAREMO_LLM") or _text("FLAREMO_LLM_URL") or _text("FLAREMO_LLM_MODEL"))


def model() -> Model | None:
    """The model that the variables name."""
    choice = _text("FLAREMO_LLM").lower()
    if not choice:
        return endpoint()
    if choice == "off":
        return None
    if choice not in PROGRAMS:
        raise StartupError(f"FLAREMO_LLM must be {', '.join(PROGRAMS)} or off; it is {choice!r}.")
    if _text("FLAREMO_LLM_URL"):
        raise StartupError("Set FLAREMO_LLM or FLAREMO_LLM_URL, not both.")
    return program(choice)


def program(name: str) -> Program:
    return Program(program=name, **_allowance())


def endpoint() -> Endpoint | None:
    """The chat endpoint, if there is one. OPENAI_API_KEY is never read: spending has to be asked for."""
    url, name = _text("FLAREMO_LLM_URL"), _text("FLAREMO_LLM_MODEL")
    if not url and not name:
        return None
    if not url or not name:
        raise StartupError("Set both FLAREMO_LLM_URL and FLAREMO_LLM_MODEL, or neither.")
    if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
        raise StartupError("FLAREMO_LLM_URL must look like https://api.openai.com/v1 or http://127.0.0.1:11434/v1.")
    url = url.rstrip("/").removesuffix("/chat/completions")
    return Endpoint(url=url, key=_text("FLAREMO_LLM_API_KEY"), extra_body=_extra_body(), **_allowance())


def _allowance() -> dict[str, Any]:
    return {
        "model": _text("FLAREMO_LLM_MODEL"),
        "timeout": number("FLAREMO_LLM_TIMEOUT", 120, least=1),
        "daily_calls": number("FLAREMO_LLM_DAILY_CALLS", 200),
        "daily_tokens": number("FLAREMO_LLM_DAILY_TOKENS", 500_000),
        "reply_tokens": number("FLAREMO_LLM_REPLY_TOKENS", 1500, least=64),
    }


def _extra_body() -> dict[str, Any]:
    try:
        body = json.loads(_text("FLAREMO_LLM_EXTRA_BODY") or "{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise StartupError('FLAREMO_LLM_EXTRA_BODY must be a JSON object, such as {"enable_thinking": false}.')
    return body


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()


def passage_chars() -> int:
    """How much of a conversation is read at once."""
    return number("FLAREMO_DREAMING_PASSAGE", 24_000, least=1000)


def sweep_seconds() -> int:
    """How often the worker looks for sources that no message told it about."""
    return number("FLAREMO_DREAMING_SWEEP", 15, least=1)


def quiet() -> timedelta:
    """How long a conversation must be silent to count as over."""
    return timedelta(seconds=number("FLAREMO_DREAMING_QUIET", 300))


def check() -> None:
    """A mistake in a variable should stop the start, not the first run."""
    for read in (model, _allowance, passage_chars, quiet):
        read()
