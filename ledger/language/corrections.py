"""What a person's correction of an agent is about, without phrases such as "I told you"."""

import re
from functools import lru_cache

from ledger.language.negation import denied_spans, marker_spans
from ledger.language.normalising import plain
from ledger.language.sentences import clauses
from ledger.language.terms import CJK_CHARACTER, characters, terms

_SCOLDING = re.compile(
    r"(?i)^\W*(?:(?:no|nope|wrong|stop)\s*[,.!:—-]\s*)+"
    r"|\b(?:that['’]?s|that is|this is) (?:wrong|not (?:right|correct))"
    r"|\bI(?:['’]ve| have)? (?:already |just )?(?:told you|said|asked you)(?: before| to| that)?\b"
    r"|\bhow many times(?: do I have to (?:tell you|say (?:it|this)))?|\bwhy (?:did|are|do) you\b"
    r"|\byou (?:forgot|keep)\b"
    r"|\b(?:from now on|going forward|next time|again|please)\b|\bnot what I (?:asked(?: for)?|meant|wanted)"
    r"|^\W*(?:不对|错了|不行)|我?(?:都|已经|不是)?(?:跟你)?(?:说|讲|强调)(?:过|了)(?:多少|几|很多)?[次遍]?[了吗]?|你(?:怎么)?又"
    r"|[搞弄写用]错了|以后|今后|下次"
)
_MIN_SHARED = 2


def point_of(correction: str) -> str:
    """Empty if it names too little to be recognised again, as "no, that's wrong" does."""
    point = _SCOLDING.sub(" ", correction).strip(" ,.:;!?，。：；！？")
    return point if len(set(terms(point))) >= _MIN_SHARED else ""


def alike(one: str, other: str) -> bool:
    """Whether they share at least half of their terms."""
    ours, theirs = _terms_of(one), _terms_of(other)
    return len(ours & theirs) >= max(_MIN_SHARED, (len(ours) + len(theirs)) / 4)


def differ_in_no_word(one: str, other: str) -> bool:
    """Whether one has every word of the other, and rules out the same ones. A swapped word may be the whole point."""
    (ours, we_deny), (theirs, they_deny) = _words_of(one), _words_of(other)
    shared = ours & theirs
    return alike(one, other) and shared in (ours, theirs) and we_deny & shared == they_deny & shared


@lru_cache(maxsize=1024)
def _words_of(correction: str) -> tuple[set[str], set[str]]:
    """Its words other than "not" and the like, and those of them that it denies."""
    said: set[str] = set()
    denied: set[str] = set()
    for _, clause in clauses(plain(point_of(correction))):
        negators = {word for start, end in marker_spans(clause) for word in _words(clause[start:end])}
        said |= _words(clause) - negators
        denied |= {word for start, end in denied_spans(clause) for word in _words(clause[start:end])}
    return said, denied


def _words(text: str) -> set[str]:
    """Chinese is taken character by character, since one particle more would change two of its terms."""
    return {*characters(text), *(term for term in terms(text) if not CJK_CHARACTER.match(term))}


@lru_cache(maxsize=1024)
def _terms_of(correction: str) -> frozenset[str]:
    return frozenset(terms(point_of(correction)))
