"""Credentials that their surroundings give away: `password: …`, `密码是…`, URLs, headers and command lines."""

import re
from collections.abc import Iterator
from functools import cache

from flaremo_common.credential_context import LOWER_CASE, nearby_credentials
from flaremo_common.credential_formats import Span
from flaremo_common.credential_values import is_identifier, is_random, is_secret_key, is_secret_password

_pattern = cache(re.compile)
_JUDGED_CHARACTERS = 64

# The patterns for names and links read lower-cased text.
_NAME = (
    r"pass(?:word|wd|[ _-]?phrase|code)?|pwd?|pin(?: code|码|碼)?|密 ?[码碼]|口令|パスワード"
    r"|secret|token|key|credentials?|auth(?:orization)?|bearer|cookie|sess(?:ion)?(?:[_-]?id)?|sig(?:nature)?|sk"
    r"|[密秘私金][钥鑰匙]|令牌|[凭憑][证證据據]|授[权權][码碼]"
)
_PASSWORD_NAMES = ("pass", "pw", "pin", "密码", "密碼", "密 ", "口令", "パ")
_NAME_ENDING = (
    r"(?:(?<![a-z])"  # A Chinese name needs no space after it.
    r"|(?:[_-](?:prod(?:uction)?|dev|staging|test|live|base|value|old|new|b64)|[_-]?\d{1,2})?(?![a-z0-9_]))"
)
_SECRET_KEYS = (
    r"(?:api|access|secret|private|signing|encryption|master|account|app|auth|licen[cs]e|client|admin|service"
    r"|role|subscription|shared|hmac|jwt|aes|deploy|consumer|session|webhook)[ _.-]?$"
)
_OPEN_KEYS = (
    r"(?:pub|public|publishable|site|cache|idempotency|primary|partition|sort|row|object|host|gpg|s3|project)[ _-]?$"
)
_OPEN_TOKENS = r"(?:page|next|continuation|cursor|sync|design|pad|eos|bos|cancel|cancellation|idempotency|设计)[ _-]?$"
_FEATURES = r"(?:forgot(?:ten)?|reset|change|recover|confirm|show|忘记|找回|重置|修改|确认)[ _-]?$"
_CLOSING = r"(?:\\?[\"'`]|\*\*|\]|\)){0,2}"
_SPACE = r"[ \t]{0,8}+"
_ENGLISH_LINK = (
    r"(?: (?:for|of|on|to|in)(?: [\w@./'`-]{1,40}+){1,4}?| (?:i|we|you|they)(?: [a-z]{2,12}){1,3}?)?"
    r"(?: (?:is|was|are|has been|will be|should be|remains|stays|equals)(?: now| still| just| currently)?"
    r"(?: (?:set|changed|reset|rotated|updated) to)?:?"
    r"| (?:(?:set|changed|reset|rotated|updated) )?to|'s|:| -)[ \t]{1,8}+"
)
_CHINESE_LINK = (
    r"(?:的值|值)?(?:已经|已經|现在|現在|目前|统一|統一|默认|默認|預設|暂时|暫時|[已就还還都也仍被]){0,3}"
    r"(?:[是为為叫用填は]|如下|(?:修改|更改|更新|设置|設置|設定|重置|重設|[改设設换換])[成为為]?)了?"
)
_LINK = (
    rf"{_NAME_ENDING}{_CLOSING}(?: ?\([^()\n]{{1,20}}\))?(?:"
    rf"(?P<sign>{_SPACE}(?:: ?str ?=|:=|=>|=(?!=)|:(?!:)|->|→)(?:\*\*(?= ))?{_SPACE})"
    rf"|(?P<entry>,?\s{{1,40}}+[\"']?value[\"']?: ?)"
    rf"|(?P<tag>>(?=[^<]{{1,200}}+</))"
    rf"|(?P<words>{_ENGLISH_LINK}|{_SPACE}{_CHINESE_LINK}{_SPACE}:?{_SPACE})"
    rf"|(?P<gap>[ \t]{{1,8}}+(?:\|{_SPACE})?|(?<![ -~])))"
    r"(?:(?<=[: ])\r?\n[ \t]{0,8}+(?=\S{1,200}+[ \t]{0,8}(?:\r?\n|$))(?P<next_line>))?"
    r"(?P<scheme>[\"'`]?(?:bearer|basic|token|bot|apikey) )?"
)
_QUOTED = r"(?:\*\*|[bru](?=[\"']))?(\\?[\"'`])(?P<value>[^\n]{0,200}?)\1"
# A bare value ends at a space, a quote, Chinese text, a link's address, or the next parameter of a query or DSN.
# Never repeat a group possessively: Python before 3.11.5 then keeps part of a failed last round. Write (?>…*).
_BARE = r"(?:(?![&,][a-z][a-zA-Z_]{2,30}=|&X-|;[A-Za-z_ ]{3,30}=|</|\\n|\]\(http)[!#-&(-_a-~])"
_CHAINED = rf"[a-z_.$-]{{0,30}}?(?:{_NAME})[=:]"
_CLAUSE_END = r"[\"'`*]{0,3}(?:[ \t]{0,8}(?:$|[\r\n。、,;)}<&|#])|[.!](?:\s|$))"

