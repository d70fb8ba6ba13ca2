"""Is one fact only a rewording of another? Any doubt means no."""

import re
from dataclasses import dataclass

from ledger.language import quantities
from ledger.language.identifiers import differ_in_case
from ledger.language.normalising import HAN, any_of, plain, without_zero_width

# Only words that can always stand for each other. The glossaries also join near ones, such as "key" and "secret".
_SAME = {
    spelling: names[0]
    for names in map(
        str.split,
        (
            "postgresql postgres",
            "kubernetes k8s",
            "database db",
            "repository repo",
            "configuration config",
            "directory folder",
            "application app",
            "store stored stores saved saves",
            "keep keeps kept retained retains",
            "every each",
            "存 存储 储存 保存 存放",
            "数据库 资料库",
            "目录 文件夹",
            "和 与 及",
            "由 被",
        ),
    )
    for spelling in names
}
_USES = "use uses used using 用的是 使用 采用 选用 用"
# Fewer than the stop words, among which "was", "from" and "to" change what is said.
_EMPTY = (
    "a an the is are be do does we our it its that as for in on at of with now currently also all"
    " 的 是 都 在 了 我们 目前 现在 统一"
)
_CHINESE_WORDS = any_of(" ".join(word for word in f"{_USES} {_EMPTY} {' '.join(_SAME)}".split() if not word.isascii()))
# Signs and symbols are tokens too: -1 isn't 1, and >= isn't <=.
_TOKEN = re.compile(
    rf"用户|{_CHINESE_WORDS}|[{HAN}]|[-./~]*[^\W{HAN}]+(?:[-./:'][^\W{HAN}]+)*|!=|[^\w\s.,;:!。、`\"'“”()]"
)
_SWITCHED_ON = re.compile(r"\bon(?= (?:in|for|by|at|on)\b|\W*$|,)")
_CAPITALISED = re.compile(r"(?<=[^.!?\s])\s*(?<![A-Za-z])([A-Z][\w.-]*\w|[A-Z])", re.ASCII)


@dataclass(frozen=True)
class _Wording:
    tokens: list[str]
    names: set[str]
    links_by_use: bool


def is_repeat(a: str, b: str) -> bool:
    """True when the two say the same with the same names, values and negations."""
    if differ_in_case(a, b):
        return False
    first, second = _wording(a), _wording(b)
    names = first.names | second.names
    # "The worker uses the cache" isn't "The cache uses the worker".
    may_turn = not (first.links_by_use and second.links_by_use)
    return _match(first.tokens, second.tokens, names, may_turn)


def _wording(text: str) -> _Wording:
    folded = plain(text).replace("can't", "can not").replace("cannot", "can not").replace("n't", " not")
    names = {name.lower() for name in _CAPITALISED.findall(without_zero_width(text))}
    words = _TOKEN.findall(_SWITCHED_ON.sub("enabled", _with_standard_units(folded)))
    empty = set(f"{_EMPTY} {_USES}".split()) - names
    tokens = [_SAME.get(word, word) for word in words if word not in empty]
    return _Wording(tokens, {_SAME.get(name, name) for name in names}, not set(words).isdisjoint(_USES.split()))


def _with_standard_units(text: str) -> str:
    """Write "half an hour" and "30 分钟" alike."""
    for amount in reversed(quantities.find(text, text)):
        written = text[amount.start : amount.end]
        if amount.kind in ("duration", "share") and written.count(".") < 2:
            text = f"{text[: amount.start]} {amount.value!r}{amount.kind} {text[amount.end :]}".replace(
                ".0" + amount.kind, amount.kind
            )
    return text


def _match(ours: list[str], theirs: list[str], names: set[str], may_turn: bool) -> bool:
    """The same tokens in the same order, or with the end brought to the front and no name or number overtaken."""
    if not ours or ours == theirs:
        return bool(ours)
    if not may_turn or len(ours) != len(theirs) or _landmarks(ours, names) != _landmarks(theirs, names):
        return False
    return f" {' '.join(theirs)} " in f" {' '.join(ours + ours)} "


def _landmarks(tokens: list[str], names: set[str]) -> list[str]:
    return [token for token in tokens if token in names or any(map(str.isdigit, token))]
