"""What the questions with a choice of answers have in common."""

from collections.abc import Sequence
from typing import Any

from flaremo_common.text import strip_markers
from ledger.dreaming.extract.base import Unreadable
from ledger.models import Fact
from ledger.vocabulary import Answer


def shown(fact: Fact) -> str:
    """All of its text, since the part that matters may be anywhere."""
    return strip_markers(fact.content)


def chosen(reply: dict[str, Any], field: str, choices: Sequence[Answer]) -> Answer:
    given = str(reply.get(field)).strip().lower()
    if given not in choices:
        raise Unreadable
    return Answer(given)
