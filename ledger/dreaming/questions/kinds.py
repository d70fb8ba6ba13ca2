"""The questions that are asked in batches, the most urgent first."""

from ledger.dreaming.subjects import Kind

_ALL: list[Kind] = []
KINDS = {kind.name: kind for kind in _ALL}
# The question about a passage, which is asked alone.
EXTRACT = "extract"
