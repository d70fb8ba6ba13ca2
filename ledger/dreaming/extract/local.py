"""What is kept with no model: sentences that expressly state a rule, a decision or something to remember."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from flaremo_common.credentials import MASK
from ledger.dreaming.extract import wording
from ledger.dreaming.extract.base import TURN_CHARS, USER, Candidate, Extraction, Passage, Skipped, Turn
from ledger.gate import mood
from ledger.gate.habits import states_a_habit
from ledger.language.normalising import any_of, fold_in_place, has_chinese
from ledger.language.sentences import sentences, word_count
from ledger.language.terms import terms
from ledger.vocabulary import Origin

# From one passage.
MAX_FACTS = 4
MAX_FROM_A_NOTE = 40
# How many of the person's turns back a choice may have been asked about.
NEARBY_TURNS = 3
# With how many of the person's later sentences one is compared.
MAX_COMPARED = 200
# In words.
SHORTEST_FACT = 3
SHORTEST_BAN = 2
LONGEST_FACT = 70
LONGEST_CHOICE = 20
LONGEST_BARE_DECISION = 6
# In characters. People seldom type more, so a longer prompt is a specification or was pasted.
LONGEST_TYPED = 1500

# Nor do they type headings or bold text.
_FORMATTED = re.compile(r"^#{1,6} \S|^\W{0,4}\*\*\w", re.M)
# A bullet or a number; or the time and name before a line of a chat.
_LINE_MARK = re.compile(r"^\s*(?:[-*+•]\s+|\d{1,2}[.)]\s+|\d{1,2}、|\[\d\d?:\d\d\]\s*(?:\w{1,20}[:：]\s*)?)")
# Markdown's, but not the stars of `10**6`, `src/**/*.py` or `**kwargs`.
_BOLD = re.compile(r"(?<![^\s，。：])\*\*(?=[^\s*/])([^*]+)(?<![\s/])\*\*(?![A-Za-z0-9/*])")
_CHATTER = any_of(
    "no nope yes ok okay ugh hmm oh wait well also and again btw actually thanks great found_it confirmed "
    "不对 不是 不行 行 对 好 好的 可以 嗯 另外 还有 对了 找到了"
)
_OPENING_CHATTER = re.compile(rf"(?:{_CHATTER}\s*[,:，：]\s*)*(?:and |另外)?", re.I)


@dataclass(frozen=True)
class _Sentence:
    said: str

    @cached_property
    def _trimmed(self) -> str:
        return _OPENING_CHATTER.sub("", _BOLD.sub(r"\1", self.said), count=1)

    @cached_property
    def request(self) -> re.Match[str] | None:
        return wording.REQUEST.match(fold_in_place(self._trimmed))

    @cached_property
    def closing_request(self) -> re.Match[str] | None:
        return wording.CLOSING_REQUEST.search(fold_in_place(self._trimmed))

    @cached_property
    def text(self) -> str:
        """As a fact would give it."""
        start = self.request.end() if self.request else 0
        return self._trimmed[start : self.closing_request.start() if self.closing_request else None].strip()

    @cached_property
    def typed(self) -> str:
        return wording.typed(self.text)

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.text))

    @cached_property
    def is_second_thought(self) -> bool:
        return wording.SECOND_THOUGHT.search(wording.typed(self.said)) is not None

    @cached_property
    def is_standing(self) -> bool:
        if self.has(wording.STANDING) or states_a_habit(self.text):
            return True
        later = wording.LATER.match(self.typed)
        return later is not None and mood.has(mood.cues(self.typed[later.end() :]), "opener", "imperative", "bare_verb")

    @cached_property
    def sounds_like_a_rule(self) -> bool:
        return self.has(wording.ABSOLUTE) and not self.has(wording.ERRAND)

    @cached_property
    def is_decision(self) -> bool:
        return self.has(wording.DECISION) and not self.has(wording.ERRAND)

    def has(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(self.typed) is not None


class LocalExtractor:
    name = "local"

    def extract(self, passage: Passage) -> Extraction:
        found = Extraction(retracted=withdrawn(passage))
        is_prose = passage.deliberate or passage.is_summary
        for sentence, reason in _statements(passage) if is_prose else _rules_and_decisions(passage):
            if not reason and len(found.candidates) == (MAX_FROM_A_NOTE if passage.deliberate else MAX_FACTS):
                reason = "too_long"
            if reason:
                found.skipped.append(Skipped(sentence.said, reason))
            else:
                speaker = passage.turns[0].role if is_prose else USER
                found.candidates.append(Candidate(sentence.text, (sentence.said,), speaker, origin=Origin.EXTRACTED))
        return found


def withdrawn(passage: Passage) -> list[str]:
    """The sentences of the person's last earlier turn, if their next one opens by expressly taking it back."""
    before, after = ([turn for turn in turns if turn.role == USER] for turns in (passage.earlier, passage.turns))
    return sentences(before[-1].text) if before and after and _opens_by_withdrawing(after[0]) else []


def _opens_by_withdrawing(turn: Turn) -> bool:
    return any(wording.WITHDRAWAL.match(sentence.typed) for sentence in _sentences(turn.text)[:1])


