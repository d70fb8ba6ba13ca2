"""The questions that are asked in batches, the most urgent first."""

from ledger.dreaming import offers
from ledger.dreaming.questions import pairs, wording
from ledger.dreaming.subjects import Kind

_ALL: list[Kind] = [wording.WORDING, pairs.CLASH, pairs.CARDS, offers.KIND, pairs.PAIR]
KINDS = {kind.name: kind for kind in _ALL}
# The question about a passage, which is asked alone.
EXTRACT = "extract"
