"""The local embedding model, on CTranslate2."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Protocol

import numpy as np

DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_REVISION = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
TOKENIZER_FILE = "sentencepiece.bpe.model"
MANIFEST_FILE = "flaremo.json"

# XLM-RoBERTa puts these ids before SentencePiece's own, which therefore move up by one.
START, END, UNKNOWN = 0, 2, 3
BATCH_TOKENS = 1024
# A pass costs about 25 tokens' time before it starts, so texts this short share one even if a core is free.
SHARED_TOKENS = 128
# A text that any working model takes.
PROBE = "ping"
SURROGATES = re.compile("[\ud800-\udfff]")


class ModelUnavailable(Exception):
    """The model can't give vectors now. The message says why, and holds no memory text."""


class TextRefused(ModelUnavailable):
    """The model works, but won't take one of these texts."""


@dataclass(frozen=True)
class Encoded:
    """One text: its unit vector, and a state and a character span for each of its tokens."""

    vector: np.ndarray
    states: np.ndarray
    offsets: list[tuple[int, int]]


class TokenEncoder(Protocol):
    """The default local model, which the gate's weights were trained on."""

    def encode_tokens(self, texts: Sequence[str]) -> list[Encoded]: ...


class Encoder:
    """Turns texts into vectors. Threads may share one. Text past the model's length is left out."""

    def __init__(self, folder: Path, *, parallel: int = 1) -> None:
        import ctranslate2
        from sentencepiece import SentencePieceProcessor

        manifest = json.loads((folder / MANIFEST_FILE).read_text())
        self.dimensions: int = manifest["dimensions"]
        self._max_pieces: int = manifest["max_tokens"] - 2
        self._mean_pooling: bool = manifest["mean_pooling"]
        self._tokenizer = SentencePieceProcessor(model_file=str(folder / TOKENIZER_FILE))
        self._parallel = parallel
        self._helpers = ThreadPoolExecutor(parallel, thread_name_prefix="encoder")
        self._model = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1, inter_threads=parallel)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 unit row per text."""
        pieces = [self._tokenizer.encode(_valid(text)) for text in texts]
        vectors = np.empty((len(texts), self.dimensions), dtype=np.float32)
        for position, states in self._forward(pieces):
            vectors[position] = self._pool(states)
        return vectors

    def encode_tokens(self, texts: Sequence[str]) -> list[Encoded]:
        """As `encode`, with the tokens between the start and end markers. Spans may begin with a space."""
        mappings = [self._tokenizer.encode(_valid(text), return_type="offset_mapping") for text in texts]
        encoded = {
            position: Encoded(
                self._pool(states), states[1:-1].copy(), mappings[position]["offsets"][: self._max_pieces]
            )
            for position, states in self._forward([mapping["ids"] for mapping in mappings])
        }
        return [encoded[position] for position in range(len(texts))]

    def _forward(self, pieces: list[list[int]]) -> Iterator[tuple[int, np.ndarray]]:
        ids = [[START, *(piece + 1 if piece else UNKNOWN for piece in row[: self._max_pieces]), END] for row in pieces]
        lengths = [len(row) for row in ids]
        batches = list(_batches(lengths, min(BATCH_TOKENS, max(SHARED_TOKENS, sum(lengths) // self._parallel))))
        inputs = [[ids[position] for position in batch] for batch in batches]
        outputs = (
            map(self._run, inputs) if len(inputs) == 1 or self._parallel == 1 else self._helpers.map(self._run, inputs)
        )
        for batch, states in zip(batches, outputs, strict=True):
            for row, position in enumerate(batch):
                yield position, states[row, : lengths[position]]

    def _run(self, ids: list[list[int]]) -> np.ndarray:
        return np.array(self._model.forward_batch(ids).last_hidden_state)

    def _pool(self, states: np.ndarray) -> np.ndarray:
        vector = states.mean(axis=0) if self._mean_pooling else states[0]
        return vector / np.linalg.norm(vector)


def load_encoder(cache_dir: str | Path, model: str = DEFAULT_MODEL, *, parallel: int = 1) -> Encoder:
    """Load `model`, a name on the hub or a folder, first downloading and converting it if `cache_dir` lacks it."""
    folder = converted_folder(cache_dir, model)
    if not folder.is_dir():
        _convert_in_child(model, folder)
    try:
        return Encoder(folder, parallel=parallel)
    except (OSError, RuntimeError, ValueError, KeyError) as error:
        raise ModelUnavailable(f"the model in {folder} can't be loaded; delete that folder ({error})") from error


def converted_folder(cache_dir: str | Path, model: str) -> Path:
    """Where the converted model is kept. The folder appears whole or not at all."""
    revision = DEFAULT_REVISION if model == DEFAULT_MODEL else sha256(model.encode()).hexdigest()
    return Path(cache_dir).absolute() / f"{Path(model).name}-{revision[:8]}-int8"


def _convert_in_child(model: str, folder: Path) -> None:
    # Conversion needs about a gigabyte, which this process would never give back.
    command = [sys.executable, "-m", "ledger.embedding.convert", model, str(folder)]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        reason = child.stdout.read().strip()
        if child.wait():
            raise ModelUnavailable(reason or f"preparing {model} ended with status {child.returncode}")


def _valid(text: str) -> str:
    return SURROGATES.sub("\ufffd", text)


def _batches(lengths: list[int], max_tokens: int) -> Iterator[list[int]]:
    """Positions grouped by length, so that little is padding and no batch needs much memory."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[position] > max_tokens:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch
