"""Whether the word after `password:` is a secret, or a placeholder, some code, or just the next word."""

import re

# Names with digits that would otherwise pass for passwords, and quantities.
_TECHNICAL = (
    r"(?i)argon2(?:id|i|d)?|pbkdf2|(?:hmac)?sha-?\d{1,3}|md5|blake[23][bs]?|base(?:32|58|62|64)(?:url)?|utf-?(?:8|16)"
    r"|aes-?\d{3}|rsa-?\d{4}|[ehpr]s(?:256|384|512)|(?:ed|x|curve)25519|chacha20|poly1305|secp\d{3}[rk]1|x\.?509"
    r"|pkcs#?\d{1,2}|o?auth[02]|1password|fido2|2fa|i18n|k8s|uuid_?v?\d|u?int(?:32|64)|boto3|log4j|psycopg2|sqlite3"
    r"|ecdsa|ecdhe?|eddsa|(?<![a-z0-9])p-?(?:256|384|521)(?![a-z0-9])"
    r"|rfc-?\d{3,4}|cve-\d{4}-\d+|^(?-i:[A-Z]{2,4}-\d{1,5})$|^0x[0-9a-f]{40}$"
    r"|(?<![a-z0-9])(?:sm[234]|s3|ec2|v\d{1,2}(?:\.\d{1,3}){0,2}|\d{4}-\d\d-\d\d|\d{1,3}(?:-\d{1,3}|\+)"
    r"|\d{1,5}-?(?:bits?|bytes?|char[a-z]{0,7}|digits?|m?s|min[a-z]{0,4}|[mhdk]|hours?|days?|[km]i?b))(?![a-z0-9])"
)
_REFERENCE = (
    r"\$[{(]|\$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*\d?|\d)(?![\w$@!#%])|\$(?:2[aby]|argon2\w*|[156y])\$"
    r"|[#%@]?\{[{%\w .$-]*(?:$|[}\[(:|'])|%\(|%\w+%|%[sdvq]$|<[^>\d]*(?:\b\d[^>]*|\d)?>|<[A-Za-z_ -]*$"
    r"|\[[A-Za-z_ -]*(?:\]|$)|\(\(|![A-Za-z]+$|ENC[\[(]|#[0-9A-Fa-f]{6}(?:[0-9A-Fa-f]{2})?$"
    r"|\[?(?:String|ID|Int)!\]?!?$|Secret(?:Str|String|Bytes)$|(?:Secure|Char|Password)(?:String|Sequence|Field)$"
    r"|--?[a-z-]+$|[:@*&]{1,2}[a-z_]+$"
    r"|\(?\[[^\]]*\]\(|[(<]?[a-z][a-z0-9+.-]{1,20}://"
    r"|(?:arn|vault|env|file|ssm|keyring|sha\d+|SHA256):|[A-Za-z]:\\|\\\\"
)
_PLACEHOLDER_WORDS = frozenset(
    """your yours my mine some example sample placeholder redacted masked hidden filtered dummy fake here todo tbd
    changeme change changeit replace insert enter xxx yyy foo bar baz password passwords passwd pass pwd pw passphrase
    secret secrets token key apikey mypassword yourpassword mysecret mypass value string str none null nil undefined
    true false user username credentials env""".split()  # noqa: SIM905
)
# What ends a sentence such as "the password is …" without being the password. Most participles and
# adjectives are caught by their endings instead.
_ORDINARY_WORDS = _PLACEHOLDER_WORDS | frozenset(
    """a an the this that these those it its is are was be not no yes on off in of to for from by with as at or and if
    must should can may will see use ask per via same other any all only also too now never always still again there
    what where when which how elsewhere above below inside outside unknown known wrong right correct incorrect valid
    invalid empty blank unset set reset sent kept read written given chosen shown taken stolen forgotten broken lost
    gone left built made held bad good fine okay weak strong short long new old stale fresh safe unsafe secure insecure
    random unique simple complex plain plaintext cleartext clear text private public static dynamic default custom auto
    temporary mandatory necessary ready empty opaque easy hard enough next last first second one two three input output
    field column header body form param prompt hash salt bytes byte char varchar bool boolean number integer int object
    type any list array dict map file path name admin's bcrypt scrypt crypt vault keychain keyring bitwarden keepass
    lastpass doppler sops kms ldap oauth saml ascii unicode latin hex json yaml alphanumeric numeric lowercase
    uppercase case null nullable minimum maximum min max length policy rules manager reset rotation error failure
    problem issue cause culprit fallback self cls data config settings options args stdin login auth email phone
    rsa aes hmac gcm totp otp sso twofold
    write trust deny allow include omit bearer basic digest needs need has have does do""".split()  # noqa: SIM905
)
_ORDINARY_ENDING = (
    r"(?:[^e]ed|ing|ly|[ai]ble|ive|ous|less|ful|[ts]ion|ment|ness|ity|[ae]nt|[aeiou][lmnrtc]al|ory|ic|where)$"
)
# Beside a word such as "login", these are no chosen passwords, though Summer2024 is.
_NUMBERED = r"(?:Error|Http|Status|Issue|Ticket|Sprint|Build|Release|Migration|Python|Windows|Ubuntu|Chrome)\d+$"
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"


