"""Text that a person has asked to keep out of memory.

A request is a way of asking and what it is about. The text is put in lower case, and the words for what it is about
become ALL (the conversation) or THIS (the message), so that each way of asking is written once for both.
"""

import re
from collections.abc import Iterator

# Stands for a stopped call whose text may not be kept.
WITHHELD = "[private]"

# A tag alone in backticks is being talked about.
_TAG = r"(?i)`</?private>`|<(/?)private(?:\s[^<>]{0,200})?>"

_TALK = r"(?:conversation|convo|chat|discussion|session|thread)"
_WHOLE = rf"\b(?:whole|entire|full)\s+{_TALK}\b|整[个個段次场場]的?(?:[对對会會][话話]|聊天)"
_ALL = (
    r"\b(?:(?:(?:any|a|no)\s+(?:record|log|part|trace)|any|all|none|(?:any|every|no)thing|the\s+rest)\s+(?:of|in|from)\s+)?"
    rf"(?:(?:this|our|today's)\s+(?:whole\s+|entire\s+|current\s+)?|the\s+(?:whole|entire|current)\s+){_TALK}\b"
    r"|\bthis(?=\s+is\s+a\s+(?:private|confidential)\s+(?:conversation|chat|discussion)\b)"
    r"|\b(?:(?:any|every|no)thing|whatever|all)\s+(?:(?:that\s+)?(?:i|we)(?:'m|'re|'ve)?\s+(?:\w+\s+to\s+)?"
    r"(?:say|said|tell\s+you|type|discuss(?:ed)?|talk(?:ed)?\s+about)|said|that\s+follows)(?:\s+(?:here|today|next|from\s+(?:here|now)(?:\s+on)?))?\b"
)
_THIS = (
    r"\b(?:(?:any\s+of\s+)?(?:this|that)(?:\s+(?:message|prompt|part|bit|one|conversation|chat))?|any\s+of\s+it"
    r"|the\s+following|what\s+follows|what\s+i(?:'m|\s+am)?\s+(?:just\s+said|say|about\s+to\s+\w+(?:\s+you)?))\b"
)
_ALL_CHINESE = (
    r"(?:我[们們]的?|咱们的?)?(?:(?:[这這]?整|[这這本])一?[个個段次场場轮]?|此次?|当前|今天|接下[来來]|[之以]?后面?|以下|我[们們])"
    r"的? ?(?:[对對会會][话話]|聊天|[谈談][话話]|讨论|session|chat) ?"
    r"(?:[里中]?的?(?:任何|所有|全部)?(?:[内內]容|东西))?"
    r"|(?:我[们們])?(?:今天|[这這]次|接下[来來]|[之以]后|后面|以下|下面)(?:我[们們]?)?[说說聊讲]的(?:任何|所有)?(?:[内內]容|话)?"
    r"|(?:接下[来來]|[之以]后|后面|以下)的?(?:所有|全部)?[内內]容|全程"
)
_THIS_CHINESE = (
    r"(?:[这這本]|以下|下面|刚才那?)(?:一?[条條段句些个個]|件事|事)?(?:说?的)?(?:[话話][题題]?|消息|[内內]容|事)?"
)
_IT = "(?:ALL|THIS)"

