"""The built-in extractor. It can only quote, and is often wrong, so it keeps the few remarks that score best."""

import re
from collections.abc import Iterator

from flaremo_common.credentials import MASK
from ledger.dreaming.extract import retractions, scorer
from ledger.dreaming.extract.base import ASSISTANT, USER, Candidate, Extraction, Passage, Skipped
from ledger.dreaming.extract.remarks import Remark, speeches
from ledger.language.normalising import has_chinese
from ledger.language.sentences import word_count
from ledger.vocabulary import Origin

# The score that makes a remark a fact. It is lowest where real conversations hold most: in a short reaction that is
# worded like a rule, in the answer to a complaint or a choice, where the agent speaks of a trap, and in a note.
KEEP = 0.5
KEEP_ELSEWHERE = 0.85
# In characters.
SHORT_TURN = 600
# The score that lets a remark join its neighbour's fact.
SUPPORT = 0.25
# From one passage.
MAX_FACTS = 4
MAX_FROM_A_NOTE = 40
# In words.
SHORTEST_FACT = 3
LONGEST_FACT = 70
LONGEST_SUBJECT = 25
# In characters. People seldom type more, so a longer prompt is a specification or was pasted.
LONGEST_TYPED = 1500

# Nor do they type headings or bold text.
_FORMATTED = re.compile(r"^#{1,6} \S|^\W{0,4}\*\*\w", re.M)
# A commit, a process, a temporary file or a numbered job: true of one moment only.
_FLEETING = re.compile(
    r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b|/tmp/\w|\b(?:pid|run|runner|job|build|pod)[ _=#-]{1,2}\d{3}", re.I
)


class LocalExtractor:
    name = "local"

    def __init__(self, encoder: scorer.Encoder | None = None) -> None:
        self.encoder = encoder

    def extract(self, passage: Passage) -> Extraction:
        in_note = passage.deliberate
        conversation = speeches([*passage.earlier, *passage.turns])
        remarks = [remark for speech in conversation for remark in speech.remarks if remark.terms]
        withdrawn = retractions.withdrawn(conversation)
        reasons = {remark: "retracted" if remark in withdrawn else _veto(remark, in_note) for remark in remarks}
        scores = scorer.score([remark for remark in remarks if not reasons[remark]], self.encoder, in_note=in_note)

        found, used = Extraction(), set[Remark]()
        for remark in _best(scores, in_note):
            if retractions.is_overruled(remark, conversation):
                reasons[remark] = "retracted"
            elif remark.speech.number >= len(passage.earlier) and remark not in used:
                parts = [remark] if in_note else _with_neighbours(remark, scores, used)
                if len(found.candidates) < (MAX_FROM_A_NOTE if in_note else MAX_FACTS):
                    found.candidates.append(_candidate(parts))
                    used.update(parts)
        for remark, reason in reasons.items():
            if remark.speech.number >= len(passage.earlier):
                if remark not in used:
                    found.skipped.append(Skipped(remark.said, reason or "passing"))
            elif reason == "retracted":
                found.retracted.append(remark.said)
        return found


def _best(scores: dict[Remark, float], in_note: bool) -> Iterator[Remark]:
    for remark in sorted(scores, key=lambda remark: -scores[remark])[: 2 * MAX_FROM_A_NOTE]:
        bar = KEEP if in_note or _is_in_a_likely_place(remark) else KEEP_ELSEWHERE
        if scores[remark] >= bar and _stands_alone(remark):
            yield remark


def _is_in_a_likely_place(remark: Remark) -> bool:
    speech = remark.speech
    is_short = speech.size <= SHORT_TURN
    if speech.role == USER:
        return is_short and (remark.sounds_like_a_rule or speech.is_heeded)
    # A reply with no prompt before it is a checkpoint's summary.
    if "trap" in remark.groups or not speech.prompt:
        return True
    return is_short and ("cause" in remark.groups or (speech.is_an_answer and not remark.listed))


def _stands_alone(remark: Remark) -> bool:
    """It names a subject, and doesn't lead in to code or a list that the fact would lack."""
    subjects = [term for term in remark.terms if not term.isdigit()]
    return word_count(remark.text) >= SHORTEST_FACT and len(subjects) > 1 and not remark.said.endswith((":", "："))


def _veto(remark: Remark, in_note: bool) -> str:
    """Why it can't be part of a fact, whatever its score."""
    speech, groups = remark.speech, remark.groups.keys()
    if MASK in remark.said:
        return "credential"
    if word_count(remark.text) > LONGEST_FACT or len(remark.text) > 10 * LONGEST_FACT:
        return "too_long"
    if speech.role == USER and not in_note and (speech.size > LONGEST_TYPED or _FORMATTED.search(speech.text)):
        return "pasted"
    if speech.role == ASSISTANT and "hearsay" in groups:
        return "injected"
    if "standing" not in groups and ("temporary" in groups or "withdrawal" in groups):
        return "passing"
    if "doubt" in groups and not groups & {"standing", "always", "ban"}:
        return "unsure"
    if remark.is_question and "reproach" not in groups:
        return "question"
    return "passing" if _FLEETING.search(remark.said) else ""


def _with_neighbours(remark: Remark, scores: dict[Remark, float], used: set[Remark]) -> list[Remark]:
    """The remark with those beside it on its line that give its subject, its reason or its remedy."""
    line = [other for other in remark.speech.remarks if other.line == remark.line]
    index, parts = line.index(remark), [remark]

    def fits(other: Remark) -> bool:
        size = sum(word_count(part.text) for part in [*parts, other])
        return other in scores and other not in used and size <= LONGEST_FACT and len(other.terms) > 1

    def belongs(other: Remark) -> bool:
        if other.speech.role == USER and scores[other] >= KEEP and other.sounds_like_a_rule:
            return bool(other.terms & remark.terms)  # Two rules in a row are two facts.
        return scores[other] >= SUPPORT or "reproach" in other.groups

    if index and fits(before := line[index - 1]) and (belongs(before) or remark.opens_with("leaning")):
        parts.insert(0, before)
    for after in line[index + 1 : index + 3]:
        explains = not after.groups.keys() & {"report", "task"} or after.terms & remark.terms
        if not (fits(after) and (belongs(after) or (explains and scores[after] < SUPPORT))):
            break
        parts.append(after)
    return parts


def _candidate(parts: list[Remark]) -> Candidate:
    speech = parts[0].speech
    content = re.sub(r"(?<=[。！？]) ", "", " ".join(part.text for part in parts))
    quotes = ["\n".join(part.said for part in parts)]
    if subject := _subject(parts[0]):
        lead = subject.text.rstrip(".。")
        if not subject.is_question:
            lead += "：" if has_chinese(lead) else ":"
        content = lead + ("" if lead.endswith(("：", "？")) else " ") + content
        quotes.insert(0, subject.said)
    return Candidate(content, tuple(quotes), speech.role, origin=Origin.EXTRACTED)


def _subject(remark: Remark) -> Remark | None:
    """The choice that a remark settles, or the complaint that it explains: a pitfall is looked up by its symptom."""
    prompt = remark.speech.prompt
    if not prompt or not prompt.remarks:
        return None
    first = prompt.remarks[0]
    is_brief = len(first.terms) > 1 and word_count(first.text) <= LONGEST_SUBJECT
    if not is_brief or _veto(first, in_note=False) not in ("", "question"):
        return None
    if remark.speech.role == ASSISTANT:
        return first if first.groups.keys() & {"failure", "options"} else None
    return first if "options" in first.groups and first.is_question and first.terms & remark.terms else None
