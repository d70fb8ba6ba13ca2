"""The environment variables that choose where vectors come from."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ledger.embedding.encoder import DEFAULT_MODEL
from ledger.runtime import environment
from ledger.runtime.environment import StartupError

MODES = ("local", "openai", "off")


@dataclass(frozen=True)
class Config:
    mode: str
    model: str = ""
    url: str = ""
    api_key: str = field(default="", repr=False)
    # How long a write or a search waits for the endpoint before going on without it.
    timeout: float = 2.0


def read() -> Config:
    url = _variable("FLAREMO_EMBEDDINGS_URL")
    model = _variable("FLAREMO_EMBEDDINGS_MODEL")
    mode = _variable("FLAREMO_EMBEDDINGS").lower() or ("openai" if url else "local")
    if mode not in MODES:
        raise StartupError(f"FLAREMO_EMBEDDINGS must be one of {', '.join(MODES)}; it is {mode!r}.")
    if mode == "off":
        return Config(mode)
    if mode == "local":
        return Config(mode, _local_model(model or DEFAULT_MODEL))
    if not _is_http(url):
        raise StartupError("FLAREMO_EMBEDDINGS_URL must look like https://api.example.com/v1.")
    if not model:
        raise StartupError("FLAREMO_EMBEDDINGS_MODEL must name the model that FLAREMO_EMBEDDINGS_URL serves.")
    timeout = environment.number("FLAREMO_EMBEDDINGS_TIMEOUT_MS", 2000, least=1) / 1000
    base = url.rstrip("/").removesuffix("/embeddings")
    return Config(mode, model, base, _variable("FLAREMO_EMBEDDINGS_API_KEY"), timeout)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def _local_model(model: str) -> str:
    """A name on the hub as it is, a folder as an absolute path."""
    path = Path(model).expanduser()
    return str(path.resolve()) if path.is_dir() or model.startswith(("/", ".", "~")) else model
