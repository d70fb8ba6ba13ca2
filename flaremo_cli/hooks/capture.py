"""Which words of a conversation may leave the machine, and the switch that stops them all."""

import os
import re
from functools import lru_cache

from flaremo_cli.hooks.block import REMINDER_HEADING
from flaremo_cli.memory import switches
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import NO_MEMORY, OFFLINE, PROPOSED
from flaremo_common.injected import without_injected
from flaremo_common.lens import CLOSING, OPENING
from flaremo_common.private import covers_the_conversation, without_private

MAX_TURN_CHARS = 20_000
NUDGE_HEADING = "【FlareMo 提示】"
_READ_CHARS = 5 * MAX_TURN_CHARS

# A line of the lens or of recall. Replies often tick things off with ✅ or 💡, so those need a key too.
_QUOTED_LINE = rf"[\s>*\d.-]*+(?:[📌👀]|[✅💡] \[[\w.-]+\]|id [0-9a-f]{{8}} ·|{OPENING}|{CLOSING})"


def clean(text: str) -> str:
    """The speaker's own words, with credentials masked."""
    from flaremo_common.credentials import mask_credentials

    text = _without_our_text(without_injected(_public(text)[:_READ_CHARS])).strip()
    if len(text) > MAX_TURN_CHARS:
        # Half a token would no longer be recognised, so the cut falls between words.
        text = text[:MAX_TURN_CHARS].rstrip("".join(map(chr, range(33, 127))))
    return mask_credentials(text.encode("utf-8", "replace").decode().replace("\0", ""))


def is_private(prompt: str) -> bool:
    """Whether any of it is to be kept out of memory. The reply may repeat that part, so it is withheld too."""
    return _public(prompt) != _both_ends(prompt)


def takes_all_off_the_record(prompt: str) -> bool:
    return is_private(prompt) and covers_the_conversation(_both_ends(prompt))


@lru_cache(maxsize=1)  # The prompt hook asks about one prompt five times, and a long paste is slow to scan.
def _public(text: str) -> str:
    return without_private(_both_ends(text))


def _both_ends(text: str) -> str:
    """Only the start of a long paste is captured, but "off the record" may stand after it."""
    return text if len(text) <= 2 * _READ_CHARS else f"{text[:_READ_CHARS]}\n{text[-MAX_TURN_CHARS:]}"


def _without_our_text(text: str) -> str:
    text = re.sub(rf"(?s){OPENING}(?:(?!{OPENING}).)*?{CLOSING}", "", text)
    for notice in (NO_MEMORY, OFFLINE, PROPOSED):
        text = text.replace(notice, "")
    lines = (line for line in text.split("\n") if REMINDER_HEADING not in line and NUDGE_HEADING not in line)
    return "\n".join(line for line in lines if not re.match(_QUOTED_LINE, line))


def is_off_by_environment() -> bool:
    return _variable() in ("0", "off", "false", "no")


def includes_headless() -> bool:
    """A headless run's prompt is usually a script's, and says nothing about what the person wants."""
    return _variable() == "headless"


def _variable() -> str:
    return os.environ.get("FLAREMO_CAPTURE", "").strip().lower()


def is_on(project: Project | None = None) -> bool:
    return not is_off_by_environment() and switches.is_on("capture", project) and switches.memory_is_on(project)


def switch(on: bool, project: Project | None = None) -> None:
    switches.turn("capture", on, project)
