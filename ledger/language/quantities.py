"""Numbers in either language, with their units and bounds: "at least two weeks", "不得低于 80%", "Python 3.12"."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from ledger.language.negation import has_negator
from ledger.language.normalising import any_of


class Bound(Enum):
    EXACT = 0
    LEAST = 1
    MOST = -1


@dataclass(frozen=True)
class Quantity:
    """`kind` is duration, period, clock, size, share, version or count. A version has `parts` as well."""

    kind: str
    value: float
    bound: Bound
    start: int
    end: int
    parts: tuple[int, ...] = ()

    def order(self, other: "Quantity") -> int:
        """-1, 0 or 1. Version 3.12.4 equals 3.12, and a month equals 30 or 31 days."""
        if shared := min(len(self.parts), len(other.parts)) * ("version" in (self.kind, other.kind)):
            ours, theirs = self.parts[:shared], other.parts[:shared]
            return (ours > theirs) - (ours < theirs)
        tolerance = 0.035 if self.kind in ("duration", "period", "size") else 0
        if math.isclose(self.value, other.value, rel_tol=tolerance):
            return 0
        return 1 if self.value > other.value else -1

    def admits(self, other: "Quantity") -> bool:
        return other.order(self) in (0, self.bound.value)


_DAY = 86_400
UNITS = {
    name: (kind, scale)
    for kind, scale, names in (
        ("duration", 0.001, "ms millisecond milliseconds 毫秒"),
        ("duration", 1, "s sec secs second seconds 秒 秒钟"),
        ("duration", 60, "min mins minute minutes 分钟"),
        ("duration", 3600, "h hr hrs hour hours 小时 钟头"),
        ("duration", _DAY, "d day days night 天 日 晚 工作日"),
        ("duration", 7 * _DAY, "week weeks 周 星期 礼拜"),
        ("duration", 30 * _DAY, "month months 月"),
        ("duration", 90 * _DAY, "quarter quarters 季度"),
        ("duration", 365 * _DAY, "year years 年"),
        ("size", 1, "byte bytes 字节"),
        ("size", 2**10, "kb kib"),
        ("size", 2**20, "mb mib mi 兆"),
        ("size", 2**30, "g gb gib gi"),
        ("size", 2**40, "tb tib"),
        ("share", 1, "% percent"),
        ("share", 10, "成"),
    )
    for name in names.split()
}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS: dict[str, float] = {
    word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())
}
_NUMBER_WORDS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), start=2)}
_NUMBER_WORDS |= {
    "single": 1,
    "once": 1,
    "twice": 2,
    "half a": 0.5,
    "half an": 0.5,
    "a": 1,
    "an": 1,
    "半": 0.5,
    "单": 1,
}
_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000, "k": 1000, "hundred": 100, "thousand": 1000, "million": 10**6}
_PERIODS = {"hourly": 3600, "daily": _DAY, "nightly": _DAY, "weekly": 7 * _DAY, "monthly": 30 * _DAY}
_PERIODS |= {"quarterly": 90 * _DAY, "yearly": 365 * _DAY, "annually": 365 * _DAY}

_UNIT = any_of(" ".join(UNITS)) + "(?![a-z])"
_NUMBER_WORD = any_of(" ".join(word.replace(" ", "_") for word in _NUMBER_WORDS if word.isascii()))
_QUANTITY = re.compile(
    rf"(?P<clock>(?<![\d:])\d{{1,2}}(?::\d\d(?: ?[ap]m)?| ?[ap]m\b| ?点)|[一二两三四五六七八九十]{{1,2}}点(?!点))"
    r"|(?P<date>\b(?:19|20)\d\d(?:[-/]\d\d?[-/]\d\d?| ?年)|(?<=in )20\d\d\b|(?<!\d)\d\d? ?月(?: ?\d\d? ?[日号]|份))"
    rf"|(?:(?<![a-z\d.])(?<![a-z]-)(?P<v>v)?(?P<digits>\d{{1,3}}(?:,\d{{3}}){{1,4}}"
    rf"|\d{{1,12}}(?:\.\d{{1,6}}){{0,3}})(?!\d)"
    rf"|\b(?P<word>{_NUMBER_WORD})\b"
    r"|(?<!星期)(?<![统唯同第周之这那哪任上下进万])(?P<han>[零一二两三四五六七八九十百千万]{1,8}|半|单(?=副本|实例|节点"
    r"|机)))"
    rf"(?: ?(?P<power>k\b|万|千|hundred|thousand|million))?(?:[ -]?个?(?P<unit>{_UNIT}))?"
    rf"|(?:\b(?:every|each) |每个?)(?P<each>{_UNIT})(?![一二三四五六日末])|\b(?P<period>{any_of(' '.join(_PERIODS))})\b"
)
_MEASURE_WORD = re.compile("[个次位名人条行台份层张倍路核副实节机轮遍]")
_VERSIONED = re.compile(r"(?:version|upgraded|版本号?|升级?到)\D{0,12}$")
_NAME_BEFORE = re.compile(r"(?<![A-Za-z])(?:[A-Za-z]*[A-Z][A-Za-z.]*|python|node|java|go) ?$")
_EVERY = re.compile(r"(?:every |once (?:a |per |every )?|每隔? ?)$")
_ONCE_AFTER = re.compile(r"\D{0,4}一次")
_DIFFERENCE = re.compile(
    r"\b(?:rose|fell|grew|dropped|saves?d?|grows by|by about|adds) $|(?:提高|降低|增[长加]|减少|[多少快慢省涨降])了 ?$"
)
_AGO = re.compile(r" (?:ago|before|earlier|faster|slower)\b|前(?![端置])")
_AFTERNOON = re.compile("下午|晚上|傍晚|pm")

_MORE = r"exceed\w*|(?:more|longer|larger|bigger|higher|greater) than|over|above|beyond|超过|超出|高于|大于|多于|长于"
_LESS = r"(?:less|fewer|shorter|smaller|lower|older) than|under|below|低于|小于|少于|短于|不到|不足"
_COMPARISON = re.compile(rf"(?<![a-z])(?:(?P<more>{_MORE})|{_LESS})(?![a-z])\D{{0,12}}$")
_AT_LEAST = re.compile(r"at least|\bmin(?:imum)?\b|至少|最少|最低|最短|最小|下限|起码|>=|≥")
_AT_MOST = re.compile(
    r"at most|up to|\bmax|\blimit|\bcap(?:ped)?\b|within|budget|largest|最[多大长高迟晚]|至多|上限|限制|<=|≤"
)
_AT_LEAST_AFTER = re.compile(r"\+|[ a-z]{0,12} (?:or|and) (?:more|newer|later|higher|above|up|longer)|\D{0,3}以上")
_AT_MOST_AFTER = re.compile(r"[ a-z]{0,12} (?:or (?:less|fewer|lower)|at most|max)|\D{0,3}(?:以内|以下|之内)| ?内")


def find(clause: str, cased: str) -> list[Quantity]:
    """The quantities of a folded clause. `cased` is the same clause as written, where names have their capitals."""
    found: list[Quantity] = []
    for match in _QUANTITY.finditer(clause):
        since = max(found[-1].end if found else 0, match.start() - 60)
        before, after = clause[since : match.start()], clause[match.end() : match.end() + 30]
        for kind, value in _read(match, before, after, cased[since : match.start()]):
            digits = match["digits"] if kind in ("version", "count") and not match["power"] else None
            parts = tuple(map(int, digits.replace(",", "").split("."))) if digits else ()
            found.append(Quantity(kind, value, _bound(before, after), match.start(), match.end(), parts))
    # In "100 requests a minute" and "每天备份一次", one number only qualifies the other.
    if any(quantity.kind == "period" for quantity in found):
        found = [quantity for quantity in found if clause[quantity.start : quantity.end] not in ("一", "once")]
    return [quantity for quantity in found if not _is_relative(clause, quantity)]


def _is_relative(clause: str, quantity: Quantity) -> bool:
    """A change or a time ago ("rose 3%", "20 days ago") isn't a setting's value."""
    before = clause[max(0, quantity.start - 20) : quantity.start]
    return bool(_DIFFERENCE.search(before) or _AGO.match(clause, quantity.end))


def is_comparison(before: str) -> bool:
    """Whether the words before a number end in "more than" or the like, which takes up any negation among them."""
    return _COMPARISON.search(before[-60:]) is not None


def _read(match: re.Match[str], before: str, after: str, cased_before: str) -> Iterator[tuple[str, float]]:
    if match["clock"]:
        hour = _number(re.split("[:点ap ]", match["clock"])[0])
        yield "clock", hour + 12 * (hour < 12 and bool(_AFTERNOON.search(before[-4:] + match["clock"])))
    elif match["period"]:
        yield "period", _PERIODS[match["period"]]
    elif match["each"]:
        yield "period", UNITS[match["each"]][1]
    elif not match["date"]:
        value = _number(match["digits"] or match["word"] or match["han"]) * _POWERS.get(match["power"], 1)
        if match["unit"]:
            kind, scale = UNITS[match["unit"]]
            rate = match["word"] in ("a", "an") and not re.search(
                r"(?:for|after|within|least|most|lasts?|is) $", before
            )
            repeats = kind == "duration" and (rate or _EVERY.search(before) or _ONCE_AFTER.match(after))
            yield "period" if repeats else kind, value * scale
        elif match["digits"] and _is_version(match, before, after, cased_before):
            yield "version", value
        elif match["digits"] or _counts_something(match, before, after):
            yield "count", value


def _is_version(match: re.Match[str], before: str, after: str, cased_before: str) -> bool:
    if match["v"] or match["digits"].count(".") > 1 or _VERSIONED.search(before):
        return True
    return bool(_NAME_BEFORE.search(cased_before)) and not _MEASURE_WORD.match(after.lstrip())


def _counts_something(match: re.Match[str], before: str, after: str) -> bool:
    if match["han"] == "一":  # 一 usually means "a", and is no count.
        is_stressed = not before or re.search("只|仅|至少|最多|就|即可", before + after)
        return bool(_MEASURE_WORD.match(after) and is_stressed)
    if match["han"]:
        return bool(_MEASURE_WORD.match(after))
    return match["word"] not in ("a", "an", "half a", "half an") and not before.endswith("at ")


def _number(text: str) -> float:
    if text in _NUMBER_WORDS:
        return _NUMBER_WORDS[text]
    if text[0].isdigit():
        return float(".".join(text.replace(",", "").split(".")[:2]))
    total, digit = 0, 0
    for char in text:
        if char == "万":
            total, digit = ((total + digit) or 1) * _POWERS[char], 0
        elif char in _POWERS:
            total, digit = total + (digit or 1) * _POWERS[char], 0
        else:
            digit = _DIGITS[char]
    return total + digit


def _bound(before: str, after: str) -> Bound:
    if comparison := _COMPARISON.search(before):
        return Bound.LEAST if bool(comparison["more"]) != has_negator(before[: comparison.start()]) else Bound.MOST
    if _AT_LEAST.search(before) or _AT_LEAST_AFTER.match(after):
        return Bound.LEAST
    return Bound.MOST if _AT_MOST.search(before) or _AT_MOST_AFTER.match(after) else Bound.EXACT