def _sentences(text: str) -> list[_Sentence]:
    lines = (_LINE_MARK.sub("", line) for line in text.splitlines() if not line.startswith("#"))
    return [_Sentence(said) for line in lines for said in sentences(line)]


def _statements(passage: Passage) -> Iterator[tuple[_Sentence, str]]:
    """The sentences of a note or a checkpoint's summary, each with why it is left out, if it is."""
    for sentence in (one for turn in passage.turns for one in _sentences(turn.text)):
        is_lasting = passage.deliberate or sentence.has(wording.LESSON)
        is_own_rule = passage.deliberate and sentence.has(wording.ABSOLUTE)
        is_passing = not is_lasting or (sentence.has(wording.PROGRESS) and not is_own_rule)
        yield sentence, _flaw(sentence) or ("passing" if is_passing else "")


def _rules_and_decisions(passage: Passage) -> Iterator[tuple[_Sentence, str]]:
    """What the person expressly laid down, each with why it is left out all the same, if it is."""
    turns = [*passage.earlier, *passage.turns]
    spoken = [(number, _sentences(turn.text)) for number, turn in enumerate(turns) if turn.role == USER]
    for place, (number, said) in enumerate(spoken):
        if number < len(passage.earlier) or not _is_typed(turns, number):
            continue
        next_turns = [turns[later] for later, _ in spoken[place + 1 : place + 2]]
        asked = [one for _, others in spoken[max(place - NEARBY_TURNS, 0) : place] for one in others]
        for index, sentence in enumerate(said):
            is_brief = number == 0 and len(said) > 1
            is_rule = sentence.is_standing or (sentence.sounds_like_a_rule and not is_brief)
            is_noted = any(other.closing_request and not other.text for other in said[index + 1 : index + 2])
            if sentence.request or sentence.closing_request or is_noted or is_rule:
                kept = sentence
            elif sentence.is_decision or (index == 0 and _settles(sentence, asked)):
                kept = _with_reason(sentence, said[index + 1 : index + 2], turns[number].text)
            else:
                continue
            is_withdrawn = any(map(_opens_by_withdrawing, next_turns))
            is_withdrawn |= any(wording.WITHDRAWAL.match(other.typed) for other in said[index + 1 :])
            later = (other for _, others in spoken[place + 1 :] for other in others)
            is_changed = any(_may_change(kept, other) for other in islice(later, MAX_COMPARED))
            yield kept, _flaw(kept) or ("retracted" if is_withdrawn or is_changed else "")


def _is_typed(turns: Sequence[Turn], number: int) -> bool:
    """The tail of a turn that was cut in pieces is still part of a long one."""
    is_tail = number and turns[number - 1].role == USER and len(turns[number - 1].text) > TURN_CHARS / 2
    return not is_tail and len(turns[number].text) <= LONGEST_TYPED and not _FORMATTED.search(turns[number].text)


def _settles(sentence: _Sentence, asked: list[_Sentence]) -> bool:
    """Whether it names one side of a choice that the person has just asked about."""
    if word_count(sentence.text) > LONGEST_CHOICE or not wording.ASSENT.match(wording.typed(sentence.said)):
        return False
    choices = (wording.CHOICE.search(one.typed) for one in asked if word_count(one.text) <= LONGEST_CHOICE)
    return any(set(terms(options[0])) & set(terms(sentence.text)) for options in choices if options)


def _with_reason(decision: _Sentence, following: list[_Sentence], turn: str) -> _Sentence:
    """A few words that only name the choice take the next sentence along."""
    for after in following:
        joined = decision.said + ("" if has_chinese(decision.said) else " ") + after.said
        if word_count(decision.text) <= LONGEST_BARE_DECISION and joined in turn and not _flaw(_Sentence(joined)):
            return _Sentence(joined)
    return decision


def _may_change(kept: _Sentence, later: _Sentence) -> bool:
    """A doubtful case counts, since a wrong fact costs more than a missed one."""
    ours, theirs = kept.terms, later.terms
    has_other_number = any(map(str.isdigit, ours)) and any(map(str.isdigit, theirs - ours))
    shared = sum(not term.isdigit() for term in ours & theirs)
    if later.is_second_thought:
        return has_other_number or shared > 1
    return has_other_number and shared > 0


def _flaw(sentence: _Sentence) -> str:
    """Why it would not do as a fact, whatever it says."""
    if MASK in sentence.said:
        return "credential"
    if word_count(sentence.text) > LONGEST_FACT or len(sentence.text) > 10 * LONGEST_FACT:
        return "too_long"
    if sentence.has(wording.QUESTION):
        return "question"
    if sentence.has(wording.DOUBT):
        return "unsure"
    is_shouted = "！！" in sentence.text if has_chinese(sentence.text) else sentence.text.isupper()
    if sentence.has(wording.TEMPORARY) or is_shouted:
        return "passing"
    # Its subject must come before anything that points elsewhere, and it must not lead in to code or a list.
    before, *after = wording.POINTER.split(sentence.typed)
    named = sum(not term.isdigit() for term in set(terms(wording.MARKS.sub(" ", before))))
    is_whole = named > bool(after) and not sentence.typed.endswith(":")
    shortest = SHORTEST_BAN if sentence.has(wording.BAN) else SHORTEST_FACT
    return "" if is_whole and word_count(sentence.text) >= shortest else "fragment"
