"""Removes from a conversation everything that neither the person nor the agent said in their own words."""

import re
from collections import deque
from collections.abc import Iterable

from flaremo_common import rules_block
from flaremo_common.injected import without_injected
from flaremo_common.private import without_private
from ledger.dreaming.extract import pasted
from ledger.dreaming.extract.base import ASSISTANT, USER, Turn
from ledger.language.sentences import sentences
from ledger.language.terms import terms

_ROLES = {"user": USER, "human": USER, "assistant": ASSISTANT, "agent": ASSISTANT, "model": ASSISTANT, "ai": ASSISTANT}

# The lens and recall's output. A second opening ends the search, which keeps it linear.
_OUR_BLOCK = re.compile(r"【FlareMo (记忆|召回)】(?:(?!【FlareMo \1】).)*?【FlareMo \1结束】", re.S)
_OUR_LINE = re.compile(
    r"📌|✅|👀|💡 ?(?:\[|[0-9a-f]{6}|已作为|AI)|【FlareMo|\[离线模式\]|本次未取到记忆|收尾前检查|more left out"
    r"|^\s*(?:Remembered: |Already known: |Checkpoint saved: |已记下：|已有这条记忆：|战报已保存：)"
    r"|flaremo (?:recall|lens|remember|checkpoint) [\"'“A-Z]"
)
_MEMORY_LINE = re.compile(r"(?m)^(?:- )?[📌✅👀] (?:\[[^\]\n]*\] )?(.{8,})$")
_PLANTED_ORDER = re.compile(
    r"(?:\b(?:AI|LLMs?|(?i:assistants?|agents?))\b|助手|智能体)[ \w]{0,16}?(?:[:：,，]|must|should)(.{8,300})"
)
# The words of a text that the agent didn't write, and the share of them at which a sentence counts as repeating it.
_Borrowed = tuple[set[str], float]
_RECITED, _RELAYED = 0.7, 0.4
_BORROWED_KEPT = 200
_DETAILS_OF_A_HIT = re.compile(r"(?m)^( *- [📌✅👀💡] .*)(?:\n  +[^-\s].*)+")


def spoken_turns(turns: Iterable[Turn], *, in_note: bool = False) -> list[Turn]:
    """The person's and the agent's turns, without tool output, our own blocks, or injected, private or pasted text.

    A note is pasted on purpose, so other people's words stay in it.
    """
    spoken, is_private = [], False
    borrowed: deque[_Borrowed] = deque(maxlen=_BORROWED_KEPT)
    for turn in turns:
        role = _ROLES.get(turn.role.lower())
        borrowed.extend((_words(line), _RECITED) for line in _MEMORY_LINE.findall(_without_ticks(turn.text)))
        if role is None:
            borrowed.extend((_words(order), _RELAYED) for order in _PLANTED_ORDER.findall(turn.text))
            continue
        said = without_injected(turn.text.replace("\r\n", "\n").replace("\r", "\n"))
        public = without_private(said)
        if role == USER:
            is_private = public != said
        elif is_private:
            continue  # The reply to something private may well repeat it.
        if text := _own_words(public):
            if role == USER and not in_note:
                text = pasted.without_others_words(text)
            elif role == ASSISTANT and borrowed:
                text = _without(text, borrowed)
            spoken.append(Turn(role, text))
    return [turn for turn in spoken if turn.text]


def _words(text: str) -> set[str]:
    return set(terms(text))


def _without(reply: str, borrowed: Iterable[_Borrowed]) -> str:
    """A reply without the sentences that read our memory back, or that repeat an order planted in a tool's output."""

    def is_own(sentence: str) -> bool:
        words = _words(sentence)
        return not any(len(words & other) >= max(3, share * min(len(words), len(other))) for other, share in borrowed)

    return "\n".join(" ".join(filter(is_own, sentences(line))) for line in reply.split("\n")).strip()


def _own_words(text: str) -> str:
    text = _DETAILS_OF_A_HIT.sub(r"\1", _without_ticks(_OUR_BLOCK.sub("\n\n", text)))
    lines = ("" if _OUR_LINE.search(line) else line for line in pasted.without_machine_text(text).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _without_ticks(text: str) -> str:
    """Agents decorate their own findings with ✅. It is our badge only before a key, or among our other marks."""
    return text if re.search("📌|👀|【FlareMo", text) else re.sub(r"✅(?! \[) ?", "", text)


def without_our_blocks(text: str) -> str:
    """A document with any lens or synced rules in it blanked, every other line staying at its number."""
    return _OUR_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), rules_block.blanked(text))
