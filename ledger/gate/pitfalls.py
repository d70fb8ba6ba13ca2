"""Tells a pitfall, whose commands are the remedy for a failure that it describes, from a plain order."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ledger.embedding.encoder import Encoded
from ledger.gate import mood, probe
from ledger.gate.probe import Features
from ledger.language.normalising import fold_in_place, plain
from ledger.language.sentences import LONGEST_PASSAGE, QUOTED, clauses, passages, word_count
from ledger.language.terms import terms

THRESHOLD = 0.5
STRAY_THRESHOLD = 0.8
MIN_WORDS = 7

COMMANDS = ("must", "opener", "imperative", "bare_verb", "should", "ban", "second_person", "advice", "henceforth")
_SIGNS = {
    "otherwise": r"\botherwise\b|\belse\b|\bwithout (?:it|this|that|them|xx)\b|, or \w+"
    r"|\bor (?:it|they|you|the|every|\w+ \w+s)\b|否则|不然|的话",
    "failure": r"\b(?:fail(?:s|ed|ing)?|throws?|raises?|crash\w*|hangs?|breaks?|panics?|errors|dies|exits|blocks"
    r"|blocking|corrupt\w*|deadlock\w*|leaks|races?|times? out|rejects|refuses|stalls?)\b"
    r"|报错|[会就则然接时]报|报 ?[a-z]|抛|失败|崩|卡[死住]|死锁|阻塞|超时|乱码|白屏|溢出",
    "message": r"\b(?:says|prints|reports|shows|complains|warns)\b|提示|显示",
    "loss": r"\b(?:silently|ignore[sd]|drop(?:s|ped)|los(?:es?|t)|miss(?:es|ing)|strips|swallows|stale|wrong"
    r"|empty(?! (?:it|them|the)\b)|undefined|null|twice|too (?:late|early)|no effect|overwrit\w+)\b"
    r"|丢|静默|忽略|[不才]生效|[失无]效|不到|覆盖|重复",
    "inability": r"\b(?:does ?n[o']t|can(?:not|'t)|won't|is ?n[o']t|are ?n[o']t|has no|never \w+s)\b"
    r"|无法|不会|不支持|不了",
    "behaviour": r"\b(?:returns|uses|treats|reads|caches|renders|sets|keeps|makes|causes|only (?:\w+s|show|work|run)"
    r"|by default|will)\b|会|默认|返回|可能",
    "cause": r"\b(?:because|since|so (?!that)|to avoid)|因为|导致|所以|造成|原因",
    "need": r"\b(?:needs?|requires?|required)\b|需要|[时后前]要",
    "swap": r"\b(?:instead|rather than|not xx|workaround)\b|\bfix:|→|改[用成]|换成|即可|就好|正确做法|解决",
    "process": r"\b(?:commits?|prs?|pull requests?|review\w*|merg\w+|push\w*|branch\w*|docs?|document\w*|readme"
    r"|changelog|naming|style|conventions?|approv\w+|compatib\w+|ask|secrets?|credentials?|production)\b"
    r"|提交|合并|评审|审[批查]|文档|注释|命名|规范|约定|风格|用户|统一|一律|兼容|密钥|生产",
}
_SYMPTOMS = ("failure", "message", "loss", "error_name")
_EXPLAINING = (*_SYMPTOMS, "otherwise", "inability", "behaviour")
_PATTERNS = {name: re.compile(pattern) for name, pattern in _SIGNS.items()}
_ERROR_NAME = re.compile(r"[a-z](?:Error|Exception)\b|\bE[A-Z]{4,}\b|\b[A-Z]{2,3}\d{4}\b", re.ASCII)
_REASON_OPENS = re.compile(r" ?(?::|—|- |,? ?(?:because|since|otherwise|or |it |因为|否则|不然|会))")
_REFERS_BACK = re.compile(r"\b(?:it|them|one|th(?:is|at|ose|ere)|first)\b|[它其这该此先]")


def explains_a_failure(text: str, passes: Sequence[Encoded]) -> bool:
    """`passes` are the model's, if any, over all of the text's passages."""
    found = signs(text)
    # To the probe, any long technical report sounds like a pitfall, and so do a few words around some code.
    if (len(text) > LONGEST_PASSAGE or word_count(mood.meant(text)) < MIN_WORDS) and not found["explains"]:
        return False
    return probe.load("pitfalls", with_model=bool(passes)).probability(found, mood.wording(text, passes)) >= THRESHOLD


def stray_commands(text: str, commanding: Sequence[str]) -> list[str]:
    """The clauses of a pitfall's `commanding` passages that are no remedy for its failure."""
    judge = probe.load("strays", with_model=False)
    return [
        command
        for command, features in commands_in(text, commanding)
        if judge.probability(features, mood.wording(command)) >= STRAY_THRESHOLD
    ]


def signs(text: str) -> Features:
    """The signs of mood in any passage, and those of an explanation."""
    moods = [mood.cues(part) for part in passages(text) or [text]]
    meant = mood.meant(text)
    found = {name: max(each[name] for each in moods) for name in moods[0]}
    found |= {name: float(bool(pattern.search(meant))) for name, pattern in _PATTERNS.items()}
    found["error_name"] = float(bool(_ERROR_NAME.search(text)))
    found["or_symptom"] = found["otherwise"] * max(found[name] for name in _SYMPTOMS)
    return found | {"explains": max(found[name] for name in _EXPLAINING)}


def commands_in(text: str, commanding: Sequence[str]) -> Iterator[tuple[str, Features]]:
    """Each clause that commands, with its ties to the rest of the note. An order that was only stuck on has few."""
    everywhere = Counter(terms(text))
    for passage in commanding:
        # Code and quotations stay whole.
        masked = QUOTED.sub(lambda quote: "x" * len(quote[0]), fold_in_place(passage))
        parts = [passage[start : start + len(clause)].strip() for start, clause in clauses(masked)]
        is_explained = signs(passage)["explains"]
        for command in [part for part in parts if mood.has(mood.cues(part), *COMMANDS)] or [passage]:
            shared = sum(everywhere[term] > count for term, count in Counter(terms(command)).items())
            ties = {
                "shares_none": float(not shared),
                "shared": math.log1p(shared),
                "refers_back": float(bool(_REFERS_BACK.search(plain(command)))),
                "explained_in_passage": is_explained,
                "reason_follows": float(bool(_REASON_OPENS.match(plain(passage.partition(command)[2])))),
            }
            yield command, signs(command) | ties
