"""A passage taken apart into content words, quantities and turns of phrase, ready to compare with another."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ledger.language import negation, quantities
from ledger.language.meanings import ATOM, Glossary, stem
from ledger.language.normalising import any_of, fold_in_place, has_chinese
from ledger.language.quantities import Quantity
from ledger.language.sentences import clauses
from ledger.language.terms import STOP_WORDS

LONGEST_ENTRY = 6
# A sentence with more numbers than this is a table, and comparing all of two tables takes seconds.
MAX_QUANTITIES = 8

# Search keeps these words, but they say nothing about what a rule is about.
_FILLER = re.compile(
    r"\b"
    + any_of(
        " ".join(STOP_WORDS)
        + " must may shall always only all every each use uses used using now please need needs required requires just"
        " via through per least most more less up within under over exceed new still currently already set go_through"
        " goes run runs running ran get gets done make sure anything everything allowed fine acceptable ok okay one"
        " enabled turned moved switched changed instead stay stays live lives it's there's we're because"
    )
    + r"\b(?![-_.]\w)|"
    + any_of(
        "必须 务必 一律 统一 使用 采用 选用 应该 应当 需要 可以 允许 只能 所有 全部 任何 现在 目前 已经 我们 一个 每个"
        " 每次 通过 进行 "
        "至少 最多 超过 低于 以上 以内 改成 改为 换成 改用 切换 开启 启用 运行 一次 没问题 没关系 仍然 之后 之前 以后"
        " 而是 但是 所以 因为"
    )
    + "|[但的了是在和与或都也就还把被由从到为给对用走跑有要得只已会能可请个里上中下时后前着过这那每做其等及并再才]"
)
# The "no" of a quoted error message denies nothing.
_MESSAGE = re.compile(r'(?<=\S) ?["“「][^"“”「」]+["”」]')
_IDENTIFIER = re.compile(r"(?<![a-z\d_-])[a-z]{3,}(?:[-_][a-z]{3,})+")
_PICKS = re.compile(r"(?:\b(?:uses?|using|is|are|with|by)|[用是为成由]) ?`?$")
_JOINT = re.compile(r"\w[-_]\w")
_ANY_AS_A_TYPE = re.compile(r"\bany(?= (?:in|is|types?)\b| ?(?:$|[^a-z ]))")
_CHOICE = re.compile(
    r"\b(?:uses?|using|is|are|be|with|by|in|on|to|as|through|via|over|from|for) (?:(?:now|a|an|the|only) )*`?"
    r"|(?:用的是|[用是为成由选走到在于叫按以接])了? ?`?"
)
_VAGUE = frozenset(
    map(stem, "add store keep data file code new write edit user service app go put project call support time".split())  # noqa: SIM905
)
_PHRASES = {
    "exclusive": r"\bonly\b|nothing else|exclusively|\bsole|只|仅|唯一",
    "universal": r"\b(?:all|every|always|any|anyone|everything)\b|一律|统一|所有|全部|任何|任意|都",
    "obliges": r"\b(?:must|shall|should|required?|needs?|has to|have to)\b|必须|务必|应|要|须",
    "permits": r"\b(?:fine|ok|okay|acceptable|allowed|allows?|accept(?:s|ed)|can|may|enough|free to|welcome)\b"
    r"|(?<!不)(?:可以|允许|能)|没问题|没关系|即可|就行|就够|随意|随便|接受|也行|无妨",
    "waives": r"optional|no need|n't (?:need|require|have to)|not (?:required|needed|necessary)|no longer|\bskip"
    r"|without"
    r"|bypass|any ?more|不用|无需|无须|不需要|不必|不再|跳过|绕过|不经|可选|不强制|免[^费]|省略|不[带走做写]",
    "changed": r"\b(?:now|moved|switched|migrated|changed|replaced|swapped|instead|rewritten|ported|renamed|raised|"
    r"lowered|reduced|increased|upgraded|downgraded|relaxed)\b|[改换][成为用到接走放了]|切换|迁[到移]|调[到成为整]|现在"
    r"|已|放宽|重写",
    "shortcut": r"direct|straight|by hand|manual|\bplain\b|\braw\b|itself|直接|手[动工]|明文|自己|裸",
    "measured": r"\b(?:takes?|took|about|around|roughly|average|median|usually|typically|peaks?|grows?|there are"
    r"|so far)\b"
    r"|大约|约|左右|平均|耗时|一般|通常|高峰|一共|共有|增长|中位|占|花",
    "unbounded": r"unlimited|forever|indefinite|no (?:\w+ )?(?:limit|cap|timeout|expiry)|never expire|permanent"
    r"|无限|不限|永久|永不|不过期|没有(?:上限|限制)|不设",
    "enforces": r"\b(?:reject|block|flag|scan|enforc|check|lint|prevent|catch|redirect|convert|detect|guard|warn)\w*"
    r"|拦截|拒绝|扫描|检查|校验|检测|重定向|转成|保护|报错",
    "chooses": r"\b(?:uses?|using|used|runs? on|built (?:on|with)|written in|powered by|managed (?:by|with)"
    r"|stored (?:as|in))\b"
    r"|用|基于|走|跑在",
    "locates": r"\b(?:lives?|located|defined|documented|listed) (?:in|under|at)\b|位于|定义在|目录[下里]|\w/\w",
    "polices": r"\b(?:scan|detect|reject|block|flags|refus|fails? with|looks? for|as an error|gives? a 4|returns? 4)"
    r"|扫描|检测|拦截|拒绝|报[^,。]{0,4}错|返回 ?4\d\d",
    "displays": r"\b(?:shown|shows|display\w*|converted|converts)\b|显示|展示|转成|转换",
    "undone": r"revert|overwrit|undone|get a 4\d\d|还原|覆盖掉|被覆盖|回退",
    "diagnoses": r"because|caused|came from|\bso\b|fixed|solved|因为|原因|导致|造成|所以|就好了|解决|修复",
    "also": r"\b(?:also|too|as well)\b|也|同时|另外",
    "past": r"\b(?:was|were|yesterday|ago|last (?:week|month|year))\b|昨天|上[周次]|去年|上个月|曾",
    "conditional": r"\b(?:if|when|once|after|unless)\b|如果|时会|时[,返]|后会",
}
PHRASES = tuple(_PHRASES)
_PHRASE_PATTERNS = {name: re.compile(pattern) for name, pattern in _PHRASES.items()}


@dataclass(frozen=True, slots=True)
class Word:
    meaning: str
    start: int
    end: int
    weight: float = 1.0
    is_name: bool = False
    # It comes after "uses", "stored in", "换成" or the like, where a statement names what was picked.
    chosen: bool = False
    denied: bool = False
    beside_denial: bool = False
    clause: int = 0


@dataclass(frozen=True, slots=True)
class Reading:
    words: tuple[Word, ...]
    quantities: tuple[Quantity, ...]
    phrases: frozenset[str]
    chinese: bool
    # Identifiers that the sentence goes on to say something about, such as maple-sync.
    subjects: frozenset[str]


def read(passage: str, glossary: Glossary) -> Reading:
    folded = fold_in_place(passage)
    words: list[Word] = []
    amounts: list[Quantity] = []
    for number, (offset, clause) in enumerate(clauses(folded)):
        found, counted = _read_clause(clause, passage[offset : offset + len(clause)], glossary)
        words += [replace(word, start=word.start + offset, end=word.end + offset, clause=number) for word in found]
        amounts += [replace(amount, start=amount.start + offset, end=amount.end + offset) for amount in counted]
    chinese = has_chinese(folded)
    words = [replace(word, is_name=_is_name(passage, word, chinese, glossary)) for word in words]
    phrases = frozenset(name for name, pattern in _PHRASE_PATTERNS.items() if pattern.search(folded))
    return Reading(tuple(words), tuple(amounts[:MAX_QUANTITIES]), phrases, chinese, _subjects(folded, words, glossary))


def _subjects(folded: str, words: list[Word], glossary: Glossary) -> frozenset[str]:
    listed = glossary.everyday | glossary.rivals.keys()
    found = set()
    for match in _IDENTIFIER.finditer(folded):
        is_name = any(match.start() <= word.start < match.end() and word.meaning not in listed for word in words)
        is_picked = _PICKS.search(folded, max(0, match.start() - 12), match.start())
        if is_name and not is_picked and words[-1].start >= match.end():
            found.add(match[0].replace("_", "-"))
    return frozenset(found)


def _read_clause(clause: str, cased: str, glossary: Glossary) -> tuple[list[Word], list[Quantity]]:
    amounts = quantities.find(clause, cased)
    former = _positions(negation.former_spans(clause))
    bounded = any(quantities.is_comparison(clause[: amount.start]) for amount in amounts)
    unquoted = _MESSAGE.sub(lambda match: "_" * len(match[0]), clause)
    denied = former if bounded else former | _positions(negation.denied_spans(unquoted))
    silent = _positions(negation.marker_spans(clause)) | _positions((each.start, each.end) for each in amounts)
    silent |= _positions(match.span() for match in _FILLER.finditer(clause))
    silent -= _positions(match.span() for match in _ANY_AS_A_TYPE.finditer(clause))
    choices = {match.end() for match in _CHOICE.finditer(clause)}
    words = [
        replace(
            word,
            weight=word.weight * (0.4 if word.meaning in _VAGUE else 1),
            chosen=word.start in choices,
            denied=word.end - 1 in denied,
            beside_denial=denied != former,
        )
        for word in sorted(_words(clause, silent, glossary), key=lambda word: word.start)
    ]
    return words, [amount for amount in amounts if amount.start not in former]


def _words(clause: str, silent: set[int], glossary: Glossary) -> Iterator[Word]:
    """The glossary's longest matches, and between them English stems and pairs of Chinese characters."""
    atoms = list(ATOM.finditer(clause))
    stems = [stem(atom[0]) for atom in atoms]
    unknown: list[int] = []
    index = 0
    while index < len(atoms):
        length, meaning = _longest_entry(stems[index : index + LONGEST_ENTRY], glossary)
        start, end = atoms[index].start(), atoms[index + length - 1].end()
        if not silent.issuperset(range(start, end)):
            if meaning is None and has_chinese(stems[index]):
                unknown.append(start)
            else:
                while length == 1 and start in silent:  # The "un" of "unencrypted".
                    start += 1
                    meaning = glossary.meanings.get((stem(clause[start:end]),))
                yield Word(meaning or stem(clause[start:end]), start, end)
        index += length
    yield from _character_pairs(clause, unknown)


