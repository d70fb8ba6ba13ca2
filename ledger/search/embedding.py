"""This process's source of vectors."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from django.conf import settings

from ledger.embedding import conf
from ledger.embedding.sources import PATIENT_TIMEOUT, Embedder, LocalEmbedder, RemoteEmbedder
from ledger.runtime.background import wake
from ledger.search.models import EndpointModel


class RecordingEmbedder(RemoteEmbedder):
    """Records the length of an endpoint's vectors, so that every process agrees on which stored ones are stale."""

    _recorded_dimensions = 0

    def space(self) -> str:
        known = EndpointModel.objects.filter(name=self.config.model).values_list("dimensions", flat=True).first()
        return f"{self.config.model}:{known or 0}"

    def embed_or_raise(self, texts: Sequence[str], timeout: float = PATIENT_TIMEOUT) -> np.ndarray:
        vectors = super().embed_or_raise(texts, timeout)
        if vectors.shape[1] != self._recorded_dimensions:
            self.record_dimensions(vectors.shape[1])
        return vectors

    def record_dimensions(self, dimensions: int) -> None:
        row = EndpointModel(name=self.config.model, dimensions=dimensions)
        EndpointModel.objects.bulk_create(
            [row], update_conflicts=True, update_fields=["dimensions"], unique_fields=["name"]
        )
        self._recorded_dimensions = dimensions
        wake("ledger.tasks.catch_up")


@cache
def embedder() -> Embedder:
    config = conf.read()
    if config.mode == "local":
        return LocalEmbedder(config, settings.MODEL_DIR)
    return RecordingEmbedder(config) if config.mode == "openai" else Embedder(config)
