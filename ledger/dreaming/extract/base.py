"""What an extractor is given, and what it hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ledger.dreaming.conf import Model
from ledger.vocabulary import Origin

USER, ASSISTANT, COMMIT = "user", "assistant", "commit"
# A longer turn is stored in pieces.
TURN_CHARS = 6000


@dataclass(frozen=True)
class Turn:
    role: str
    text: str


@dataclass(frozen=True)
class Known:
    """A fact in force that bears on the passage."""

    id: str
    content: str
    key: str = ""
    human: bool = False


@dataclass(frozen=True)
class Passage:
    """`turns` are to be learned from. `earlier` were read before, and only explain what `turns` refer to."""

    turns: Sequence[Turn]
    earlier: Sequence[Turn] = ()
    known: Sequence[Known] = ()
    rejected: Sequence[str] = ()
    # A person handed it over to be remembered, so more of it is worth keeping than of a chat.
    deliberate: bool = False
    # It is the summary of an agent's checkpoint.
    is_summary: bool = False


@dataclass(frozen=True)
class Candidate:
    """A statement that reads on its own, with the words of the source that bear it out."""

    content: str
    quotes: tuple[str, ...]
    speaker: str = ""
    key: str = ""
    guess: bool = False
    # Ids of known facts that it contradicts, in the extractor's opinion.
    contradicts: tuple[str, ...] = ()
    lines: tuple[int, int] | None = None
    # As on `Fact`.
    paths: tuple[str, ...] = ()
    origin: str = Origin.MODEL
    position: float = 0
    error_text: str = ""
    guards: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class Skipped:
    text: str
    reason: str
    line: int | None = None


@dataclass
class Extraction:
    candidates: list[Candidate] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    # Sentences of the earlier turns that these turns take back.
    retracted: list[str] = field(default_factory=list)


class Postponed(Exception):
    """The extractor can't work now. The source waits, and is offered again after `seconds`."""

    def __init__(self, problem: str, seconds: float | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.seconds = seconds


class Unreadable(Exception):
    """The extractor got no usable answer for this passage, so the local one reads it instead."""

    def __init__(self, problem: str = "bad_reply") -> None:
        super().__init__(problem)
        self.problem = problem


class Extractor(Protocol):
    name: str

    def extract(self, passage: Passage) -> Extraction: ...


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False


class Asker(Protocol):
    """A way to put one question to a language model."""

    name: str

    def ask(self, instructions: str, message: str, schema: Mapping[str, Any]) -> Reply: ...


class Meter(Protocol):
    """The daily allowance, shared by all workers."""

    def reserve(self, tokens: int) -> None:
        """Count one call that may use this many tokens, or raise Postponed."""

    def settle(self, used: int | None) -> None:
        """The call was answered. Without a figure, the reservation stands."""

    def fail(self, problem: str, seconds: float | None) -> None:
        """The call failed; nobody should call again for a while."""


def reserve(meter: Meter, model: Model, question: str) -> None:
    # UTF-8 bytes over two overestimates tokens in any language.
    max_tokens = len(question.encode()) // 2 + model.reply_tokens
    if max_tokens > model.daily_tokens > 0:
        raise Unreadable("over_cap")
    meter.reserve(max_tokens)