_DO_NOT = r"\b(?:do\s+not|don'?t|never|no\s+need\s+to|(?:rather|prefer|can|could)\s+you\s+(?:not|didn'?t))\s+"
_KEEP = r"(?:save|store|record|remember|memori[sz]e|capture|keep|log|retain|persist|put|add|write)"
_KEPT = r"(?:saved|stored|recorded|remembered|captured|logged|retained|persisted)"
_KEEPING = r"(?:saving|storing|recording|remembering|capturing|logging)"
_SECRET = r"(?:strictly\s+|just\s+)?(?:private|confidential|between\s+(?:us|you\s+and\s+me|ourselves)|to\s+yourself)"
_WHOSE = r"(?:your|(?:the\s+|our\s+)?(?:team|project|shared|long-term)(?:'s)?)"
_MEMORY = rf"(?:(?:{_WHOSE}|to|into|out\s+of)\s+memory|flaremo)\b"
_OTHERS = r"(?:(?:anyone|anybody)(?:\s+else)?|(?:my|the|our)\s+(?:team(?:mates)?|colleagues|coworkers|boss))\b"
# "Don't save this file" and "don't store this in a cookie" are about the work, so the clause has to end there.
_CLAUSE_END = (
    r"(?=[ \t]*(?:$|[^\w\s`'\"]|(?:anywhere|down|please|but|and|though|ok|okay|now|today|from\s+(?:now|here))\b))"
)
_CLAUSE_START = r"(?:^|[^\w\s]|please) ?"
_OFF_THE_RECORD = r"(?<![a-z])off[\s-](?:the[\s-])?record(?![a-z])"
_ENGLISH = (
    rf"{_DO_NOT}(?:keep|make|take)\s+(?:a\s+|any\s+)?(?:records?|notes?)\s+(?:of|on)\s+(?:{_IT}|it){_CLAUSE_END}",
    rf"{_CLAUSE_START}strike\s+{_IT}\s+from\s+the\s+record{_CLAUSE_END}",
    rf"{_OFF_THE_RECORD}|\bnot\s+for\s+(?:the\s+record|(?:your\s+)?memory){_CLAUSE_END}",
    rf"(?:^|[.!?]\s)\W{{0,3}}(?:{_SECRET}|confidentially|in\s+confidence)\s*[,:]\s+\w+\W+\w+\W+\w",
    r"\bbetween\s+(?:you\s+and\s+me|us|ourselves)\s*[,:]|^\W{0,3}not\s+to\s+be\s+(?:saved|stored|recorded)\b",
    rf"{_DO_NOT}want\s+(?:{_IT}\s+(?:to\s+be\s+)?{_KEPT}|you\s+to\s+{_KEEP}\s+{_IT}){_CLAUSE_END}",
    rf"(?:{_DO_NOT}{_KEEP}(?:\s+or\s+\w+)?|\bstop\s+{_KEEPING})\s+{_IT}{_CLAUSE_END}",
    rf"(?:{_DO_NOT}{_KEEP}|\b(?:keep|leave))\s+(?:{_IT}|it)\s+(?:(?:in|to|into|out\s+of)\s+)?{_MEMORY}",
    rf"{_DO_NOT}(?:remember|memori[sz]e)\s+it\b|{_DO_NOT}(?:tell|share\s+{_IT}\s+with)\s+{_OTHERS}",
    rf"{_DO_NOT}(?:want|let)\s+{_OTHERS}\s+(?:to\s+)?(?:see|read|know\s+about)(?:ing)?\s+{_IT}{_CLAUSE_END}",
    rf"(?:{_IT}\s+(?:is\s+not\s+to|(?:should|must|may)(?:\s+not|n't|\s+never))"
    rf"|\b(?:NONE|none\s+of\s+THIS)\s+(?:is\s+to|should|must|may|gets))"
    rf"\s+(?:(?:be\s+)?{_KEPT}{_CLAUSE_END}|(?:go|end\s+up)\s+(?:(?:in|to|into)\s+)?{_MEMORY})",
    rf"\bfor\s+ALL,?\s+(?:nothing\s+(?:gets|is\s+to\s+be|should\s+be)\s+{_KEPT}|{_KEEP}\s+nothing){_CLAUSE_END}",
    rf"{_CLAUSE_START}no\s+(?:memory|notes|{_KEEPING})\s+(?:for|of|in|from)\s+ALL{_CLAUSE_END}",
    rf"(?:{_IT}\s+(?:is|stays|(?:should|must)\s+(?:stay|remain))|\b(?:keep|treat|consider)\s+(?:{_IT}|it)(?:\s+as)?)"
    rf"\s+(?:{_SECRET}|a\s+{_SECRET}\s+{_TALK}){_CLAUSE_END}",
    rf"{_CLAUSE_START}(?:(?:forget|erase)\s+ALL|forget\s+i\s+(?:said|mentioned)\s+THIS){_CLAUSE_END}",
)