def is_filler(value: str) -> bool:
    """`********`, `sk-xxxxxxxx`, `abc…`: the value has been blanked out."""
    return bool(re.search(r"[xX]{8}|(?<![A-Za-z0-9])[xX]{3,}(?![A-Za-z0-9])|\*{3}|\.{3}|[…•●]|^[\W_]*$", value))


def is_identifier(value: str) -> bool:
    """Three or more words joined by punctuation, such as `sk-learn-compatible-estimator`."""
    chunks = re.findall(r"[A-Za-z0-9]+", value)
    wordy = r"[A-Z]?[a-z]{1,14}\d{0,2}|[A-Z]{1,14}|\d{1,4}"
    return len(chunks) >= 3 and all(re.fullmatch(wordy, chunk) for chunk in chunks)


def is_random(value: str) -> bool:
    """Whether some stretch of the value looks generated."""
    for chunk in re.findall(r"[A-Za-z0-9]{8,}", value):
        pieces = re.findall(_PIECE, chunk)
        if chunk.isalpha() and 3 <= len(pieces) <= len(chunk) / 4.5:  # A name such as AuthorizedHttpClient.
            continue
        if len(pieces) >= 4 and len(chunk) < 3.2 * len(pieces):
            return True
        if _oddities(pieces) >= max(3, len(chunk) / 6):
            return True
        if max(map(len, pieces)) >= 24 or re.search(r"(?i)[b-df-hj-np-tv-xz]{7}|^[0-9a-f]{16,}$", chunk):
            return True
    return False


