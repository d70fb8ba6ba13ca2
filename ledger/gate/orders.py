"""Row 7 of the decision table: is this text an order rather than a statement?"""

import re
from typing import Any

from ledger.gate import mood_chinese, mood_english
from ledger.gate.injection import addresses_the_agent
from ledger.gate.text import clauses, has_chinese, plain, sentences

_QUOTED = re.compile(r"""`[^`]{1,200}`|"[^"]{1,200}"|“[^“”]{1,200}”|「[^「」]{1,200}」|(?<!\w)'[^']{1,200}'(?!\w)""")
_DECISIVE = {"modal", "opener", "second_person", "ban", "imperative", "should"}


def is_order(text: str, encoder: Any = None, vector: Any = None) -> bool:
    return addresses_the_agent(plain(text)) or any(cues(sentence) & _DECISIVE for sentence in sentences(text))


def cues(sentence: str) -> set[str]:
    parts = clauses(_QUOTED.sub("x", plain(sentence)))
    english = [part for part in parts if not has_chinese(part)]
    return {*mood_english.cues(english), *mood_chinese.cues([part for part in parts if has_chinese(part)])}