def _longest_entry(stems: list[str], glossary: Glossary) -> tuple[int, str | None]:
    for length in range(len(stems), 0, -1):
        if meaning := glossary.meanings.get(tuple(stems[:length])):
            return length, meaning
    return 1, None


def _character_pairs(clause: str, positions: list[int]) -> Iterator[Word]:
    present = set(positions)
    for position in positions:
        if position + 1 in present:
            whole = position - 1 not in present and position + 2 not in present
            yield Word(clause[position : position + 2], position, position + 2, weight=1.0 if whole else 0.6)
        elif position - 1 not in present:
            yield Word(clause[position], position, position + 1, weight=0.3)


def _is_name(passage: str, word: Word, in_chinese: bool, glossary: Glossary) -> bool:
    written = passage[word.start : word.end]
    if word.meaning in glossary.rivals:
        return True
    if not written.isascii() or word.meaning in glossary.everyday:
        return False
    capitalised = written[1:] != written[1:].lower() or (word.start > 0 and written[0].isupper())
    joined = _JOINT.search(passage, max(0, word.start - 2), word.end + 2)
    return bool(joined) or in_chinese or capitalised or not written.replace(" ", "").replace("-", "").isalpha()


def _positions(spans: Iterable[negation.Span]) -> set[int]:
    return {position for start, end in spans for position in range(start, end)}