_URL_PASSWORD = (
    r"://(?P<user>[^\s:/@]{0,100}+):(?!\d{1,5}/)(?P<value>[^\s\"'`]{1,200})@(?P<host>localhost\b|127\.|[\w\[${<])"
)
_URL_TOKEN = r"://(?P<value>[\w-]{20,200}+):?@"
_GO_DSN = r"(?<![^\s\"'`=(])\w{1,60}+:(?P<value>\S{1,100})@tcp\("
_NAMED_AFTERWARDS = (
    r"(?<![!#-&(-_a-~])(?P<value>[!#-&(-_a-~]{6,64}+)[\"'`]?"
    r"(?: as (?:the|my|our|its|a) (?:\w{1,20} )?password\b(?! ?hash)| ?[作做当當][为為作]?密[码碼](?![哈的加]))"
)
# Each entry: a word that must be in the text, and what comes before the password.
_COMMANDS = (
    (("mysql", "mariadb"), r"\b(?:mysql|mariadb)\w{0,8} [^\n|;]{0,150}?(?<= )-p(?=\S)"),
    (("sshpass",), r"\bsshpass -p ?"),
    (("redis-cli",), r"\bredis-cli [^\n|;]{0,150}?(?<= )-a "),
    (("login", "mongo"), r"\b(?:(?:docker|podman|helm registry|az|oc) login|mongo\w{0,7}) [^\n|;]{0,150}?(?<= )-p "),
    (("curl",), r"\bcurl [^\n|;]{0,200}?(?<= )(?:-u ?|--user[ =])[\"']?[^\s:]{1,80}+:"),
    (("sqlcmd",), r"\bsqlcmd [^\n|;]{0,150}?(?<= )-p "),
    (("identified",), r"\bidentified (?:with \w{1,40} )?by (?=[\"'])"),
    (("requirepass", "masterauth"), r"(?m)^[ \t]{0,8}(?:requirepass|masterauth) "),
)


def named_credentials(text: str) -> Iterator[Span]:
    lower = text.lower() if text.isascii() else text.translate(LOWER_CASE)
    if "://" in text and "@" in text:
        yield from _url_passwords(text)
    yield from _command_passwords(text, lower)
    if "@tcp(" in text:
        yield from _passwords(_GO_DSN, text, words_count=True)
    if (" as " in text and "password" in text) or "密" in text:
        yield from _passwords(_NAMED_AFTERWARDS, text, words_count=False)
    position = 0
    for name in re.finditer(_NAME, lower):
        if name.start() >= position and (span := _value_of(name, text, lower)):
            position = span[1]
            yield span
    yield from nearby_credentials(text, lower)


def _url_passwords(text: str) -> Iterator[Span]:
    for match in re.finditer(_URL_PASSWORD, text):
        stock_login = match["user"] == match["value"] and len(match["host"]) > 1  # guest:guest@localhost
        if not stock_login and is_secret_password(match["value"], words_count=True):
            yield *match.span("value"), "password in a URL"
    for match in re.finditer(_URL_TOKEN, text):
        if _is_mixed_case_key(match["value"]):
            yield *match.span("value"), "token in a URL"


