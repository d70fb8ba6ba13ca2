"""Decides whether a fact bears on a failed command or a prompt. The server and the offline CLI share it.

A search always has a best hit, and most errors and prompts have no fact worth an interruption. So a hit is given only
on evidence: names and phrases that it shares with the text, and on the server translations and nearness in meaning.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from itertools import pairwise

from flaremo_common import limits
from flaremo_common.text import without_colour

MOMENTS = ("error", "file", "prompt")
MAX_FACTS = 3
CANDIDATES = 30
TEXT_CHARS = 6000
MAX_EXCLUDED = 2000

_CJK = "\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_CJK}]+|[A-Za-z0-9]+(?:(?:[-./@']|_+|::)[A-Za-z0-9]+)*")
_COMPLAINT = re.compile(
    r"(?i)(?:error|exception)\b|\berr[_!]|^E\s|\b(?:fail\w*|fatal|panic\w*|denied|refused|cannot|can't|could not"
    r"|couldn't|unable|not found|no such|invalid|timed out|unrecognized|unknown|missing|unsupported)\b"
    r"|错误|失败|异常|无法|找不到|不存在|超时"
)
_FRAME = re.compile(r'\s*(?:at \S|File "|Traceback |\d+: 0x|-->)')
_LINE_CHARS = 300
_MESSAGE_LINES = 12
# TS2307, EADDRINUSE, ERR_REQUIRE_ESM, 0xc0000139, MissingGreenlet
_CODE = re.compile(r"[A-Z]{1,6}-?\d{3,}|[A-Z][A-Z0-9_]{6,}|0x[0-9a-fA-F]{6,8}|(?=.{12})(?:[A-Z][a-z]+){2,}")
_QUOTED = re.compile(r"""(?<!\w)['"`‘“]([^\s'"`’”]{2,80})['"`’”]""")
_NAME = re.compile(r"[-./@_:]|[a-z][A-Z]|[A-Za-z]\d")
# An exception's name often has the only mention of its tool: FlywayValidateException.
_HUMP, _CAPITALISED = re.compile(r"[a-z][A-Z]"), re.compile(r"[A-Z][a-z]{2,}")
_BACK_REFERENCE = re.compile(
    r"(?i)\b(?:last (?:time|week|session)|previously|earlier|the other day|(?:like|as|same as) before|remind me"
    r"|(?:do|did) you remember|(?:did|have) we (?:decide|agree|choose|chosen|settle|use)\w*)\b"
    r"|上次|上回|之前|以前|当时|还记得|先前"
)

_FUNCTION_WORDS = frozenset(
    """a about after again all also an and any are as at be because been before being but by can can't cannot could did
    do does doesn't don't each for from had has have how i if in instead into is isn't it it's its just let's like may
    me more must my no not now of off ok on once one only or other our out over please should so some than that the
    their them then there these they this those to too under unless until up us was we were what when where which while
    who why will with without would yes yet you your""".split()  # noqa: SIM905
)
# Nearly every error, prompt or fact about software has some of these.
_COMMON_WORDS = frozenset(
    """add api app argument bash bin branch bug build call change check class code command commit compile config connect
    connection create data default dev directory err error exception exist exit expected fail failure fatal file find
    first fix found function get git import info install invalid issue json key lib line list load local localhost log
    main make message method missing module name need new node npm object open option output package pass path port
    project push python read remove request result return run script see server set src start status string task test
    time try type unable unknown update use user usr value version want warning way work write
    错误 失败 异常 无法 报错 文件 配置 执行 运行 使用 需要 可以 一个 一下 这个 我们 问题 代码 项目 测试 修改 不要
    什么 怎么 没有 不能 不是 现在 如果 然后 是否 存在 提交 功能 添加 用户""".split()  # noqa: SIM905
)
# Wordings that unrelated errors share. Only what they name tells them apart.
_STOCK_MESSAGE = re.compile(
    r"(?i)no such file or directory|permission denied|connection refused|operation not permitted|command not found"
    r"|no module named|cannot find module|cannot import name|is not defined|object has no attribute|is not a function"
    r"|cannot read properties of undefined|does not exist|cannot open shared object file|could not find"
    r"|failed with (?:exit|status) code|execution failed for task"
)
_STOCK_NAME = re.compile(
    r"(?:Value|Type|Key|Index|Name|Attribute|Import|ModuleNotFound|FileNotFound|Syntax|Runtime|Assertion|OS|Reference)"
    r"Error|NoneType|ENOENT|EACCES|ELIFECYCLE|(?:NullPointer|IllegalState|IllegalArgument|Runtime)Exception"
)

# What each shared term adds to the evidence.
_COMMON, _CJK_PAIR, _WORD, _IDENTIFIER, _ERROR_CODE = 0.1, 0.3, 0.6, 1.0, 1.8
_MAX_FROM_WORDS = 3.0
# What quoting an error adds: each pair of neighbouring words, and a whole clause.
_PHRASE, _MAX_PHRASES, _CLAUSE = 0.5, 4, 1.0
# The command and the rest of the output say where it happened, not what went wrong.
_CONTEXT_SHARE, _MAX_FROM_CONTEXT = 0.6, 0.8
# What a fact gains for having all of a prompt's words, and a strong hit for a prompt that looks back.
_WHOLE_PROMPT, _LOOKING_BACK = 2.0, 1.5
# Longer texts share words by chance: a fact's terms, and a prompt's weight.
_SHORT_FACT, _SHORT_PROMPT = 25, 4.0
# A long note is near to many errors in every way, so all its evidence is discounted, up to a point.
_SHORT_NOTE, _MAX_DISCOUNT = 20, 1.5
# A term that more of the candidates than this have is the project's vocabulary.
_FEW_HOLDERS = 4
# The cosine of a search's best hits when none is relevant, and what each step above it adds.
_USUAL_COSINE, _PER_COSINE = 0.6, 8.0
# A Chinese fact can't quote much of an English error. The model finds the words that it translates, in the best few.
# Where it can't, the names and the meaning that the fact does share count for more.
_MAX_TRANSLATED, _UNTRANSLATED, _CONCEPTS_ACROSS = 4, 1.3, 2.0
_ENOUGH = 2.0
# At a first prompt, a hit is measured against these places in the ranking, or what they score if empty.
_ALSO_RANS, _USUAL_SCORE, _PER_ALSO_RAN = slice(2, 8), 0.2, 0.7
_PER_SHARED, _MAX_SHARED = 0.27, 0.5
# One word that a fact has by chance is much of a short prompt.
_DOUBT_IF_SHORT = 0.1
# The lead that the best hit needs, and the smaller one that further hits then need.
_ENOUGH_LEAD, _ENOUGH_BESIDE_IT = 0.3, 0.24
# About three distinctive words. In a shorter prompt, any fact that shares one word would stand out.
_SHORTEST_TASK = 1.5
# With no model, the shared terms that are as good as that lead.
_ENOUGH_BY_WORDS = 0.8

# Gives, for a text and some facts, the evidence from the words that each translates; None if it can't tell now.
Translator = Callable[[str, list[str]], list[float] | None]


class Candidate:
    """A search's hit. `coverage` is the share of the query that it has; `cosine` is None where there is no model."""

    def __init__(
        self,
        text: str,
        *,
        strong: bool,
        coverage: float,
        cosine: float | None = None,
        score: float = 0.0,
        is_seeded: bool = False,
        has_error_text: bool = False,
    ) -> None:
        self.text = text.strip()
        self.weights = _weights(text)
        self.phrases = _phrases(text)
        self.is_chinese = _is_chinese(text)
        self.strong = strong
        self.coverage = coverage
        self.cosine = cosine
        self.score = score
        self.is_seeded = is_seeded
        self.has_error_text = has_error_text
        self.from_meaning = 0.0 if cosine is None else max(_PER_COSINE * (cosine - _USUAL_COSINE), -_WORD)


class _Line:
    """A line of an error message."""

    def __init__(self, text: str) -> None:
        self.stock, rest = _phrases("\n".join(_STOCK_MESSAGE.findall(text))), _STOCK_MESSAGE.sub(" ", text)
        self.own = _phrases(text) - self.stock
        # Two words are no quotation, and in Chinese they make two phrases.
        parts = re.split(r"[:;,.] |[：，]", text)
        self.clauses = [own for part in parts if len(own := _phrases(part) & self.own) > 1 + _is_chinese(part)]
        # In a name such as ':app:compile', only the last part tells it from its neighbours.
        self.quoted = {_stem(token.lower()) for name in _QUOTED.findall(text) for token in _TOKEN.findall(name)[-1:]}
        self.names = self.quoted or {term for term, weight in _weights(rest).items() if weight > _COMMON}

    def quoted_by(self, fact: Candidate) -> float:
        return _PHRASE * min(len(self.own & fact.phrases), _MAX_PHRASES) + _CLAUSE * self.has_clause_in(fact)

    def has_clause_in(self, fact: Candidate, apart_from: Set[tuple[str, str]] = frozenset()) -> bool:
        """A stock wording counts only together with what it names."""
        has_stock = self.stock and self.stock <= fact.phrases and self.names & fact.weights.keys()
        return bool(has_stock) or any(clause <= fact.phrases and clause - apart_from for clause in self.clauses)

    def is_about_another(self, fact: Candidate) -> bool:
        return bool(self.stock and self.quoted) and not self.quoted & fact.weights.keys()


def query(moment: str, text: str) -> str:
    """What to search for. No fact has an error's stack frames, or says "last time"."""
    return (_message_of(text) if moment == "error" else _BACK_REFERENCE.sub(" ", text))[: limits.QUERY_CHARS]


def shorten(output: str, most: int) -> str:
    """As much of a command's output as is worth sending: its complaints, and its end."""
    output = without_colour(output)
    if len(output) <= most:
        return output
    complaints = _message_of(output)[: most * 2 // 3]
    return f"{complaints}\n{output[len(complaints) + 1 - most :]}"


def _message_of(output: str) -> str:
    """The lines that say what went wrong, without stack frames and progress."""
    lines = [line[:_LINE_CHARS] for line in without_colour(output).splitlines() if not _FRAME.match(line)]
    lines = list(dict.fromkeys(line.strip() for line in lines if _TOKEN.search(line)))
    complaints = [n for n, line in enumerate(lines) if _COMPLAINT.search(line)]
    # The cause often stands on the line after its heading, and a short output may have no telling word at all.
    chosen = sorted({*complaints, *(n + 1 for n in complaints), len(lines) - 2, len(lines) - 1} & {*range(len(lines))})
    half = _MESSAGE_LINES // 2
    return "\n".join(lines[n] for n in sorted({*chosen[:half], *chosen[-half:]}))


def for_error(
    output: str, command: str, candidates: Sequence[Candidate], translator: Translator | None = None
) -> list[int]:
    """The places of the candidates that are worth giving, best first."""
    message = _message_of(output)
    said, is_chinese = _weights(message), _is_chinese(message)
    around = {term: weight for term, weight in _weights(f"{command}\n{output}").items() if term not in said}
    holders = Counter(term for candidate in candidates for term in candidate.weights)
    lines = [_Line(line) for line in message.splitlines()]
    complaints = [_Line(line) for line in message.splitlines() if _COMPLAINT.search(line)]
    codes = {term for term, weight in said.items() if weight == _ERROR_CODE and re.search(r"\d|^err?_", term)}

    def quotes_it(fact: Candidate) -> bool:
        """An output often repeats the command, and so does any document that says how to run it."""
        has_clause = any(line.has_clause_in(fact, apart_from=_phrases(command)) for line in complaints)
        return has_clause or not codes.isdisjoint(fact.weights)

    def evidence(fact: Candidate, translated: float | None = None) -> float:
        # `error_text` finds the first kind without a guess. Documents share names with most of a project's errors.
        if fact.has_error_text or (fact.is_seeded and not quotes_it(fact)):
            return 0
        quoted = max((line.quoted_by(fact) for line in lines), default=0)
        context = min(_CONTEXT_SHARE * _shared(around, fact, holders), _MAX_FROM_CONTEXT)
        quoted -= _IDENTIFIER * any(line.is_about_another(fact) for line in lines)
        shared = min(_shared(said, fact, holders), _MAX_FROM_WORDS) + fact.from_meaning
        if fact.is_chinese != is_chinese:
            shared = _UNTRANSLATED * shared if translated is None else shared + translated
            shared += _CONCEPTS_ACROSS * fact.coverage
        return (quoted + shared + context) / min(max(1, len(fact.weights) / _SHORT_NOTE) ** 0.5, _MAX_DISCOUNT)

    if translator and (across := [fact for fact in candidates if fact.is_chinese != is_chinese]):
        best = sorted(across, key=evidence, reverse=True)[:_MAX_TRANSLATED]
        if (gains := translator(message, [fact.text for fact in best])) is not None:
            translated = dict(zip(best, gains, strict=True))
            return _best(evidence(fact, translated.get(fact, 0.0)) for fact in candidates)
    return _best(map(evidence, candidates))


def for_first_prompt(prompt: str, candidates: Sequence[Candidate]) -> list[int]:
    """Those of `for_prompt`, then the hits that stand out from the rest.

    A task seldom uses the words of the decision that bears on it, and one wrong fact at the start costs little.
    """
    said = _weights(query("prompt", prompt))
    if (size := sum(said.values())) < _SHORTEST_TASK:
        return for_prompt(prompt, candidates)
    holders = Counter(term for candidate in candidates for term in candidate.weights)
    scores = sorted((candidate.score for candidate in candidates), reverse=True)
    also_rans = [*scores, *[_USUAL_SCORE] * _ALSO_RANS.stop][_ALSO_RANS]
    has_model = any(candidate.cosine is not None for candidate in candidates)

    def lead(fact: Candidate) -> float:
        shared = _shared(said, fact, holders) / max(1, size / _SHORT_PROMPT) ** 0.5
        if not has_model:
            return _ENOUGH_LEAD * shared / _ENOUGH_BY_WORDS
        if size < _SHORT_PROMPT and shared <= _CJK_PAIR:  # A few common words, which many facts have all of.
            return 0
        ahead = fact.score - _PER_ALSO_RAN * sum(also_rans) / len(also_rans)
        return ahead + _PER_SHARED * min(shared, _MAX_SHARED) - _DOUBT_IF_SHORT * (size < _SHORT_PROMPT)

    ranked = sorted(enumerate(map(lead, candidates)), key=lambda pair: -pair[1])
    leading = [place for place, ahead in ranked if ranked[0][1] >= _ENOUGH_LEAD and ahead >= _ENOUGH_BESIDE_IT]
    return list(dict.fromkeys([*for_prompt(prompt, candidates), *leading]))


def for_prompt(prompt: str, candidates: Sequence[Candidate]) -> list[int]:
    """The places of the candidates that a prompt all but names, best first."""
    said = _weights(query("prompt", prompt))
    if max(said.values(), default=0) <= _COMMON:  # "ok", "fix 4", "run the tests"
        return []
    size = sum(said.values())
    holders = Counter(term for candidate in candidates for term in candidate.weights)
    looks_back = bool(_BACK_REFERENCE.search(prompt))

    def evidence(fact: Candidate) -> float:
        shared = _shared(said, fact, holders)
        named = shared / max(1, size / _SHORT_PROMPT) ** 0.5 + _WHOLE_PROMPT * fact.coverage
        return named + fact.from_meaning + _LOOKING_BACK * (looks_back and fact.strong)

    return _best(map(evidence, candidates))


def _best(scores: Iterable[float]) -> list[int]:
    ranked = sorted(enumerate(scores), key=lambda pair: -pair[1])
    # Beside a fact that quotes the text, one that barely passes is about something else.
    return [place for place, score in ranked[:MAX_FACTS] if score >= max(_ENOUGH, ranked[0][1] * 0.6)]


def _shared(weights: dict[str, float], fact: Candidate, holders: Counter[str]) -> float:
    shared = sum(weights[term] * min(1, _FEW_HOLDERS / holders[term]) for term in weights.keys() & fact.weights.keys())
    return shared / max(1, len(fact.weights) / _SHORT_FACT) ** 0.5


def _weights(text: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for token in _TOKEN.findall(text.replace("'s ", " ")):
        if not token.isascii():
            weights |= {pair: _COMMON if pair in _COMMON_WORDS else _CJK_PAIR for pair in _pairs(token)}
            continue
        parts = re.split(r"[-./@:]+|_(?=\d)", token)
        parts += [word for part in parts if _HUMP.search(part) for word in _CAPITALISED.findall(part)]
        for part in dict.fromkeys([token, *parts]):
            if weight := _weight(part):
                term = _stem(part.lower())
                # A whole name and its parts are one piece of evidence, not several.
                weights[term] = max(weights.get(term, 0), weight if part == token else weight * 0.7)
    return weights


def _weight(token: str) -> float:
    word = token.lower()
    if word in _FUNCTION_WORDS or len(word) < 2 or (word.replace(".", "").isdecimal() and len(word) < 3):
        return 0
    if _stem(word) in _COMMON_STEMS or _STOCK_NAME.fullmatch(token):
        return _COMMON
    if _CODE.fullmatch(token):
        return _ERROR_CODE
    return _IDENTIFIER if _NAME.search(token) or token.isdecimal() else _WORD


def _is_chinese(text: str) -> bool:
    return bool(re.search(f"[{_CJK}]", text))


def _stem(word: str) -> str:
    return re.sub(r"(?<=[a-z]{3})(?:ing|ed|es|e|s)$", "", word) if word.isalpha() else word


def _phrases(text: str) -> set[tuple[str, str]]:
    """Neighbouring words. Two texts share several only when one quotes the other."""
    found: set[tuple[str, str]] = set()
    for line in text.lower().splitlines():
        words = [word for token in _TOKEN.findall(line) for word in ([token] if token.isascii() else _pairs(token))]
        found.update(pair for pair in pairwise(words) if not _FUNCTION_WORDS.issuperset(pair))
    return found


def _pairs(run: str) -> list[str]:
    return list(map("".join, pairwise(run)))


_COMMON_STEMS = frozenset(map(_stem, _COMMON_WORDS))
