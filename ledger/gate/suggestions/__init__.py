"""Suggests guards from a rule's wording, in Chinese or English, and none where the wording leaves doubt."""

import re
from contextlib import suppress

from flaremo_common import limits
from flaremo_common.guards.matching import Call, matches
from flaremo_common.guards.spec import MAX_GUARDS, BadGuard, clean
from ledger.gate.suggestions import checks, commands, paths, practices
from ledger.gate.suggestions.bans import find_bans
from ledger.gate.suggestions.mentions import Mention, mark

_RUNNER = re.compile(r"(?:uv|poetry|pipenv|pdm) run|bundle exec")


def suggest(content: str) -> list[dict]:
    """Cleaned guards, none of which stops a command that the rule itself recommends."""
    marked, mentions = mark(content[: limits.CONTENT_CHARS])
    bans = list(find_bans(marked))
    banned = {character for ban in bans for character in ban.text}
    recommended = {character: mention for character, mention in mentions.items() if character not in banned}
    drafts = [
        {**guard, "action": ban.action}
        for ban in bans
        for kind in (practices, paths, commands)
        for guard in kind.forbidden(ban, mentions)
    ]
    drafts += commands.required(marked, mentions, recommended)
    drafts += checks.required(content[: limits.CONTENT_CHARS])
    guards: list[dict] = []
    for draft in drafts[: 2 * MAX_GUARDS]:
        with suppress(BadGuard):
            if (guard := _sparing(clean(draft), list(recommended.values()))) and guard not in guards:
                guards.append(guard)
    return guards[:MAX_GUARDS]


def _sparing(guard: dict, recommended: list[Mention]) -> dict | None:
    """The guard, lifted for what the rule recommends instead. None if no launcher or flag tells the two apart."""
    if "command" not in guard or "unless" in guard:
        return guard
    own = guard["command"].split()
    for mention in recommended:
        command = re.sub("[<>]", "", mention.text)
        words = command.partition(" | ")[0].split()
        if _RUNNER.fullmatch(command) and not own[0].startswith(("pip", words[0])):
            return clean({**guard, "unless": command})
        if len(words) > len(own) and matches([{"guards": [guard]}], Call(command)):
            launcher = words[: words.index(own[0])][:2] if own[0] in words else []
            flags = [word for word in words if word.startswith("-") and word not in own]
            return clean({**guard, "unless": " ".join(launcher or flags[-1:])}) if launcher or flags else None
    return guard