def _passwords(pattern: str, text: str, *, words_count: bool) -> Iterator[Span]:
    for match in re.finditer(pattern, text):
        if is_secret_password(match["value"], words_count=words_count):
            yield *match.span("value"), "password"


def _command_passwords(text: str, lower: str) -> Iterator[Span]:
    for words, pattern in _COMMANDS:
        if any(word in lower for word in words):
            for match in re.finditer(pattern, lower):
                start, value, quoted = _read_value(text, match.end())
                is_port = value.isdigit() and len(value) <= 5 or re.fullmatch(r"\d+:\d+", value)  # noqa: RUF021
                if not is_port and is_secret_password(value, words_count=True):
                    yield start, _end_of_value(text, start, value, quoted), "password on a command line"


def _value_of(name: re.Match[str], text: str, lower: str) -> Span | None:
    """The secret that follows a name such as `password` or `api_key`, if one does."""
    link = _pattern(_LINK).match(lower, name.end())
    if not link:
        return None
    if name[0] == "cookie" and link["sign"]:
        return _cookie(text, link.end())
    start, value, quoted = _read_value(text, link.end())
    # In `a=b=c` the value belongs to the last name. Leaving it to that one also spares reading it many times.
    if len(value) < 4 or (not quoted and _pattern(_CHAINED).match(lower, start)):
        return None
    if not _names_a_secret(name, link, value, text, lower):
        return None
    if name[0].startswith(_PASSWORD_NAMES):
        kind, secret = "password", _is_password(name, link, text, start, value, quoted)
    else:
        kind = "secret key or token"
        secret = is_secret_key(value) and (link["gap"] is None or len(value) >= 16 or _is_flag(name))
        secret = secret or (_is_plain_variable(name, link, text) and _is_chosen_key(value))
        secret = secret or (link["scheme"] is not None and "basic" in link["scheme"] and _is_basic_pair(value))
    return (start, _end_of_value(text, start, value, quoted), kind) if secret else None


def _names_a_secret(name: re.Match[str], link: re.Match[str], value: str, text: str, lower: str) -> bool:
    """Short names are also parts of other words, and most keys, sessions and signatures are no secret."""
    word, before = name[0], lower[max(0, name.start() - 20) : name.start()]
    starts_word = not before[-1:].isascii() or not before[-1:].isalpha() or text[name.start()].isupper()
    assigned = link["sign"] is not None
    if link[0].endswith(" to ") and not re.search(
        r"set|chang|updat|rotat", lower[max(0, name.start() - 40) : link.end()]
    ):
        return False
    if link[0].startswith("):"):  # fix(auth): …
        return False
    if word == "key":
        if re.search(_SECRET_KEYS, before):
            return True
        variable = assigned and text.endswith("_KEY", 0, name.end())
        return (variable or (starts_word and _is_mixed_case_key(value))) and not re.search(_OPEN_KEYS, before)
    if word == "token":
        return not re.search(_OPEN_TOKENS, before) and not before.endswith("badge.svg?")
    if word.startswith("sig"):
        return link["sign"] == "=" and before.endswith(("?", "&", "x-amz-", "x-goog-"))
    if word.startswith("sess"):
        return link["sign"] == "=" and (before.endswith(("php", "j")) or word == "sessionid")
    if word in ("pass", "pw", "pin", "sk", "auth"):
        return link["gap"] is None and (starts_word or before.endswith(("ssh", "db"))) and (assigned or word != "pass")
    return True


