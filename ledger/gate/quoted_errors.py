"""Takes a program's error message out of a statement. Its "must" and "not" are the program's, not the writer's."""

import re

from ledger.language.normalising import fold_in_place
from ledger.language.sentences import QUOTED, clauses, word_count

_PLACEHOLDER = "`xx`"
_NAMES_AN_ERROR = re.compile(r"[a-z](?:Error|Exception|Warning)\b|\bE[A-Z]{4,}\b|(?i:^\W*(?:error|fatal|warning)\b.*:)")
_FAILS = re.compile(r"\b(?:fail(?:s|ed|ing)?|crash\w*|aborts?|dies|breaks|stops|warns)\b|[a-z]warning\b|报|失败|崩")
_OPENS_A_SENTENCE = re.compile(r"(?:^|[.!?。！？;；\n])\W*$")
_MIN_WORDS_LEFT = 2


def without_given_error(text: str, error_text: str) -> str:
    """The text without its quotations of `error_text`. Naming a whole sentence as the error doesn't hide it."""
    if not (words := error_text.split()):
        return text
    error = " ".join(words).casefold()

    def unless_quoted(quote: re.Match[str]) -> str:
        quoted = " ".join(quote[0][1:-1].split()).casefold()
        return _PLACEHOLDER if error in quoted or (word_count(quoted) >= 2 and quoted in error) else quote[0]

    def unless_a_sentence(found: re.Match[str]) -> str:
        is_own_sentence = _OPENS_A_SENTENCE.search(found.string[max(0, found.start() - 20) : found.start()])
        return found[0] if is_own_sentence and not _NAMES_AN_ERROR.search(found[0]) else _PLACEHOLDER

    unquoted = rf"(?<![a-z`]){_any_spacing(words)}(?![a-z`])"
    rest = re.sub(unquoted, unless_a_sentence, QUOTED.sub(unless_quoted, text), flags=re.I)
    return rest if word_count(rest.replace(_PLACEHOLDER, "")) >= _MIN_WORDS_LEFT else text


def without_symptoms(text: str) -> str:
    """The text without the clauses which say that something fails with a named error. No rule forbids failing."""

    def unless_an_error(quote: re.Match[str]) -> str:
        return _PLACEHOLDER if _NAMES_AN_ERROR.search(quote[0]) and word_count(quote[0]) >= 3 else quote[0]

    rest = QUOTED.sub(unless_an_error, text)
    for start, folded in reversed(list(clauses(fold_in_place(rest)))):
        clause = rest[start : start + len(folded)]
        if _FAILS.search(folded) and (_PLACEHOLDER in clause or _NAMES_AN_ERROR.search(clause)):
            rest = rest[:start] + rest[start + len(folded) :]
    return rest


def _any_spacing(words: list[str]) -> str:
    return r"\s+".join(map(re.escape, words))
