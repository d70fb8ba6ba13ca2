"""The extractor that asks a chat model. Its reply is a claim to be checked: only quoted facts get through."""

import json
import re
from typing import Any

from flaremo_common import globs, limits
from flaremo_common.text import visible
from ledger.dreaming.extract import guards
from ledger.dreaming.extract.base import USER, Asker, Candidate, Extraction, Passage, Skipped, Turn, Unreadable
from ledger.dreaming.extract.local import withdrawn
from ledger.dreaming.extract.prompt import INSTRUCTIONS, SCHEMA
from ledger.dreaming.extract.quotes import Quotable
from ledger.dreaming.extract.replies import as_list, items_in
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
    turns = [(turn, Quotable(turn.text)) for turn in sorted(passage.turns, key=lambda turn: turn.role != USER)]
    for item in items:
        content, quoted = visible(item["content"]), _quoted(item.get("quote"), turns)
        if quoted is None:
            found.skipped.append(Skipped(content, "unquoted"))
        elif word_count(content) < SHORTEST_FACT:
            found.skipped.append(Skipped(content, "fragment"))
        elif len(content) > LONGEST_FACT or len(found.candidates) == MAX_FACTS:
            found.skipped.append(Skipped(content, "too_long"))
        else:
            found.candidates.append(_candidate(item, content, *quoted, passage))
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


def _quoted(quote: object, turns: list[tuple[Turn, Quotable]]) -> tuple[Turn, str] | None:
    """The first turn that has it, and its words there. A single word proves something only as the person's whole
    answer, as "always" may be."""
    if not isinstance(quote, str):
        return None
    wanted, is_one_word = Quotable(quote), word_count(quote) < 2
    for turn, text in turns:
        if (said := text.find(wanted)) and (not is_one_word or (turn.role == USER and wanted.find(text))):
            return turn, said
    return None


def _candidate(item: dict[str, Any], content: str, turn: Turn, quote: str, passage: Passage) -> Candidate:
    key, error, numbers = item.get("key"), item.get("error_text"), set(map(str, as_list(item.get("contradicts"))))
    turns = [*passage.earlier, *passage.turns]
    everything = "\n".join(one.text for one in turns)
    # "Yes, always" has its subject in the turn that it answers.
    answered = turns[: turns.index(turn)][-1:] if turn.role == USER else []
    context = "\n".join(one.text for one in [*answered, turn])
    error = Quotable(everything).find(Quotable(error)) if isinstance(error, str) and error else ""
    return Candidate(
        content,
        (visible(quote),),
        speaker=turn.role,
        key=key.strip() if isinstance(key, str) and re.fullmatch(r"\s*\w[\w. -]{0,99}", key) else "",
        # A real quote beside a fact about something else proves nothing.
        guess=not set(terms(content)) & set(terms(context)),
        contradicts=tuple(fact.id for number, fact in enumerate(passage.known, 1) if str(number) in numbers),
        paths=_paths(as_list(item.get("paths")), everything),
        error_text=error if len(error) <= limits.ERROR_CHARS else "",
        guards=tuple(guards.usable(item.get("guards"))) if turn.role == USER else (),
    )


def _paths(written: list[Any], said: str) -> tuple[str, ...]:
    """Empty unless the conversation mentions every path: wrong paths would hide the fact, and having none doesn't."""
    if len(written) > limits.PATHS:
        return ()
    if not all(isinstance(path, str) and len(path) < limits.PATH_CHARS - len("**") for path in written):
        return ()
    try:
        paths = tuple(map(globs.clean, written))
    except ValueError:
        return ()
    return paths if all(name in said for path in paths for name in re.findall(r"[\w-]+", path)) else ()
