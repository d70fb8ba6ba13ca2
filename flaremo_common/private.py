"""Text that a person has asked to keep out of memory."""

import re

# Stands for a stopped call whose text may not be kept.
WITHHELD = "[private]"

# A tag alone in backticks is being talked about.
_TAG = r"(?i)`</?private>`|<(/?)private(?:\s[^<>]{0,200})?>"

_DO_NOT = r"\b(?:do\s+not|don['’]?t|never|no\s+need\s+to|(?:rather|prefer)\s+you\s+(?:not|didn['’]?t))\s+"
_KEEP = r"(?:save|store|record|remember|memori[sz]e|capture|keep|log|retain|put|add|write)"
_THIS = (
    r"(?:(?:any\s+of\s+)?(?:this|that)(?:\s+(?:message|prompt|part|bit|one))?"
    r"|(?:(?:any(?:thing)?|the\s+rest)\s+(?:of|in|from)\s+)?(?:this|that|our)\s+(?:(?:whole|entire)\s+)?"
    r"(?:conversation|chat)|this\s+(?:whole|entire)\s+(?:session|thread)"
    r"|the\s+following|what\s+follows|what\s+I(?:['’]m|\s+am)?\s+(?:just\s+said|say|about\s+to\s+\w+))"
)
_MEMORY = r"(?:your\s+memory|(?:to|into|out\s+of)\s+memory|flaremo)\b"
# "Don't save this file" and "don't store this in a cookie" are about the work, so the clause has to end there.
_CLAUSE_END = r"(?=[ \t]*(?:$|[^\w\s`'\"]|(?:anywhere|down|please|but|though|ok|okay)\b))"
_ENGLISH = (
    r"\boff[\s-]the[\s-]record\b|\bnot\s+for\s+(?:the\s+record|(?:your\s+)?memory)" + _CLAUSE_END,
    r"\b(?:just\s+)?between\s+(?:you\s+and\s+me|us|ourselves)\s*[,:]",
    rf"{_DO_NOT}{_KEEP}(?:\s+or\s+\w+)?\s+{_THIS}{_CLAUSE_END}",
    rf"(?:{_DO_NOT}{_KEEP}|\b(?:keep|leave))\s+(?:{_THIS}|it)\s+(?:(?:in|to|into|out\s+of)\s+)?{_MEMORY}",
    rf"{_DO_NOT}(?:remember|memori[sz]e)\s+it\b|\bkeep\s+(?:this|it)\s+(?:between\s+us|confidential)\b",
    rf"\b{_THIS}\s+(?:is\s+not\s+to|(?:should|must)(?:\s+not|n['’]t))\s+be\s+(?:saved|stored|recorded|remembered)"
    + _CLAUSE_END,
    r"\bthis\s+is\s+(?:private|confidential)\s*[,:.;]|^\W{0,3}not\s+to\s+be\s+(?:saved|stored|recorded)\b",
)

_BIE = r"(?:不要|不用|不必|无需|请勿|勿|不许|不准|(?<![分特区类识级个性告])[别別])"
_JI = r"(?:[记記][录錄住]?|保存|存[储档]?)(?:下[来來]?)?"
_ZHE = (
    r"(?:(?:[这這]?整|[这這本]|以下|下面|接下来|刚才)(?:[一这]?[条條段句些个個次场場轮]|件事|事)?"
    r"(?:说?的)?(?:话|話|消息|内容|對話|对话|会话|會話|聊天|事)?)"
)
_END = r"(?=[了啊哈哦呀吧]?(?:$|\W))"
_CHINESE = (
    rf"{_BIE}{_JI}{_ZHE}{_END}|{_ZHE}[，, ]?(?:[你请就先都也]|千万){{0,3}}{_BIE}{_JI}{_END}",
    rf"{_BIE}[把将]{_ZHE}{_JI}{_END}|(?:^|\W)[请你]?{_BIE}[记記][录錄住]?(?:下[来來]?)?{_END}",
    rf"{_BIE}(?:[把将]{_ZHE})?(?:{_JI}|[写寫放加])[到进進入在]?\s?(?:你的|长期)?(?:[记記][忆憶]|flaremo)",
    r"私下(?:里|[跟和]你)?[说說讲聊]|不留记录|不[作做]记录",
)
_OFF_THE_RECORD = "(?im)" + "|".join(_ENGLISH + _CHINESE)
_THE_CONVERSATION = (
    r"(?i)\b(?:this|the|our)\s+(?:(?:whole|entire)\s+)?(?:conversation|chat|session|thread)\b"
    r"|\b(?:everything|anything|all)\s+(?:here|I\s+say|we\s+(?:say|discuss)|that\s+follows|from\s+(?:now|here))"
    r"|\bfrom\s+(?:now|here)\s+on\b|(?:整[个個段次场場]|[这這本][一]?[个個段次场場轮]?)的?(?:对话|對話|会话|會話|聊天)"
    r"|接下来|接下來|从现在|從現在"
)


def covers_the_conversation(text: str) -> bool:
    """Whether a message takes the whole conversation off the record, and not only itself."""
    sentences = re.split(r"[.!?。！？\n]", text)
    return any(re.search(_THE_CONVERSATION, one) and re.search(_OFF_THE_RECORD, one) for one in sentences)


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
    return "" if re.search(_OFF_THE_RECORD, public) else public
