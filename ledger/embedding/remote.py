"""An OpenAI-compatible embeddings endpoint."""

import logging
from collections.abc import Sequence
from urllib.parse import urlsplit

import numpy as np
import openai

from ledger.embedding.conf import Config
from ledger.embedding.encoder import PROBE, SURROGATES, ModelUnavailable, TextRefused
from ledger.runtime.environment import LOOPBACK

BATCH = 32
SHORTEST_CUT = 200
# llama.cpp answers 500 to a text that is too long for it.
REFUSALS = (400, 413, 422, 500)
# Well past any real model. A longer answer is a fault.
MAX_DIMENSIONS = 16_000

# At DEBUG, which OPENAI_LOG turns on, the library logs whole requests.
logging.getLogger("openai").setLevel(logging.WARNING)


class Endpoint:
    def __init__(self, config: Config) -> None:
        self._model = config.model
        self._client = openai.OpenAI(
            base_url=config.url,
            # Never None: the library would send OPENAI_API_KEY to whatever endpoint this is.
            api_key=config.api_key or "none",
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=urlsplit(config.url).hostname not in LOOPBACK),
        )

    def encode(self, texts: Sequence[str], timeout: float) -> np.ndarray:
        """One float32 unit row per text."""
        batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
        rows = [row for batch in batches for row in self._ask_in_parts(batch, timeout)]
        try:
            vectors = np.array(rows, dtype=np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        except (TypeError, ValueError) as error:
            raise ModelUnavailable("the endpoint's vectors are not lists of numbers of one length") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or vectors.shape[1] > MAX_DIMENSIONS:
            raise ModelUnavailable(f"the endpoint answered {len(texts)} texts with vectors of shape {vectors.shape}")
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise ModelUnavailable("the endpoint answered with a vector that is zero or not finite")
        return vectors / lengths

    def _ask_in_parts(self, texts: Sequence[str], timeout: float, *, is_up: bool = False) -> list[list[float]]:
        """Endpoints limit the number of texts and their length without saying so, and so a refusal is halved."""
        try:
            return self._ask(texts, timeout)
        except TextRefused:
            if not is_up:
                self._check(timeout)
            if len(texts) > 1:
                parts = [texts[: len(texts) // 2], texts[len(texts) // 2 :]]
            elif len(texts[0]) > SHORTEST_CUT:
                parts = [[texts[0][: len(texts[0]) // 2]]]
            else:
                raise
        return [row for part in parts for row in self._ask_in_parts(part, timeout, is_up=True)]

    def _check(self, timeout: float) -> None:
        """Tells a bad text from an endpoint that refuses everything."""
        try:
            self._ask([PROBE], timeout)
        except TextRefused as error:
            raise ModelUnavailable(str(error)) from None

    def _ask(self, texts: Sequence[str], timeout: float) -> list[list[float]]:
        inputs = [SURROGATES.sub("\ufffd", text) for text in texts]
        # The library's errors quote the reply, which may quote the texts; ours name only the status.
        try:
            reply = self._client.embeddings.create(
                model=self._model, input=inputs, encoding_format="float", timeout=timeout
            )
            return [item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)]
        except openai.APIStatusError as error:
            failure = TextRefused if error.status_code in REFUSALS else ModelUnavailable
            raise failure(f"the endpoint answered with status {error.status_code}") from None
        except openai.APITimeoutError:
            raise ModelUnavailable(f"the endpoint did not answer within {timeout:g} s") from None
        except openai.APIConnectionError:
            raise ModelUnavailable("the endpoint can't be reached") from None
        except (openai.OpenAIError, AttributeError, TypeError, ValueError):
            raise ModelUnavailable("the endpoint's reply is not a list of embeddings") from None
