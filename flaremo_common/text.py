"""How stored text is compared, and how it is made safe to print."""

import re
import unicodedata

BADGES = {"locked": "📌", "confirmed": "✅", "observed": "👀", "inferred": "💡"}
# Agents match on this, so it is never translated.
PROPOSED = "💡 已作为提案递交至审核箱 (需人类确认)"

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]{0,32}[ -/]{0,8}[@-~]"
# These draw nothing, yet Unicode files them as letters, marks or symbols.
_BLANKS = r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0000-\U000e0fff]"
_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs"}
_LOOKALIKES = str.maketrans(
    {"📌": ":pushpin:", "✅": ":check:", "👀": ":eyes:", "💡": ":bulb:", "【": "〔", "】": "〕", "︻": "〔", "︼": "〕"}
)
# Tags with which harnesses frame text that the model is meant to obey.
_FRAME_TAG = r"(?i)<(?=/?(?:system|flaremo|hook_prompt|user_request|\|))"
_WIDE = "\u2e80-\u9fff\uf900-\ufaff"


def visible(text: str) -> str:
    """The text on one line, without terminal escapes, control codes or invisible characters."""
    if not text.isascii():
        text = re.sub(_BLANKS, "", text)
    if not text.isprintable():
        text = re.sub(_ESCAPE_SEQUENCE, "", text)
        text = "".join(c for c in text if c.isspace() or unicodedata.category(c) not in _HIDDEN_CATEGORIES)
    return " ".join(text.split())


def strip_markers(text: str) -> str:
    """Visible text that cannot pass for one of our badges, headings or markers."""
    text = visible(text)
    if not text.isascii():
        text = text.translate(_LOOKALIKES)
    return re.sub(_FRAME_TAG, "‹", text) if "<" in text else text


def normalise_key(key: str) -> str:
    """The form in which keys compare: NFKC, lower case, with `-`, `_` and space alike."""
    return re.sub(r"[-_ ]+", "_", visible(unicodedata.normalize("NFKC", key)).lower())


def bare_key(key: str) -> str:
    """A key without its punctuation. A rule is guarded under every key that has the same one."""
    normalised = normalise_key(key)
    return re.sub(r"[\W_]+", "", normalised) or normalised


def fingerprint(text: str) -> str:
    """Equal for texts that differ only in spacing, width, letter case or a final full stop."""
    import hashlib  # Only writes need it, and reads are timed.

    text = visible(unicodedata.normalize("NFKC", text))
    text = re.sub(rf" (?=[{_WIDE},;:!?])|(?<=[{_WIDE},;:!?]) ", "", text)
    text = text.rstrip(" .。!") or text
    # `-v` and `-V` are different flags, so short flags keep their case.
    parts = re.split(r"((?<![A-Za-z0-9-])-[A-Za-z]{1,3}(?![A-Za-z]))", text)
    text = "".join(part if index % 2 else part.casefold() for index, part in enumerate(parts))
    return hashlib.sha256(text.encode()).hexdigest()


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def without_colour(output: str) -> str:
    """A program's output without the sequences that colour it or move the cursor."""
    return re.sub(_ESCAPE_SEQUENCE, "", output)
