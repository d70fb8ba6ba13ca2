"""Keyword search of a snapshot. Only the query is cut into terms, so there is no index to build or keep."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from flaremo_common import file_facts
from flaremo_common.lens import LEVELS
from flaremo_common.project_key import is_organisation_key
from flaremo_common.text import normalise_key

MAX_TERMS = 64
# A hit that holds less than this share of the query's weight is only the nearest thing.
STRONG_SHARE = 0.3
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_STOP_WORDS = (
    "a about an and are as at be by can did do does for from how i in is it of on or our s should that the this "
    "to was we what when where which who why with"
)
_STOP_PHRASES = "为什么|什么|怎么样|怎么|怎样|如何|哪里|哪个|哪些|是否|我们|[的了吗呢吧]"
_SHOWN = ("id", "content", "key", "level", "project", "tags", "paths", "error_text", "branch", "until", "written_on")


class Term:
    def __init__(self, text: str, *, stemmed: bool = False) -> None:
        self.text = text.lower()
        # `db` is in `db.pool` and `dbPool`, but not in `feedback`.
        start = r"(?:(?<![A-Za-z])|(?=[A-Z]))" if re.match("[a-z]", self.text) else ""
        end = "" if stemmed or not re.search("[a-z]$", self.text) else r"s?(?![a-z])"
        start += r"(?<!\d)" if self.text[:1].isdecimal() else ""
        end += r"(?!\d)" if self.text[-1:].isdecimal() else ""
        self.pattern = re.compile(f"{start}(?i:{re.escape(self.text)}){end}")


def search(facts: list[dict], query: str, *, key: str | None, limit: int) -> list[dict]:
    """Hits shaped like the server's: an exact key first, then by rarity of the terms held, then by level."""
    if key:
        facts = [fact for fact in facts if _has_key(fact, normalise_key(key))]
    scores, whole = _scores(facts, _terms(query))
    wanted = normalise_key(key or query)
    by_key = {number for number, fact in enumerate(facts) if _has_key(fact, wanted)}

    def rank(number: int) -> tuple[bool, float, int, int]:
        return number not in by_key, -round(scores.get(number, 0), 6), LEVELS.index(facts[number]["level"]), number

    hits = []
    for number in sorted(by_key | scores.keys(), key=rank)[:limit]:
        share = scores[number] / whole if number in scores else 0.0
        matched = [way for way, found in (("key", number in by_key), ("keyword", number in scores)) if found]
        weak = number not in by_key and share < STRONG_SHARE
        hits.append(_hit(facts[number], share, matched, weak=weak))
    return hits


def applying_to(facts: list[dict], path: str) -> list[dict]:
    """Hits for the facts that are about a file, the most specific first."""
    return [_hit(fact, 1.0, ["path"], weak=False) for fact in about_files(facts, [path])]


def about_files(facts: list[dict], paths: Sequence[str]) -> list[dict]:
    """The most specific first, and among equals in the order given."""
    ranked = []
    for place, fact in enumerate(facts):
        is_the_projects = fact["project"] and not is_organisation_key(fact["project"])
        statement = fact["content"] if is_the_projects else ""  # Any other's files may be in some other repository.
        held = {"statement": statement, "cited": fact.get("files", ()), "patterns": fact.get("paths", ())}
        if ways := list(filter(None, (file_facts.closeness(path, **held) for path in paths))):
            ranked.append((min(ways), place))
    return [facts[place] for _, place in sorted(ranked)]


def _hit(fact: dict, score: float, matched: list[str], *, weak: bool) -> dict:
    shown = {name: fact[name] for name in _SHOWN if name in fact}
    shown["unmerged_branch"] = fact.get("branch")  # A snapshot names no other.
    return shown | {"kind": "fact", "state": "active", "score": round(score, 4), "matched": matched, "weak": weak}


def _has_key(fact: dict, key: str) -> bool:
    return bool(fact["key"]) and normalise_key(fact["key"]) == key


def _scores(facts: list[dict], terms: list[Term]) -> tuple[dict[int, float], float]:
    """Each matching fact's score, and the score of one that held every term."""
    parts = ([fact["content"], fact["key"] or "", fact.get("error_text", ""), *(fact["tags"] or ())] for fact in facts)
    texts = [_fold(" ".join(one)) for one in parts]
    lowered = [text.lower() for text in texts]
    scores: dict[int, float] = defaultdict(float)
    whole = 0.0
    for term in terms:
        holders = [n for n, text in enumerate(lowered) if term.text in text and term.pattern.search(texts[n])]
        weight = math.log(1 + len(facts) / max(len(holders), 1))
        # Many of a Chinese query's pairs straddle two words and so are found nowhere; they count for less.
        whole += weight if holders else weight / 2
        for number in holders:
            scores[number] += weight
    return scores, whole


def _terms(query: str) -> list[Term]:
    query = _fold(query)
    terms = [Term(pair) for pair in _cjk_pairs(query)]
    for chunk in re.split(rf"[\s,;!?。、{_CJK}]+", query):
        chunk = chunk.strip("\"'`()[]{}<>“”‘’「」").rstrip(".:")
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", chunk))
        if words and words != [chunk] and "'" not in chunk:  # `gen-api`, `C++` and `getUser` also count whole.
            terms.append(Term(chunk))
        terms += [_word(word) for word in words if word.lower() not in _STOP_WORDS.split()]
    if not terms and query.strip():  # Only symbols or common words: look for exactly that.
        terms = [Term(query.strip())]
    return list({term.text: term for term in terms}.values())[:MAX_TERMS]


def _cjk_pairs(query: str) -> list[str]:
    runs = re.findall(f"[{_CJK}]+", re.sub(_STOP_PHRASES, " ", query))
    return [run[start : start + 2] for run in runs for start in range(max(len(run) - 1, 1))]


def _word(word: str) -> Term:
    match = re.fullmatch(r"([a-z]{4,}?)(?:ations?|ating|ate[sd]?|ments?|ing|ie[sd]|ed|es|[esy])?", word.lower())
    if not match:
        return Term(word)
    return Term(re.sub(r"(?<=...)([^aeiou])\1$", r"\1", match[1]), stemmed=True)


def _fold(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text)
