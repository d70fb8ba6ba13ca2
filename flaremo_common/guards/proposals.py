"""What can be told about a proposed guard before anyone accepts it."""

import json
import re

from flaremo_common.guards import patterns
from flaremo_common.guards.kinds import kind
from flaremo_common.guards.matching import Call, matches

_SOMETHING_FIRST = r"(?i)\b(?:before|prior to|first|until|unless|without|after)\b|前|先|才"


def can_be_tried(guard: dict) -> bool:
    """Whether past commits show what it would have done. They record no branch, and no command but `git commit`."""
    return "branch" not in guard and (kind(guard) in ("edit", "also", "run", "message") or stops_every_commit(guard))


def stops_every_commit(guard: dict) -> bool:
    return "command" in guard and bool(matches([{"guards": [guard]}], Call("git commit -m message")))


def advice(content: str, guards: list[dict]) -> tuple[str, str] | None:
    """For a rule such as "Run X before committing" whose guard stops the commit itself. In English and in Chinese."""
    bare = [
        guard["command"]
        for guard in guards
        if guard.keys() <= {"command", "action"} and guard.get("action") == "deny" and _is_a_step(guard)
    ]
    if not (bare and re.search(_SOMETHING_FIRST, content)):
        return None
    better = json.dumps({"edit": "**", "run": "COMMAND", "before": bare[0]}, ensure_ascii=False)
    return (
        f"This guard stops every `{bare[0]}`, even once the rule has been followed. "
        f"If a command must succeed first, propose the rule again with a `run` guard in its place: {better}",
        f"这条拦截会拦下每一次 `{bare[0]}`，即使已经照规矩做了。"
        f"如果是要求先成功运行某条命令，请改用 `run` 拦截重新提议：{better}",
    )


def not_replaced(earlier: list[dict], later: list[dict]) -> list[dict]:
    """A guard that falls due at a command takes the place of one that stopped the command outright, as advised."""
    due_at = {guard["before"] for guard in later if "before" in guard}
    return [guard for guard in earlier if guard.get("command") not in due_at]


def _is_a_step(guard: dict) -> bool:
    """A command with a flag, such as `git push --force`, is more likely what the rule forbids."""
    return not any(word.startswith("-") for word in patterns.split(guard["command"]))