_BIE = r"(?:不要|不用|不必|无需|请勿|勿|不许|不准|不需要|不(?:能|可以)(?=被)|(?<![分特区类识级个性告])[别別])"
_JI = r"(?:被|做|作|留)?(?:[记記][录錄住]?|保存|存[储档]?|留[痕底档存])(?:下[来來]?)?"
_END = r"(?=[了啊哈哦呀吧]?(?:$|\W))"
_FILLER = r"[，, ]?(?:[你请請就先都也]|千万|一律|全部){0,3}"
_CHINESE = (
    rf"{_BIE}{_JI}{_IT}{_END}|{_IT}{_FILLER}{_BIE}{_JI}{_END}|(?:{_BIE}|不想|不希望)[把将让]?{_IT}{_JI}{_END}",
    rf"(?:^|\W)[请你]?{_BIE}[记記][录錄住]?(?:下[来來]?)?{_END}|停止{_JI}{_IT}{_END}|(?:^|\W)请?忘[掉了记]ALL{_END}",
    rf"(?:{_IT}{_FILLER})?{_BIE}(?:[把将]{_IT})?(?:往|(?:{_JI}|[写寫放加])[到进進入在]?)\s?(?:你的|长期|(?:项目|团队|共享)的?)?(?:[记記][忆憶]|flaremo)",
    rf"(?:{_IT}{_FILLER}是?)?(?:(?:私下里?|悄悄)(?:[跟和]你)?(?:[说說讲]|聊(?!天))|不[留作做][记記][录錄])",
    rf"{_IT}{_FILLER}(?:不[记記][录錄]|[仅只]限?于?你我(?:之间|知道)?){_END}",
    rf"ALL{_FILLER}{_BIE}(?:保留|上[传傳]){_END}",  # Of THIS, these are usually said about a file.
    rf"{_IT}{_FILLER}(?:是|要|需要)?(?:保密|私密)的?{_END}",
    rf"(?:{_IT}{_FILLER})?(?:{_BIE}|不想|不希望)(?:[把将]{_IT})?(?:告诉|让|(?:同步|分享|发)?给)(?:(?:别|任何|其他)人|同事|团队里?的?|队友){{1,2}}"
    rf"(?:看到?|知道)?{_IT}?{_END}",
)
# These name nothing, and reach as far as the rest of their sentence says.
_OPEN_ENDED = (
    rf"(?:{_OFF_THE_RECORD}|{_DO_NOT}(?:save|record|remember)\s+anything)"
    rf"(?:{_CLAUSE_END}|\s+(?:for|until)\s+(?:ALL|i|now|a\s+(?:while|bit))\b)"
    rf"|(?:^|\W|开始|開始|起){_FILLER}{_BIE}(?:[记記][录錄住]?|保存){_END}"
)
_ONWARDS = (
    r"ALL|\bfrom\s+(?:now|here)\b|\buntil\s+i\b|\b(?:go|going|we're|we\s+are)\s+off\b|\bincognito\b"
    r"|\beverything\s+(?:here|below)\b|\b(?:all|the\s+rest)\s+of\s+THIS|[从從](?:[现現]在|THIS)"
)
# Only as a message's first clause, since programs record things too.
_STOP = (
    r"\A\W*(?:(?:please\s+)?(?:stop|pause)\s+(?:recording|remembering)(?:\s+now|,?\s+please)?|[请先]{0,2}(?:停止|[暂暫]停)[记記][录錄])"
    r"(?:\W*\Z|[,.，。]\s*(?:i\b|我))"
)


def covers_the_conversation(text: str) -> bool:
    """Whether a message takes the whole conversation off the record, and not only itself."""
    marked = _marked(text)
    return any(re.search("ALL|NONE", request) for request in _requests(marked)) or _stops_recording(text, marked)


def without_private(text: str) -> str:
    """The message without its `<private>` parts. Empty if it says that it is off the record or not to be saved."""
    kept, depth, position = [], 0, 0
    for tag in re.finditer(_TAG, text):
        if tag[1] is None:
            continue
        if not depth and not tag[1]:
            kept.append(text[position : tag.start()])
        # A closing tag with no opening one hides all that stands before it, back to the last pair.
        depth, position = max(depth - 1, 0) if tag[1] else depth + 1, tag.end()
    public = "".join(kept) + ("" if depth else text[position:])
    marked = _marked(public)
    return "" if any(_requests(marked)) or _stops_recording(public, marked) else public


def _stops_recording(text: str, marked: str) -> bool:
    """Whether it asks that recording stop from here on, as "off the record until I say so" does."""
    if re.search(_STOP, marked):
        return True
    open_ended = [one for one in re.split(r"[.!?。！？\n]", marked) if re.search(_OPEN_ENDED, one)]
    return any(re.search(_ONWARDS, one) for one in open_ended) or bool(open_ended and re.search(_WHOLE, text.lower()))


def _marked(text: str) -> str:
    text = re.sub(_ALL, lambda found: "NONE" if found[0].startswith("no") else "ALL", text.lower().replace("’", "'"))
    text = re.sub(_THIS, "THIS", text)
    return text if text.isascii() else re.sub(_THIS_CHINESE, "THIS", re.sub(_ALL_CHINESE, "ALL", text))


def _requests(marked: str) -> Iterator[str]:
    # Each hook compiles these anew, and an English prompt needs only half of them.
    for pattern in _ENGLISH if marked.isascii() else _ENGLISH + _CHINESE:
        yield from re.findall(pattern, marked, re.MULTILINE)