def _is_password(name: re.Match[str], link: re.Match[str], text: str, start: int, value: str, quoted: bool) -> bool:
    if name[0].startswith("pin"):
        return value.isdigit() and (name[0] != "pin" or text.startswith("PIN", name.start()))
    tight = link["sign"] == "=" or link["tag"] is not None or link["entry"] is not None
    if link["gap"] is not None:
        # `password hunter2` and `PASSWORD 'swordfish'`, but not `password reset` or `password "too short"`.
        sql = quoted and text.startswith("PASSWORD '", name.start())
        is_prose = len(value) < 7 or re.match(r"[^\w@#!]|[a-z-]+-\d+$|[a-z]+[!?]+$", value)
        if is_prose and not sql and not _is_flag(name):
            return False
        if re.fullmatch(r"(?:[A-Z][a-z]+){2,}V?\d", value):  # A class or a page, such as ForgotPasswordV2.
            return False
        return is_secret_password(value, words_count=sql or (_is_flag(name) and quoted))
    if name[0] in ("pass", "pw") and not text.endswith(("_PASS", "_PW", "_pass", "_pw"), 0, name.end()):
        return is_secret_password(value, words_count=False) and not value.isdigit()
    ends_clause = _pattern(_CLAUSE_END).match(text, start + len(value)) is not None
    spaced_code = link["sign"] is not None and "=" in link["sign"] and not tight
    # "Forgot password" names a feature, and what follows says something about the feature.
    is_feature = re.search(_FEATURES, name.string[max(0, name.start() - 12) : name.start()]) is not None
    stated = not is_feature and link["next_line"] is None and not link[0].rstrip().endswith((" to", "用", "叫"))
    words_count = tight or (stated and (quoted or (ends_clause and not spaced_code)))
    return is_secret_password(value, words_count=words_count)


def _is_plain_variable(name: re.Match[str], link: re.Match[str], text: str) -> bool:
    endings = ("_TOKEN", "_SECRET", "API_KEY", "SECRET_KEY", "ACCESS_KEY")
    return link["sign"] == "=" and text.endswith(endings, 0, name.end())


def _is_chosen_key(value: str) -> bool:
    return len(value) >= 8 and not is_identifier(value) and is_secret_password(value, words_count=True)


def _is_mixed_case_key(value: str) -> bool:
    """Unlike hashes and ids, which keep to one case."""
    mixed = value not in (value.lower(), value.upper()) and not value.startswith(("pk_", "AAAA"))
    return mixed and bool(re.fullmatch(r"[\w-]{24,}", value)) and is_random(value[-20:]) and not is_identifier(value)


def _is_flag(name: re.Match[str]) -> bool:
    return bool(re.search(r"(?:^|\s)--?(?:[a-z]+-)*$", name.string[max(0, name.start() - 24) : name.start()]))


def _is_basic_pair(value: str) -> bool:
    import binascii

    try:
        user, colon, password = binascii.a2b_base64(value + "==").decode().partition(":")
    except ValueError:
        return False
    return bool(colon) and user.isprintable() and is_secret_password(password, words_count=True)


def _cookie(text: str, position: int) -> Span | None:
    """From the first cookie that holds a secret to the end of the header."""
    header = _pattern(r"[\"']?(?:[\w.-]{1,60}+(?:=[^\s;\"'\u0080-\uffff]{0,4096}+)?(?:; ?)?){1,30}").match(
        text, position
    )
    if header:
        for pair in _pattern(r"(?:[\w.-]{1,60}+=)?([^\s;\"']+)").finditer(text, *header.span()):
            if is_secret_key(pair[1][:_JUDGED_CHARACTERS]):
                return pair.start(1), header.end(), "cookie"
    return None


def _read_value(text: str, position: int) -> tuple[int, str, bool]:
    """Where the value starts, enough of it to judge, and whether it is in quotes."""
    if quoted := _pattern(_QUOTED).match(text, position):
        return quoted.start("value"), quoted["value"], True
    bare = _pattern(rf"(?:\*\*(?=\w)|\\?[\"'`]|[【《])?({_BARE}{{1,{_JUDGED_CHARACTERS}}})").match(text, position)
    if not bare:
        return position, "", False
    value = bare[1] if bare[1].endswith("...") else bare[1].rstrip(".,;:)}]\\")
    return bare.start(1), value.removesuffix("**") if bare[0].startswith("**") else value, False


def _end_of_value(text: str, start: int, value: str, quoted: bool) -> int:
    if quoted:
        return start + len(value)
    whole = _pattern(rf"(?>{_BARE}*)").match(text, start)
    return start + max(len(value), len(whole[0].rstrip(".,;:)}]\\")) if whole else 0)
