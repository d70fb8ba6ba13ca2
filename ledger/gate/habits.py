"""Rules that are worded as what the team does: "we never use lodash", 我们从不直接推 main."""

import re

from ledger.gate import mood
from ledger.language.normalising import any_of

# What happens to a team, or did, is no rule.
_NO_ACT = any_of("get receive see hear notice find reach hit fail have know got saw found made had knew took")
_ANY_ACT = re.compile(rf"\bwe (?:always|never|only ever|don'?t ever)(?: ever)? (?!{_NO_ACT} )([^,;]+)")
_THE_TEAM = re.compile(r"\b(?:our|the|this) team (always|never|only|does ?n[o']?t) (\w+?)(?:(?<=[cs]h)es|(?<!s)s)?\b")
_HABIT = re.compile(
    r"\bwe (?:avoid|(?:don'?t|do not|only) (?:use|allow|permit|commit|push|merge|edit|write|mock))\b"
    r"|(?:[我咱]们(?:团队|项目|这边)?|本项目|本仓库)"
    r"(?:(?:从来?不|[绝决永]不|永远不|一向不|向来不)(?!会|知道|清楚|曾)|一律|总是先|不允许|[不只]使?用(?![担管改做了]))"
)


def states_a_habit(passage: str) -> bool:
    text = _THE_TEAM.sub(lambda found: f"we {re.sub('^does', 'do', found[1])} {found[2]}", mood.meant(passage))
    acts = (mood.has(mood.cues(act), "imperative", "bare_verb", "noun_or_verb") for act in _ANY_ACT.findall(text))
    return (bool(_HABIT.search(text)) or any(acts)) and not mood.has(mood.cues(passage), "reported")
