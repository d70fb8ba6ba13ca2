"""Values that look generated, or chosen as a password, in a sentence or line of code that speaks of a credential.

The wording between the two is free, so the value has to be less like anything else than after `password:`.
"""

import re
from collections.abc import Iterator

from flaremo_common.credential_formats import Span
from flaremo_common.credential_languages import KEY_NAMES, PASSWORD_NAMES
from flaremo_common.credential_values import is_secret_key, is_secret_password, is_unmistakable

# Unlike `str.lower`, it keeps every position.
LOWER_CASE = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
_REACH = 70
_LONGEST = 200
_PASSWORD = (
    r"pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd?|creds?|credentials?)(?![a-z])|密[码碼]|口令"
    r"|(?<![a-z])(?:log|sign)[ -]?(?:in|on)(?![a-z])|登[录陆錄入]|[账帐帳][号號户戶]|auth[(=]|\bzip -p"
    # An account's name, or the flag for one, is usually followed by its password.
    r"|(?:admin|(?<![a-z])(?:root|ubuntu|postgres|user(?:name)?))(?![a-z])|用户名|管理员"
    r"|(?<= )-[upw](?= )|[a-z]pass(?= )"
    r"|securestring|(?:auth|connect)[a-z]{0,9}\("
)
_KEY = r"secret|token(?!s|i[sz])|(?:(?<![a-z])|api|app|access)key(?![a-z])|[密秘私][钥鑰]|令牌|client\("
_VALUE = r"[A-Za-z0-9][\w!@#$%^&*+~?.-]*+"
_SENTENCE_END = r"[\n。;]|[.!?] "
# What ids, digests and keys that are no secret are introduced by.
_PUBLIC = (
    r"commit|\bsha|md5|hash|digest|checksum|fingerprint|uuid|guid|(?:\b|_)ids?\b|etag|revision|version|\btag\b|branch"
    r"|(?:cache|primary|foreign|public|publishable|site|idempotency|partition|sort|object|host|gpg|page|next)"
    r"[ _-]?(?:key|token)|提交|哈希|指纹|摘要|版本|公钥|主键|缓存"
)


def nearby_credentials(text: str, lower: str) -> Iterator[Span]:
    cues = list(re.finditer(f"({_PASSWORD}|(?i:{PASSWORD_NAMES}))|{_KEY}|(?i:{KEY_NAMES})", lower))
    if not cues:
        return
    place = 0
    for value in re.finditer(_VALUE, text, re.ASCII):
        start, word = value.start(), value[0].rstrip(".?")
        if not 8 <= len(word) <= _LONGEST or word.isalpha() and len(word) < 20:  # noqa: RUF021
            continue
        end = start + len(word)
        while place < len(cues) and cues[place].end() < start - _REACH:
            place += 1
        near = [cue for cue in cues[place : place + 8] if _speaks_of(cue, start, end, lower)]
        if not near or _is_part_of_something(text, start, end) or re.search(_PUBLIC, lower[max(start - 45, 0) : start]):
            continue
        if is_unmistakable(word, password=any(cue[1] for cue in near)):
            yield start, end, "password" if any(cue[1] for cue in near) else "secret key or token"


def holds_the_keys_value(key: str, content: str) -> bool:
    """Whether a fact whose key names a credential, such as `prod.db.password`, states one."""
    name = re.search(
        r"(?:(pass(?:word|wd|phrase)?|pwd|密[码碼]|口令)|secret|token|key|[密秘][钥鑰]|令牌)[\W\d_]*$",
        key[-60:].lower(),
    )
    if not name or re.search(_PUBLIC, key[-60:].lower().replace(".", " ")):
        return False
    alone = content.strip().strip("`'\"")
    if len(alone) <= _LONGEST and alone.isascii() and len(alone.split()) == 1:
        return is_secret_password(alone, words_count=False) if name[1] else is_secret_key(alone)
    opening = f"{name[0]} {content[: _REACH + _LONGEST]}"
    return any(nearby_credentials(opening, opening.translate(LOWER_CASE)))


def _speaks_of(cue: re.Match[str], start: int, end: int, lower: str) -> bool:
    if cue.end() <= start:
        return not re.search(_SENTENCE_END, lower[cue.end() : start])
    return end <= cue.start() <= end + _REACH // 2 and not re.search(_SENTENCE_END, lower[end : cue.start()])


def _is_part_of_something(text: str, start: int, end: int) -> bool:
    """A path, an address, a variable or a call. One slash is how people separate a user from a password."""
    before = re.search(r"[!#-&*-~]*$", text[max(start - 60, 0) : start])
    lead = before[0] if before else ""
    return (
        lead.count("/") > 1 or lead.startswith(("/", "$", "./", "arn:")) or text[end : end + 1] in ("/", "(", "=", "[")
    )