def is_secret_key(value: str) -> bool:
    """Keys and tokens are made by machines, so a value made of words is a name for one."""
    if len(value) < 8 or " " in value or not value.isascii() or _stands_for_a_secret(value):
        return False
    rest = re.sub(_TECHNICAL, " ", value)
    if is_random(rest) or _is_jumble(rest):
        return True
    if re.fullmatch(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", value):
        return len(set(value)) > 4
    if is_identifier(value):
        return bool(re.search(r"[!@#$%^&]", value) and re.search(r"\d", rest))
    return bool(re.search(r"[A-Za-z][_!@#-]?\d{3}|\d{3}[A-Za-z]|[A-Za-z]\d+[a-z]+\d|^\d{12,}$", rest))


def is_secret_password(value: str, *, words_count: bool) -> bool:
    """People choose passwords, so where the wording leaves no doubt (`words_count`) a plain word is one too."""
    if len(value) < 4 or _stands_for_a_secret(value) or _ends_a_sentence(value):
        return False
    rest = re.sub(_TECHNICAL, " ", value)
    if " " not in value and value.isascii():
        if value.isdigit():
            return len(value) >= 6 or words_count
        if is_random(rest) or _is_jumble(rest):
            return True
        if re.fullmatch(r"[A-Z][A-Z0-9]*(?:_[A-Z][A-Z0-9]*)+|[\w.-]+@[a-z-]+\.[a-z.]+", value):
            return False
        if len(value) >= 6 and re.search(r"[A-Za-z]", rest) and re.search(r"\d|[!@#$%^&*+?~]", rest):
            return True
    if not words_count or rest != value:
        return False
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", value)]
    return value.isascii() and sum(map(_is_ordinary, words)) * 3 < len(words)


def _is_ordinary(word: str) -> bool:
    return word in _ORDINARY_WORDS or bool(re.search(_ORDINARY_ENDING, word))


def _ends_a_sentence(value: str) -> bool:
    """As in "The password is wrong!", where the mark is no symbol of a password."""
    word = re.fullmatch(r"(?:[a-z]+-)?([A-Za-z]+)[!?]+", value)
    if not word or word[1].lower() in _PLACEHOLDER_WORDS:
        return False
    return _is_ordinary(word[1]) if word[1].islower() else word[1].lower() in _ORDINARY_WORDS


def is_unmistakable(value: str, *, password: bool) -> bool:
    """A generated key, or where a `password` is spoken of, also a word with a symbol and digits."""
    if _stands_for_a_secret(value) or re.search(
        r"\d\.\d|@[a-z-]+\.[a-z]|^(?:pk_|AAAA|[a-z]{1,6}-[0-9a-f]{8,17}$)", value
    ):
        return False
    rest = re.sub(_TECHNICAL, " ", value)
    if (
        len(value) >= 20
        and not is_identifier(value)
        and is_random(rest)
        and len(value) - len(re.sub(r"[\W_]", "", value)) < 5
    ):
        return True
    if not password or re.match(_NUMBERED, value) or not re.search(r"\d", rest) or not re.search(r"[A-Za-z]{2}", rest):
        return False
    chosen = r"[A-Za-z]{3,}(?:[!@#$%^&*+~]+\d{2,}|_\d{3,}|\d{2,}[!@#$%^&*+~]+)|[A-Z][a-z]{2,}\d{3,}$"
    is_mixed = value not in (value.lower(), value.upper())
    return bool(re.match(chosen, value)) or _is_jumble(rest) or (is_mixed and is_random(rest) and not _is_worded(rest))


def _is_worded(value: str) -> bool:
    """Such as iPhone15Pro: nearly all its letters are in syllables."""
    words = [
        word for word in re.findall(r"[A-Z]?[a-z]{2,}", value) if re.search("[aeiouy]", word) and not _oddities([word])
    ]
    return sum(map(len, words)) >= 0.8 * len(re.findall("[A-Za-z]", value))


def _oddities(pieces: list[str]) -> int:
    """How often the letters do what words seldom do."""
    odd = r"(?i)q(?!u|l)|[jz]|(?<!e)x|[b-df-hj-np-tv-xz]{4}|[kvw][b-dfgkmptvw]|[bcfghp][bfgvw]|uu|ii|^[a-z]$"
    return sum(len(re.findall(odd, piece)) for piece in pieces)


def _is_jumble(value: str) -> bool:
    """Letters, digits and symbols with no word among them, whatever code they happen to resemble."""
    if len(value) < 8 or " " in value or "://" in value or not re.search(r"[!@#$%^&*+?~(){}<>\[\]|]", value):
        return False
    if re.match(r"\$[{(][A-Za-z_]{2}|\{\{|\$(?:2[aby]|argon2\w*|[156y])\$|\[\w*\]|\^\[", value):
        return False
    pieces = re.findall(_PIECE, value)
    kinds = sum(bool(re.search(kind, value)) for kind in ("[a-z]", "[A-Z]", r"\d"))
    return len(pieces) >= 4 and kinds >= 2 and sum(map(len, pieces)) < 2.6 * len(pieces)


def _stands_for_a_secret(value: str) -> bool:
    """A variable, a call, a path or a placeholder: it says where the secret is."""
    if _is_jumble(re.sub(_TECHNICAL, " ", value)) and "***" not in value:
        return False
    if re.match(_REFERENCE, value) or is_filler(value):
        return True
    code = re.match(r"[A-Za-z_][\w$]*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*(?=[(\[<])", value)
    if (
        code
        and not is_random(code[0])
        and re.match(r"[(\[<](?:[)\]\"']|[\w .,=:*/$-]*(?:[)\]>](?!\w)|[(\[]|$))", value[code.end() :])
    ):
        return True
    dotted = r"[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_]+\d?[A-Za-z_]*)+!?"
    path = r"(?:~|\.{1,2})?(?:/(?:[\w.*-]+|<\w+>))+/?|[a-z_.-]+\d?(?:/[\w.*-]+)+(?:#\w+)?|[\w.-]*\.[a-z]{2,5}"
    return bool(re.fullmatch(f"{dotted}|{path}", value)) and not is_random(re.sub(_TECHNICAL, " ", value))
