"""Finds what a conversation takes back. A doubtful case counts as taken back, since a wrong fact costs more."""

from collections.abc import Iterator, Sequence

from ledger.dreaming.extract.base import ASSISTANT, USER
from ledger.dreaming.extract.remarks import Remark, Speech
from ledger.gate.contradiction import compare
from ledger.language import quantities
from ledger.language.normalising import plain

# "Make it 4" names no subject, so it can only change what was said this many turns before.
NEARBY_TURNS = 4
MAX_COMPARED = 20


def withdrawn(speeches: Sequence[Speech]) -> set[Remark]:
    """Remarks that their speaker withdrew, and replies that the person denied or put off."""
    return {remark for speech in speeches for remark in _withdrawn_by(speech)}


def _withdrawn_by(speech: Speech) -> Iterator[Remark]:
    for index, remark in enumerate(speech.remarks):
        if "withdrawal" in remark.groups:
            own = speech.prompt if speech.role == USER else speech.before and speech.before.before
            said_just_now = [other for other in speech.remarks[:index] if len(other.terms) > 1]
            yield from said_just_now or (own.remarks if own and own.role == speech.role else ())
            break
    answer = speech.reaction.remarks[:2] if speech.role == ASSISTANT and speech.reaction else ()
    if any(remark.groups.keys() & {"denial", "doubt"} for remark in answer):
        yield from speech.remarks


def is_overruled(remark: Remark, speeches: Sequence[Speech]) -> bool:
    """Whether a later turn gives another number for it, or the person says the opposite."""
    later = [
        other
        for speech in speeches[remark.speech.number + 1 :]
        for other in speech.remarks
        if not other.is_question and (speech.role == USER or "change" in other.groups)
    ]
    if (amounts := _amounts(remark)) and any(_changes(remark, amounts, other) for other in later):
        return True
    rivals = [other.text for other in later if _may_reverse(remark, other)]
    return any(relation.contradicts for relation in compare(remark.text, rivals[:MAX_COMPARED]))


def _may_reverse(remark: Remark, other: Remark) -> bool:
    """A person who only repeats a rule in other words often looks, word by word, as if they contradicted it."""
    if other.speech.role != USER or len(other.terms & remark.terms) < 2:
        return False
    only_one_bans = ("ban" in other.groups) != ("ban" in remark.groups)
    return only_one_bans or bool(other.groups.keys() & {"change", "choice", "standing", "always"})


def _changes(remark: Remark, amounts: set[tuple[str, float]], other: Remark) -> bool:
    is_near = other.speech.number - remark.speech.number <= NEARBY_TURNS
    shares_a_word = any(not term.isdigit() for term in other.terms & remark.terms)
    if not shares_a_word and not (is_near and other.speech.role == USER and other.groups.keys() & {"change", "choice"}):
        return False
    return any(kind in dict(amounts) for kind, _ in _amounts(other) - amounts)


def _amounts(remark: Remark) -> set[tuple[str, float]]:
    text = plain(remark.text)
    # "One" and 一 are more often articles than amounts.
    found = quantities.find(text, text)
    return {(one.kind, one.value) for one in found if text[one.start : one.end] not in ("one", "一")}
