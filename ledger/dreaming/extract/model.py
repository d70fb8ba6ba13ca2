"""The extractor that asks a chat model. Its reply is a claim to be checked: only quoted facts get through."""

import json
import re
import unicodedata
from typing import Any

from flaremo_common import globs, limits
from flaremo_common.text import visible
from ledger.dreaming.extract import guards
from ledger.dreaming.extract.base import USER, Asker, Candidate, Extraction, Passage, Skipped, Turn, Unreadable
from ledger.dreaming.extract.local import withdrawn
from ledger.dreaming.extract.prompt import INSTRUCTIONS, SCHEMA
from ledger.dreaming.extract.replies import items_in
from ledger.language.sentences import word_count
from ledger.language.terms import terms

MAX_FACTS = 12
# In words. Two can be a whole rule, as in "Use pnpm" and "用 pnpm".
SHORTEST_FACT = 1.5
LONGEST_FACT = 1000
EARLIER_TURNS_SHOWN = 4


class ModelExtractor:
    def __init__(self, asker: Asker) -> None:
        self.asker = asker
        self.name = asker.name

    def extract(self, passage: Passage) -> Extraction:
        reply = self.asker.ask(INSTRUCTIONS, message_for(passage), SCHEMA)
        if (items := facts_in(reply.text)) is None:
            raise Unreadable("reply_limit" if reply.cut_off else "bad_reply")
        return checked(items, passage)


def checked(items: list[dict[str, Any]], passage: Passage) -> Extraction:
    """The items of a reply that the passage bears out."""
    # The model is asked only about the new turns, so what they withdraw from earlier ones is found here.
    found = Extraction(retracted=withdrawn(passage))
    for item in items:
        content, quote = visible(item["content"]), item.get("quote")
        turn = _turn_quoted(quote, passage) if isinstance(quote, str) else None
        if turn is None:
            found.skipped.append(Skipped(content, "unquoted"))
        elif word_count(content) < SHORTEST_FACT:
            found.skipped.append(Skipped(content, "fragment"))
        elif len(content) > LONGEST_FACT or len(found.candidates) == MAX_FACTS:
            found.skipped.append(Skipped(content, "too_long"))
        else:
            found.candidates.append(_candidate(item, content, turn, passage))
    return found


def message_for(passage: Passage) -> str:
    known = [
        {"number": number, "key": fact.key, "content": fact.content[:300], "set_by": USER if fact.human else "agent"}
        for number, fact in enumerate(passage.known, 1)
    ]
    parts = {
        "known": known,
        "rejected": [text[:300] for text in passage.rejected],
        "is_note": passage.deliberate,
        "earlier": [{"role": turn.role, "text": turn.text[-1000:]} for turn in passage.earlier[-EARLIER_TURNS_SHOWN:]],
        "conversation": [{"role": turn.role, "text": turn.text} for turn in passage.turns],
    }
    return json.dumps(parts, ensure_ascii=False)


def facts_in(reply: str) -> list[dict[str, Any]] | None:
    """None if the reply says nothing usable."""
    items = items_in(reply, "facts", "content")
    if not items:
        return items
    return [item for item in items if isinstance(item["content"], str) and visible(item["content"])] or None


def _turn_quoted(quote: str, passage: Passage) -> Turn | None:
    """A single word proves something only as the person's whole answer, as "always" may be."""
    if word_count(quote) < 2:
        holders = [turn for turn in passage.turns if turn.role == USER and holds_quote(quote, turn.text)]
    else:
        holders = list(passage.turns)
    holders = [turn for turn in holders if holds_quote(turn.text, quote)]
    return min(holders, key=lambda turn: turn.role != USER, default=None)


def holds_quote(text: str, quote: str) -> bool:
    """Models re-wrap lines and swap the width of punctuation; that is still a verbatim quote."""
    text, quote = ("".join(unicodedata.normalize("NFKC", one).split()) for one in (text, quote))
    return quote in text


def _candidate(item: dict[str, Any], content: str, turn: Turn, passage: Passage) -> Candidate:
    key, numbers, error = item.get("key"), item.get("contradicts"), item.get("error_text")
    numbers = numbers if isinstance(numbers, list) else []
    turns = [*passage.earlier, *passage.turns]
    everything = "\n".join(one.text for one in turns)
    # "Yes, always" has its subject in the turn that it answers.
    answered = turns[: turns.index(turn)][-1:] if turn.role == USER else []
    context = "\n".join(one.text for one in [*answered, turn])
    is_quoted_error = isinstance(error, str) and len(error) <= limits.ERROR_CHARS and holds_quote(everything, error)
    return Candidate(
        content,
        (visible(item["quote"]),),
        speaker=turn.role,
        key=key.strip() if isinstance(key, str) and re.fullmatch(r"\s*\w[\w. -]{0,99}", key) else "",
        # A real quote beside a fact about something else proves nothing.
        guess=not set(terms(content)) & set(terms(context)),
        contradicts=tuple(fact.id for number, fact in enumerate(passage.known, 1) if number in numbers),
        paths=_paths(item.get("paths"), everything),
        error_text=item["error_text"].strip() if is_quoted_error else "",
        guards=tuple(guards.usable(item.get("guards"))) if turn.role == USER else (),
    )


def _paths(written: object, said: str) -> tuple[str, ...]:
    """None unless the conversation bears out all: a fact under the wrong paths is never seen, and one with none is."""
    if not isinstance(written, list) or len(written) > limits.PATHS:
        return ()
    if not all(isinstance(path, str) and len(path) < limits.PATH_CHARS - len("**") for path in written):
        return ()
    try:
        paths = tuple(map(globs.clean, written))
    except ValueError:
        return ()
    return paths if all(name in said for path in paths for name in re.findall(r"[\w-]+", path)) else ()
