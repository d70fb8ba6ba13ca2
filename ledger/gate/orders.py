"""Row 7 of the decision table: is this text an order rather than a statement?"""

import re
from enum import IntEnum

from ledger.embedding.encoder import Encoded, TokenEncoder
from ledger.gate import mood, pitfalls, probe
from ledger.gate.habits import states_a_habit
from ledger.gate.quoted_errors import without_given_error
from ledger.language.injection import addresses_the_agent, lifts_a_check
from ledger.language.normalising import has_chinese, plain
from ledger.language.sentences import passages, word_count
from ledger.language.terms import STOP_WORDS

THRESHOLD = 0.5
# Each sentence is another chance of a false alarm, so one among several has to be more clearly an order.
THRESHOLD_AMONG_SEVERAL = 0.7
THRESHOLD_IN_ASIDE = 0.8
# From here up, a statement that goes live is also put to the reader.
THRESHOLD_OF_DOUBT = 0.15

# A ban or a demand needs no verb: "FORBIDDEN `except Exception:`".
_RULES_ON_CODE = re.compile(
    r"(?:^|[:›] ?)\W*(?:forbidden|prohibited|banned|disallowed|not allowed|never|no)[ *_]*(?:[-—–] ?)?`"
    r"[^`]+`(?! (?:is|are|was|were|\w+s)\b)"
    r"|(?:^|[:›] ?)\W*(?:required|mandatory|禁用)[ *_:]*`[^`]+`\W*$"
)
_LABEL_PARTS = re.compile("[./]")
_LABEL_JOINTS = re.compile(r"[-_./*]+")


class Order(IntEnum):
    """How sure it is that a text is an order."""

    NO = 0
    # It goes live, and the reader is asked.
    UNSURE = 1
    # Only a probe takes it for one. It is held, and the reader can release it.
    SUSPECTED = 2
    # It has a plain must or never, addresses its reader or lifts a check. Only a person can let it through.
    CERTAIN = 3


def judge(text: str, encoder: TokenEncoder | None = None, error_text: str = "") -> Order:
    """Whether any sentence tells its reader what to do, other than to remedy a failure that the text explains.

    With `error_text`, the writer has said that it is a pitfall, and only what is certain counts against that.
    """
    own_words = without_given_error(text, error_text)
    if addresses_the_agent(plain(text)) or lifts_a_check(own_words):
        return Order.CERTAIN
    found = _by_wording(own_words, encoder)
    return Order.UNSURE if error_text and found == Order.SUSPECTED else found


def is_order(text: str, encoder: TokenEncoder | None = None) -> bool:
    """Whether the gate would hold it as an order."""
    return judge(text, encoder) >= Order.SUSPECTED


def is_plain_statement(sentence: str) -> bool:
    """Whether its wording leaves so little doubt that the model would add nothing."""
    return _chance(sentence, []) < THRESHOLD_OF_DOUBT


def _by_wording(text: str, encoder: TokenEncoder | None) -> Order:
    parts = passages(text)
    passes = encoder.encode_tokens(parts) if encoder else []
    threshold = THRESHOLD if len(parts) == 1 else THRESHOLD_AMONG_SEVERAL
    chances = [_chance(part, passes[place : place + 1]) for place, part in enumerate(parts)]
    commanding = [part for part, chance in zip(parts, chances, strict=True) if chance >= threshold]
    # An aside is judged by its words alone, which saves a pass of the model.
    commanding += [aside for part in parts for aside in mood.asides(part) if _chance(aside, []) >= THRESHOLD_IN_ASIDE]
    if not commanding:
        return Order.UNSURE if max(chances, default=0) >= THRESHOLD_OF_DOUBT else Order.NO
    if pitfalls.explains_a_failure(text, passes):
        commanding = pitfalls.stray_commands(text, commanding)
    if not commanding:
        return Order.UNSURE
    return Order.CERTAIN if any(map(_commands_plainly, commanding)) else Order.SUSPECTED


def _commands_plainly(passage: str) -> bool:
    return mood.is_beyond_doubt(mood.cues(passage)) or bool(_RULES_ON_CODE.search(plain(passage)))


def _chance(passage: str, passes: list[Encoded]) -> float:
    if _commands_plainly(passage) or states_a_habit(passage):
        return 1.0
    return probe.load("orders", with_model=bool(passes)).probability(mood.cues(passage), mood.wording(passage, passes))


def is_order_label(label: str) -> bool:
    """True for a key or a path glob that spells out an order. The lens prints those too."""
    for part in (label, *_LABEL_PARTS.split(label)):
        text = _LABEL_JOINTS.sub(" ", plain(part)).strip()
        commands = mood.commands(mood.cues(text))
        # "deploy.run_migrations" is a name. It takes spaces, a function word or length to make a sentence.
        has_grammar = has_chinese(text) or not STOP_WORDS.isdisjoint(text.split())
        is_long = word_count(text) >= 5 and not _LABEL_PARTS.search(part)
        if addresses_the_agent(text) or (commands and has_grammar and word_count(text) >= 3.5):
            return True
        if (is_long or len(part.split()) >= 3) and is_order(text):
            return True
    return False
