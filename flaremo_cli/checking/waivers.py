"""Waivers: a commit trailer that names a rule and gives a reason, as in `Waive-Rule: db.migrations Never released`."""

import re

from flaremo_cli.terminal.messages import tr
from flaremo_common.text import normalise_key

TRAILER = "Waive-Rule"
# `git merge --squash` indents the messages that it joins. As in git, a line indented further continues a trailer.
_TRAILER_LINES = rf"(?i)\n([ \t]*+){TRAILER}[:：].*(?:\n\1[ \t]++\S.*)*"
_SHORT_ID = 8
_SEPARATORS = " \t:：,，;；、。-–—"
_END_OF_NAME = r"[ :：,，;；、。–—(（]|$"  # Not a hyphen, which is often part of a key.
_MAX_NAME_CHARS = 300


class Waiver:
    """`commit` is None for a message that isn't committed yet."""

    def __init__(self, rule: dict, reason: str, commit: str | None) -> None:
        self.rule = rule
        self.reason = reason
        self.commit = commit


def name_of(rule: dict) -> str:
    """What a waiver calls it. The key comes first, since the id changes with each version of the rule."""
    return rule.get("key") or rule["id"][:_SHORT_ID]


def read(message: str, commit: str | None, rules: list[dict]) -> tuple[list[Waiver], list[str]]:
    """A message's waivers, and what is wrong with any that don't count.

    A trailer counts anywhere below the first line, because a squash merge leaves it in the middle.
    """
    waivers, problems = [], []
    for trailer in re.finditer(_TRAILER_LINES, message.strip()):
        line = " ".join(trailer[0].split())
        named, reason = _named(line[len(TRAILER) + 1 :].strip(), rules)
        if named and reason:
            waivers += [Waiver(rule, reason, commit) for rule in named]
        else:
            why = (
                tr("gives no reason", "没有写明理由")
                if named
                else tr("names no rule that has a guard", "没有指明带拦截的规矩")
            )
            where = f"{commit[:7]}: " if commit else ""
            problems.append(
                where + tr(f"“{line[:100]}” {why}, so it waives nothing.", f"“{line[:100]}”{why}，豁免无效。")
            )
    return waivers, problems


def _named(text: str, rules: list[dict]) -> tuple[list[dict], str]:
    """The rules that the text starts by naming, and the rest of it. A key may have spaces, so the longest name wins."""
    for end in reversed([mark.start() for mark in re.finditer(_END_OF_NAME, text[:_MAX_NAME_CHARS])]):
        name = normalise_key(text[:end].strip(_SEPARATORS + "`[]\"'"))
        if named := [rule for rule in rules if _answers_to(rule, name)]:
            return named, text[end:].strip(_SEPARATORS)
    return [], ""


def _answers_to(rule: dict, name: str) -> bool:
    names = (rule.get("key"), rule["id"], rule["id"][:_SHORT_ID])
    return any(name == normalise_key(each) for each in names if each)
