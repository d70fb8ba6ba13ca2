"""Passwords stated in languages other than English and Chinese: `Das Passwort für Staging ist …`.

We have no list of each language's ordinary words, so a value in Latin script counts only if it is unlike a word.
"""

import re
from collections.abc import Iterator

from flaremo_common.credential_formats import Span
from flaremo_common.credential_values import is_random, is_secret_password

_IN_LATIN_SCRIPT = (
    r"passw(?:or|oer|ör)t(?:er)?|kennwort|zugangscode|contrase[ñn]a|contrasenya|mot de passe"
    r"|(?<![a-z])(?<!palabra )clave(?! (?:primaria|for[áa]nea|externa|p[úu]blica|[úu]nica|del? (?:la )?cach[ée]))"
    r"|(?<![a-z])(?:mdp|senha|has[łl]o|heslo|parol[aă]|[şs]ifre(?:si|m|miz)?|parolası|sandi)|palavra-passe|wachtwoord"
    r"|l[öo]senord(?:et)?|passord(?:et)?|adgangskoden?|salasana|jelsz[óo]|m[ậa]t kh[ẩa]u"
)
# The filter has already turned the small Cyrillic letters that look Latin into Latin ones.
_IN_OTHER_SCRIPTS = (
    r"п[аa][рp][оo]л(?:ь|[еe]м|я|ю)|パスワード|パスフレーズ|パスコード|暗証番号|비밀 ?번호|패스워드|비번|암호(?!화)"
    r"|كلمة (?:المرور|السر)|סיסמ[הא]"
)
PASSWORD_NAMES = f"{_IN_LATIN_SCRIPT}|{_IN_OTHER_SCRIPTS}"
KEY_NAMES = (
    r"api[ -]?(?:schl[üu]ssel|[кk]люч|キー|키)|(?:clave|chave|clé|chiave) (?:de |d')?api|[кk]люч api"
    r"|т[оo][кk][еe]н|トークン|シークレット|토큰|시크릿"
)
# Italian, German and others also borrow the English word.
_NAME = rf"(?i)(?:(?P<latin>{_IN_LATIN_SCRIPT}|(?P<english>password))(?![\w-])|{_IN_OTHER_SCRIPTS})"
_IS = (
    r"ist|lautet|war|heißt|es|era|será|est|était|c'est|é|è|to|je|este|är|er|adalah|là|هي|היא"
    r"|эт[оo]|б[уy]д[еe]т|был|т[еe]п[еe][рp]ь|[сc][еe]йч[аa][сc]|т[аa][кk][оo]й|ц[еe]"
)
_NOW = r"jetzt|nun|aktuell|übrigens|ahora|maintenant|désormais|agora|ora|adesso|nu|teraz"
_CHANGED_TO = r"auf|zu|a|en|para|por|naar|na|н[аa]"
_VALUE = r"(?P<quote>[\"'`«„]|\*\*)? ?(?P<value>[!#-&(-_a-~]{4,200}+)"
_LINK = (
    rf"(?i)(?P<about>[^\n。;,!?]{{0,60}}?)(?:(?P<is> (?:{_IS})(?: (?:{_NOW}))?:? )|(?P<sign> ?[:=] ?| [—–-] )"
    r"|(?P<topic>[はが][、,]? ?|[은는이가] ?)|(?P<object>[を를을] ?)"
    rf"| (?P<dutch>is|on) (?:nu )?| (?P<to>{_CHANGED_TO}) )"
    rf" {{0,4}}{_VALUE}"
)
# As in "log in with the password …", where nothing but a particle stands between the two.
_BESIDE = rf"(?: |として|には|の値は|으?로| 값은) ?{_VALUE}"
_CHANGING = r"(?i)ändert|änder|setz|cambi|chang|mud|alter|wijzig|zmieni|м[еe]н[иeея]"
_STATED_END = r"[\"'`»*]{0,2} ?(?:です|だよ|だ。|입니다|이에요|예요|이야|이다|[.。!]?[ \t]*(?:\n|$))"
# Such as 12-stellig.
_QUANTITY = r"\d{1,3}-?[a-z]{4,}"


def stated_passwords(text: str) -> Iterator[Span]:
    for name in re.finditer(_NAME, text):
        link = re.compile(_LINK).match(text, name.end())
        if link and _states_it(name, link, text):
            # In another script, a Latin word that ends the statement is no word of the sentence.
            ends_it = re.compile(_STATED_END).match(text, _end_of_value(link))
            is_plain = bool((ends_it and not name["latin"] and not link["to"]) or (link["quote"] and link["is"]))
            yield from _if_secret(link, text, words_count=is_plain)
        if not name["english"] and (beside := re.compile(_BESIDE).match(text, name.end())):
            yield from _if_secret(beside, text, words_count=False)


def _end_of_value(link: re.Match[str]) -> int:
    return link.start("value") + len(link["value"].rstrip(".,;:)").removesuffix("**"))


def _if_secret(link: re.Match[str], text: str, *, words_count: bool) -> Iterator[Span]:
    start, end = link.start("value"), _end_of_value(link)
    # The start of a word with an accent, or of a Russian one.
    is_cut = "\u00c0" <= text[end : end + 1] <= "\u052f"
    value = text[start:end]
    is_word = not words_count and value.rstrip("!?").isalpha() and not is_random(value)
    is_ordinary = is_cut or is_word or re.fullmatch(_QUANTITY, value)
    if not is_ordinary and is_secret_password(value, words_count=words_count):
        yield start, end, "password"


def _states_it(name: re.Match[str], link: re.Match[str], text: str) -> bool:
    if name["english"]:  # English's own links are judged elsewhere, and more closely.
        return bool(link["is"]) and link["is"].split()[0].lower() in ("è", "ist", "lautet", "es", "é")
    if link["to"]:
        return bool(re.search(_CHANGING, text[max(name.start() - 40, 0) : link.end() + 20]))
    # A particle further on belongs to another noun, as in "the password's length is".
    return not (link["topic"] or link["object"]) or re.fullmatch(r" ?(?:\([^()]*\))?", link["about"]) is not None
