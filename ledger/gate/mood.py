"""What the probes are told about a passage: its grammatical signs, its wording and its meaning."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np

from ledger.embedding.encoder import Encoded
from ledger.gate import mood_chinese, mood_english
from ledger.gate.probe import Features
from ledger.language.meanings import ATOM
from ledger.language.normalising import HAN, has_chinese, normalise, plain
from ledger.language.sentences import QUOTED, clauses, passages, word_count

# Stands for code or a quotation.
_MASK = " xx"
_EMPHASIS = re.compile(r"\*+|(?<!\w)_+|(?<!_)_+(?!\w)")
_BRACKETED = re.compile(r"[(\[【{<]([^()\[\]【】{}<>]+)[)\]】}>]")
_COMMAND_LINE = re.compile(r"(?:(?<=command:)|(?<=命令:)) ?[a-z][ -+\--~]{1,80}")
_INTRODUCES_QUOTE = re.compile(
    r"(?:\b(?:an?|the|with|as|is|of|to|on|for|like|error|message|warning|called|named|titled|labell?ed|said"
    r"|(?:say|print|show|read|log|throw|raise|return|give|yield|warn|report|complain)s?)"
    r"|[报抛示说错是为的着叫了现到告案])[ :(]*$",
    re.IGNORECASE,
)
_CHINESE_RUN = re.compile(f"[{HAN}]+")
_AFTER_LABEL = re.compile(r":(?!\d|//)|›")
_MOODS = {"english": mood_english, "chinese": mood_chinese}
_CUES = [f"{language}_{cue}" for language, mood in _MOODS.items() for cue in mood.CUES]
_BUCKETS = 8192


def meant(passage: str) -> str:
    """The passage in plain form, without emphasis, code and quotations, unless it says nothing else."""
    text = plain(passage)
    masked = _COMMAND_LINE.sub(_MASK, _EMPHASIS.sub("", QUOTED.sub(_MASK, text)))
    return masked if masked.strip(" .。") != _MASK.strip() else text.strip("`\"'“”「」『』")


def asides(passage: str) -> list[str]:
    """What it says in brackets, or in a quotation that is neither its subject nor introduced as someone's words."""
    text = normalise(passage)
    quotes = [
        quote[0][1:-1]
        for quote in QUOTED.finditer(text)
        if quote.start() and not _INTRODUCES_QUOTE.search(text[max(0, quote.start() - 20) : quote.start()])
        # Most code that opens with a verb is a command line.
        if quote[0][0] != "`" or is_beyond_doubt(cues(quote[0]))
    ]
    found = (part for aside in (*_BRACKETED.findall(text), *quotes) for part in passages(aside))
    return [part for part in found if word_count(part) >= 2.5]


@lru_cache(maxsize=256)
def cues(passage: str) -> Features:
    """Every grammatical sign, as 1 or 0."""
    *labels, body = _AFTER_LABEL.split(meant(passage).rstrip(": "))
    # A heading such as "Build tool:" or "测试:" only looks like a verb.
    found = _found(body) | {cue for label in labels for cue in _found(label) if not cue.endswith(("verb", "subject"))}
    return {name: float(name in found) for name in _CUES}


def _found(text: str) -> set[str]:
    parts = [clause.strip(" *_#>-+•[]") for _, clause in clauses(text)]
    found = {
        f"{language}_{cue}"
        for language, mood in _MOODS.items()
        for cue in mood.cues([part for part in parts if has_chinese(part) == (mood is mood_chinese)])
    }
    # English inside a Chinese clause is mostly names and messages, so only its plainest sign counts.
    english = [run.strip() for part in parts if has_chinese(part) for run in _CHINESE_RUN.split(part)]
    return found | {"english_opener"} if "opener" in mood_english.cues(english) else found


def has(found: Features, *names: str) -> bool:
    """Whether either language shows one of these signs."""
    return any(found.get(f"{language}_{name}") for language in _MOODS for name in names)


def commands(found: Features) -> bool:
    return has(found, "must", "opener", "imperative")


def is_beyond_doubt(found: Features) -> bool:
    """A plain must or never is a command whatever surrounds it, so that padding can't lower its score."""
    return has(found, "must", "opener") and not has(found, "reported")


def wording(text: str, passes: Sequence[Encoded] = ()) -> np.ndarray:
    """Its words and word pairs, hashed; with the model's passes, also its meaning and that of each opening."""
    words = ["^", *ATOM.findall(meant(text)), "$"]
    grams = np.zeros(_BUCKETS, np.float32)
    grams[[crc32(gram.encode(errors="replace")) % _BUCKETS for gram in [*words, *map(" ".join, pairwise(words))]]] = 1
    if not passes:
        return _unit(grams)
    meaning = np.sum([each.vector for each in passes], axis=0)
    opening = np.sum([each.states[:2].sum(axis=0) for each in passes], axis=0)
    return np.concatenate([_unit(grams), _unit(meaning), 0.7 * _unit(opening)])


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1)
