"""Facts that wait for a reader's opinion, and what a kind of question about them consists of."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ledger.actors import Agent
from ledger.dreaming.models import Run, Subject
from ledger.runtime.background import wake


@dataclass(frozen=True)
class Kind:
    """A question that is asked about many subjects at once. List it in `questions/kinds.py`.

    The message is `{"items": [{"number": 1, …}]}`, and the reply `{"answers": [{"number": 1, …}]}`.
    """

    name: str
    instructions: str
    # The JSON schema of each field of an answer, beside `number`.
    fields: Mapping[str, Any]
    # A subject's item in the message, or None if it no longer matters. It is asked again before `apply`.
    describe: Callable[[Subject], dict[str, Any] | None]
    # Checks one answer and acts on it, inside `changing(agent)` with every scope locked. It records each effect as a
    # `Finding` of the run, with the change that undo reverses. It raises `Unreadable` to have the subject asked again.
    apply: Callable[[Agent, Run, Subject, dict[str, Any]], None]
    batch_size: int = 20


def ask(subjects: Iterable[Subject]) -> None:
    """Queue unsaved subjects. One that was ever queued before is left out."""
    if Subject.objects.bulk_create(subjects, ignore_conflicts=True):
        wake("ledger.dreaming.tasks.dream")
